"""Whole jobs on a faulty network. unit/faulty_network.c goes through every field of every frame."""

import re
import sys

import pytest
from harness import AEGIS, CIPHERS, ROOT, WIRES, Cluster, finish, mpiexec_command
from relay import Fault, relay

BIG = 300000
SHORT_TIMEOUT = {"MPIR_CVAR_ENCRYPT_TIMEOUT": 2}
BOTH = "rank 0 on host host1", "rank 1 on host host2"
PAYLOAD = bytes(range(64))  # victim.c's messages are full of this


def when_full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


def check_ended(job, *phrases):
    assert job.status != 0
    assert "BAD:" not in job.output
    assert "finished" not in job.output
    assert any(all(p in line for p in phrases) for line in job.errors.splitlines()), job.text


def check_finished(job, ranks=2):
    assert job.status == 0, job.text
    assert "BAD:" not in job.output
    assert job.output.count("finished") == ranks


def stream_through(cluster, fault, size=BIG, sender=0, env=None, cipher=CIPHERS[0]):
    """Five messages; with one segment in each 100,000 bytes, a fault can name its message."""
    settings = {"MPIR_CVAR_ENCRYPT_CHUNK_SIZE": 100000, "MPIR_CVAR_ENCRYPT_THREADS": 1} | (
        env or {}
    )
    with relay(cluster, fault, cipher=cipher) as net:
        arguments = "stream", sender, 1 - sender, size, 5
        job = cluster.mpiexec("victim", [1, 1], *arguments, env=net.env | settings, check=False)
    assert net.committed == bool(fault.action)
    return job


def test_the_relay_alone_does_no_harm(cluster, wire):
    job = stream_through(cluster, Fault(kind="ucx" if wire else ""), env=wire)
    check_finished(job)
    assert "got 4" in job.output


@pytest.mark.parametrize(
    ("fault", "size", "sender"),
    [
        (Fault("flip", "envelope", 2, size=1000, bit=800), 1000, 0),
        when_full(Fault("flip", "envelope", 2, size=1000, bit=16), 1000, 1),  # it never completes
        (Fault("replay", "envelope", 1, size=1000), 1000, 1),
        (Fault("drop", "envelope", 2, size=1000), 1000, 0),  # and nothing follows it
        (Fault("flip", "segment", 8, bit=-1), BIG, 1),
        (Fault("swap", "segment", 6), BIG, 0),
        (Fault("stale", "segment", 6), BIG, 0),
        (Fault("drop", "segment", 7), BIG, 1),
    ],
    ids=str,
)
def test_a_bad_record_ends_the_job(cluster, fault, size, sender):
    job = stream_through(cluster, fault, size, sender)
    check_ended(
        job, f"authentication failed for a record from {BOTH[sender]} to {BOTH[1 - sender]}"
    )
    assert "got 0" in job.output
    assert "got 2" not in job.output


@pytest.mark.parametrize("cipher", AEGIS)
def test_a_bad_record_ends_the_job_under_aegis(cipher):
    with Cluster(2) as cluster:
        check_finished(stream_through(cluster, Fault(), cipher=cipher))
    with Cluster(2) as cluster:
        job = stream_through(cluster, Fault("flip", "segment", 8, bit=-1), cipher=cipher)
    check_ended(job, f"authentication failed for a record from {BOTH[0]} to {BOTH[1]}")
    assert "got 0" in job.output and "got 2" not in job.output


def test_a_cut_connection_ends_the_job(cluster):
    job = stream_through(cluster, Fault("cut", "segment", 7))
    check_ended(job, "lost its connection", *BOTH)
    assert "got 2" not in job.output


@pytest.mark.parametrize("kind", ["hello", when_full("answer")])
def test_an_altered_handshake_ends_the_job(cluster, kind):
    check_ended(stream_through(cluster, Fault("flip", kind)), "authentication failed", *BOTH)


def flip_in_ucx_header(byte):
    """UCX puts the wire's 27-byte header after the payload."""
    return Fault("flip", "ucx", 6, size=50000, bit=8 * (byte - 27) + 6)


@pytest.mark.parametrize(
    ("fault", "phrase"),
    [
        (Fault("flip", "ucx", 6, size=50000, bit=80000), "authentication failed"),
        when_full(Fault("drop", "ucx", 6, size=50000), "lost its connection"),
        when_full(flip_in_ucx_header(7), "lost its connection"),  # stream
        when_full(flip_in_ucx_header(15), "lost its connection"),  # position
        when_full(flip_in_ucx_header(23), "lost its connection"),  # limit
        (flip_in_ucx_header(26), "lost its connection"),  # kind
    ],
    ids=str,
)
def test_a_bad_ucx_message_ends_the_job(cluster, fault, phrase):
    job = stream_through(cluster, fault, env=WIRES["ucx"] | SHORT_TIMEOUT)
    check_ended(job, phrase, *BOTH)
    assert re.findall(r"got \d", job.output) == ["got 0", "got 1"]


@pytest.mark.parametrize("action", ["replay", "swap"])
def test_the_ucx_wire_puts_its_pieces_in_order(cluster, action):
    check_finished(stream_through(cluster, Fault(action, "ucx", 6, size=50000), env=WIRES["ucx"]))


def test_strangers_leave_the_job_running(cluster, wire):
    fault = Fault("strangers", "ucx" if wire else "segment", 4, size=50000)
    check_finished(stream_through(cluster, fault, env=wire))


