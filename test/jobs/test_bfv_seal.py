"""Microsoft SEAL and `empich bfv` each use what the other made, and bad files get clear errors."""

import shutil
import struct
import subprocess

import numpy as np
import pytest
from harness import ROOT, STAGE
from parties import python
from seal_files import (
    COMPRESSIONS,
    Seal,
    bfv,
    body_of,
    decrypt,
    named,
    objects_in,
    pack,
    repack,
    write_values,
)
from tenseal import sealapi

KEY_FILES = "parameters", "secret-key", "public-key", "relin-keys"
MULTIPLY = "multiply", *named("relin-keys")


@pytest.mark.parametrize("seeded", [False, True], ids=["expanded", "seeded"])
@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_we_use_what_seal_made(tmp_path, compression, seeded):
    seal = Seal(tmp_path, 4096, seeded)
    for name in KEY_FILES if compression != "zstd" else ():
        (tmp_path / name).write_bytes(repack((tmp_path / name).read_bytes(), compression))
    a, b = seal.values(3, 1), seal.values(3, 2)
    seal.write("a", seal.encrypt(a, seeded), compression)
    assert np.array_equal(decrypt(tmp_path, "a"), a)

    write_values(tmp_path / "b.txt", b)
    bfv(tmp_path, "encrypt", *named("public-key"), "b.txt", "-o", "b")
    bfv(tmp_path, *MULTIPLY, "a", "b", "-o", "product", ranks=2)
    assert np.array_equal(seal.decrypt(seal.read("product")), seal.centred(a * b))
    bfv(tmp_path, "add", *named(), "a", "b", "-o", "sum")
    assert np.array_equal(seal.decrypt(seal.read("sum")), seal.centred(a + b))
    # The owner's SEAL may read no other version or compression.
    assert (tmp_path / "sum").read_bytes()[3:6] == (tmp_path / "parameters").read_bytes()[3:6]


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_seal_uses_what_we_made(tmp_path, compression):
    packed = "--compression", compression
    bfv(tmp_path, "keygen", "--depth", 1, *packed, ".")
    seal = Seal(tmp_path)
    a, b = seal.values(2, 1), seal.values(2, 2)
    write_values(tmp_path / "a.txt", a)
    sizes = []
    for key in "public-key", "secret-key":
        bfv(tmp_path, "encrypt", *named(key), *packed, "a.txt", "-o", "a", ranks=2)
        sizes.append((tmp_path / "a").stat().st_size)
        assert {COMPRESSIONS[stored[5]] for stored in objects_in(tmp_path / "a")} == {compression}
        seal.write("product", seal.multiply(seal.read("a"), seal.encrypt(b)))
        assert np.array_equal(decrypt(tmp_path, "product"), seal.centred(a * b))
    assert sizes[1] < 0.51 * sizes[0]


@pytest.mark.parametrize(
    "degree",
    [4096, 8192, *(pytest.param(degree, marks=pytest.mark.full) for degree in (16384, 32768))],
)
def test_our_noise_is_within_two_bits_of_seal_s_at_each_depth(tmp_path, degree):
    """Both square the same ciphertexts under the same keys, and SEAL measures both. The two
    lines of squares drift apart by chance, so a mean of four says little beyond a depth of 12."""
    seal = Seal(tmp_path, degree)
    values = seal.values(4, 1)
    write_values(tmp_path / "values", values)
    bfv(tmp_path, "encrypt", *named("public-key"), "values", "-o", "0")
    theirs = seal.read("0")
    assert seal.budgets(theirs).mean() >= seal.budgets(seal.encrypt(values)).mean() - 2
    for depth in range(1, 13):
        bfv(tmp_path, *MULTIPLY, depth - 1, depth - 1, "-o", depth)
        theirs, values = seal.multiply(theirs, theirs), seal.centred(values**2)
        ours = seal.budgets(seal.read(str(depth)))
        assert ours.mean() >= seal.budgets(theirs).mean() - 2
        assert abs(decrypt(tmp_path, depth, "--noise-budget")[0] - ours.min()) <= 1
        if ours.max() == 0:
            command = "decrypt", *named("secret-key"), depth, "-o", "out"
            bfv(tmp_path, *command, check="noise budget is spent")
            assert not (tmp_path / "out").exists()
            break
        if ours.min() > 1:
            assert np.array_equal(decrypt(tmp_path, depth), values)
    assert depth > degree // 4096 and (ours.max() == 0 or degree == 32768)


