"""Microsoft SEAL as the judge of BFV files, and ways to take such files apart."""

import ctypes
import struct
import subprocess
import zlib

import numpy as np
from harness import STAGE, Job
from tenseal import sealapi

COMPRESSIONS = "none", "zlib", "zstd"

_zstd = ctypes.CDLL("libzstd.so.1")
_zstd.ZSTD_compress.restype = _zstd.ZSTD_decompress.restype = ctypes.c_ssize_t


def _with_zstd(function, data, room, *level):
    out = ctypes.create_string_buffer(room)
    size = function(out, ctypes.c_size_t(room), data, ctypes.c_size_t(len(data)), *level)
    assert size >= 0
    return out.raw[:size]


def pack(body, compression="none", version=(4, 3)):
    """An object with its header."""
    if compression == "zlib":
        body = zlib.compress(body, 1)
    elif compression == "zstd":
        body = _with_zstd(_zstd.ZSTD_compress, body, 2 * len(body) + 100, 3)
    mode = COMPRESSIONS.index(compression)
    return struct.pack("<HBBBBHQ", 0xA15E, 16, *version, mode, 0, 16 + len(body)) + body


def body_of(stored):
    if COMPRESSIONS[stored[5]] == "zstd":
        return _with_zstd(_zstd.ZSTD_decompress, stored[16:], 3 * len(stored) + 1000)
    return zlib.decompress(stored[16:]) if stored[5] else stored[16:]


def repack(stored, compression):
    return pack(body_of(stored), compression, stored[3:5])


def objects_in(path):
    data, at = path.read_bytes(), 0
    while at < len(data):
        start, at = at, at + int.from_bytes(data[at + 8 : at + 16], "little")
        yield data[start:at]


def bfv(folder, *arguments, ranks=1, check=True, before=(), **options):
    """Runs `empich bfv` in `folder`. Where `check` is a text, it must fail and say that once."""
    launcher = [STAGE / "bin/mpiexec", "-n", ranks] if ranks > 1 else []
    command = map(str, [*before, *launcher, STAGE / "bin/empich", "bfv", *arguments])
    done = subprocess.run(
        list(command), cwd=folder, capture_output=True, text=True, timeout=300, **options
    )
    job = Job(done.returncode, done.stdout, done.stderr)
    if isinstance(check, str):
        assert job.status in (1, 2) and job.errors.count(check) == 1, job.text
    else:
        assert job.status == 0, job.text
    return job


def named(*files):
    """Options for files of the current folder that have keygen's names."""
    return [word for name in ("parameters", *files) for word in (f"--{name}", name)]


def write_values(path, values):
    path.write_text("".join(f"{value}\n" for value in values))


def decrypt(folder, name, *options):
    job = bfv(folder, "decrypt", *named("secret-key"), name, *options)
    return np.array(job.output.split(), np.int64)


class Seal:
    """SEAL with the files of `folder`. Given a degree, it first writes them."""

    def __init__(self, folder, degree=None, seeded=False):
        self.folder = folder
        parameters = sealapi.EncryptionParameters(sealapi.SCHEME_TYPE.BFV)
        level = sealapi.SEC_LEVEL_TYPE.TC128
        if degree:
            parameters.set_poly_modulus_degree(degree)
            parameters.set_coeff_modulus(sealapi.CoeffModulus.BFVDefault(degree, level))
            parameters.set_plain_modulus(sealapi.PlainModulus.Batching(degree, 20))
            parameters.save(str(folder / "parameters"))
        parameters.load(str(folder / "parameters"))
        self.context = sealapi.SEALContext(parameters, True, level)
        assert self.context.parameters_set()
        self.degree = parameters.poly_modulus_degree()
        self.plain_modulus = parameters.plain_modulus().value()
        if degree:
            self._write_keys(seeded)

        secret_key = self.load(sealapi.SecretKey(), "secret-key")
        public_key = self.load(sealapi.PublicKey(), "public-key")
        self.relin_keys = self.load(sealapi.RelinKeys(), "relin-keys")
        self.encryptor = sealapi.Encryptor(self.context, public_key, secret_key)
        self.decryptor = sealapi.Decryptor(self.context, secret_key)
        self.evaluator = sealapi.Evaluator(self.context)
        self.encoder = sealapi.BatchEncoder(self.context)

    def _write_keys(self, seeded):
        self.generator = generator = sealapi.KeyGenerator(self.context)
        generator.secret_key().save(str(self.folder / "secret-key"))
        (self.folder / "secret-key").chmod(0o600)
        self._made(generator.create_public_key, kind=sealapi.PublicKey).save(
            str(self.folder / "public-key")
        )
        # The wheel cannot return a seeded public key. test/data/seal-4.4 has one.
        create = generator.create_relin_keys
        relin_keys = create() if seeded else self._made(create, kind=sealapi.RelinKeys)
        relin_keys.save(str(self.folder / "relin-keys"))

    def load(self, target, name):
        target.load(self.context, str(self.folder / name))
        return target

    def stored(self, item):
        item.save(str(self.folder / "one"))
        return (self.folder / "one").read_bytes()

    def write(self, name, ciphertexts, compression="zstd"):
        stored = map(self.stored, ciphertexts)
        if compression != "zstd":
            stored = (repack(each, compression) for each in stored)
        (self.folder / name).write_bytes(b"".join(stored))

    def read(self, name):
        ciphertexts = []
        for stored in objects_in(self.folder / name):
            (self.folder / "one").write_bytes(stored)
            ciphertexts.append(self.load(sealapi.Ciphertext(), "one"))
        return ciphertexts

    def values(self, ciphertexts, seed):
        half = self.plain_modulus // 2
        return np.random.default_rng(seed).integers(-half, half + 1, ciphertexts * self.degree)

    def centred(self, values):
        half = self.plain_modulus // 2
        return (values + half) % self.plain_modulus - half

    def encode(self, values):
        plaintext = sealapi.Plaintext()
        self.encoder.encode((values % self.plain_modulus).tolist(), plaintext)
        return plaintext

    def encrypt(self, values, seeded=False):
        plaintexts = map(self.encode, values.reshape(-1, self.degree))
        if seeded:
            return [self.encryptor.encrypt_symmetric(plaintext) for plaintext in plaintexts]
        return [self._made(self.encryptor.encrypt, plaintext) for plaintext in plaintexts]

    def decrypt(self, ciphertexts):
        values = []
        for ciphertext in ciphertexts:
            plaintext = sealapi.Plaintext()
            self.decryptor.decrypt(ciphertext, plaintext)
            values += self.encoder.decode_int64(plaintext)
        return np.array(values)

    def multiply(self, first, second, relinearise=True):
        pairs = zip(first, second, strict=True)
        products = [self._made(self.evaluator.multiply, *pair) for pair in pairs]
        for product in products if relinearise else ():
            self.evaluator.relinearize_inplace(product, self.relin_keys)
        return products

    def budgets(self, ciphertexts):
        return np.array([self.decryptor.invariant_noise_budget(each) for each in ciphertexts])

    @staticmethod
    def _made(call, *arguments, kind=sealapi.Ciphertext):
        result = kind()
        call(*arguments, result)
        return result
