"""Array sections, kinds and strings in the Fortran interfaces, each with stock MPICH's fault."""

import pytest
from harness import ROOT, program, run
from stock_faults import expect_stock_to_fail

SECTION_FAULTS = {
    "bcast": "failed: cells after bcast",
    "gaps": "Assertion `cdesc->elem_len == size' failed",
    "components": "failed: received components|SIGSEGV|SIGABRT",
    "gather": "failed: cells after gather",
    "partitioned": "failed: cells after partitioned",
    "neighbor_alltoallw": "MPI_Dist_graph_neighbors_count",
    "file_large_count": "failed: file_large_count",
}
INTERFACE_FAULTS = {
    "complex32": "MPI_SUM operation not defined for this datatype",
    "integer16": "count=300, MPI_DATATYPE_NULL, MPI_SUM",
    "by_precision": "No real type with both 30 digits",
    "set_names": "n, must be non-negative but is -1",
    "file_handler": "failed: the handler's file",
    "strings": "Value is too long",
    "undefined_index": "failed: the index with no active request",
    "automatic_buffer": "Buffer size of 0 is smaller than",
}


def interfaces(stock=False):
    flags = (
        "-cpp",
        "-fallow-argument-mismatch",
        "-w",
        "-ffree-line-length-none",
        f"-I{ROOT / 'test/jobs/programs'}",
    )
    return program("fortran_interfaces", stock, flags + ("-DSTOCK",) * stock)


def test_array_sections():
    assert run("fortran_sections", [2, 1]).output == "done\n"


@pytest.mark.parametrize("case", SECTION_FAULTS)
def test_stock_mistakes_sections(case):
    expect_stock_to_fail("fortran_sections", [3], case, reason=SECTION_FAULTS[case])


def test_all_three_interfaces():
    assert run(interfaces(), [2, 1]).output == "done\n"


@pytest.mark.parametrize("case", INTERFACE_FAULTS)
def test_stock_has_the_fault(case):
    expect_stock_to_fail(interfaces(stock=True), [3], case, reason=INTERFACE_FAULTS[case])
