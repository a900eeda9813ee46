"""Messages move while the program computes: by the service thread, and with asynchronous progress.

The cases are in programs/computing.c. Each hangs unless its message moves.
"""

import json
import re
import sys
import time

import pytest
from harness import Cluster, finish, mpiexec_command
from launching import eventually

ASYNC = {"MPIR_CVAR_ASYNC_PROGRESS": 1}
NO_THREADS = {"NO_THREADS": 1}
SERVED = ["first_send", "first_isend", "burst", "derived_type", "more_than_a_socket_holds"]
NEED_ASYNC = ["large_message", "large_allreduce", "passive_target"]

# Holds idle connections to the last rank, as many as it takes within the time for each.
STRANGERS = """
import socket, sys
held = []
try:
    while len(held) < 700:
        held.append(socket.create_connection(("host3", 7000), timeout=float(sys.argv[1])))
except TimeoutError:
    pass
print(len(held), flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("case", SERVED)
def test_messages_move_by_default(cluster, wire, case):
    assert cluster.mpiexec("computing", [2, 1], case, env=wire).text == "done\n"


@pytest.mark.parametrize("case", ["after_a_fork", "signals_stay_with_the_program"])
@pytest.mark.parametrize("env", [{}, ASYNC], ids=["service", "async"])
def test_the_threads_leave_the_program_alone(cluster, case, env):
    assert cluster.mpiexec("computing", [2, 1], case, env=env).text == "done\n"


@pytest.mark.parametrize(("case", "env"), [("burst", {}), ("large_message", ASYNC)])
def test_the_threads_end_and_start_again_with_sessions(cluster, case, env):
    assert cluster.mpiexec("computing", [1, 1], case, 3, env=env).text == "done\n"


@pytest.mark.full
@pytest.mark.parametrize("case", SERVED + NEED_ASYNC)
def test_each_case_hangs_without_its_thread(cluster, case):
    """The control."""
    command = ["timeout", 3, *mpiexec_command("computing", [2, 1], case)]
    job = cluster.run(command, env=NO_THREADS if case in SERVED else {}, check=False)
    assert job.status == 124 and "done" not in job.output


def test_a_job_with_no_thread_to_be_had(cluster):
    job = cluster.mpiexec("computing", [1, 1], "sleeps", env=NO_THREADS)
    assert job.output == "done\n"
    assert job.errors.count("cannot start its service thread") == 2 and "ulimit -u" in job.errors
    job = cluster.mpiexec("computing", [1, 1], "sleeps", env=NO_THREADS | ASYNC, check=False)
    assert job.status != 0 and "cannot start a progress thread" in job.errors


def sleeps(job, thread):
    return [int(count) for count in re.findall(rf"{thread} slept (\d+)", job.output)]


def test_neither_messages_nor_a_timer_wake_the_service_thread(cluster):
    counts = sleeps(cluster.mpiexec("computing", [1, 1], "sleeps"), "service")
    assert len(counts) == 4 and max(counts) < 10
    assert cluster.mpiexec("computing", [2], "sleeps").text == "done\n"  # one host needs none


def test_more_callers_than_the_kernel_queues(cluster):
    cluster.run(["sh", "-c", "echo 4 >/proc/sys/net/core/somaxconn"], host="host2")
    assert cluster.mpiexec("computing", [16, 1], "many_callers").text == "done\n"


def job_among_strangers(env, patience):
    with Cluster(3) as cluster:
        cluster.run(["sh", "-c", "echo 256 >/proc/sys/net/core/somaxconn"], host="host3")
        command = mpiexec_command("computing", [1, 1, 1], "among_strangers")
        process = cluster.start(command, env=env | {"MPIR_CVAR_PORT_RANGE": "7000:7000"})
        eventually((cluster.folder / "listening-1").exists, "the last rank")
        strangers = cluster.start([sys.executable, "-c", STRANGERS, patience])
        held = int(strangers.stdout.readline())
        (cluster.folder / "crowded-1").touch()
        job = finish(process, check=False)
        finish(strangers)
    return held, job


def test_idle_strangers_do_not_keep_a_computing_rank_from_its_job():
    held, job = job_among_strangers({}, patience=50)
    assert held == 700 and job.text == "done\n"


@pytest.mark.full
def test_without_the_thread_they_end_it():
    """The control."""
    held, job = job_among_strangers(NO_THREADS | {"MPIR_CVAR_ENCRYPT_TIMEOUT": 1}, patience=2)
    assert held < 700 and job.status != 0 and "cannot connect to rank 2" in job.errors


def test_a_failure_while_computing_ends_the_job_at_the_next_call(cluster):
    env = {"MPIR_CVAR_ENCRYPT_TIMEOUT": 1, "MPIR_CVAR_ENCRYPT_REPORT_FILE": "report"}
    process = cluster.start(mpiexec_command("computing", [2, 1], "unreachable"), env=env)
    eventually((cluster.folder / "listening-1").exists, "the last rank")
    rules = (
        "add table ip f; add chain ip f in { type filter hook input priority 0; }; "
        "add rule ip f in tcp flags syn / syn,ack reject"
    )
    cluster.run(["nft", rules], host="host2")
    (cluster.folder / "cut-1").touch()
    time.sleep(3)
    assert process.poll() is None
    (cluster.folder / "return-1").touch()
    job = finish(process, check=False)
    assert job.status != 0
    assert "rank 1 on host host1 cannot connect to rank 2 on host host2" in job.errors
    assert json.loads((cluster.folder / "report").read_text())["outcome"] != "completed"


@pytest.mark.parametrize("case", NEED_ASYNC)
def test_everything_moves_with_asynchronous_progress(cluster, wire, case):
    assert cluster.mpiexec("computing", [2, 1], case, env=wire | ASYNC).text == "done\n"


@pytest.mark.parametrize("case", NEED_ASYNC)
def test_and_so_it_does_within_a_host(cluster, case):
    assert cluster.mpiexec("computing", [2], case, env=ASYNC).text == "done\n"


def test_the_progress_thread_sleeps_when_idle(cluster):
    """One that only polled or yielded would not add to its count while the program sleeps."""
    before, after = sleeps(cluster.mpiexec("computing", [1], "idle", env=ASYNC), "progress")
    assert after > before


@pytest.mark.parametrize("program", ["pt2pt", "one_sided"])
def test_results_with_asynchronous_progress(cluster, program):
    assert cluster.mpiexec(program, [2, 1], env=ASYNC).output == "done\n"
