"""Faults in MPICH's own collective algorithms, and others that random programs found."""

import pytest
from harness import run
from stock_faults import expect_stock_to_fail, expect_stock_to_hang

OVERRUN = r"Segmentation fault|ranges overlap|failed: downwards_out|corrupt|invalid (pointer|size)"

FAULTS = {
    "gather_after_an_empty_gather": r"failed: rank != 0 \|\| counts_from",
    "gatherv_after_an_empty_gatherv": r"failed: rank != 0 \|\| counts_from",
    "allgatherv_with_different_types": r"failed: counts_from|Fatal error in \w*Allgatherv",
    "ibcast_between_groups": r"failed: rank == 0 \|\| value == 1",
    "repeated_neighbours": r"failed: in\[0\] == 1",
    "reduce_scatter_with_gaps": r"failed: own ==",
    "reduce_scatter_in_place": r"ranges overlap",
    "allreduce_downwards": OVERRUN,
    "scan_downwards": OVERRUN,
    "reduce_scatter_downwards": OVERRUN,
    "scan_the_columns_of_a_matrix": r"Unable to allocate",
    "gather_of_gibibytes": r"Out of memory",
    "isendrecv_from_nobody": r"failed: status.MPI_SOURCE",
    "indexed_with_no_extent": r"cur_idx == contig_count - 1",
    "hvector_that_overlaps": r"failed: strcmp\(packed",
    "struct_with_an_empty_member": r"failed: strcmp\(packed",
}
HANGS = [
    "allgatherv_of_nothing",
    "gather_between_groups_with_different_types",
    "partitions_between_groups",
]


@pytest.mark.parametrize("layout", [[1, 1, 1, 1], [2, 2], [4]])
def test_all_are_mended(layout):
    assert run("mended_collectives", layout).output == "done\n"


@pytest.mark.full
def test_a_reduce_scatter_of_more_elements_than_an_int_counts():
    job = run("mended_collectives", [1, 1, 1, 1], "reduce_scatter_of_gibibytes", timeout=600)
    assert job.output == "done\n"


@pytest.mark.parametrize("case", FAULTS)
def test_stock_has_the_fault(case):
    expect_stock_to_fail("mended_collectives", [2, 2], case, reason=FAULTS[case])


@pytest.mark.parametrize("case", HANGS)
def test_stock_hangs(case):
    expect_stock_to_hang("mended_collectives", [2, 2], case, after="calling", seconds=3)
