"""MPI-IO: errors, counts, external32 and large accesses, each with stock MPICH's fault."""

import pytest
from harness import run
from stock_faults import expect_stock_to_fail, expect_stock_to_hang

FAULTS = {
    "one_rank_fails": r"failed: ranks_with_error",
    "management_fails": r"failed: set_size != MPI_SUCCESS && preallocate",
    "reading_past_the_end": r"failed: count == expected",
    "external32_views": r"external32_in_form, line \d+: failed",
    "external32_extents": r"failed: extent == expected",
    "fatal_open": r"Segmentation fault",
}
HANGS = {
    "reading_a_folder": "reading a folder",
    "writing_past_a_limit": "writing past a limit",
    "shared_pointer_fails": "the shared pointer fails",
}
LARGE_FAULTS = {
    "nonblocking_read": r"failed: moved ==",
    "collective_read": r"Assertion failed in file \S*ad_read_coll.c",
}


def test_every_form_of_access():
    assert run("files", [2, 2], timeout=120).output == "done\n"


@pytest.mark.parametrize(
    "case, cause", [("fatal_open", "does not exist"), ("fatal_request", "Is a directory")]
)
def test_a_fatal_handler_ends_the_job_with_the_cause(case, cause):
    job = run("files", [4], case, check=False)
    assert job.status != 0 and cause in job.errors and "done" not in job.output


@pytest.mark.parametrize("case", FAULTS)
def test_stock_has_the_fault(case):
    expect_stock_to_fail("files", [4], case, reason=FAULTS[case])


@pytest.mark.full
@pytest.mark.parametrize("case", HANGS)
def test_stock_hangs(case):
    expect_stock_to_hang("files", [2, 2], case, after=HANGS[case])


def test_writing_over_4_gib():
    assert run("large_files", [2], "writes", timeout=300).output == "done\n"


@pytest.mark.full
@pytest.mark.parametrize("case", [*LARGE_FAULTS, "other_reads"])
def test_reading_over_4_gib(case):
    assert run("large_files", [2], case, timeout=300).output == "done\n"


@pytest.mark.full
@pytest.mark.parametrize("case", LARGE_FAULTS)
def test_stock_stops_short(case):
    expect_stock_to_fail("large_files", [2], case, reason=LARGE_FAULTS[case])
