"""With little memory, /dev/shm or descriptors, a job finishes or stops with the cause and cure."""

import pytest
from harness import Cluster, mpiexec_command, run
from stock_faults import LOGGED, expect_stock_to_fail

OWN_IPC_NAMESPACE = ["unshare", "--ipc"]


def under_limit(option, value):
    return ["sh", "-c", f'ulimit {option} {value}; exec "$@"', "sh"]


def refuse_system_v(cluster):
    cluster.run(["sh", "-c", "echo 0 >/proc/sys/kernel/shmmni"], host="host1")


def leftovers(cluster):
    listing = "ls -A /dev/shm; tail -n +2 /proc/sysvipc/shm | awk '$7 == 0'"
    return cluster.run(["sh", "-c", listing], host="host1").output


def finishes_or_explains(cluster, layout, arguments, cure, options=()):
    """Returns whether the job finished."""
    job = cluster.mpiexec("resources", layout, *arguments, options=options, check=False)
    assert job.output == "done\n" if job.status == 0 else cure in job.errors, (arguments, job.text)
    assert "signal 11" not in job.text and "signal 7" not in job.text, (arguments, job.text)
    assert leftovers(cluster) == ""
    return job.status == 0


def test_tiny_dev_shm_is_enough():
    with Cluster(2, shm="4k") as cluster:
        assert cluster.mpiexec("resources", [3, 1], "large_windows").output == "done\n"
        assert leftovers(cluster) == ""


def test_stock_dies_of_a_small_dev_shm():
    command = mpiexec_command("resources", [2], "large_windows", stock=True, options=LOGGED)
    with Cluster(1, shm="12m") as cluster:
        cluster.run(["timeout", "-s", "KILL", 20, *command], check=False)
        assert "Bus error" in (cluster.folder / "log").read_text()


def test_small_file_size_limit_is_enough():
    job = run("resources", [2], "large_windows", options=under_limit("-f", 1))
    assert job.output == "done\n"


def test_ranks_in_different_ipc_namespaces():
    with Cluster(1) as cluster:
        assert finishes_or_explains(cluster, [3], ["large_windows"], "", OWN_IPC_NAMESPACE)


@pytest.mark.parametrize(
    ("shm", "options", "cure"),
    [("1m", (), "Enlarge /dev/shm"), ("64m", under_limit("-f", 100), "Raise `ulimit -f`")],
)
def test_no_shared_memory_at_start(shm, options, cure):
    with Cluster(1, shm=shm) as cluster:
        refuse_system_v(cluster)
        assert not finishes_or_explains(cluster, [3], ["large_windows"], cure, options)


def test_dev_shm_fills_up_later():
    with Cluster(2, shm="6m") as cluster:
        refuse_system_v(cluster)
        assert finishes_or_explains(cluster, [3], ["full_dev_shm"], "")


def test_every_rank_learns_that_a_window_is_too_large():
    assert run("resources", [2, 1], "too_much").output == "done\n"


def test_stock_grants_what_it_has_not_got():
    expect_stock_to_fail("resources", [1], "too_much", reason=r"failed: class == MPI_ERR_NO_MEM")


@pytest.mark.parametrize("steps", [4, pytest.param(40, marks=pytest.mark.full)])
@pytest.mark.parametrize(("case", "most_kib"), [("room_at_start", 16000), ("room_later", 1000)])
def test_near_the_address_limit(case, most_kib, steps):
    with Cluster(2) as cluster:
        rooms = [*range(0, most_kib, most_kib // steps), 400_000]
        ends = [finishes_or_explains(cluster, [2, 1], [case, kib], "ulimit -v") for kib in rooms]
    assert not ends[0] and ends[-1]


@pytest.mark.full
def test_near_the_descriptor_limit():
    with Cluster(2) as cluster:
        ends = [
            finishes_or_explains(cluster, [2, 1], ["all"], "ulimit -", under_limit("-n", most))
            for most in [*range(7, 20), 200]
        ]
    assert ends[-1]
