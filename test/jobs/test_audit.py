"""The report file as an audit trail: every job leaves one, whole, that says how the job ended."""

import json
import os
import pwd
import re
import shutil
import time

import pytest
from harness import ROOT, Cluster, finish, mpiexec_command, program
from launching import KEY_FILE, HeldJob, eventually, keygen, pids
from relay import Fault, relay

REPORT_FILE = "MPIR_CVAR_ENCRYPT_REPORT_FILE"
BY_JOB = {REPORT_FILE: "%j.json"}
ON_EACH_HOST = {REPORT_FILE: "/dev/shm/%j.json"}  # the hosts do not share that folder
USER = pwd.getpwuid(os.geteuid()).pw_name

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it makes another user's files")


def read(path):
    return json.loads(path.read_bytes().decode("utf-8"))


def only_report(cluster):
    (path,) = cluster.folder.glob("*.json")
    return read(path)


def report_on(cluster, host):
    return json.loads(cluster.run(["sh", "-c", "cat /dev/shm/*.json"], host).output)


def alone(cluster, path, check=True, env=None):
    env = {REPORT_FILE: path} | (env or {})
    return cluster.run([program("ending"), "well"], env=env, check=check)


def expect_failure(report, outcome, cause):
    assert report["outcome"] == outcome and re.search(cause, report["cause"]), report
    assert report["started"] <= report["ended"] and report["finished"] is None


def expect_fields_of(sample, report):
    for name, value in sample.items():
        assert type(report[name]) is type(value), name
        if isinstance(value, dict):
            expect_fields_of(value, report[name])


def test_a_completed_job(cluster):
    before = int(time.time())
    env = {REPORT_FILE: "%u/100%%-%5-%j.json", "PBS_JOBID": "17.server"}
    cluster.mpiexec("ending", [2, 1], "well", env=env)
    (path,) = (cluster.folder / USER).iterdir()
    report = read(path)
    assert re.fullmatch("[0-9A-F]{32}", report["id"])
    assert path.name == f"100%-%5-{report['id']}.json"
    assert before <= report["started"] <= report["ended"] == report["finished"] <= time.time()
    expected = {"outcome": "completed", "cause": None, "user": USER, "uid": os.geteuid()}
    expected |= {"scheduler": "PBS", "scheduler_job_id": "17.server", "format": 1}
    expected |= dict.fromkeys(("program", "executable"), str(program("ending")))
    expected |= {"ranks": 3, "hosts": 2, "host_names": ["host1", "host2"]}
    assert report.items() >= expected.items()


def test_a_reader_of_format_1_finds_all_its_fields(cluster):
    sample = read(ROOT / "test/data/report-format-1.json")
    env = BY_JOB | {"MPIR_CVAR_ENCRYPT_ALLREDUCE": "ml-rd"}
    cluster.mpiexec("launched", [2, 2], "init", env=env)
    report = only_report(cluster)
    expect_fields_of(sample, report)
    assert all(report[name] == sample[name] for name in ("format", "ranks", "hosts"))


@pytest.mark.parametrize(
    ("env", "found"),
    [
        ({"SLURM_JOB_ID": 5}, ["Slurm", "5"]),
        ({"LSB_JOBID": 6}, ["LSF", "6"]),
        ({"SGE_ROOT": "/opt/sge", "JOB_ID": 7}, ["SGE", "7"]),
        ({"JOB_ID": 8}, [None, None]),
    ],
    ids=str,
)
def test_the_schedulers_job_id(cluster, env, found):
    alone(cluster, "%j.json", env=env)
    report = only_report(cluster)
    assert [report["scheduler"], report["scheduler_job_id"]] == found


def test_no_two_jobs_share_an_id(cluster):
    env = BY_JOB | {"SLURM_JOB_ID": 5, "SLURM_STEP_ID": 0, KEY_FILE: keygen(cluster, "key")}
    twice = ["sh", "-c", '"$@" && "$@"', "sh"]
    cluster.mpiexec("ending", [1, 1], "well", options=twice, env=env)
    cluster.run([*twice, program("ending"), "well"], env=env)
    assert [read(path)["outcome"] for path in cluster.folder.glob("*.json")] == ["completed"] * 4


