"""Prints how often the calls let a worker double the ciphertexts of each file."""

import sys

from mpi4py import MPI

from empich.bfv import Context


def doublings(vector):
    for count in range(200):
        try:
            vector = vector + vector
        except MPI.Exception:
            return count


with Context(MPI.COMM_WORLD, parameters="parameters") as context:
    counts = [doublings(context.load(path)) for path in sys.argv[1:]]
if MPI.COMM_WORLD.rank == 0:
    print(*counts)
