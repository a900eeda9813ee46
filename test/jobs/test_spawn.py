"""MPI_Comm_spawn. test_connect.py has ports, and test_merged.py what merged jobs can do."""

import json
import re
import shutil
import signal
import sys
import tarfile

import pytest
from exchanging import call
from harness import STAGE, STOCK, WIRES, finish, program
from launching import KEY_FILE, MPIEXEC, REPORT, eventually, keygen, pids, script
from merging import PROGRAMS, on

OURS = {"LD_LIBRARY_PATH": STAGE / "lib"}
NO_CACHE_OF_BLOCKS = "glibc.malloc.tcache_count=0"  # malloc counts those as in use
LAUNCHER = "-f", "mpiexec|hydra_pmi_proxy"


def spawning(*words):
    return [program("spawning"), *words]


def lines(job):
    return sorted(job.output.splitlines())


def test_hosts_folders_and_arguments(cluster, wire):
    (cluster.folder / "inner").mkdir()
    options = "-n", 2, "-genv", "GIVEN", "this", "-env", "MPIR_CVAR_ENCRYPT_PIECE_SIZE", 4096
    job = cluster.run(on("host1:2,host2:1", *options, *spawning("places")), env=wire)
    here = cluster.folder.name
    assert job.errors == ""
    assert lines(job) == [
        "child 0 of 4: program 0 on host2 in inner with this",
        "child 1 of 4: program 0 on host2 in inner with this",
        f"child 2 of 4: program 1 on host1 in {here} with this [:] [-n] [] [odd]",
        f"child 3 of 4: program 2 on host2 in {here} with this",
    ]


@pytest.mark.parametrize(
    "launcher", [[], [STOCK / "bin/mpiexec", "-hosts", "head"]], ids=["none", "stock"]
)
def test_a_process_that_our_mpiexec_did_not_start(cluster, launcher):
    """It must not use the mpiexec on the path, and keeps its input."""
    (cluster.folder / "inner").mkdir()
    script(cluster, "mpiexec", "echo the wrong mpiexec")
    env = {"PATH": f"{cluster.folder}:{cluster.env['PATH']}"}
    command = ["sh", "-c", '"$@" && cat', "sh", *spawning("places")]
    job = cluster.run([*launcher, *command], env=env, stdin="its input\n")
    assert job.output.count("child") == 4 and "its input" in job.output, job.text
    assert "wrong" not in job.text
    eventually(lambda: not pids(cluster, *LAUNCHER), "mpiexec to end")


@pytest.mark.parametrize("families", [1, 2])
def test_jobs_that_never_met_make_one_communicator(cluster, wire, families):
    """Siblings and a grandchild, or the children of two jobs that have connected."""
    env = wire | ({"TWO_FAMILIES": 1, KEY_FILE: keygen(cluster)} if families == 2 else {})
    first = cluster.start(on("host1:1,host2:1", "-n", 1, *spawning("relatives")), env=env)
    apart = on("host1:1,host2:1", *spawning("relatives", "right")) if families == 2 else ["true"]
    job = cluster.run(apart, env=env)
    job.output += finish(first).output
    roles = "first", "left", "left", "right", "right", "grand", "grand"
    assert lines(job) == sorted(f"{role} is {rank}" for rank, role in enumerate(roles))


@pytest.mark.parametrize("launcher", [on("host1"), []], ids=["mpiexec", "singleton"])
def test_a_family_shares_names_and_needs_no_key_file(cluster, wire, launcher):
    job = cluster.run([*launcher, *spawning("names")], "host1", wire | {"HYDRA_IFACE": "eth0"})
    assert re.fullmatch(r"MPI_ERR_NAME .*'a service = 1' is not published.*\n", job.text)


def test_a_kept_group_is_no_later_jobs(cluster):
    assert cluster.run(on("host1", *spawning("kept-group"))).text == "compared\n" * 2


