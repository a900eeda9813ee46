"""One party of three, through the package: federation_in_python.py ROSTER IDENTITY."""

import gc
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from mpi4py import MPI

import empich


def raises(kind, words, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind} for {words}")


raises(MPI.Exception, "nowhere", empich.Federation, MPI.COMM_WORLD, "nowhere", sys.argv[2])
with empich.Federation(MPI.COMM_WORLD, Path(sys.argv[1]), sys.argv[2], timeout=100) as federation:
    reduce = federation.allreduce
    assert federation.names == ("alice", "bob", "carol") and federation.ranks == (1, 2, 1)
    raises(MPI.Exception, "bound", reduce, [1.0])
    federation.bound = 100
    grid = np.arange(12).reshape(3, 4)
    for dtype in (
        np.int8,
        np.uint16,
        np.int32,
        np.int64,
        np.float32,
        np.float64,
        np.complex64,
        ">i4",
    ):
        total = reduce(grid.astype(dtype))
        assert np.array_equal(total, 4 * grid) and total.dtype.char == np.dtype(dtype).char
    assert reduce(federation.party) == 4 and reduce([]).shape == (0,)
    assert reduce([federation.party == 1, False], MPI.LOR).tolist() == [True, False]
    assert reduce(federation.party - 0.5, MPI.MIN) == -0.5
    for op, zero in ((MPI.MIN, -0.0), (MPI.MAX, 0.0)):
        for rank in range(2):
            is_odd = (federation.party, MPI.COMM_WORLD.rank) == (1, rank)
            found = reduce(np.float32([np.nan, zero] if is_odd else [1, -zero]), op)
            assert np.isnan(found[0]) and np.signbit(found[1]) == np.signbit(zero)

    # Elements meet by their indices, whatever each party's layout.
    layouts = grid, np.asfortranarray(grid), np.repeat(grid, 2, axis=1)[:, ::2]
    assert np.array_equal(reduce(layouts[federation.party]), 4 * grid)
    assert np.array_equal(reduce(np.frombuffer(b"\1\2", np.uint8)), [4, 8])

    raises(TypeError, "float16", reduce, np.zeros(1, np.float16))
    raises(TypeError, "masked", reduce, np.ma.masked_equal([1, -999], -999))
    raises(TypeError, "masked", reduce, [np.ma.masked_equal([1, -999], -999)])
    raises(ValueError, "shape (3, 4)", reduce, grid, out=np.zeros(12, np.int64))
    raises(ValueError, "C-contiguous", reduce, grid, out=layouts[1])
    raises(MPI.Exception, "outside the bound", reduce, [101.0 * federation.party])
    raises(MPI.Exception, "outside the bound", federation.iallreduce([np.nan]).Wait)

    large = np.ones(1 << 18, np.float32)
    tracemalloc.start()
    assert reduce(large, out=large) is large
    assert tracemalloc.get_traced_memory()[1] < large.nbytes / 100
    tracemalloc.stop()

    federation.iallreduce(large + 1)  # its arrays outlive the dropped request
    requests = [federation.iallreduce(large + i) for i in range(2)]
    gc.collect()
    MPI.Request.Waitall(requests)
    assert all(np.all(request.result == 16 + 4 * i) for i, request in enumerate(requests))

    requests = [federation.iallreduce(grid + i) for i in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(MPI.Request.Wait, requests))
    assert all(np.all(request.result == 4 * (grid + i)) for i, request in enumerate(requests))

    # Under MPI_THREAD_MULTIPLE, a request advances while its rank waits elsewhere.
    steps = [federation.iallreduce(grid).Wait, MPI.COMM_WORLD.Barrier]
    for step in steps[::-1] if MPI.COMM_WORLD.rank else steps:
        step()

federation.leave()
raises(MPI.Exception, "null", reduce, [1])
if MPI.COMM_WORLD.rank == 0:
    print("done")
