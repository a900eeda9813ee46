"""empich.bfv. Run it in an empty folder."""

from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI

from empich.bfv import Context

WORLD = MPI.COMM_WORLD


def first(value):
    return value if WORLD.rank == 0 else None


def expect(vector, values):
    found = vector.decrypt(np.size(values))
    assert np.array_equal(found, np.ravel(values)) if WORLD.rank == 0 else found is None


x = np.arange(3 * 4096).reshape(3, -1) % 101 - 50
with Context(WORLD, degree=4096, plain_modulus=65537) as owner:
    assert (owner.degree, owner.plain_modulus, owner.modulus_bits) == (4096, 65537, 109)
    owner.keygen()
    for name in "parameters", "secret_key", "public_key", "relin_keys":
        getattr(owner, f"save_{name}")(first(Path(name)))
    a = owner.encrypt(first(x))
    assert len(a) == 3 and not a.is_split
    expect(a * a + a - 1, x * x + x - 1)
    expect(2 - 3 * a - a, 2 - 4 * x)
    expect(first(x) * a + first(x.tolist()), x * x + x)
    expect(a - first(np.abs(x).astype(np.uint8)), x - np.abs(x))
    expect(a * first(np.int8(-2)) + 65537**5 + np.array(1), 1 - 2 * x)
    total = first(np.ones(3, int)) @ a
    expect(total, x.sum(axis=0))
    assert total.is_split and 0 < (a * a).noise_budget() < a.noise_budget()
    a.save("a")

    for error, words, mistake in (
        (TypeError, "not float64", lambda: a * first(0.5)),
        (TypeError, "masked", lambda: owner.encrypt(first(np.ma.masked_equal([1, -9], -9)))),
        (TypeError, "masked", lambda: a * first(np.ma.masked_equal(-9, -9))),
        (TypeError, "masked", lambda: first(np.ma.masked_equal([1, 1, -9], -9)) @ a),
        (OverflowError, "largest", lambda: owner.encrypt(first([2**64 - 1]))),
        (ValueError, "needs 3 columns", lambda: first([[1, 2]]) @ a),
        (MPI.Exception, "equally long", lambda: a + total),
        (MPI.Exception, "128-bit", lambda: Context(WORLD, degree=4096, prime_bits=[60, 60])),
        (OverflowError, "does not fit", lambda: Context(WORLD, depth=2**32)),
    ):
        with pytest.raises(error, match=words):
            mistake()

    with Context(WORLD, parameters=first("parameters"), layout="split", signed=False) as worker:
        worker.load_relin_keys("relin_keys")
        worker.load_public_key("public_key")
        with worker.writer("squares") as write:
            for piece in worker.read("a", 2):
                write(piece * piece)
        with pytest.raises(KeyError), worker.writer("unfinished") as write:
            write(worker.load("a"))
            raise KeyError
        assert not Path("unfinished").exists()
        worker.load_secret_key("secret_key")
        expect(worker.encrypt([65536]) + 0, [65536])
    expect(owner.load("squares"), x * x)

with pytest.raises(MPI.Exception, match="finalized"):
    a + a
if WORLD.rank == 0:
    print("done")
