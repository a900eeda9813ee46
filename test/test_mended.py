"""Faults of MPICH 4.2.1 that our patches mend. Stock MPICH shows that each case can fail."""

import pytest
from harness import run

FAIL_ON_STOCK = [
    "isendrecv_keeps_its_datatype",
    "isendrecv_replace_with_gaps",
    "isendrecv_reports_its_receive",
    "persistent_gather_reads_at_each_start",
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


def test_undefined_index_in_fortran():
    assert run("mended_f08", [1]).output == "done\n"
    assert "wrong index" in run("mended_f08", [1], stock=True, check=False).text
