"""Times secret sharing through Python, as `empich bench` does through C.

Each of three parties runs `python shares.py ROSTER IDENTITY`.
"""

import functools
import operator
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
from mpi4py import MPI

import empich

SAMPLES, SAMPLE_SECONDS = 7, 0.02
CASES = {
    "share-multiply": (operator.mul, 1),
    "share-fixed": (operator.mul, 1 / 16),
    "share-less": (operator.lt, 1),
    "share-less-fixed": (operator.lt, 1 / 16),
    "share-matmul": (operator.matmul, 1 / 16),
}


def seconds_each(call: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def main(roster: str, identity: str) -> None:
    with empich.Federation(MPI.COMM_WORLD, roster, identity) as federation:
        for name, (apply, unit) in CASES.items():
            for side in 1, 256:
                a, b = np.random.default_rng(1).integers(-99, 99, (2, side, side)) * unit
                x, y = empich.share(federation, a, 0), empich.share(federation, b, 1)
                call = functools.partial(apply, x, y)
                if not np.array_equal(call().reveal(), apply(a, b)):
                    sys.exit(f"{name} gave a wrong result")
                wanted = int(SAMPLE_SECONDS / seconds_each(call, 3)) + 1
                calls = int(federation.allreduce(wanted)) // sum(federation.ranks)
                median = statistics.median(seconds_each(call, calls) for _ in range(SAMPLES))
                if federation.party == 0 and MPI.COMM_WORLD.Get_rank() == 0:
                    print(f"{name:18}{8 * side**2:8} bytes{median * 1e6:10.1f} us")


if __name__ == "__main__":
    main(*sys.argv[1:])
