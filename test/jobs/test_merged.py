"""The other tests' programs, on a communicator that merges two jobs: spawned or connected."""

import re

import pytest
from launching import REPORT, keygen
from merging import run_merged
from relay import Fault, relay
from test_faults import BIG, check_ended, check_finished
from test_wiretap import COLLECTIVES, LARGE, POINT_TO_POINT, SMALL, read_markers

# Both jobs have ranks on both hosts, and neighbours of their own.
FIRST, SECOND = "host1:2,host2:1", "host2:2,host1:1"


@pytest.fixture(params=["spawn", "connect"])
def how(request, cluster):
    if request.param == "connect":
        keygen(cluster)
    return request.param


@pytest.mark.parametrize(
    "name",
    [
        "one_sided",
        "allreduce_cases",
        *(pytest.param(name, marks=pytest.mark.full) for name in ("pt2pt", "other_collectives")),
    ],
)
def test_results(cluster, name):
    assert run_merged(cluster, "spawn", "host1:2", "host2:1,host1:1", name).output == "done\n"


@pytest.mark.parametrize("algorithm", ["sl-a", "hear"])
def test_no_call_is_readable(cluster, how, wire, algorithm):
    """test_wiretap.py shows that stock MPICH leaves these markers readable. Connected jobs have
    different secrets, and these algorithms need a key that all ranks share."""
    everything = *POINT_TO_POINT, *COLLECTIVES, "one-sided"
    plan = SMALL, *(everything if algorithm == "sl-a" else []), LARGE, "exchange", "allreduce"
    env = wire | REPORT | {"MPIR_CVAR_ENCRYPT_ALLREDUCE": algorithm}
    with cluster.wiretap() as tap:
        job = run_merged(cluster, how, FIRST, SECOND, "wiretap", "init", "file", *plan, env=env)
    calls, readable = read_markers(job.output, tap.bytes)
    assert calls and not readable
    assert len(tap.bytes) > 10 * LARGE * 8
    assert re.search(rf"\b{algorithm}\b", job.errors) and "concealed_sent" in job.errors, job.errors
    assert b"mpi-merged" not in tap.bytes


def stream_between_jobs(cluster, how, fault, env):
    """The roots meet on host1, so only the ranks' own connections pass the relay."""
    settings = env | {"MPIR_CVAR_ENCRYPT_CHUNK_SIZE": 100000, "MPIR_CVAR_ENCRYPT_THREADS": 1}
    with relay(cluster, fault) as net:
        arguments = "host1:1", "host1:1,host2:1", "victim", "stream", 0, 2, BIG, 5
        job = run_merged(cluster, how, *arguments, env=net.env | settings, check=False)
    assert net.committed == bool(fault.action)
    return job


def test_the_relay_alone_does_no_harm(cluster, how):
    check_finished(stream_between_jobs(cluster, how, Fault(), {}), ranks=3)


def test_a_bad_record_ends_both_jobs(cluster, how, wire):
    fault = Fault("flip", "ucx" if wire else "segment", 6, size=50000, bit=80000)
    job = stream_between_jobs(cluster, how, fault, wire)
    check_ended(job, "authentication failed for a record from rank 0 of another job on host host1")
    assert "got 0" in job.output and "got 3" not in job.output
