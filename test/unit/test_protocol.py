"""The protocol pages, checked by a second implementation. protocol_vectors.c and key_vectors.c hold
the library to the same vectors."""

import collections
import struct

import pytest
import reference
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from harness import ROOT, Cluster
from relay import relay


def read_vectors(name):
    found = collections.defaultdict(list)
    for line in (ROOT / "test/data" / name).read_text().splitlines():
        if line and not line.startswith("#"):
            name, value = line.split()
            found[name].append(bytes.fromhex(value))
    return {name: v if name.endswith(("body", "frame")) else v[0] for name, v in found.items()}


@pytest.fixture
def vectors():
    return read_vectors("protocol-vectors.txt")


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


def giver_and_taker(vectors, prologue, how):
    giver, taker = vectors["giver_private_key"], vectors["taker_private_key"]
    for name, own, other in ("giver", giver, taker), ("taker", taker, giver):
        connects = (name == "taker") == (how == "KK")
        keys = own, reference.public_key(other)
        yield reference.End(connects, keys, prologue, 0, vectors[f"{name}_ephemeral_key"], how)


def test_the_control_connections_vectors():
    vectors, job = read_vectors("key-vectors.txt"), b"c8" * 16
    prologue = reference.prologue(0, 8, job, purpose=reference.LAUNCHER)
    mpiexec, proxy = giver_and_taker(vectors, prologue, "KK")
    claim = reference.claim(reference.public_key(vectors["giver_private_key"]), 5, job)
    hello = proxy.write(struct.pack("<I", 5))
    assert claim + hello == vectors["claim_and_hello"]
    mpiexec.read(hello)
    assert mpiexec.write(b"") == vectors["answer"]
    proxy.read(vectors["answer"])
    for end, name, body in (mpiexec, "proof", b""), (proxy, "secret_record", vectors["job_secret"]):
        header, sealed = vectors[name][:4], vectors[name][4:]
        assert AESGCM(end.receiving.key).decrypt(bytes(12), sealed, header) == body


def test_the_wrapped_secrets_vector():
    vectors = read_vectors("key-vectors.txt")
    prologue = reference.prologue(5, 8, b"42.0", purpose=reference.WRAP)
    parent, child = giver_and_taker(vectors, prologue, "K")
    assert parent.write(vectors["job_secret"]) == vectors["wrapped_secret"]
    assert child.read(vectors["wrapped_secret"]) == vectors["job_secret"]


def test_a_job_runs_through_the_second_implementation(tmp_path, cipher):
    """Each record opens under the one key and nonce that its place in the stream allows."""
    env = {"MPIR_CVAR_ENCRYPT_THREADS": 4, "MPIR_CVAR_ENCRYPT_CHUNK_SIZE": "4K"}
    env |= {"MPIR_CVAR_ENCRYPT_ALLREDUCE": "sl-a"}  # for concealed records
    families = 2, "pt2pt", "main", "one-sided", 20000, "exchange", "allreduce"
    with (
        Cluster(3) as cluster,
        relay(cluster, holds_key=True, rekey_bytes=4096, cipher=cipher) as net,
    ):
        cluster.mpiexec("wiretap", [1, 1, 1], "thread", tmp_path, *families, env=net.env | env)
    assert (net.unreadable, net.repeats) == (0, 0)
    assert net.records > 2000
    assert net.keys > 500
