"""A hostile network between the hosts of a Cluster.

    with relay(cluster, Fault("flip", "concealed", nth=2, bit=7), holds_key=True) as net:
        job = cluster.mpiexec("program", [1, 1], env=net.env, check=False)
    assert net.committed and "authentication failed" in job.errors

Every TCP connection between two hosts passes through this file, run as a program on the head. It
commits one fault, once. With `holds_key` it is also given the job's key, and stands between the
ranks as reference.py's second implementation, opening and sealing every record.
"""

import contextlib
import functools
import json
import os
import re
import socket
import struct
import subprocess
import sys
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path

import reference
from cryptography.exceptions import InvalidTag
from dissononce.exceptions.decrypt import DecryptFailedException
from harness import CIPHER, ROOT, finish

PORT = 9999
SO_ORIGINAL_DST = 80
KEY_FILE = ROOT / "test/data/key-format-1"
KEY = bytes(range(0xA0, 0xC0))


@dataclass
class Fault:
    """What to do to the `nth` frame, from 0, of this `kind` and at least `size` bytes in one
    direction of one connection. A flip in a "hello" or an "answer" happens on every connection.

    action: "flip" (`bit` of the frame; a negative one counts from its end), "drop", "replay",
      "swap" (with the next such frame), "stale" (the previous such frame comes in its place),
      "cut" (half of it, then the end) or "strangers" (junk, recorded and idle connections).
    kind: "hello", "answer", "envelope", "segment", "concealed" (which needs `holds_key`), or on the
      ucx wire "ucx", a whole message of UCX's TCP transport.
    """

    action: str = ""
    kind: str = ""
    nth: int = 0
    size: int = 0
    bit: int = -1


@dataclass
class Report:
    """`env` is for the job. The rest is filled in when the `with` block ends."""

    env: dict = field(default_factory=dict)
    committed: bool = False
    records: int = 0  # that the second implementation opened
    keys: int = 0
    repeats: int = 0  # of a key and a nonce
    unreadable: int = 0


@contextlib.contextmanager
def relay(cluster, fault=None, holds_key=False, rekey_bytes=1 << 30, cipher=reference.GCM):
    report = Report({CIPHER: cipher})
    if holds_key:
        key_file = cluster.folder / "key"
        key_file.write_bytes(KEY_FILE.read_bytes())
        key_file.chmod(0o600)
        report.env |= {
            "MPIR_CVAR_ENCRYPT_KEY_FILE": key_file,
            "MPIR_CVAR_ENCRYPT_REKEY_BYTES": rekey_bytes,
        }
    settings = [asdict(fault or Fault()), holds_key and rekey_bytes, cipher]
    process = cluster.start([sys.executable, __file__, json.dumps(settings)])
    assert process.stdout.readline() == "ready\n", finish(process).text
    try:
        yield report
    finally:
        ended = finish(process)
    assert not ended.errors, ended.errors
    vars(report).update(json.loads(ended.output))


def divert_hosts():
    """Hosts reach each other through the head, which hands their connections to PORT."""
    route = "ip route replace 10.77.0.0/25 via 10.77.0.254 congctl cubic"
    for host in Path("/run/cluster/hosts").read_text().split():
        subprocess.run([ROOT / "maint/cluster-ssh", host, route], check=True)
    rules = f"""table ip relay {{ chain divert {{ type nat hook prerouting priority -100;
        ip daddr 10.77.0.0/25 meta l4proto tcp redirect to :{PORT}; }}; }}"""
    subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)


def read_exactly(stream, size):
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


def read_record(stream, cipher):
    header = read_exactly(stream, reference.HEADER_BYTES)
    return header + read_exactly(stream, reference.body_size(header) + reference.tag_bytes(cipher))


def sealed_frames(stream, connects, cipher=reference.GCM):
    size = reference.HELLO_BYTES if connects else reference.ANSWER_BYTES
    yield "hello" if connects else "answer", read_exactly(stream, size)
    while True:
        frame = read_record(stream, cipher)
        yield "segment" if reference.is_segment(frame) else "envelope", frame


def ucx_frames(stream, connects):
    if connects:
        yield "magic", read_exactly(stream, 8)
    while True:
        header = read_exactly(stream, 5)
        yield "ucx", header + read_exactly(stream, int.from_bytes(header[1:], "little"))


