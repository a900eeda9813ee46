"""Whatever is built against Encrypted MPICH refuses to load on a plaintext MPI library."""

import shutil
import sys

import pytest
from exchanging import SOURCES, call
from harness import STAGE, STOCK

PLAINTEXT = {"LD_LIBRARY_PATH": STOCK / "lib"}
C = """#include <mpi.h>
#include <stdio.h>
int main(void) { puts("in main"); fflush(stdout); MPI_Init(0, 0); return MPI_Finalize(); }
"""
FORTRAN = """program p
{}
print *, 'in main'
flush(6)
call MPI_Init(i)
call MPI_Finalize(i)
end
"""
PROGRAMS = {
    "c": ("mpicc", "main.c", C),
    "c++": ("mpicxx", "main.cc", C),
    "mpif.h": ("mpifort", "main.f90", FORTRAN.format("include 'mpif.h'")),
    "mpi": ("mpifort", "main.f90", FORTRAN.format("use mpi")),
    "mpi_f08": ("mpifort", "main.f90", FORTRAN.format("use mpi_f08")),
    "no MPI call": ("mpicc", "main.c", '#include <stdio.h>\nint main(void) { puts("in main"); }\n'),
}
# Everything that makes a linker drop what looks unused.
TRIMMED = ["-O2", "-flto", "-ffunction-sections", "-fdata-sections", "-s"]
TRIMMED += ["-Wl,--as-needed,--gc-sections,-z,lazy"]


def build(folder, kind, *flags, prefix=STAGE, output="a.out"):
    compiler, name, text = PROGRAMS[kind]
    (folder / name).write_text(text)
    call(prefix / "bin" / compiler, name, *flags, "-o", output, cwd=folder)
    return folder / output


def expect_refusal(*command, env=PLAINTEXT):
    assert "in main" in call(*command)
    output = call(*command, env=env, check=False)
    assert "encrypt" in output and "in main" not in output


def test_control_a_stock_program_runs_on_either_library(tmp_path):
    program = build(tmp_path, "c", prefix=STOCK)
    for library in STOCK, STAGE:
        assert "in main" in call(program, env={"LD_LIBRARY_PATH": library / "lib"})


@pytest.mark.parametrize("kind", PROGRAMS)
def test_the_wrappers(tmp_path, kind):
    expect_refusal(build(tmp_path, kind, *TRIMMED))


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pie"], ["-fuse-ld=gold", *TRIMMED]])
def test_other_ways_to_link(tmp_path, flags):
    expect_refusal(build(tmp_path, "c", *flags))


def test_a_shared_library_linked_or_opened(tmp_path):
    library = build(tmp_path, "c", "-shared", "-fPIC", "-Wl,-z,defs", *TRIMMED, output="libmain.so")
    call("gcc", library, "-o", tmp_path / "a.out")
    expect_refusal(tmp_path / "a.out")
    expect_refusal(
        sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main()", library
    )


def test_pkg_config(tmp_path):
    search = {"PKG_CONFIG_PATH": STAGE / "lib/pkgconfig"}
    flags = call("pkg-config", "--cflags", "--libs", "encrypted-mpich", env=search).split()
    (tmp_path / "main.c").write_text(C)
    call("gcc", *TRIMMED, "main.c", *flags, *flags, cwd=tmp_path)
    expect_refusal(tmp_path / "a.out")


def test_cmake(tmp_path):
    call("cmake", "-S", SOURCES, "-B", tmp_path, f"-DMPI_HOME={STAGE}")
    call("cmake", "--build", tmp_path)
    for name in "c", "cxx", "fortran", "variables":
        assert "encrypt" in call(tmp_path / f"from_{name}", env=PLAINTEXT, check=False)
        call(tmp_path / f"from_{name}")


def test_a_plaintext_library_of_another_name_ahead_of_ours(tmp_path):
    """Debian's is called libmpich.so.12, so both are loaded."""
    stock = (STOCK / "lib/libmpi.so.12").read_bytes()
    (other := tmp_path / "other.so").write_bytes(
        stock.replace(b"libmpi.so.12\0", b"libipm.so.12\0")
    )
    program = build(tmp_path, "c")
    expect_refusal(program, env={"LD_PRELOAD": other})
    assert str(other) in call(program, env={"LD_PRELOAD": other}, check=False)


def test_the_fortran_library_alone(tmp_path):
    """A stock program gets our libmpifort, and a plaintext libmpi beneath it."""
    program = build(tmp_path, "mpi", prefix=STOCK)
    shutil.copy(STAGE / "lib/libmpifort.so.12", tmp_path)
    expect_refusal(program, env={"LD_LIBRARY_PATH": f"{tmp_path}:{STOCK}/lib"})
