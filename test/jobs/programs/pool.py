"""A pool of workers, as mpi4py.futures is used."""

import socket

from mpi4py.futures import MPIPoolExecutor


def square(number):
    return number * number, socket.gethostname()


if __name__ == "__main__":
    for hosts in ({}, {"host": "host2"}):
        with MPIPoolExecutor(max_workers=2, mpi_info=hosts) as pool:
            squares, places = zip(*pool.map(square, range(20)), strict=True)
            print(sum(squares), *(set(places) if hosts else []))
    with MPIPoolExecutor() as pool:
        print(pool.submit(pow, 2, 10).result())
