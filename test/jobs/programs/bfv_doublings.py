"""Doubles a file's ciphertexts so many times, and prints the noise budget after each."""

import sys

from mpi4py import MPI

from empich.bfv import Context

with Context(MPI.COMM_WORLD, parameters="parameters") as context:
    context.load_secret_key("secret-key")
    vector = context.load(sys.argv[1])
    for _ in range(int(sys.argv[2])):
        vector = vector + vector
        print(vector.noise_budget())
