"""MPIX_C_FLOAT16 and MPIX_BFLOAT16 in whole jobs. unit/half_kernels.c tests their arithmetic."""

import sys
from pathlib import Path

from harness import STAGE, run

# The wheel knows the first type, as NumPy's float16 too. It was built with no name for the second.
MPI4PY_SUMS = """
from mpi4py import MPI

for datatype, one, two in (
    (MPI.Datatype.fromcode("e"), 0x3C00, 0x4000),
    (MPI.Datatype.fromhandle(0x4C00024C), 0x3F80, 0x4000),
):
    number = bytearray(one.to_bytes(2, "little"))
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [number, datatype])
    assert int.from_bytes(number, "little") == two
    if MPI.COMM_WORLD.rank == 0:
        print(datatype.name)
"""


def test_as_datatypes_and_in_every_reduction():
    assert run("halves", [2, 2], timeout=120).output == "done\n"


def test_through_mpi4py(tmp_path):
    script = tmp_path / "sums.py"
    script.write_text(MPI4PY_SUMS)
    job = run(Path(sys.executable), [1, 1], script, env={"LD_LIBRARY_PATH": STAGE / "lib"})
    assert job.output.split() == ["MPIX_C_FLOAT16", "MPIX_BFLOAT16"]
