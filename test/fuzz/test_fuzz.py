"""The parsers under libFuzzer, ASan and UBSan: a fixed number of inputs from a fixed seed, and many
more with --full. Each test/fuzz/NAME.c says what its input means and what it checks."""

import re
import struct

import pytest
from fuzzing import SCALES, fuzz
from harness import ROOT


def envelope(kind, header=b"", rest=b""):
    body = struct.pack("<BBH", kind, 1, len(header)) + header + rest
    return bytes([0, len(body)]) + body


def payload(announcement, segment_action, segment_bytes, count):
    """A stretched segment of length 255 is the largest record."""
    size = segment_bytes if segment_action < 4 else (segment_bytes + 1) * 512
    segment = bytes([segment_action, segment_bytes]) + bytes(segment_bytes)
    return envelope(announcement, b"head", struct.pack("<Q", size * count)) + segment * count


def ucx_step(action, position, size, limit=100, address_size=0):
    return struct.pack("<BBHBBH", action, 1, position, limit, address_size, size)


CONTROL = envelope(2, b"head", b"data") + envelope(5, bytes(8)) + envelope(7) + envelope(8)
UCX_OPENING = ucx_step(32, 0, 60, address_size=8) + ucx_step(33, 180, 24)

# name: (inputs in a short run, seeds)
FUZZERS = {
    "frames": (
        3000,
        [
            b"\x00\x00" + payload(3, 1, 9, 3) + CONTROL,
            b"\x43\x20" + payload(4, 2, 9, 3) + payload(3, 5, 7, 4),
            b"\x81\xff" + payload(3, 5, 255, 3),
        ],
    ),
    "handshake": (3000, [bytes(77), b"\x01" + bytes(76)]),
    "location": (50000, [b"host\0\x10\x27" + bytes(10) + b"\xff\xff\x0a\x4d\x00\x01" + bytes(16)]),
    "mpiexec_input": (
        30000,
        [
            b"\xef\xbb\xbfa: 2 user=u # c\r\n[fd00::1]:3,b slots=1 max_slots=2 binding=user:0,1",
            "a 2 queue\n".encode("utf-16"),
            b"r[1-2]n[08-09,7]x,b 4(x6),2",
            b"-genv A 'b c' -outfile %r -hosts a\n-n=2 p \"q\" \\\n r : s # t\n",
        ],
    ),
    "port_name": (20000, [b"empich-1:0011223344556677:8899aabb:5000:10.0.0.1,fd00::1\r\n"]),
    "tunnel": (3000, [bytes([choice]) + bytes(249) for choice in range(4)]),
    "ucx_framing": (
        6000,
        [UCX_OPENING + ucx_step(9, 5460, 5000) + ucx_step(41, 332, 5000) + ucx_step(34, 10588, 0)],
    ),
    "key_file": (100000, [(ROOT / "test/data/key-format-1").read_bytes()]),
    "roster": (
        10000,
        [(ROOT / f"test/data/{name}-format-1").read_bytes() for name in ("roster", "identity")],
    ),
    "ticket": (
        100000,
        [b"2," + b"c8" * 16 + b",8,60," + key for key in (b"key:c8", b"munge:M%3A", b"file:/a")],
    ),
    "announcement": (30000, [b"\x03hello empich-proxy-key 12 " + b"c8" * 32 + b"\r\nempich-pro"]),
    "system_files": (
        30000,
        [
            b"AuthType=auth/munge # a\nAuthInfo=ttl=1,socket=/a\n1 2 0:7 / / rw - nfs4 a:/ rw,sec=krb5p"
        ],
    ),
    "tuning_table": (
        30000,
        [
            b'{"version": 1, "comment": "\\u001b", "rules": [{"max_nodes": 2, "max_bytes": 8192, '
            b'"max_ranks_per_node": 4, "operation": "integer-sum", "algorithm": "hear"}, '
            b'{"algorithm": "ML_RS"}]}'
        ],
    ),
}


def test_every_fuzzer_is_run():
    tests = "".join(path.read_text() for path in (ROOT / "test").rglob("test_*.py"))
    elsewhere = set(re.findall(r'\bfuzz\(\s*tmp_path,\s*"(\w+)"', tests))
    assert {path.stem for path in (ROOT / "test/fuzz").glob("*.c")} == set(FUZZERS) | elsewhere


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("name", FUZZERS)
def test_fuzz(tmp_path, name, scale):
    runs, seeds = FUZZERS[name]
    fuzz(tmp_path, name, runs * scale, seeds)