def test_children_use_an_algorithm_that_was_set_through_mpi_t(cluster):
    job = cluster.run(on("host1:2", *spawning("algorithm", "sl-a")), env=REPORT)
    assert "allreduce calls: sl-a 1" in job.errors, job.errors
    assert len(re.findall("concealed_sent [1-9]", job.errors)) == 2, job.errors


def test_finalize_finishes_freed_sends(cluster, wire):
    assert cluster.run(on("host1", *spawning("unfinished")), env=wire).text == ""


def test_threads_spawn_at_once(cluster):
    assert cluster.run(on("host1:1,host2:1", *spawning("threads"))).text == ""


def test_a_failed_spawn_is_an_error_and_the_job_goes_on(cluster):
    job = cluster.run(
        on("host1:1,host2:1", *spawning("mistakes", program("singleton", stock=True)))
    )
    errors = re.findall(r"^MPI_ERR_SPAWN .*", job.output, re.MULTILINE)
    assert sum("ended before all its ranks had started MPI" in line for line in errors) == 2 * 5
    assert sum("host list 'host1:many'" in line for line in errors) == 2
    assert sum("no-such-file" in line for line in errors) == 2
    assert all(cause in job.errors for cause in ("no-such-program", "no-such-folder", "plaintext"))


@pytest.mark.parametrize("victim", ["parent", "child"])
def test_after_a_disconnect_one_job_may_fail(cluster, wire, victim):
    flag = cluster.folder / "flag"
    command = on("host1:1,host2:1", *spawning("fail", victim, "disconnected", flag))
    process = cluster.start(command, env=wire)
    assert "was killed by signal 9" in process.stderr.readline()
    flag.touch()
    job = finish(process, check=False)
    assert job.output.count("survived") == 2 and "Encrypted MPICH" not in job.errors, job.text
    assert job.status == (signal.SIGKILL if victim == "parent" else 0)


@pytest.mark.parametrize("victim", ["parent", "child"])
def test_a_failure_ends_the_jobs_that_are_connected(cluster, wire, victim):
    command = on("host1:1,host2:1", *spawning("fail", victim, "connected", "."))
    job = cluster.run(command, env=wire, check=False)
    assert job.status != 0 and "survived" not in job.output
    assert re.search(r"lost its connection to rank \d of another job on host", job.errors), job.text


@pytest.mark.parametrize("kind", ["inter", "merged"])
def test_a_failure_reaches_ranks_that_outlast_the_roots_disconnect(cluster, wire, kind):
    job = cluster.run(on("host1:2", *spawning("outlast", kind)), env=wire, check=False)
    assert job.status != 0 and "lost its connection to rank 1 of another job" in job.errors, (
        job.text
    )


@pytest.mark.parametrize("end", ["INT", "KILL", "timeout"])
def test_spawned_jobs_end_with_mpiexec(cluster, end):
    env = {"MPIEXEC_TIMEOUT": 5} if end == "timeout" else {}
    command = ["sh", "-c", 'echo $$; exec "$@"', "sh", *on("host1", *spawning("linger"))]
    process = cluster.start(command, env=env)
    pid = process.stdout.readline().strip()
    if end != "timeout":
        assert process.stdout.readline() == "lingering\n"
        cluster.run(["sh", "-c", f"kill -{end} {pid}"])
    assert finish(process, check=False).status != 0
    eventually(lambda: not pids(cluster, "-f", "linger|hydra_pmi_proxy"), "the job to end")


def test_a_spawned_job_uses_the_key_file_that_the_root_names(cluster):
    options = "-genv", "MPIR_CVAR_ENCRYPT_REPORT", 1, "-env", KEY_FILE, keygen(cluster, "key").name
    job = cluster.run(on("host1:2", *options, *spawning("talk", "host2")))
    assert job.errors.count("key_source: key file") == 2, job.errors