def forge_pmi(layout, ranks, pattern, replacement, env):
    forger = [sys.executable, ROOT / "test/support/forge_pmi.py", ranks, pattern, replacement]
    with Cluster(len(layout)) as cluster, cluster.wiretap() as tap:
        arguments = "stream", sum(layout) - 2, sum(layout) - 1, 1000, 1
        job = cluster.mpiexec("victim", layout, *arguments, options=forger, env=env, check=False)
    assert PAYLOAD not in tap.bytes
    return job


@pytest.mark.parametrize(
    ("pattern", "replacement", "phrase"),
    [
        ("key=empich-1-2-", "key=empich-1-0-", "authentication failed"),
        (r"(get_result .*value=x)\w+", r"\g<1>41zz", "no usable address"),
    ],
    ids=["another rank's", "damaged"],
)
def test_an_altered_address_ends_the_job(wire, pattern, replacement, phrase):
    job = forge_pmi([1, 1, 1], "1", pattern, replacement, wire)
    check_ended(job, "rank 1", "cannot connect to rank 2", phrase)


NODE_MAP = r"\(vector,\S+"


def test_a_node_map_altered_for_one_rank_ends_the_job(wire):
    job = forge_pmi([2, 1], "2", NODE_MAP, "(vector,(0,3,1))", wire)
    check_ended(job, "ranks disagree on the launcher's map of ranks to nodes")


def test_a_node_map_that_joins_two_hosts_ends_the_job(wire):
    job = forge_pmi([1, 1], "0,1", NODE_MAP, "(vector,(0,1,2))", wire | SHORT_TIMEOUT)
    check_ended(job, "one /dev/shm" if wire else "cannot connect to rank 1")


def test_a_node_map_that_splits_a_host_is_harmless():
    check_finished(forge_pmi([2, 1], "0,1,2", NODE_MAP, "(vector,(0,3,1))", {}), 3)


def start_ring(cluster, size, env, options=()):
    """Return the running job and its ranks' process ids."""
    command = mpiexec_command(
        "victim", [1, 1], "until", cluster.folder / "stop", size, options=options
    )
    process = cluster.start(command, env=env)
    return process, dict(process.stdout.readline().split()[1::3] for _ in range(2))


def test_a_killed_rank_ends_the_job(cluster, wire):
    """Hydra is told not to end it, so that the other rank has to."""
    process, pids = start_ring(cluster, BIG, wire, ["-disable-auto-cleanup"])
    cluster.run(["sh", "-c", f"kill -KILL {pids['1']}"])
    check_ended(finish(process, check=False), "lost its connection", *BOTH)


def drop_packets(cluster, host, source, which=""):
    chain = f"type filter hook input priority 0; ip saddr {source} {which} counter drop;"
    cluster.run(["nft", f"table ip lossy {{ chain packets {{ {chain} }}; }}"], host)


def test_a_silent_link_ends_the_job(cluster, wire):
    """The launcher's connections stay up."""
    if wire:  # UCX's TCP transport waits until the kernel gives up: see docs/ucx.md
        for host in ("host1", "host2"):
            cluster.run(["sh", "-c", "echo 2 >/proc/sys/net/ipv4/tcp_retries2"], host)
    process, _ = start_ring(cluster, BIG, wire | SHORT_TIMEOUT)
    drop_packets(cluster, "host1", "10.77.0.2")
    drop_packets(cluster, "host2", "10.77.0.1")
    check_ended(finish(process, check=False), "lost its connection", *BOTH)


@pytest.mark.full
def test_a_stopped_rank_is_not_a_dead_one(cluster, wire):
    """The control for the silent link: a rank may compute for longer than the timeout."""
    process, pids = start_ring(cluster, 16 * BIG, wire | {"MPIR_CVAR_ENCRYPT_TIMEOUT": 1})
    cluster.run(
        ["sh", "-c", f"kill -STOP {pids['1']}; sleep 3; touch stop; kill -CONT {pids['1']}"]
    )
    check_finished(finish(process))


def test_one_percent_loss(cluster, wire):
    drop_packets(cluster, "host1", "10.77.0.2", "numgen inc mod 100 50")
    drop_packets(cluster, "host2", "10.77.0.1", "numgen inc mod 100 50")
    job = cluster.mpiexec("victim", [1, 1], "stream", 0, 1, 10 * BIG, 10, env=wire)
    check_finished(job)
    assert "got 9" in job.output
    assert re.search("counter packets [1-9]", cluster.run(["nft", "list ruleset"], "host2").output)


@pytest.mark.parametrize("rank", [1, 2], ids=["connector", "listener"])
def test_too_few_descriptors(wire, rank):
    with Cluster(3) as cluster:
        limited = ["prlimit", "--nofile=256"]
        job = cluster.mpiexec(
            "victim",
            [1, 1, 1],
            "hog",
            rank,
            options=limited,
            env=wire | SHORT_TIMEOUT,
            check=False,
        )
    assert "got 1" not in job.output
    assert "ulimit" in job.text
    if wire and "killed by signal 6" in job.errors:  # UCX names the cause, and sometimes aborts
        assert job.status != 0 and "BAD:" not in job.output
    elif wire:
        check_ended(job, "rank 1 on host host2 cannot connect to rank 2 on host host3")
    else:
        check_ended(job, f"rank {rank} on host host{rank + 1} has too few file descriptors")


def test_too_little_address_space(wire):
    """The tcp wire makes do with the buffers that it has. UCX needs more of its own."""
    with Cluster(4) as cluster:
        job = cluster.mpiexec("victim", [1] * 4, "squeeze", 8 << 20, env=wire, check=False)
    if wire and job.status != 0:
        check_ended(job, "out of memory", "ulimit -v")
    else:
        check_finished(job, 4)
