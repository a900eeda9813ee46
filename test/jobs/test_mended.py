"""Faults of MPICH 4.2.1 that our patches mend. Stock MPICH shows that each case can fail."""

import pytest
from harness import Cluster, mpiexec_command, run

FAIL_ON_STOCK = [
    "isendrecv_keeps_its_datatype",
    "isendrecv_replace_with_gaps",
    "isendrecv_reports_its_receive",
    "iov_of_contiguous_types",
    "shared_window_of_one_rank",
    "messages_that_do_not_fit",
]


def expect_stock_to_fail(name, layout, case):
    """Stock's mpiexec sometimes loses a rank's error, or hangs after it, so ranks write a file."""
    logged = ["sh", "-c", 'exec 2>>errors; "$@"; exit', "sh"]
    command = mpiexec_command(name, layout, case, stock=True, options=logged)
    with Cluster(len(layout)) as cluster:
        job = cluster.run(["timeout", "-s", "KILL", 10, *command], check=False)
        errors = (cluster.folder / "errors").read_text()
    assert job.status != 0 and errors and "done" not in job.output, job.text


def test_within_and_between_hosts(wire):
    assert run("mended", [3, 1], env=wire).output == "done\n"


@pytest.mark.parametrize("case", FAIL_ON_STOCK)
def test_stock_has_the_fault(case):
    expect_stock_to_fail("mended", [1, 1], case)


@pytest.mark.parametrize("layout", [[2, 2], [3, 2]])
def test_persistent_collectives_restart(layout):
    assert run("restarts", layout).output == "done\n"


@pytest.mark.parametrize("collective", ["Gather", "Scatter"])
def test_stock_cannot_restart(collective):
    expect_stock_to_fail("restarts", [2, 2], collective)


def test_undefined_index_in_fortran():
    assert run("mended_f08", [1]).output == "done\n"
    assert "wrong index" in run("mended_f08", [1], stock=True, check=False).text
