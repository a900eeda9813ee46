"""docs/protocol.md, checked by a second implementation. unit/protocol_vectors.c holds the library
to the same vectors."""

import collections
import struct

import pytest
import reference
from cryptography.exceptions import InvalidTag
from harness import ROOT, Cluster
from relay import relay


@pytest.fixture
def vectors():
    found = collections.defaultdict(list)
    for line in (ROOT / "test/data/protocol-vectors.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            name, value = line.split()
            found[name].append(bytes.fromhex(value))
    return {name: v if name.endswith(("body", "frame")) else v[0] for name, v in found.items()}


def shake_hands(vectors):
    prologue = reference.prologue(3, 260, b"slurm 42.0", vectors["job_value"])
    assert prologue == vectors["prologue"]
    connector, listener = (
        reference.End(
            connects, vectors["job_secret"], prologue, 256, vectors[f"{name}_private_key"]
        )
        for connects, name in ((True, "connector"), (False, "listener"))
    )
    assert connector.write(struct.pack("<I", 258)) == vectors["connector_handshake"]
    assert listener.read(vectors["connector_handshake"]) == struct.pack("<I", 258)
    assert listener.write(b"") == vectors["listener_handshake"]
    assert connector.read(vectors["listener_handshake"]) == b""
    return {"connector": connector, "listener": listener}


@pytest.mark.parametrize(
    ("sender", "receiver"), [("connector", "listener"), ("listener", "connector")]
)
def test_vectors(vectors, sender, receiver):
    ends = shake_hands(vectors)
    sending, receiving = ends[sender].sending, ends[receiver].receiving
    assert sending.key == vectors[f"{sender}_first_key"]
    for body, frame in zip(vectors[f"{sender}_body"], vectors[f"{sender}_frame"], strict=True):
        assert receiving.open(frame) == body
        assert sending.seal(body, reference.is_segment(frame)) == frame
    assert len(receiving.used) == 11
    assert len({key for key, _ in receiving.used}) > 2


def test_vectors_out_of_order_are_refused(vectors):
    with pytest.raises(InvalidTag):
        shake_hands(vectors)["listener"].receiving.open(vectors["connector_frame"][1])


def test_a_job_runs_through_the_second_implementation(tmp_path):
    """Each record opens under the one key and nonce that its place in the stream allows."""
    threads = {"MPIR_CVAR_ENCRYPT_THREADS": 4, "MPIR_CVAR_ENCRYPT_CHUNK_SIZE": "4K"}
    families = 2, "pt2pt", "main", "one-sided", 20000, "exchange", "allreduce"
    with Cluster(3) as cluster, relay(cluster, holds_key=True, rekey_bytes=4096) as net:
        cluster.mpiexec("wiretap", [1, 1, 1], "thread", tmp_path, *families, env=net.env | threads)
    assert (net.unreadable, net.repeats) == (0, 0)
    assert net.records > 2000
    assert net.keys > 500
