"""How a job ends when a part of it fails, and what must not end it."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, finish, mpiexec_command, program
from launching import MPIEXEC, HeldJob, eventually, expect_sums, pids, script

SH = Path("/bin/sh")
SSH = ROOT / "maint/cluster-ssh"
TIMEOUT = "MPIR_CVAR_ENCRYPT_TIMEOUT"
INVALID_RANK = 6


def fail(cluster, layout, *arguments, **how):
    command = mpiexec_command("failing", layout, *arguments, options=how.pop("options", ()))
    job = cluster.run(["prlimit", "--core=0", *command], check=False, **how)
    for stray in ("went on", "its proxy", "[proxy:", "[mpiexec@"):
        assert stray not in job.text, job.text
    eventually(lambda: not pids(cluster, "-x", "failing|hydra_pmi_proxy"), "the job's processes")
    return job


def launcher(cluster, text):
    return {"HYDRA_LAUNCHER_EXEC": script(cluster, "my-ssh", text)}


@pytest.mark.parametrize(
    ("how", "status", "message"),
    [
        ("abort:7", 7, "called MPI_Abort(MPI_COMM_WORLD, 7)"),
        ("abort:0", 0, "called MPI_Abort(MPI_COMM_WORLD, 0)"),
        ("abort:256", 1, "called MPI_Abort(MPI_COMM_WORLD, 256)"),
        ("pair:9", 9, "called MPI_Abort"),
        ("error", INVALID_RANK, "Invalid rank"),
        ("pair-error", INVALID_RANK, "Invalid rank"),
        ("exit:5", 5, "exited with status 5 before MPI_Finalize"),
        ("exit:0", 1, "exited with status 0 before MPI_Finalize"),
        ("signal:11", signal.SIGSEGV, "was killed by signal 11"),
        ("signal:9", signal.SIGKILL, "was killed by signal 9"),
    ],
)
def test_the_message_and_the_status_arrive(cluster, how, status, message):
    for layout, who in (([1, 2], 1), ([2, 2], "all"), ([2], "all")):
        job = fail(cluster, layout, how, who)
        assert job.status == status and message in job.errors and " fails\n" in job.errors, job.text
        if who == 1 and how.startswith(("exit", "signal")):
            assert f"rank 1 on host host2 {message}" in job.errors
        elif not how.startswith(("exit", "signal")):
            assert "Encrypted MPICH" not in job.errors, "an abort was blamed on the network"


@pytest.mark.full
@pytest.mark.parametrize(("how", "status"), [("exit:5", 5), ("error", INVALID_RANK)])
def test_ranks_that_fail_together_always_give_their_status(cluster, how, status):
    assert {fail(cluster, [2, 2], how, "all").status for _ in range(100)} == {status}


def test_every_pmi_version_keeps_the_abort_code(cluster):
    assert fail(cluster, [1, 1], "abort:7", 1, env={"MPIR_CVAR_PMI_VERSION": 2}).status == 7


@pytest.mark.parametrize("how", ["abort:3", "exit:3"])
def test_long_output_arrives_whole_before_the_end(cluster, how):
    job = fail(cluster, [1, 1], how, 1, 300_000)
    assert job.status == 3 and job.output.split() == [str(line) for line in range(300_000)]


def test_a_rank_that_has_finalised_may_skip_its_exit_handlers(cluster):
    for code in (0, 4):
        job = fail(cluster, [2, 1], f"late:{code}", 0)
        assert (job.status, job.output.count("late"), job.errors) == (code, 2, "")


def test_a_rank_that_never_starts_mpi_gives_its_status(cluster):
    text = '[ "$PMI_RANK" = 1 ] && { echo no input >&2; exit 3; }; exec "$@"'
    job = cluster.mpiexec(SH, [1, 2], "-c", text, "sh", program("launched"), "init", check=False)
    assert job.status == 3 and "no input" in job.errors, job.text
    assert "rank 1 ended without starting MPI, on host host2" in job.errors


def test_a_process_that_outlives_its_rank_does_not_hold_the_job(cluster):
    text = 'setsid sleep 1000 & exec "$@"'
    job = cluster.mpiexec(
        SH, [1, 1], "-c", text, "sh", program("failing"), "exit:5", 1, check=False
    )
    assert job.status == 5, job.text


def test_without_cleanup_only_an_abort_ends_the_job(cluster):
    options = ["-disable-auto-cleanup"]
    text = '[ "$PMI_RANK" = 0 ] && echo $$ >pid && kill -9 $$; '
    text += "until [ -s pid ] && ! kill -0 $(cat pid); do sleep .01; done; echo alive"
    job = cluster.mpiexec(SH, [2, 1], "-c", text, options=options, check=False)
    assert job.status == signal.SIGKILL and job.output.count("alive") == 2, job.text
    assert fail(cluster, [1, 1], "abort:7", 1, options=options).status == 7


def test_what_cannot_start_is_named(cluster):
    job = cluster.mpiexec(Path("/no/program"), [1, 1], check=False)
    assert job.status == 255 and "/no/program (No such file" in job.errors, job.text
    job = cluster.mpiexec(SH, [1, 1], options=["-wdir", "/no/folder"], check=False)
    assert job.status == 255 and "/no/folder" in job.errors and "network" not in job.errors

    env = launcher(
        cluster, f'case "$*" in *host2*) echo denied >&2; exit 42; esac; exec {SSH} "$@"'
    )
    job = cluster.mpiexec("launched", [1, 1], "init", env=env, check=False)
    assert job.status == 255 and "denied" in job.errors, job.text
    assert "host host2 exited with status 42" in job.errors
    eventually(lambda: not pids(cluster, "-x", "launched|hydra_pmi_proxy"), "the job's processes")


def test_a_signal_ends_a_job_whose_launcher_hangs(cluster):
    env = launcher(cluster, "echo $PPID >&2; exec sleep 1001")
    process = cluster.start(mpiexec_command(SH, [1]), env=env)
    cluster.run(["kill", "-TERM", process.stderr.readline().strip()])
    job = finish(process, check=False)
    assert job.status == 255 and "signal 15" in job.errors, job.text
    eventually(lambda: not pids(cluster, "-f", "^sleep 1001"), "the launcher to end")


def test_a_proxy_that_never_answers_does_not_hold_a_failed_job(cluster):
    held = HeldJob(cluster, [1, 1], env={TIMEOUT: 2})
    (proxy,) = pids(cluster, "-x", "--ns", held.ranks[0], "--nslist", "uts", "hydra_pmi_proxy")
    cluster.run(["kill", "-STOP", proxy])
    cluster.run(["kill", "-USR2", held.ranks[1]])
    job = finish(held.process, check=False)
    assert job.status == 5 and "lost its proxy on host host1" in job.errors, job.text


@pytest.mark.parametrize("who", ["mpiexec", "all"])
def test_a_suspension_longer_than_the_timeout_ends_nothing(cluster, who):
    held = HeldJob(cluster, [1, 1], env={TIMEOUT: 2})
    others = pids(cluster, "-x", "launched|hydra_pmi_proxy") if who == "all" else []
    text = 'kill -TSTP "$@"; kill -STOP "$@"; sleep 4; kill -CONT "$@"'
    cluster.run(["sh", "-c", text, "sh", held.mpiexec, *others])
    held.process.send_signal(signal.SIGCONT)  # nsenter stops when its child does
    assert held.release().errors == ""


@pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])
def test_the_first_connection_outlasts_an_outage(cluster, stock):
    cluster.run(["ip", "route", "add", "unreachable", "10.77.0.254"], host="host1")
    process = cluster.start(mpiexec_command("launched", [1], "init", stock=stock))
    if stock:
        # Stock's mpiexec may exit before it has passed on all of the proxy's message.
        job = finish(process, check=False)
        assert job.status and re.search("unable to connect|Launch proxy failed", job.errors)
        return
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(2)
    cluster.run(["ip", "route", "del", "unreachable", "10.77.0.254"], host="host1")
    expect_sums(finish(process), 1)


def test_an_outage_longer_than_the_timeout_is_named(cluster):
    cluster.run(["ip", "route", "add", "unreachable", "10.77.0.254"], host="host1")
    job = cluster.mpiexec("launched", [1], "init", env={TIMEOUT: 1}, check=False)
    assert job.status != 0 and "host host1 cannot connect to mpiexec" in job.errors, job.text


def test_mpiexec_listens_with_the_backlog_that_the_system_allows(cluster):
    cluster.run(["sh", "-c", "echo 5000 >/proc/sys/net/core/somaxconn"])
    job = cluster.run([MPIEXEC, "-hosts", "head", "ss", "-Hltn"])
    assert [line.split()[2] for line in job.output.splitlines()] == ["5000"]
