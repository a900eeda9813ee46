#!/usr/bin/env python3
"""A stand-in for ssh that plays the network between the test's own mpiexec and its proxy.

FAULT in the environment says what happens:

    none             every byte is passed on
    up:N, down:N     a bit of record N's last byte is flipped, towards mpiexec or the proxy
    drop:N           record N towards the proxy is left out
    replays          the proxy's hello is repeated on many connections, before its proof
    silence          nothing reaches mpiexec
    end:N            the stream to mpiexec ends cleanly just before record N
    strangers        others connect before the proxy does; what they get is written to ./overheard
"""

import contextlib
import os
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

HELLO_BYTES, ANSWER_BYTES, TAG_BYTES = 68, 48, 16  # the hello with its claim
FAULT, _, RECORD = os.environ["FAULT"].partition(":")


def replay(hello, mpiexec):
    """Returns the connections, once mpiexec has dealt with each."""
    copies = [socket.create_connection(mpiexec) for _ in range(100)]
    for copy in copies:
        copy.sendall(hello)
        copy.recv(ANSWER_BYTES)
    return copies


def relay(source, target, direction, handshake_bytes):
    stream = source.makefile("rb")
    with contextlib.suppress(OSError), contextlib.ExitStack() as held:
        target.sendall(opening := stream.read(handshake_bytes))
        if (FAULT, direction) == ("replays", "up"):
            stream.peek(1)
            for copy in replay(opening, target.getpeername()):
                held.enter_context(copy)
        number = 0
        while header := stream.read(4):
            frame = bytearray(header + stream.read(int.from_bytes(header, "little") + TAG_BYTES))
            if str(number) == RECORD and (FAULT, direction) == ("end", "up"):
                break
            frame[-1] ^= str(number) == RECORD and FAULT == direction
            if str(number) != RECORD or (FAULT, direction) != ("drop", "down"):
                target.sendall(frame)
            number += 1
        target.shutdown(socket.SHUT_WR)


def serve(listener, mpiexec):
    if FAULT == "silence":
        return
    proxy, server = listener.accept()[0], socket.create_connection(mpiexec)
    threading.Thread(target=relay, args=(server, proxy, "down", ANSWER_BYTES), daemon=True).start()
    relay(proxy, server, "up", HELLO_BYTES)


def visit(mpiexec):
    """Returns connections that stay open, idle or half-way through a hello, while the job runs."""
    stock_proxy = struct.pack("4sii", b"HYD", 0, 0)
    with open("overheard", "wb") as overheard:
        for opening in (stock_proxy, bytes(HELLO_BYTES), b"GET / HTTP/1.0\r\n\r\n" * 99):
            with contextlib.suppress(OSError), socket.create_connection(mpiexec) as stranger:
                stranger.sendall(opening)
                stranger.shutdown(socket.SHUT_WR)
                while received := stranger.recv(1 << 16):
                    overheard.write(received)
                    overheard.flush()
    idlers = [socket.create_connection(mpiexec) for _ in range(200)]
    for idler in idlers[::2]:
        idler.send(b"H")
    return idlers


def main(words):
    at = words.index("--control-port") + 1
    host, port = words[at].rsplit(":", 1)
    mpiexec = (host, int(port))
    with contextlib.ExitStack() as held:
        if FAULT == "strangers":
            for idler in visit(mpiexec):
                held.enter_context(idler)
        else:
            listener = held.enter_context(socket.create_server((host, 0)))
            words[at] = f"{host}:{listener.getsockname()[1]}"
            threading.Thread(target=serve, args=(listener, mpiexec), daemon=True).start()
        return subprocess.call([Path(__file__).parents[2] / "maint/cluster-ssh", *words])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