def test_sessions_add_up_in_one_report(cluster):
    env = {REPORT_FILE: "report.json"}
    cluster.mpiexec("ending", [1, 1], "sessions", env=env)
    report = only_report(cluster)
    assert report["outcome"] == "completed" and report["counts"]["bytes"]["sealed"] // 10**6 == 3
    cluster.mpiexec("ending", [1, 1], "sessions-kill", env=env, check=False)
    report = only_report(cluster)
    assert report["outcome"] == "failed" and report["counts"]["bytes"]["sealed"] // 10**6 == 2


@pytest.mark.parametrize(
    ("how", "rank", "cause"),
    [
        ("abort", 0, r"MPI_Abort\(MPI_COMM_WORLD, 7\) - process 0"),
        ("abort", 1, r"rank 1|process 1"),
        ("error", 1, "Invalid rank|rank 1"),
        ("exit", 0, "rank 0 exited before MPI_Finalize"),
        ("exit", 1, "rank 1 .*status 7"),
        ("kill", 0, "rank 0 .*signal 9"),
        ("kill", 1, "rank 1 .*signal 9"),
    ],
)
def test_a_failure_on_any_host_reaches_rank_0s_report(cluster, how, rank, cause):
    assert cluster.mpiexec("ending", [1, 1], how, rank, env=ON_EACH_HOST, check=False).status != 0
    report = report_on(cluster, "host1")
    expect_failure(report, "failed", cause)
    assert report["facts"]["cipher"] == "AES-256-GCM" and report["host_names"] == ["host1", "host2"]


@pytest.mark.parametrize("name", ["WIRE", "TIMEOUT", "ALLREDUCE"])
def test_a_job_with_a_bad_setting_replaces_an_older_report(cluster, name):
    alone(cluster, "report.json")
    alone(cluster, "report.json", check=False, env={f"MPIR_CVAR_ENCRYPT_{name}": "bad"})
    expect_failure(only_report(cluster), "failed", name)


@pytest.mark.parametrize("signal", ["INT", "KILL"])
def test_a_signal_to_mpiexec(cluster, signal):
    job = HeldJob(cluster, [1, 1], env=BY_JOB)
    assert only_report(cluster)["outcome"] == "unfinished"
    cluster.run(["sh", "-c", f"kill -{signal} {job.mpiexec}"])
    finish(job.process, check=False)
    eventually(lambda: only_report(cluster)["ended"], "the proxy's note")
    expect_failure(only_report(cluster), "failed", "signal 2" if signal == "INT" else "mpiexec")


def test_a_job_killed_all_at_once_stays_unfinished(cluster):
    job = HeldJob(cluster, [1, 1], env=BY_JOB)
    others = " ".join([*pids(cluster, "hydra_pmi_proxy"), *job.ranks.values()])
    cluster.run(
        ["sh", "-c", f"kill -STOP {others}; kill -KILL {job.mpiexec} {others}"], check=False
    )
    finish(job.process, check=False)
    report = only_report(cluster)
    assert (report["outcome"], report["ended"], report["user"]) == ("unfinished", None, USER)


@pytest.mark.parametrize("receiver", [0, 1])
def test_a_forged_record_is_named(cluster, receiver):
    with relay(cluster, Fault("flip", "envelope", 2, size=1000, bit=800)) as net:
        arguments = "stream", 1 - receiver, receiver, 1000, 5
        cluster.mpiexec("victim", [1, 1], *arguments, env=ON_EACH_HOST, check=False)
    assert net.committed
    expect_failure(report_on(cluster, "host1"), "authentication failed", f"to rank {receiver} on")


@pytest.mark.parametrize("stock", [False, True], ids=["our mpiexec", "another launcher"])
def test_a_wrong_key_in_mpi_init_is_named(stock):
    """Rank 9 is rank 1's child in the start-up tree, so rank 0 sees nothing of it."""
    with Cluster(2) as cluster:
        binary = program("ending")
        mpiexec = mpiexec_command(binary, [1, 9], stock=stock)[:3]
        right, wrong = (["-env", KEY_FILE, keygen(cluster, name)] for name in ("right", "wrong"))
        command = [*mpiexec, "-n", 9, *right, binary, "well", ":", "-n", 1, *wrong, binary, "well"]
        cause = "rank 1 on host host2 cannot connect to rank 9"

        cluster.run(command, env=ON_EACH_HOST, check=False)
        first, second = report_on(cluster, "host1"), report_on(cluster, "host2")
        expect_failure(second if stock else first, "authentication failed", cause)
        assert first["id"] == second["id"]

        cluster.run(command, env=BY_JOB, check=False)
        expect_failure(only_report(cluster), "authentication failed", cause)


