"""An outage shorter than the timeout ends nothing, whenever it begins; nor does a suspended rank.

    host1: rank 0 ---+--- host2: rank 1
                     |
                     X    the outage
                     |
                   host3: rank 2

The cases mostly sleep, so several run at once, each on a cluster of its own.
"""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import WIRES, Cluster, finish, mpiexec_command

# TCP sends again after about 3 and 6 seconds, so the first packet after the outage is later than
# the timeout.
TIMEOUT, OUTAGE = 4, 3.3
MOMENTS = ["init", "contact", "answer", "idle", "transfer", "finalize"]


def firewall(verdict):
    rules = "".join(
        f"chain {hook} {{ type filter hook {hook} priority 0; "
        f"meta l4proto tcp ip {field} {{ 10.77.0.1, 10.77.0.2 }} {verdict}; }}; "
        for hook, field in [("input", "saddr"), ("output", "daddr")]
    )
    return "host3", f"nft 'table ip outage {{ {rules} }}'", "nft delete table ip outage"


ROUTE = "ip route replace 10.77.0.0/24 dev eth0"
# name: (where, how it begins, how it ends)
OUTAGES = {
    "dropped": firewall("drop"),
    "rejected": firewall("reject"),
    "no route": ("host3", "ip route del 10.77.0.0/24", ROUTE),
    "interface down": ("host3", "ip link set eth0 down", f"ip link set eth0 up; {ROUTE}"),
    "switch port down": (None, "ip link set v3 down", "ip link set v3 up"),
}


def start(cluster, wire, moment, timeout):
    env = WIRES[wire] | {"MPIR_CVAR_ENCRYPT_TIMEOUT": timeout}
    return cluster.start(mpiexec_command("interrupted", [1, 1, 1], moment), env=env)


def begin_outage(cluster, process, kind):
    for _ in range(3):
        assert process.stdout.readline() == "paused\n", finish(process).text
    host, begin, _ = OUTAGES[kind]
    cluster.run(["sh", "-ec", begin], host)
    (cluster.folder / "go").touch()


def short_outage(wire, moment, kind):
    with Cluster(3) as cluster:
        # The kernel's own limit must not count. It still does for a window that is shut.
        if wire == "tcp" and moment != "transfer":
            cluster.run(["sh", "-c", "echo 2 >/proc/sys/net/ipv4/tcp_retries2"], "host2")
        process = start(cluster, wire, moment, TIMEOUT)
        begin_outage(cluster, process, kind)
        time.sleep(OUTAGE)
        assert not (cluster.folder / "finished").exists(), "the outage held nothing up"
        host, _, end = OUTAGES[kind]
        cluster.run(["sh", "-ec", end], host)
        (cluster.folder / "over").touch()
        assert finish(process).text == ""
        assert (cluster.folder / "finished").exists()


def lasting_outage(wire, moment, kind):
    """The control."""
    with Cluster(3) as cluster:
        process = start(cluster, wire, moment, 1)
        begin_outage(cluster, process, kind)
        job = finish(process, check=False)
        assert job.status != 0, job.text
        phrase = "lost its connection to" if moment == "transfer" else "cannot connect to"
        assert phrase in job.errors and "authentication" not in job.errors, job.text


def rank_stopped_in_init(wire):
    with Cluster(3) as cluster:
        process = start(cluster, wire, "accept", 1)
        pid = process.stdout.readline().removeprefix("stopping ").strip()
        cluster.run(["sh", "-c", f"until grep -q stopped /proc/{pid}/status; do sleep 0.1; done"])
        time.sleep(9)
        cluster.run(["sh", "-c", f"kill -CONT {pid}"])
        assert finish(process).text == ""


def run_together(cases):
    with ThreadPoolExecutor(8) as pool:
        results = {case: pool.submit(*case) for case in cases}
    failures = [f"{case[1:]}: {r.exception()!r}" for case, r in results.items() if r.exception()]
    assert not failures, "\n".join(failures)


def is_possible(wire, moment, kind):
    """UCX starts only on a device that is up: see docs/ucx.md."""
    return not (wire == "ucx" and moment == "init" and kind.endswith("down"))


def test_each_moment(wire):
    name = "ucx" if wire else "tcp"
    kinds = ["rejected", "no route", "dropped", "interface down", "switch port down", "dropped"]
    cases = [(short_outage, name, *pair) for pair in zip(MOMENTS, kinds, strict=True)]
    run_together(
        [*cases, (rank_stopped_in_init, name), (lasting_outage, name, "contact", "dropped")]
    )


@pytest.mark.full
@pytest.mark.parametrize("name", WIRES)
def test_each_moment_and_kind(name):
    cases = itertools.product([name], MOMENTS, OUTAGES)
    run_together([(short_outage, *case) for case in cases if is_possible(*case)])


@pytest.mark.full
def test_lasting_outages_end_the_job():
    cases = itertools.product(["contact", "transfer"], ["dropped", "rejected"])
    run_together([(lasting_outage, "tcp", *case) for case in cases])