class Network:
    def __init__(self, fault, rekey_bytes, cipher):
        self.fault, self.rekey_bytes, self.cipher = fault, rekey_bytes, cipher
        self.committed = False
        self.unreadable = 0
        self.job_value = bytes(32)
        self.directions, self.strangers = [], []
        self.lock = threading.Lock()

    def report(self):
        used = [pair for direction in self.directions for pair in direction.used]
        return {
            "committed": self.committed,
            "records": len(used),
            "keys": len({key for key, _ in used}),
            "repeats": len(used) - len(set(used)),
            "unreadable": self.unreadable,
        }

    def accept_hello(self, hello):
        """Return the listener's end, the prologue that fits, and the connector's rank."""
        lines = b"".join(path.read_bytes() for path in Path("/proc").glob("*/cmdline"))
        job_id, size = re.search(rb"--encryption\x00\d+,(\w+),(\d+),", lines).groups()
        for job_value in (bytes(32), self.job_value):
            for rank in range(int(size)):
                prologue = reference.prologue(
                    rank, int(size), job_id, job_value, cipher=self.cipher
                )
                end = reference.End(False, KEY, prologue, self.rekey_bytes)
                with contextlib.suppress(DecryptFailedException):
                    return end, prologue, end.read(hello)
        raise AssertionError("no prologue fits the hello")

    def reopened_frames(self, stream, opener, sealer):
        self.directions.append(opener)
        while True:
            frame = read_record(stream, self.cipher)
            segment = reference.is_segment(frame)
            try:
                body = opener.open(frame)
            except InvalidTag:
                self.unreadable += 1
                return
            self.job_value = (not segment and reference.job_value_in(body)) or self.job_value
            kind = "envelope" if not segment else "concealed" if opener.concealed else "segment"
            yield kind, sealer.seal(body, segment)

    def stand_between(self, near, far):
        """Shake hands with each side, and return the frames for the far and the near one."""
        listener, prologue, rank = self.accept_hello(read_exactly(near, reference.HELLO_BYTES))
        connector = reference.End(True, KEY, prologue, self.rekey_bytes)
        write(far, connector.write(rank))
        assert connector.read(read_exactly(far, reference.ANSWER_BYTES)) == b""
        write(near, listener.write(b""))
        return (
            self.reopened_frames(near, listener.receiving, connector.sending),
            self.reopened_frames(far, connector.receiving, listener.sending),
        )

    def claim(self):
        with self.lock:
            first, self.committed = not self.committed, True
        return first or self.fault.kind in ("hello", "answer")

    def pester(self, target, recording):
        for data in [os.urandom(5000), bytes(5000), recording] + [b"", recording[:60]] * 150:
            self.strangers.append(socket.create_connection(target))
            with contextlib.suppress(OSError):
                self.strangers[-1].sendall(data)

    def mistreat(self, frames, target):
        """Yield the bytes to send in place of `frames`."""
        fault, seen, previous, recording = self.fault, 0, None, b""

        def is_chosen(kind, frame):
            return bool(fault.action) and kind == fault.kind and len(frame) >= fault.size

        for kind, frame in frames:
            recording += frame if len(recording) < 5000 else b""
            seen += is_chosen(kind, frame)
            if not (is_chosen(kind, frame) and seen == fault.nth + 1 and self.claim()):
                previous = frame if is_chosen(kind, frame) else previous
                yield frame
            elif fault.action == "flip":
                flipped = bytearray(frame)
                flipped[fault.bit // 8] ^= 1 << fault.bit % 8
                yield flipped
            elif fault.action == "swap":
                between = b""
                while not is_chosen(*(later := next(frames))):
                    between += later[1]
                yield later[1] + between + frame
            elif fault.action == "strangers":
                self.pester(target, recording)
                yield frame
            elif fault.action == "cut":
                yield frame[: len(frame) // 2]
                return
            else:
                yield {"drop": b"", "replay": frame * 2, "stale": previous}[fault.action]

    def carry(self, frames, destination, target):
        with contextlib.suppress(EOFError, OSError):
            for data in self.mistreat(frames, target):
                destination.sendall(data)
        with contextlib.suppress(OSError):
            destination.shutdown(socket.SHUT_WR)

    def serve(self, near):
        port, address = struct.unpack(
            "!2xH4s8x", near.getsockopt(socket.SOL_IP, SO_ORIGINAL_DST, 16)
        )
        target = socket.inet_ntoa(address), port
        with contextlib.suppress(EOFError, OSError), near, socket.create_connection(target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            streams = near.makefile("rwb"), far.makefile("rwb")
            if self.rekey_bytes:
                outward, inward = self.stand_between(*streams)
            else:
                sealed = functools.partial(sealed_frames, cipher=self.cipher)
                split = ucx_frames if self.fault.kind == "ucx" else sealed
                outward, inward = split(streams[0], True), split(streams[1], False)
            thread = spawn(self.carry, inward, near, target)
            self.carry(outward, far, target)
            thread.join()

    def listen(self, listener):
        while True:
            spawn(self.serve, listener.accept()[0])


def write(stream, data):
    stream.write(data)
    stream.flush()


def spawn(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def main():
    fault, *settings = json.loads(sys.argv[1])
    network = Network(Fault(**fault), *settings)
    spawn(network.listen, socket.create_server(("", PORT)))
    divert_hosts()
    print("ready", flush=True)
    sys.stdin.read()
    print(json.dumps(network.report()), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