def test_names_of_any_bytes(cluster):
    name = b'"a\\\n\x01\xff\xc3 \xed\xa0\x80\xc0\xaf\xe2\x82\xac\xf0\x9f\x94\x92\xe2\x82'
    text = '"a\\\n\x01' + r"\xff\xc3 \xed\xa0\x80\xc0\xaf" + "\u20ac\U0001f512" + r"\xe2\x82"
    binary = shutil.copy(program("ending"), cluster.folder / os.fsdecode(name))
    cluster.run(["sh", "-c", r"printf 'h\377\042' >/proc/sys/kernel/hostname"], "host2")
    cluster.mpiexec(binary, [1, 1], "kill", 1, env=BY_JOB, check=False)
    report = only_report(cluster)
    assert report["program"] == f"{cluster.folder}/{text}" and report["outcome"] == "failed"
    assert report["host_names"] == ["host1", r'h\xff"']


@pytest.mark.parametrize(
    ("entry", "user", "folder"),
    [("../a/b c", "../a/b c", "_._a_b c"), (None, *[str(os.geteuid())] * 2)],
)
def test_odd_user_names(cluster, entry, user, folder):
    (cluster.folder / "passwd").write_text(f"{entry}:x:{os.geteuid()}:0:::\n" if entry else "")
    (cluster.folder / "nsswitch").write_text("passwd: files\n")
    script = 'mount -B passwd /etc/passwd; mount -B nsswitch /etc/nsswitch.conf; "$0" well'
    cluster.run(["sh", "-ec", script, program("ending")], env={REPORT_FILE: "%u/report"})
    assert read(cluster.folder / folder / "report")["user"] == user


def test_streams_and_links(cluster):
    binary = program("ending")
    job = cluster.mpiexec("ending", [1, 1], "well", env={REPORT_FILE: "/dev/stdout"})
    assert json.loads(job.output)["outcome"] == "completed"
    script = '{ echo first; "$0" abort 0; } >log'
    cluster.run(["sh", "-c", script, binary], env={REPORT_FILE: "/dev/stdout"}, check=False)
    first, rest = (cluster.folder / "log").read_text().split("\n", 1)
    assert (first, json.loads(rest)["outcome"]) == ("first", "failed")

    os.mkfifo(cluster.folder / "pipe")
    reader = cluster.start(["cat", "pipe"])
    alone(cluster, "pipe")
    assert json.loads(finish(reader).output)["outcome"] == "completed"

    link, target = cluster.folder / "link", cluster.folder / "target"
    link.symlink_to("target")
    alone(cluster, "link")
    target.chmod(0o600)
    alone(cluster, "link")
    assert link.is_symlink() and read(target)["outcome"] == "completed"
    assert target.stat().st_mode & 0o777 == 0o600


def test_an_unknown_code_is_refused(cluster):
    job = alone(cluster, "%J.json", check=False)
    assert job.status != 0 and "it holds %J, and only %j, %u and %% are known" in job.errors


@as_root
def test_a_folder_that_anyone_can_write(cluster):
    shared, private = cluster.folder / "shared", cluster.folder / "private"
    for folder in (shared, private, shared / USER):
        folder.mkdir()
    shared.chmod(0o1777)
    (precious := private / "precious").write_text("kept")
    (shared / "file").write_text("theirs")
    (shared / "link").symlink_to(precious)
    (shared / "folder").symlink_to(private)
    os.mkfifo(shared / "pipe")
    for name in (USER, "file", "link", "folder", "pipe"):
        os.chown(shared / name, 12345, 12345, follow_symlinks=False)
    for path in ("%u/%j", "file", "link", "folder/precious", "pipe"):
        job = alone(cluster, shared / path, check=False)
        assert job.status != 0 and re.search("another user|symbolic link", job.errors), path
    (shared / "hard").hardlink_to(precious)
    alone(cluster, shared / "hard")
    assert (precious.read_text(), (shared / "file").read_text()) == ("kept", "theirs")
    assert read(shared / "hard")["outcome"] == "completed"
    assert not [*shared.glob(".*"), *(shared / USER).iterdir()]


def test_a_file_that_cannot_be_replaced(cluster):
    """A container is often given one file of its host."""
    script = 'touch outer inner; mount -B outer inner; "$0" well'
    cluster.run(["sh", "-ec", script, program("ending")], env={REPORT_FILE: "inner"})
    assert read(cluster.folder / "outer")["outcome"] == "completed"