def test_ciphertexts_with_fewer_primes_keep_their_values_and_budget(tmp_path):
    seal = Seal(tmp_path, 8192)
    values = seal.values(3, 1)
    ciphertexts = seal.encrypt(values)
    for ciphertext in ciphertexts[1], ciphertexts[2], ciphertexts[2]:
        seal.evaluator.mod_switch_to_next_inplace(ciphertext)
    seal.write("a", ciphertexts)
    assert abs(decrypt(tmp_path, "a", "--noise-budget")[0] - seal.budgets(ciphertexts).min()) <= 1
    bfv(tmp_path, *MULTIPLY, "a", "a", "-o", "square")
    assert np.array_equal(seal.decrypt(seal.read("square")), seal.centred(values**2))


def test_noise_cannot_wrap_round_a_ciphertext_s_own_primes(tmp_path):
    """The last ciphertext has one prime, just below 2^43, and the others have four."""
    seal = Seal(tmp_path, 8192)
    ciphertexts = seal.encrypt(seal.values(2, 1))
    seal.evaluator.mod_switch_to_inplace(ciphertexts[1], seal.context.last_parms_id())
    seal.write("full", ciphertexts[:1])
    seal.write("mixed", ciphertexts)
    script = python(ROOT / "test/jobs/programs/bfv_doublings.py")
    command = [STAGE / "bin/mpiexec", "-n", "2", *script, "full", "mixed"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=120)
    assert output.split() == ["152", "21"]


def copy_sample(name, folder):
    shutil.copytree(ROOT / "test/data" / name, folder, dirs_exist_ok=True)
    (folder / "secret-key").chmod(0o600)


def test_files_of_seal_4_4_open(tmp_path):
    """SEAL 4.4.3 wrote them, in their seeded forms. With its 60-bit prime, expanding a seed
    rejects some words."""
    copy_sample("seal-4.4", tmp_path)
    values = np.arange(4096) % 101 - 50
    write_values(tmp_path / "values", values)
    bfv(tmp_path, "encrypt", *named("public-key"), "values", "-o", "ours")
    bfv(tmp_path, *MULTIPLY, "ciphertext", "ours", "-o", "square")
    assert np.array_equal(decrypt(tmp_path, "square"), values**2)


def test_files_that_we_wrote_open(tmp_path):
    copy_sample("seal-3.7", tmp_path)
    assert decrypt(tmp_path, "ciphertext", "--count", 8).tolist() == [-3, -2, -1, 0, 1, 2, 3, 0]


@pytest.fixture(scope="module")
def seal(tmp_path_factory):
    seal = Seal(tmp_path_factory.mktemp("seal"), 4096)
    seal.good = seal.stored(seal.encrypt(seal.values(1, 1))[0])
    (seal.folder / "good").write_bytes(seal.good)
    return seal


