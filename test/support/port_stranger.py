"""Usage: port_stranger.py PORT_NAME pester | up OFFSET | down OFFSET

Prints a name that leads through this program to the port, takes one visitor, and ends with its input.
It either flips the byte at OFFSET on the way up to the port or down from it, or keeps the visitor's
knock and pesters the port with that and with junk.
"""

import contextlib
import os
import socket
import sys
import threading

KNOCK_BYTES, REPLY_BYTES = 676, 57
HEAD = "10.77.0.254"


def carry(source, destination, offset):
    with contextlib.suppress(OSError):
        while data := bytearray(source.recv(65536)):
            if 0 <= offset < len(data):
                data[offset] ^= 1
            offset -= len(data)
            destination.sendall(data)
    with contextlib.suppress(OSError):
        destination.shutdown(socket.SHUT_RDWR)


def pester(visitor, target):
    knock = visitor.recv(KNOCK_BYTES, socket.MSG_WAITALL)
    visitor.close()
    junk = os.urandom(2000), knock[:8] + os.urandom(2000), knock + os.urandom(2000)
    for data in junk:
        with socket.create_connection(target) as stream, contextlib.suppress(ConnectionError):
            stream.sendall(data)
            assert len(stream.makefile("rb").read()) in (0, REPLY_BYTES)
    idle = [socket.create_connection(target) for _ in range(100)]
    for stream in idle[:10]:
        stream.sendall(knock)
    print("got only replies", flush=True)
    return idle


def main():
    prefix, port, addresses = sys.argv[1].strip().rsplit(":", 2)
    target = addresses.split(",")[0], int(port)
    listener = socket.create_server((HEAD, 0))
    print(f"{prefix}:{listener.getsockname()[1]}:{HEAD}", flush=True)
    visitor = listener.accept()[0]
    if sys.argv[2] == "pester":
        streams = pester(visitor, target)
    else:
        streams = [visitor, socket.create_connection(target)]
        for direction, ends in (("up", streams), ("down", streams[::-1])):
            offset = int(sys.argv[3]) if direction == sys.argv[2] else -1
            threading.Thread(target=carry, args=(*ends, offset), daemon=True).start()
    sys.stdin.read()


if __name__ == "__main__":
    main()
