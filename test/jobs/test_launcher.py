"""mpiexec: the hand-over to ranks, the sealed control connection, and how a job ends."""

import hashlib
import os
import sys
from pathlib import Path

import pytest
from harness import ROOT, STAGE, STOCK, finish, mpiexec_command, program
from launching import (
    MPIEXEC,
    REPORT,
    HeldJob,
    eventually,
    expect_refusal,
    expect_sums,
    keygen,
    pids,
    script,
)

SH = Path("/bin/sh")
RELAY = ROOT / "test/support/control_relay.py"
SSH = ROOT / "maint/cluster-ssh"
FORK_TWICE = ["sh", "-c", '"$@"; true', "sh"]


def shell(cluster, layout, script, *arguments, **how):
    return cluster.mpiexec(SH, layout, "-c", script, "sh", *arguments, **how)


def expect_nothing_left(cluster):
    eventually(lambda: not pids(cluster, "-x", "launched|hydra_pmi_proxy"), "the job's processes")


def test_every_way_to_start_gets_the_key(cluster):
    for how in ("init", "thread", "session", "sessions"):
        job = cluster.mpiexec("launched", [2, 1], how, env=REPORT)
        expect_sums(job, 3, times=2 if how == "sessions" else 1)
        assert "mpiexec" in job.errors
    binary = program("launched")
    expect_sums(cluster.run([MPIEXEC, "-hosts", "head,host1", "-n", 2, binary, "init"]), 2)
    expect_sums(cluster.run([MPIEXEC, "-launcher", "fork", "-n", 2, binary, "init"]), 2)
    expect_sums(cluster.mpiexec("launched", [1, 1], "init", options=["-genvnone"]), 2)
    expect_sums(cluster.mpiexec("launched", [3, 3], "init", env={"MPIR_CVAR_PMI_VERSION": 2}), 6)
    roots_only = {"MPIR_CVAR_CH4_ROOTS_ONLY_PMI": 1}
    expect_sums(cluster.mpiexec("launched", [2, 2], "init", env=roots_only), 4)
    expect_sums(cluster.run([binary, "init"]), 1)


def test_programs_in_sequence_and_nested_launchers(cluster):
    binary = program("launched")
    expect_sums(shell(cluster, [2, 1], '"$1" init; "$1" session', binary), 3, times=2)
    keygen(cluster)
    for inner in (MPIEXEC, STOCK / "bin/mpiexec"):
        job = shell(
            cluster, [1], '"$1" -hosts host1,host2 -iface eth0 -n 2 "$2" init', inner, binary
        )
        expect_sums(job, 2)


@pytest.mark.parametrize(
    ("kept", "message"),
    [("[]", "link to mpiexec"), ("[int(os.environ['PMI_FD'])]", "no key for this job")],
)
def test_a_wrapper_that_closes_descriptors_is_named(cluster, kept, message):
    code = f"import os, subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], pass_fds={kept}))"
    arguments = (Path(sys.executable), [1, 1], "-c", code, program("launched"), "init")
    expect_refusal(cluster.mpiexec(*arguments, check=False), message, "close_fds=False")


@pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])
def test_a_wiretap_sees_no_environment_argument_or_stdio(cluster, stock):
    secrets = ["in-environment", "in-argument", "in-input", "IN-INPUT", "in-errors"]
    text = 'tr a-z A-Z; echo "$SECRET $1"; echo in-err""ors >&2'
    command = mpiexec_command(SH, [1], "-c", text, "sh", secrets[1], stock=stock)
    with cluster.wiretap() as tap:
        job = cluster.run(command, env={"SECRET": secrets[0]}, stdin=secrets[2] + "\n")
    assert (job.output, job.errors) == ("IN-INPUT\nin-environment in-argument\n", "in-errors\n")
    assert [word for word in secrets if word.encode() in tap.bytes] == (secrets if stock else [])


@pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])
def test_strangers_get_nothing_and_disturb_nothing(cluster, stock):
    env = {"HYDRA_LAUNCHER_EXEC": RELAY, "FAULT": "strangers", "SECRET": "swordfish"}
    job = cluster.mpiexec("launched", [2], "init", stock=stock, env=env, check=not stock)
    overheard = (cluster.folder / "overheard").read_bytes
    if stock:  # It gives up when the stranger hangs up, which may be before the stranger has read.
        eventually(lambda: b"swordfish" in overheard(), "stock's environment")
    else:
        expect_sums(job, 2)
        assert (overheard(), job.errors) == (b"", "")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("none", None),
        ("replays", None),
        ("drop:0", "authentication failed"),
        ("drop:1", "authentication failed"),
        ("up:0", "lost its proxy|Launch proxy failed"),
        ("up:1", "authentication failed"),
        ("down:0", "authentication failed"),
        ("down:1", "authentication failed"),
        ("silence", "did not finish"),
        ("end:2", "lost its proxy on host host1"),
    ],
)
def test_tampering_with_the_control_connection_ends_the_job(cluster, fault, message):
    env = {"HYDRA_LAUNCHER_EXEC": RELAY, "FAULT": fault}
    env |= {"MPIR_CVAR_ENCRYPT_TIMEOUT": 1} if fault == "silence" else {}
    job = shell(cluster, [1], "sleep 0.2; echo hello", env=env, check=False)
    if message:
        assert job.status != 0 and any(m in job.errors for m in message.split("|")), job.text
    else:
        assert (job.status, job.output) == (0, "hello\n")


def test_unsealed_listeners_are_refused(cluster):
    commands = [
        [MPIEXEC, *options, "touch", "ran"]
        for options in (["-pmi-port"], ["-nameserver", "head:6392"], ["-launcher", "persist"])
    ]
    servers = [STAGE / "bin" / name for name in ("hydra_nameserver", "hydra_persist")]
    for command in commands + [[server] for server in servers if server.exists()]:
        expect_refusal(cluster.run(command, check=False, timeout=10), "is not supported")
    assert not (cluster.folder / "ran").exists()


def test_plaintext_ranks_are_stopped_before_they_connect(cluster):
    ours, plain = program("launched"), program("launched", stock=True)

    def connections(command, **how):
        with cluster.wiretap() as tap:
            job = cluster.run(command, **how)
        between_hosts = ["tcpdump", "-nr", tap.path, "tcp and host host1 and host host2"]
        return job, cluster.run(between_hosts).output

    job, seen = connections(mpiexec_command(plain, [1, 1], "init", stock=True))
    assert seen
    start = [MPIEXEC, "-hosts", "host1,host2", "-n"]
    for rest in ([2, plain, "init"], [1, ours, "init", ":", "-n", 1, plain, "session"]):
        job, seen = connections(start + rest, check=False)
        expect_refusal(job, "plaintext MPI library", "LD_LIBRARY_PATH")
        assert not seen
    job = cluster.mpiexec(plain, [1, 1], "init", env={"MPIR_CVAR_PMI_VERSION": 2}, check=False)
    expect_refusal(job, "plaintext MPI library")
    job = shell(cluster, [1, 1], '"$1" sessions >/dev/null; "$2" init', ours, plain, check=False)
    expect_refusal(job, "plaintext MPI library")
    expect_nothing_left(cluster)


def test_programs_without_mpi_run_and_keep_their_status(cluster):
    assert sorted(shell(cluster, [1, 1], "hostname").output.split()) == ["host1", "host2"]
    assert shell(cluster, [1, 1], "exit 7", check=False).status == 7


def test_input_waits_for_a_slow_reader_and_may_go_unread(cluster):
    data = os.urandom(4 << 20).hex()
    job = cluster.run(mpiexec_command(SH, [1], "-c", "sleep 0.5; sha256sum"), stdin=data)
    assert job.output.split()[0] == hashlib.sha256(data.encode()).hexdigest()
    unread = mpiexec_command(SH, [1], "-c", "exec <&-; sleep 0.2; echo fine")
    assert cluster.run(["sh", "-c", 'yes | "$@"', "sh", *unread]).output == "fine\n"


def test_a_long_command_line_and_environment_arrive_whole(cluster):
    env = {f"V{i}": "x" * 100_000 for i in range(3)}
    job = shell(cluster, [1], "echo $# ${#V0} ${#V2}", *range(5000), env=env)
    assert job.output == "5000 100000 100000\n"


@pytest.mark.parametrize("wrapper", [(), FORK_TWICE], ids=["direct", "wrapped"])
def test_a_killed_proxy_ends_the_job(cluster, wrapper):
    held = HeldJob(cluster, [1, 2], wrapper=wrapper)
    (proxy,) = pids(cluster, "-x", "--ns", held.ranks[1], "--nslist", "uts", "hydra_pmi_proxy")
    cluster.run(["kill", "-KILL", proxy])
    job = finish(held.process, check=False)
    assert job.status != 0 and "lost its proxy on host host2" in job.errors, job.text
    expect_nothing_left(cluster)


