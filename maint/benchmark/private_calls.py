"""Private sums through the package empich and from C, in turn, with each rank a party.

Usage: python private_calls.py EMPICH LIBRARY SECONDS TYPES SIZES. It prints what `empich bench` does.
"""

import ctypes
import socket
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from mpi4py import MPI

import empich

PORT = 7000  # on simulated hosts
SAMPLES = 41
TYPES = {"double": "d", "float": "f", "int": "i", "int64": "l"}
WORLD = MPI.COMM_WORLD


def join(command: str) -> empich.Federation:
    with tempfile.TemporaryDirectory() as folder:
        identity, roster = Path(folder, "identity"), Path(folder, "roster")
        address = f"{socket.gethostname()}:{PORT + WORLD.rank}"
        words = [
            command,
            "identity",
            str(identity),
            "--name",
            f"p{WORLD.rank}",
            "--address",
            address,
        ]
        line = subprocess.run(words, capture_output=True, text=True, check=True).stdout
        roster.write_text("".join(WORLD.allgather(line)))
        return empich.Federation(MPI.COMM_SELF, roster, identity, bound=128)


def time_point(
    federation: empich.Federation, library: ctypes.CDLL, seconds: float, name: str, size: int
) -> None:
    values = np.ones(size // np.dtype(TYPES[name]).itemsize, TYPES[name])
    total = np.zeros_like(values)
    buffers = (ctypes.c_void_p(array.ctypes.data) for array in (values, total))
    datatype = ctypes.c_uint(MPI.Datatype.fromcode(TYPES[name]).handle)
    arguments = (*buffers, ctypes.c_int64(values.size), datatype, federation.handle)

    def sample(is_c: bool, iterations: int) -> float:
        WORLD.Barrier()
        start = MPI.Wtime()
        if is_c:
            library.em_repeat_allreduce(*arguments, ctypes.c_long(iterations))
        else:
            for _ in range(iterations):
                federation.allreduce(values, out=total)
        return float(WORLD.allreduce(MPI.Wtime() - start, MPI.MAX)) / iterations

    iterations = int(seconds / SAMPLES / min(sample(True, 3), sample(False, 3))) + 1
    pairs = [(sample(False, iterations), sample(True, iterations)) for _ in range(SAMPLES)]
    for is_c, times in enumerate(zip(*pairs, strict=True)):
        total.fill(0)
        sample(bool(is_c), 1)
        ending = "-from-c" if is_c else ""
        is_right = WORLD.allreduce(bool(np.all(total == WORLD.size)), MPI.LAND)
        if WORLD.rank == 0:
            median = statistics.median(times) * 1e6
            print(f"private-allreduce{ending},{name},sum,{size},{median},{str(is_right).lower()}")


def main(command: str, library: str, seconds: str, types: str, sizes: str) -> None:
    if WORLD.rank == 0:
        print("case,type,op,bytes,median_us,correct")
    with join(command) as federation:
        for name in types.lower().split(","):
            for size in sizes.upper().split(","):
                shift = {"K": 10, "M": 20}.get(size[-1], 0)
                count = int(size.rstrip("KM")) << shift
                time_point(federation, ctypes.CDLL(library), float(seconds), name, count)


if __name__ == "__main__":
    main(*sys.argv[1:])
