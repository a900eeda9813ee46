"""A second implementation of the protocol pages, on dissononce (Noise), OpenSSL and libaegis.

It shares no code and no cryptographic library with the product.
"""

import hashlib
import re
import struct

from aeg import aegis128l, aegis256
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand
from dissononce.dh.private import PrivateKey
from dissononce.extras.dh.dangerous.dh_nogen import NoGenDH
from dissononce.extras.meta.protocol.factory import NoiseProtocolFactory

HELLO_BYTES, ANSWER_BYTES, HEADER_BYTES, TAG_BYTES = 52, 48, 4, 16
SEGMENT_BIT = 1 << 31
READY, INLINE, ANNOUNCE, ANNOUNCE_CONCEALED, CREDIT, FILLER, STALLED, CLOSE = range(1, 9)
TREE_HANDLER = 64
RANKS, LAUNCHER, WRAP = 1, 2, 3
GCM = "aes-256-gcm"
CIPHER_NUMBERS = {GCM: 0, "aegis-256": 1, "aegis-128l": 2}


def tag_bytes(cipher):
    return TAG_BYTES if cipher == GCM else 32


class Aegis:
    """With the methods of AESGCM."""

    def __init__(self, cipher, key):
        wide = cipher == "aegis-256"
        self.module = aegis256 if wide else aegis128l
        self.key, self.mask = (key, bytes(32)) if wide else (key[:16], key[16:])

    def _widen(self, nonce):
        padded = nonce.ljust(len(self.mask), b"\0")
        return bytes(a ^ b for a, b in zip(padded, self.mask, strict=True))

    def encrypt(self, nonce, plain, ad):
        return bytes(self.module.encrypt(self.key, self._widen(nonce), plain, ad, maclen=32))

    def decrypt(self, nonce, sealed, ad):
        try:
            return bytes(self.module.decrypt(self.key, self._widen(nonce), sealed, ad, maclen=32))
        except ValueError:
            raise InvalidTag from None


def derive(key, label, context=b""):
    return HKDFExpand(SHA256(), 32, label + b"\0" + context).derive(key)


def prologue(listener, job_size, job_id, job_value=bytes(32), purpose=RANKS, cipher=GCM):
    numbers = struct.pack("<BBII", 2, purpose + 16 * CIPHER_NUMBERS[cipher], listener, job_size)
    return b"EMPICH" + numbers + job_value + job_id[:255]


def claim(key, proxy, job_id):
    number = struct.pack("<I", proxy)
    return number + derive(key, b"proxy claim", number + hashlib.sha256(job_id).digest())[:12]


def public_key(private_key):
    return X25519PrivateKey.from_private_bytes(private_key).public_key().public_bytes_raw()


def body_size(frame):
    return int.from_bytes(frame[:HEADER_BYTES], "little") & ~SEGMENT_BIT


def is_segment(frame):
    return bool(frame[3] & 0x80)


def split_envelope(body):
    """Return (type, handler, header, rest)."""
    kind, handler, size = struct.unpack_from("<BBH", body)
    assert 4 + size <= len(body)
    return kind & 0x7F, handler, body[4 : 4 + size], body[4 + size :]


def job_value_in(body):
    """The job value, if the envelope is a parent's first note to its child."""
    kind, handler, header, _ = split_envelope(body)
    found = (kind, handler) == (INLINE, TREE_HANDLER) and re.match(rb"(?i)[0-9a-f]{64}", header)
    return found and bytes.fromhex(found[0].decode())


class Direction:
    """The records that one end sends, for the end that seals them or the end that opens them."""

    def __init__(self, key, rekey_bytes, cipher):
        self.key, self.rekey_bytes, self.cipher = key, rekey_bytes, cipher
        self.charged = self.awaited = 0
        self.concealed = False
        self.used = []  # (key, nonce) of every record

    def _next(self, size):
        if self.charged >= self.rekey_bytes:
            self.key = derive(self.key, b"empich rekey")
            self.charged = 0
        self.charged += size + 64
        self.used.append((self.key, bytes(4) + len(self.used).to_bytes(8, "big")))
        aead = AESGCM(self.key) if self.cipher == GCM else Aegis(self.cipher, self.key)
        return aead, self.used[-1][1]

    def _follow(self, body, segment):
        if segment:
            assert 0 < len(body) <= self.awaited
            self.awaited -= len(body)
            return
        kind, _, _, rest = split_envelope(body)
        assert READY <= kind <= CLOSE
        if kind in (ANNOUNCE, ANNOUNCE_CONCEALED):
            assert self.awaited == 0
            (self.awaited,) = struct.unpack("<Q", rest)
            self.concealed = kind == ANNOUNCE_CONCEALED

    def seal(self, body, segment=False):
        header = struct.pack("<I", len(body) | segment * SEGMENT_BIT)
        aead, nonce = self._next(len(body))
        self._follow(body, segment)
        if segment and self.concealed:
            return header + body + aead.encrypt(nonce, b"", header + body)
        return header + aead.encrypt(nonce, body, header)

    def open(self, frame):
        tag = tag_bytes(self.cipher)
        assert len(frame) - HEADER_BYTES - tag == body_size(frame) <= 131072
        aead, nonce = self._next(body_size(frame))
        if is_segment(frame) and self.concealed:
            aead.decrypt(nonce, frame[-tag:], frame[:-tag])
            body = frame[HEADER_BYTES:-tag]
        else:
            body = aead.decrypt(nonce, frame[HEADER_BYTES:], frame[:HEADER_BYTES])
        self._follow(body, is_segment(frame))
        return body


class End:
    """One end of a connection. After the handshake it has `sending` and `receiving`.

    `key` is the shared secret; for KK and K, this end's private key and the other's public one.
    """

    def __init__(self, connects, key, prologue_bytes, rekey_bytes, private_key=None, how="NNpsk0"):
        protocol = NoiseProtocolFactory().get_noise_protocol(f"Noise_{how}_25519_AESGCM_SHA256")
        dh = NoGenDH(protocol.dh, PrivateKey(private_key)) if private_key else protocol.dh
        self.noise = protocol.create_handshakestate(dh=dh)
        if how == "NNpsk0":
            keys = {"psks": [derive(key, b"handshake", prologue_bytes[7:8])]}
        else:
            own = protocol.dh.generate_keypair(PrivateKey(key[0]))
            keys = {"s": own, "rs": protocol.dh.create_public(key[1])}
        self.noise.initialize(protocol.pattern, connects, prologue_bytes, **keys)
        self.connects, self.rekey_bytes = connects, rekey_bytes
        self.cipher = list(CIPHER_NUMBERS)[prologue_bytes[7] // 16]

    def _step(self, method, given):
        result = bytearray()
        ciphers = method(given, result)
        if ciphers:
            first, second = (Direction(one._key, self.rekey_bytes, self.cipher) for one in ciphers)
            self.sending, self.receiving = (first, second) if self.connects else (second, first)
        return bytes(result)

    def write(self, payload):
        return self._step(self.noise.write_message, payload)

    def read(self, message):
        return self._step(self.noise.read_message, message)
