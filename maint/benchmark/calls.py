"""The timed calls, through mpi4py. Usage: python calls.py LIBRARY [benchmark options]."""

import ctypes
import importlib
import os
import sys
from collections.abc import Callable

# The C benchmark starts and ends MPI.
os.environ["MPI4PY_RC_INITIALIZE"] = "0"
MPI = importlib.import_module("mpi4py.MPI")


class Batch(ctypes.Structure):
    """em_batch of bindings.h."""

    _fields_ = (
        ("send", ctypes.c_void_p),
        ("receive", ctypes.c_void_p),
        ("send_bytes", ctypes.c_size_t),
        ("receive_bytes", ctypes.c_size_t),
        ("iterations", ctypes.c_long),
        *((name, ctypes.c_int) for name in ("call", "count", "type", "op", "request")),
        *((name, ctypes.c_int) for name in ("peer", "sends_first")),
    )


def run(address: int) -> None:
    batch = Batch.from_address(address)
    world, peer, sends_first = MPI.COMM_WORLD, batch.peer, batch.sends_first
    datatype, op = MPI.Datatype.f2py(batch.type), MPI.Op.f2py(batch.op)
    request = MPI.Prequest.f2py(batch.request)
    send, receive = (
        [MPI.buffer.fromaddress(start, size), batch.count, datatype]
        for start, size in ((batch.send, batch.send_bytes), (batch.receive, batch.receive_bytes))
    )
    broadcast = send if sends_first else receive

    def pingpong() -> None:
        if sends_first:
            world.Send(send, peer)
        world.Recv(receive, peer)
        if not sends_first:
            world.Send(send, peer)

    def persistent() -> None:
        request.Start()
        request.Wait()

    calls: list[Callable[[], object]] = [  # in the order of EM_BATCH_CALLS
        pingpong,
        lambda: world.Allreduce(send, receive, op),
        lambda: world.Iallreduce(send, receive, op).Wait(),
        lambda: world.Bcast(broadcast, peer),
        lambda: world.Ibcast(broadcast, peer).Wait(),
        lambda: world.Alltoall(send, receive),
        lambda: world.Ialltoall(send, receive).Wait(),
        lambda: world.Gather(send, receive, peer),
        lambda: world.Igather(send, receive, peer).Wait(),
        persistent,
    ]
    call = calls[batch.call]
    for _ in range(batch.iterations):
        call()


def main() -> int:
    words = [os.fsencode(word) for word in sys.argv[1:]]
    argv = (ctypes.c_char_p * (len(words) + 1))(*words, None)
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(run)
    return int(ctypes.CDLL(sys.argv[1]).em_bench_through(len(words), argv, callback))


if __name__ == "__main__":
    sys.exit(main())