def test_each_rank_has_a_lifeline_of_its_own(cluster):
    """Before Linux 5.6, ranks that shared a pipe would be killed by the first to exit."""
    text = 'readlink /proc/self/fd/$(echo "$EMPICH_HANDOVER" | cut -d: -f2); ls /proc/$$/fd -l >$$'
    lifelines = shell(cluster, [3], text).output.split()
    assert len(set(lifelines)) == 3 and all(name.startswith("socket:") for name in lifelines)
    listings = [path.read_text() for path in cluster.folder.glob("[0-9]*")]
    assert [sum(name in listing for listing in listings) for name in lifelines] == [1, 1, 1]


@pytest.mark.parametrize("signal", ["INT", "TERM", "KILL"])
def test_a_signal_to_mpiexec_ends_the_job(cluster, signal):
    held = HeldJob(cluster, [1, 2])
    cluster.run(["kill", f"-{signal}", held.mpiexec])
    assert finish(held.process, check=False).status != 0
    expect_nothing_left(cluster)


def test_a_rank_that_leaves_early_ends_the_job(cluster):
    for layout, early in (([1, 1], "exit 3"), ([2, 1], "exit 0")):
        text = f'[ "$PMI_RANK" = 1 ] && {early}; exec "$@"'
        job = shell(cluster, layout, text, program("launched"), "init", check=False, timeout=20)
        expect_refusal(job, "rank 1 ended without starting MPI")
    expect_nothing_left(cluster)


def test_a_lone_rank_that_fails_ends_the_job(cluster):
    held = HeldJob(cluster, [1, 1], wrapper=["sh", "-c", '"$@"; exit 5', "sh"])
    cluster.run(["kill", "-KILL", held.ranks[1]])
    job = finish(held.process, check=False)
    assert job.status != 0, job.text
    expect_nothing_left(cluster)

    held = HeldJob(cluster, [1, 1])
    cluster.run(["kill", "-USR2", held.ranks[1]])
    job = finish(held.process, check=False)
    assert job.status == 5 and "rank 1 on host host2 exited with status 5" in job.errors, job.text
    expect_nothing_left(cluster)


def test_a_timeout_ends_the_job_and_spares_its_caller(cluster):
    caller = ["setsid", "-w", "sh", "-c", '"$@"; echo "caller saw $?"', "sh"]
    command = mpiexec_command(Path("/bin/sleep"), [1, 1], 987)
    job = cluster.run([*caller, *command], env={"MPIEXEC_TIMEOUT": 1})
    assert "TIMED OUT" in job.output and "caller saw 255" in job.output, job.text
    eventually(lambda: not pids(cluster, "-f", "^/bin/sleep 987"), "the ranks to end")


def test_a_silent_link_ends_the_job_and_a_full_pager_does_not(cluster):
    env = {"MPIR_CVAR_ENCRYPT_TIMEOUT": 2}
    paged = cluster.start(mpiexec_command(SH, [1], "-c", "yes | head -c 30000000"), env=env)
    held = HeldJob(cluster, [1, 1], env=env)
    cluster.run(["ip", "link", "set", "v2", "nomaster"])
    job = finish(held.process, check=False)
    assert job.status != 0 and "stayed silent" in job.errors, job.text
    eventually(lambda: not pids(cluster, "-x", "launched"), "the ranks to end")
    assert len(finish(paged).output) == 30_000_000


def test_too_few_descriptors_end_the_job_with_a_message(cluster):
    command = mpiexec_command("launched", [1, 1], "init")
    statuses = set()
    raised = script(cluster, "my-ssh", f'ulimit -Sn 1024; exec {SSH} "$@"')
    for limit in range(12, 28):
        env = {"HYDRA_LAUNCHER_EXEC": raised, "MPIR_CVAR_ENCRYPT_TIMEOUT": 1}
        job = cluster.run(["prlimit", f"--nofile={limit}:", *command], env=env, check=False)
        assert job.status == 0 or "Too many open files" in job.errors, job.text
        statuses.add(job.status == 0)
    assert statuses == {False, True}
