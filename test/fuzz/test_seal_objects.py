"""The reader of SEAL's files under libFuzzer, ASan and UBSan."""

import hashlib
import struct

import pytest
from fuzzing import SCALES, fuzz
from harness import ROOT
from seal_files import COMPRESSIONS, body_of, pack

# As in seal_objects.c.
DEGREE, PLAIN_MODULUS, PRIMES = 4, 17, (97, 0xFFFFFFFFFFFC001, 193)


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def id_of(primes):
    hashed = words(1, DEGREE, *PRIMES[:primes], PLAIN_MODULUS)
    return hashlib.blake2b(hashed, digest_size=32).digest()


def array(count):
    return pack(words(count, *range(count)))


def pair(primes, seeded):
    fields = struct.pack("<?QQQdQ", primes == len(PRIMES), 2, DEGREE, primes, 1, 1)
    seed = pack(b"\x01" + bytes(64)) if seeded else b""
    return id_of(primes) + fields + array((2 - seeded) * primes * DEGREE) + seed


BODIES = [
    body_of((ROOT / "test/data/seal-4.4/parameters").read_bytes()),
    id_of(3) + struct.pack("<Qd", 3 * DEGREE, 1) + array(3 * DEGREE),
    id_of(3) + words(1, 2) + pack(pair(3, False)) + pack(pair(3, True)),
    *(pair(primes, seeded) for primes in (1, 2, 3) for seeded in (False, True)),
]


@pytest.mark.parametrize("scale", SCALES)
def test_seal_objects(tmp_path, scale):
    seeds = [pack(body, compression) for body in BODIES for compression in COMPRESSIONS]
    fuzz(tmp_path, "seal_objects", 15000 * scale, seeds, max_bytes=2048)