def edited(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def flipped(data, at):
    return edited(data, at, bytes([data[at] ^ 1]))


def word(number):
    return struct.pack("<Q", number)


def bad_ciphertexts(seal, folder):
    """Each with what the error says."""
    good, body = seal.good, body_of(seal.good)
    yield b"", "is empty"
    yield b"1 2 3\n", "not in SEAL's format"
    yield good[:10], "cut short in its header"
    yield good[:-1], f"cut short: it has {len(good) - 1} of {len(good)} bytes"
    yield good + good[:1000], "ciphertext 2 of 'bad' is cut short"
    yield good + b"\n", "ciphertext 2 of 'bad' is damaged, or not in SEAL's format"
    yield edited(good, 3, b"\x05\x00"), "is from SEAL 5.0"
    yield edited(good, 5, b"\x03"), "its header is wrong"
    yield edited(good, 8, word(2**64 - 1)), "cut short"
    yield edited(good, 8, word(3)), "its header is wrong"
    yield edited(good[:-9], 8, word(len(good) - 9)), "the stream stops early"
    yield edited(good + b"x", 8, word(len(good) + 1)), "holds more than it should"
    yield edited(good, 16, b"\x27"), "not a zstd frame"  # the magic number of zstd 0.7
    yield flipped(repack(good, "zlib"), -2), "does not decompress"
    yield pack(body[:-8]), "holds less than it should"
    yield pack(body + bytes(1 << 20)), "where the limit is"
    for compression in "zlib", "zstd":
        bomb = pack(body[:97] + bytes(64 << 20), compression)
        yield bomb, "where the limit is" if compression == "zlib" else "holds more than it should"
    yield pack(flipped(body, 0)), "made with other parameters"
    yield pack(edited(body, 33, word(2**60))), "polynomials, not 2"
    for at in 41, 49, 57, 65, 81, 89:
        yield pack(edited(body, at, word(2**20))), "sizes do not fit"
    yield good * 2 + pack(body[:-8] + word(2**63)), "ciphertext 3 of 'bad' is damaged: a coeff"

    fresh = seal.read("good")
    yield seal.stored(seal.multiply(fresh, fresh, relinearise=False)[0]), "Relinearise it in SEAL"
    seal.evaluator.transform_to_ntt_inplace(fresh[0])
    yield seal.stored(fresh[0]), "in NTT form"
    seeded = body_of(seal.stored(seal.encrypt(seal.values(1, 1), seeded=True)[0]))
    yield pack(edited(seeded, len(seeded) - 65, b"\x02")), "generator other than Blake2xb"
    other = Seal(folder, 8192)
    yield other.stored(other.encrypt(other.values(1, 1))[0]), "made with other parameters"
    yield (seal.folder / "relin-keys").read_bytes(), "holds relinearisation keys, not a BFV"


def test_bad_ciphertexts_are_refused_and_leave_no_output(seal, tmp_path):
    for number, (data, message) in enumerate(bad_ciphertexts(seal, tmp_path)):
        (seal.folder / "bad").write_bytes(data)
        before = set(seal.folder.iterdir())
        command = "add", *named(), "bad", "bad", "-o", "out"
        bfv(seal.folder, *command, ranks=1 + number % 3 // 2, check=message)
        assert set(seal.folder.iterdir()) == before


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_a_flipped_bit_is_found(seal, compression):
    bfv(seal.folder, "add", *named(), "--compression", compression, "good", "good", "-o", "ours")
    data = (seal.folder / "ours").read_bytes()
    assert COMPRESSIONS[data[5]] == compression
    for at in range(1001, len(data), len(data) // 4):
        (seal.folder / "bad").write_bytes(flipped(data, at))
        bfv(seal.folder, "decrypt", *named("secret-key"), "bad", check="is damaged")


def parameters(scheme=1, degree=4096, primes=(68719403009, 68719230977), plain_modulus=65537):
    moduli = b"".join(pack(word(modulus)) for modulus in (*primes, plain_modulus))
    return pack(struct.pack("<BQQ", scheme, degree, len(primes)) + moduli)


def test_bad_parameters_and_keys_are_refused(seal, tmp_path):
    other = Seal(tmp_path, 8192)
    secret, public, relin = ((seal.folder / name).read_bytes() for name in KEY_FILES[1:])
    galois = sealapi.GaloisKeys()
    seal.generator.create_galois_keys([3], galois)
    cases = [
        ("parameters", parameters(scheme=2), "is for CKKS"),
        ("parameters", parameters(degree=2048), "below 128-bit security"),
        ("parameters", parameters(degree=2**40), "must be a power of two"),
        ("parameters", parameters(primes=[3] * 65), "more than 64 primes"),
        ("parameters", parameters() * 2, "goes on after its end"),
        ("parameters", secret, "holds a secret key, not parameters"),
        ("relin-keys", public, "holds a public key"),
        ("relin-keys", seal.stored(galois), "holds Galois keys"),
        ("relin-keys", relin[:-1], "cut short"),
        ("relin-keys", pack(body_of(relin)[:-8] + word(2**62)), "not below its prime"),
        ("relin-keys", pack(edited(body_of(relin), 40, word(2**63 + 2))), "sizes do not fit"),
        ("relin-keys", (other.folder / "relin-keys").read_bytes(), "other parameters"),
        ("secret-key", seal.stored(seal.encode(seal.values(1, 1))), "holds a plaintext"),
        ("secret-key", pack(body_of(secret)[:-8] + word(2**62)), "not below its prime"),
        ("secret-key", pack(body_of(secret)[:72].ljust(72 + 3 * 8 * 4096, b"\0")), "not those of"),
        ("secret-key", pack(flipped(body_of(secret), 72)), "not those of a key"),
        ("secret-key", pack(flipped(body_of(secret), -8)), "not those of a key"),
        ("secret-key", seal.stored(sealapi.KeyGenerator(seal.context).secret_key()), "another key"),
    ]
    for option, data, message in cases:
        (seal.folder / "bad-key").write_bytes(data)
        (seal.folder / "bad-key").chmod(0o600)
        command = [*MULTIPLY, "good", "good", "-o", "out"]
        if option == "secret-key":
            command = ["decrypt", *named("secret-key"), "good"]
        command[command.index(option)] = "bad-key"
        assert not bfv(seal.folder, *command, ranks=2, check=message).output
        assert not (seal.folder / "out").exists()
