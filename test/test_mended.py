"""Faults of MPICH 4.2.1 that our patches mend. Stock MPICH shows that each case can fail."""

import pytest
from harness import run

FAIL_ON_STOCK = [
    "isendrecv_keeps_its_datatype",
    "isendrecv_replace_with_gaps",
    "isendrecv_reports_its_receive",
    "iov_of_contiguous_types",
    "shared_window_of_one_rank",
    "messages_that_do_not_fit",
]


def test_within_and_between_hosts(wire):
    assert run("mended", [3, 1], env=wire).output == "done\n"


@pytest.mark.parametrize("case", FAIL_ON_STOCK)
def test_stock_has_the_fault(case):
    job = run("mended", [1, 1], case, stock=True, check=False)
    assert job.status != 0
    assert "done" not in job.output


@pytest.mark.parametrize("layout", [[2, 2], [3, 2]])
def test_persistent_collectives_restart(layout):
    assert run("restarts", layout).output == "done\n"


@pytest.mark.parametrize("collective", ["Gather", "Scatter"])
def test_stock_cannot_restart(collective):
    assert run("restarts", [2, 2], collective, stock=True, check=False).status != 0


def test_undefined_index_in_fortran():
    assert run("mended_f08", [1]).output == "done\n"
    assert "wrong index" in run("mended_f08", [1], stock=True, check=False).text
