"""Every family of MPI calls under a wiretap. Each call sends a marker of its own: with stock MPICH
every marker crosses the network readable, and with ours none does."""

import re
import struct

import pytest
from algorithms import SETTING, forcings
from harness import AEGIS, CIPHER, WIRES, Cluster

POINT_TO_POINT = "pt2pt", "exchange", "partitioned"
COLLECTIVES = "allreduce", "main", "other", "neighbourhood"
EVERYTHING = *POINT_TO_POINT, *COLLECTIVES, "one-sided"

# In 8-byte words: sent inline; chopped; and past the largest eager message.
SMALL, LARGE, HUGE = 2, 2500, 270000

# MPICH's MPI-IO does not work in a session.
PLANS = {
    "init": (SMALL, "envelope", "io", *EVERYTHING, LARGE, "io", *EVERYTHING, HUGE, "partitioned"),
    "thread": (SMALL, "envelope", *EVERYTHING, LARGE, "exchange", "allreduce"),
    "session": (SMALL, "envelope", *EVERYTHING, LARGE, "exchange", "allreduce"),
}

# These put their own ciphertext on the wire. The other algorithms only send messages.
CONCEALING = "sl-a", "hear"
OTHER_ALGORITHMS = "rd", "sl-rd", "rs", "sl-rs", "ring", "ml-rd", "ml-rs", "ml-ring"
SECRET_TAG = struct.pack("<I", 0x0B7E1516)


def when_full(*values):
    return [pytest.param(value, marks=pytest.mark.full) for value in values]


def read_markers(output, wire):
    """Return the calls that were made, and those that were readable."""
    lines = re.findall(r"^(\w+) ([0-9a-f]+)$", output, re.MULTILINE)
    markers = {int(marker, 16).to_bytes(8, "little"): name for name, marker in lines}
    prefix = next(iter(markers))[:5]
    seen = set(re.findall(re.escape(prefix) + b"...", wire, re.DOTALL))
    calls = [f"{number} {name}" for number, name in enumerate(markers.values())]
    return calls, [call for call, marker in zip(calls, markers, strict=True) if marker in seen]


def listen(cluster, layout, start, plan, **how):
    """Return what read_markers does, and the wire's bytes."""
    with cluster.wiretap() as tap:
        job = cluster.mpiexec("wiretap", layout, start, cluster.folder / "file", *plan, **how)
    return *read_markers(job.output, tap.bytes), tap.bytes


def check_stock_leaks(cluster, start, plan):
    yielding = {"MPIR_CVAR_ENABLE_HEAVY_YIELD": 1}
    calls, readable, wire = listen(cluster, [2, 1], start, plan, stock=True, env=yielding)
    assert readable == calls
    return calls, wire


@pytest.mark.parametrize("start", PLANS)
def test_no_call_is_readable(cluster, start):
    expected, plain = check_stock_leaks(cluster, start, PLANS[start])
    assert len(expected) > 100
    assert plain.count(SECRET_TAG) >= 200
    for settings in WIRES.values():
        calls, readable, wire = listen(cluster, [2, 1], start, PLANS[start], env=settings)
        assert (calls, readable) == (expected, [])
        assert wire.count(SECRET_TAG) < 5  # four given bytes do occur by chance
        assert len(wire) > len(plain) / 4


@pytest.mark.parametrize("cipher", AEGIS)
def test_no_call_is_readable_under_aegis(cluster, wire, cipher):
    """The test above shows that these markers are readable under stock MPICH."""
    settings = wire | {CIPHER: cipher, "MPIR_CVAR_ENCRYPT_ALLREDUCE": "sl-a"}
    calls, readable, seen = listen(cluster, [2, 1], "thread", PLANS["thread"], env=settings)
    assert len(calls) > 100 and not readable
    assert seen.count(SECRET_TAG) < 5 and len(seen) > 10 * LARGE * 8


@pytest.mark.parametrize("algorithm", [*CONCEALING, *when_full(*OTHER_ALGORITHMS)])
def test_no_allreduce_algorithm_is_readable(wire, algorithm):
    """Three hosts, so that data sealed once is also forwarded."""
    plan = SMALL, "allreduce", LARGE, "allreduce", "main"
    settings = wire | {"MPIR_CVAR_ENCRYPT_ALLREDUCE": algorithm}
    with Cluster(3) as cluster:
        calls, readable, seen = listen(cluster, [2, 1, 2], "init", plan, env=settings)
    assert calls
    assert not readable
    assert len(seen) > len(calls) * LARGE * 8 / 2


@pytest.mark.parametrize(
    ("words", "layout"),
    [(LARGE, [2, 2]), pytest.param(HUGE // 16, [2, 1, 2], marks=pytest.mark.full)],
)
def test_no_algorithm_of_the_other_collectives_is_readable(words, layout):
    plan = SMALL, "main", "other", words, "main", "other"
    with Cluster(len(layout)) as cluster:
        expected, plain = check_stock_leaks(cluster, "init", plan)
        for forcing in forcings():
            calls, readable, wire = listen(cluster, layout, "init", plan, env={SETTING: forcing})
            assert (calls, readable) == (expected, []), forcing
            assert len(wire) > len(plain) / 4


@pytest.mark.parametrize("algorithm", CONCEALING)
def test_a_call_with_unequal_counts_leaks_nothing(algorithm):
    """A short message leaves part of a buffer as it was, and that part must not be forwarded."""
    settings = {"MPIR_CVAR_ENCRYPT_ALLREDUCE": algorithm}
    with Cluster(4) as cluster:
        plan = 1000, "unequal"
        calls, readable, _ = listen(cluster, [1] * 4, "init", plan, env=settings, check=False)
    assert calls
    assert not readable


@pytest.mark.parametrize("family", ["allreduce", *when_full("main", "pt2pt", "one-sided", "io")])
def test_no_huge_call_is_readable(cluster, family):
    expected, _ = check_stock_leaks(cluster, "init", (HUGE, family))
    for settings in WIRES.values():
        assert listen(cluster, [2, 1], "init", (HUGE, family), env=settings)[:2] == (expected, [])
