"""The Python operators beside NumPy's, and generated circuits beside their plain evaluation."""

import operator
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI

import empich

sys.path.append(str(Path(__file__).parents[2] / "support"))
from bristol import and_chain, random_circuit

COMM = MPI.COMM_WORLD
rng = np.random.default_rng(1)


def secret(values, owner=0):
    is_source = federation.party == owner and COMM.rank == 0
    return empich.share(federation, values if is_source else None, owner)


def expect(share, expected):
    found, expected = share.reveal(), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), (found, expected)
    assert (share.shape, share.dtype) == (expected.shape, expected.dtype)
    assert np.array_equal(found, expected), (found, expected)


def numbers():
    """Sixteenths, whose products are exact."""
    whole, real = rng.integers(-5, 5, (7, 30)), rng.integers(-80, 80, (7, 30)) / 16
    names = "add sub mul lt le gt ge eq ne".split()
    for a, b in (whole, real), (real, real[2]), (whole[:, :1], whole[0]), (real, whole[1, 1]):
        x, y = secret(a, 1), secret(b, 2)
        for apply in (getattr(operator, name) for name in names):
            for left, right in (x, y), (x, b), (a, y):
                expect(apply(left, right), apply(a, b))
    x, y = secret(whole), secret(real, federation.parties - 1)
    for apply in (
        lambda a, b: abs(a) - b**3 + -a,
        lambda a, b: (a >> 2) * 0.5,
        lambda a, b: a @ b.T,
        lambda a, b: b @ b[0] + a[:, 3] @ b @ b[1],
        lambda a, b: whole.T @ b,
        lambda a, b: a.reshape(7, 3, -1).transpose(2, 0, 1)[::-2, [1, 5], None],
        lambda a, b: b.sum() + b.sum(0) + a.sum(axis=-1)[:, None],
        lambda a, b: b.max() + b.min(axis=1) + a.max(0)[:7],
        lambda a, b: ((a < b) & (b > 1) | ~(a == 2)) ^ (whole > 0),
        lambda a, b: (a < b).sum(),
        lambda a, b: a.astype(float) + a.astype(bool),
        lambda a, b: a[:0] + b[0],
        lambda a, b: a[:, :0] @ b[:0],
    ):
        expect(apply(x, y), apply(whole, real))
    expect((y < sys.maxsize) & (-sys.maxsize < y) & (y != 2**48), np.ones(real.shape, bool))
    expect(y.astype(int), np.floor(real).astype(int))
    expect(empich.where(x, y, 2), np.where(whole, real, 2))
    expect(empich.where(y > 0, 3, -1), np.where(real > 0, 3, -1))
    expect(empich.minimum(x, 1), np.minimum(whole, 1))
    for axis in 0, 1:
        expect(empich.concatenate([x, y, whole], axis), np.concatenate([whole, real, whole], axis))
    expect(empich.share(federation, whole.astype(np.int8).T, 1, (30, 7), float), whole.T * 1.0)
    assert (x.reveal(1) is None) == (federation.party != 1)

    a, b = x.to_bits(), x[0].to_bits()
    expect((a & b | ~a ^ b).to_integers(), whole & whole[0] | ~whole ^ whole[0])


def mistakes():
    x, masked = secret(np.arange(6)), np.ma.masked_equal(np.arange(6, dtype=np.uint8), 3)
    for error, text, mistake in (
        (TypeError, "cannot steer", lambda: bool(x < 3)),
        (TypeError, "cannot read", lambda: np.asarray(x)),
        (TypeError, "booleans", lambda: x & x),
        (TypeError, "uint64", lambda: x + np.uint64(1)),
        (TypeError, "complex", lambda: x + 1j),
        (TypeError, "masked", lambda: x + masked),
        (TypeError, "masked", lambda: masked - x * 0.5),
        (TypeError, "masked", lambda: empich.constant(federation, [masked, masked])),
        (ValueError, "broadcast", lambda: x + x[:4]),
        (ValueError, "matrix product", lambda: x @ x[:4]),
        (IndexError, "out of", lambda: x[6]),
        (OverflowError, "out of range", lambda: x >> 2**32),
        (MPI.Exception, "no party", lambda: x.reveal(9)),
        (MPI.Exception, "below 2\\^46", lambda: secret([np.inf])),
        (MPI.Exception, "below 2\\^46", lambda: x * 0.5 + sys.maxsize),
        (MPI.Exception, "below 2\\^46", lambda: empich.where(x > 1, x * 0.5, sys.maxsize)),
        (MPI.Exception, "below 2\\^46", lambda: empich.where(x > 1, [2**50], 0.5)),
        (MPI.Exception, "below 2\\^46", lambda: x * 0.5 + empich.constant(federation, [2**50])),
        (MPI.Exception, "below 2\\^46", lambda: [[1], [2**50]] - x * 0.5),
        (MPI.Exception, "missing: it cannot be read", lambda: empich.Circuit(COMM, "missing")),
    ):
        with pytest.raises(error, match=text):
            mistake()
    if COMM.rank == 0:
        with pytest.raises(TypeError, match="masked"):
            empich.share(federation, masked, federation.party)
        with pytest.raises(TypeError, match="masked"):
            empich.share_bits(federation, masked, federation.party, 48)
    expect(x + np.ma.masked_equal(np.arange(6), -1), 2 * np.arange(6))


def load(text):
    """Each party saves it in its own way."""
    path = Path(f"circuit-{federation.party}")
    if COMM.rank == 0:
        encoding, newline = [("ascii", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")][
            federation.party % 3
        ]
        path.write_text(text, encoding, newline=newline)
    return empich.Circuit(COMM, path)


def rows_of(values, width):
    rows = [list(value.to_bytes((width + 7) // 8, "little")) for value in values]
    return np.array(rows, np.uint8)


def check_circuit(model, count):
    circuit = load(model.text())
    assert (circuit.inputs, circuit.outputs) == (model.inputs, model.outputs)
    cases = [[random.getrandbits(width) for width in model.inputs] for _ in range(11)]
    results = [model.evaluate(case) for case in cases]
    chosen = rng.integers(len(cases), size=count)
    inputs = [
        empich.share_bits(federation, rows_of(values, width)[chosen], i % federation.parties, width)
        for i, (values, width) in enumerate(
            zip(zip(*cases, strict=False), model.inputs, strict=False)
        )
    ]
    for output, values, width in zip(
        circuit(*inputs), zip(*results, strict=False), model.outputs, strict=True
    ):
        assert np.array_equal(output.reveal(), rows_of(values, width)[chosen])
    return circuit


def circuits():
    random.seed(1)
    for seed, count in enumerate([0, 1, 65, 3000, 70000]):
        check_circuit(random_circuit(seed, [1, 130, 17, 64], [3, 200], 3000), count)
    check_circuit(random_circuit(9, [5], [2], 0), 100)
    circuit = check_circuit(and_chain(9000, 3), 130)
    assert (circuit.ands, circuit.depth) == (27000, 3)

    bits = secret([1]).to_bits(8)
    with pytest.raises(MPI.Exception, match="input 0 has width 8, where the circuit takes 9000"):
        circuit(bits, bits)
    with pytest.raises(MPI.Exception, match=r"circuit-\d: line 5: a gate ends with"):
        load("1 3\n2 1 1\n1 1\n\n2 1 0 1 2 NAND\n")
    with pytest.raises(MPI.Exception):
        load(and_chain(8, 1 + (federation.party == 1)).text())(bits, bits)


federation = empich.Federation(COMM, *sys.argv[1:3])
numbers()
mistakes()
circuits()
if COMM.rank == 0:
    print("done")