def test_each_job_has_its_own_files(cluster):
    (cluster.folder / "inner").mkdir()
    command = on("host1", "-outfile-pattern", "out", *spawning("places"))
    cluster.run(command, env={"MPIR_CVAR_ENCRYPT_REPORT_FILE": cluster.folder / "report"})
    assert (cluster.folder / "out.1").read_text().count("child") == 4
    reports = [json.loads(path.read_text()) for path in sorted(cluster.folder.glob("report*"))]
    assert [(r["ranks"], r["outcome"]) for r in reports] == [(1, "completed"), (4, "completed")]


def spawn_counts():
    yield "tcp", "disconnect", 20
    for wire in WIRES:
        for end in ("disconnect", "free"):
            yield pytest.param(wire, end, 100, marks=pytest.mark.full)


def holdings(cluster, pid):
    """Descriptors, and KiB of heap and other private memory."""
    command = f"ls /proc/{pid}/fd | wc -l; grep VmData /proc/{pid}/status"
    return [int(n) for n in re.findall(r"\d+", cluster.run(["sh", "-c", command]).output)]


@pytest.mark.parametrize(("wire", "end", "times"), list(spawn_counts()))
def test_many_spawns_leave_memory_and_descriptors_flat(cluster, wire, end, times):
    """A job that is still ending holds a little, so the least of the last five counts."""
    rank = ["sh", "-c", '"$@" && echo over && cat', "sh", *spawning("repeat", times, end, "host2")]
    command = ["sh", "-c", 'echo $$; exec "$@"', "sh", *on("host1", *rank)]
    process = cluster.start(command, env=WIRES[wire] | {"GLIBC_TUNABLES": NO_CACHE_OF_BLOCKS})
    mpiexec, rows = process.stdout.readline().strip(), []
    while (line := process.stdout.readline()) not in ("over\n", ""):
        rows.append([int(word) for word in line.split()[:3]])
        if len(rows) == 5:
            before = holdings(cluster, mpiexec)
    assert len(rows) == times, finish(process, check=False).text
    eventually(lambda: not pids(cluster, "-f", "mpiexec --spawned"), "the last job to end")
    after = holdings(cluster, mpiexec)
    finish(process, stdin="")
    assert after[0] <= before[0] and after[1] <= before[1] + 132
    # UCX itself keeps some 300 bytes for each spawn. The C library may reserve
    # 64 MiB for a thread's heap at any time.
    for column, slack in enumerate([512 * times * (wire == "ucx"), 1 << 16, 0]):
        values = [row[column] for row in rows]
        assert min(values[-5:]) <= max(values[5:10]) + slack, rows


@pytest.mark.parametrize("launcher", [[], on("host1:2", "-n", 1)], ids=["singleton", "mpiexec"])
def test_a_pool_of_mpi4py(cluster, launcher):
    job = cluster.run([*launcher, sys.executable, PROGRAMS / "pool.py"], env=OURS)
    assert job.text == "2470\n2470 host2\n1024\n"


@pytest.fixture(scope="module")
def mpi4py_source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mpi4py")
    version = call(sys.executable, "-c", "import mpi4py; print(mpi4py.__version__)").strip()
    download = "download", "--no-deps", "--no-binary", "mpi4py", f"mpi4py=={version}"
    call(sys.executable, "-m", "pip", *download, cwd=folder)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return shutil.move(folder / f"mpi4py-{version}", folder / "source")


@pytest.mark.full
@pytest.mark.parametrize("ranks", [1, 3])
def test_mpi4pys_own_tests(cluster, wire, mpi4py_source, ranks):
    command = sys.executable, mpi4py_source / "test/main.py", "-v", "test_spawn", "test_dynproc"
    env = wire | OURS | {"MPI4PY_TEST_SPAWN": "true"}
    job = cluster.run([MPIEXEC, "-n", ranks, *command], env=env, timeout=600)
    assert len(re.findall("^OK", job.errors, re.MULTILINE)) == ranks, job.text
