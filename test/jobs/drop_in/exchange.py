"""What exchange.c does, with mpi4py, after Python's own OpenSSL has been loaded."""

import ssl

from mpi4py import MPI

world = MPI.COMM_WORLD
phrase = world.bcast("a private phrase" if world.rank == 0 else None)
assert ssl.RAND_bytes(16) != ssl.RAND_bytes(16)
if world.rank == 1:
    print(f"received {phrase[2:]}\n{MPI.Get_library_version()}")
