"""external32, status counts and callers' buffers, each with stock MPICH's fault."""

import pytest
from harness import program, run
from stock_faults import expect_stock_to_fail

FAULTS = {
    "external32_of_complex_numbers": r"failed: packs_to\(single",
    "external32_of_wide_reals": r"failed: packs_to\(wide",
    "external32_of_structs": r"failed: packs_to\(records",
    "packed_buffer_too_small": r"failed: packed\[16\] == GUARD",
    "elements_of_partial_messages": r"failed: elements_in",
    "set_elements": r"failed: count == 2",
    "extent_of_fortran_types": r"failed: extent ==",
    "logic_on_reals": r"Assertion failed in file \S*opland.c",
    "atomics_by_precision": r"failed: MPI_Fetch_and_op",
    "long_error_strings": r"failed: memcmp\(beyond",
    "string_of_a_removed_code": r"Segmentation fault",
    "short_topology_arrays": r"failed: found\[0\]\[1\] == 0",
}


def test_conversions_counts_and_buffers():
    assert run("datatypes", [1, 1]).output == "done\n"


def test_error_strings_in_short_lines():
    setting = {"MPIR_CVAR_CHOP_ERROR_STACK": 20}
    assert run("datatypes", [1, 1], "long_error_strings", env=setting).output == "done\n"


@pytest.mark.parametrize("case", FAULTS)
def test_stock_has_the_fault(case):
    expect_stock_to_fail(
        program("datatypes", True, ("-DSTOCK",)), [1, 1], case, reason=FAULTS[case]
    )
