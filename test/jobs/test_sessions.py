"""Programs made of MPI sessions, on parts of the job and over several rounds."""

import pytest
from harness import run
from stock_faults import expect_stock_to_fail

FAULTS_OF_STOCK = {
    "some_ranks_do_nothing": r"is_self_group\(group_ptr\)",
    "intercommunicator": r"MPIR_Process.comm_world",
    "error_handler_of_a_session": r"Fatal error in internal_Group_from_session_pset",
    "handles_outlive_a_round": r"failed: strcmp|Segmentation fault",
}


@pytest.mark.parametrize("layout", [[3, 2], pytest.param([4], marks=pytest.mark.full)])
def test_every_call_on_any_group(layout):
    job = run("sessions", layout)
    assert (job.output, job.errors) == ("done\n", "")


@pytest.mark.full
def test_every_call_over_each_wire(wire):
    assert run("sessions", [1, 1, 1, 1], env=wire).output == "done\n"


def test_many_rounds():
    assert run("sessions", [2, 2], "many_rounds").output == "done\n"


def test_fortran():
    assert run("sessions_f08", [2, 2]).output == "done\n"


@pytest.mark.parametrize("case", FAULTS_OF_STOCK)
def test_stock_has_the_fault(case):
    expect_stock_to_fail("sessions", [4], case, reason=FAULTS_OF_STOCK[case])
