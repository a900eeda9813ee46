"""Faults of MPICH 4.2.1 in messages, requests and windows, each with stock MPICH's failure."""

import pytest
from harness import run
from stock_faults import expect_stock_to_fail

FAULTS = {
    # Stock uses the datatype after it has freed it, which can end in any of these.
    "isendrecv_keeps_its_datatype": r"Segmentation fault|Assertion failed|failed: in\[i\] ==",
    "isendrecv_replace_with_gaps": r"failed: values\[i\] ==",
    "isendrecv_reports_its_receive": r"failed: status.MPI_SOURCE == left",
    "iov_of_contiguous_types": r"failed: count == 0",
    "shared_window_of_one_rank": r"failed: bytes == 64",
    "messages_that_do_not_fit": r"failed: exchange.* == MPI_ERR_TYPE",
    "testall_of_persistent_requests": r"failed: MPI_Testall",
}


def test_within_and_between_hosts(wire):
    assert run("mended", [3, 1], env=wire).output == "done\n"


@pytest.mark.parametrize("case", FAULTS)
def test_stock_has_the_fault(case):
    expect_stock_to_fail("mended", [1, 1], case, reason=FAULTS[case])


@pytest.mark.parametrize("layout", [[2, 2], [3, 2]])
def test_persistent_collectives_restart(layout):
    assert run("restarts", layout).output == "done\n"


@pytest.mark.parametrize(
    "collective, reason", [("Gather", "failed: Gather"), ("Scatter", "MPIDU_Sched_progress_state")]
)
def test_stock_cannot_restart(collective, reason):
    expect_stock_to_fail("restarts", [2, 2], collective, reason=reason)
