"""Our own timing code (src/tools/bench), built with each column's compilers."""

from __future__ import annotations

import csv
import hashlib
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from .model import BUILD, ROOT, Column, Job, JobError, Kind, Timing

HERE = Path(__file__).resolve().parent
TOOLS = ROOT / "src/tools"
SHARED = [ROOT / "src/base/size.h", *TOOLS.glob("cli.[ch]"), *sorted(TOOLS.glob("bench/*.[ch]"))]
BINDINGS = [*SHARED, HERE / "bindings.c", HERE / "bindings.h"]
WRONG_RESULTS = "some calls gave wrong results"  # said only by a run that reached its end
FLAGS = ["-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT / 'src'}"]

# A packaged MPI's wrappers name the packager's compilers, which are seldom installed.
COMPILERS = {"MPICH_CC": "cc", "OMPI_CC": "cc", "MPICH_FC": "gfortran", "OMPI_FC": "gfortran"}


def _build(compiler: Path, sources: list[Path], environment: dict[str, str], *flags: str) -> Path:
    """Compiles once for each state of the compiler and the sources."""
    if not compiler.exists():
        raise JobError(f"{compiler} does not exist, so this column cannot run the case")
    wrapped = [environment.get(name) for name in COMPILERS]
    digest = hashlib.sha256(repr((compiler, wrapped, flags)).encode())
    for path in (compiler, *sources):
        digest.update(path.read_bytes())
    output = BUILD / "bench" / digest.hexdigest()[:16]
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output.parent) as folder:
            inputs = [str(path) for path in sources if path.suffix != ".h"]
            command = [str(compiler), *FLAGS, *flags, *inputs, "-o", "built"]
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True, check=False
            )
            if done.returncode != 0:
                cure = (
                    f"To change its compiler, --set one of {', '.join(COMPILERS)} for the column."
                )
                raise JobError(f"{compiler} cannot build the benchmark:\n{done.stderr}{cure}")
            os.replace(Path(folder, "built"), output)
    return output


@cache
def yield_library() -> Path:
    return _build(
        Path(shutil.which("cc") or "cc"), [HERE / "yield.c"], dict(os.environ), "-shared", "-fPIC"
    )


def _program(interface: str, column: Column, python: str) -> list[str]:
    mpicc = column.prefix / "bin/mpicc"
    environment = ({} if column.kind is Kind.ENCRYPTED_MPICH else COMPILERS) | dict(os.environ)
    # Each column may need its own, since gfortran cannot read the modules of a newer one.
    environment |= {name: value for name, value in column.settings.items() if name in COMPILERS}
    if interface == "fortran":
        sources = [*BINDINGS, HERE / "fortran_main.c", HERE / "calls.f90"]
        return [str(_build(column.prefix / "bin/mpifort", sources, environment))]
    if interface == "python":
        library = _build(mpicc, BINDINGS, environment, "-shared", "-fPIC")
        return [python, str(HERE / "calls.py"), str(library)]
    return [str(_build(mpicc, [*SHARED, HERE / "main.c"], environment))]


def command(job: Job, column: Column, python: str) -> list[str]:
    options = ["--format=csv", f"--time={job.seconds}", f"--types={job.types}", f"--ops={job.ops}"]
    if job.sizes:
        options.append(f"--sizes={job.sizes}")
    return [*_program(job.interface, column, python), *options, "--", *job.cases]


def parse(output: str) -> list[Timing]:
    """Reads the CSV rows, passing over whatever else a library prints."""
    lines = [line for line in output.splitlines() if line.endswith((",correct", ",true", ",false"))]
    return [
        Timing(
            row["case"],
            int(row["bytes"]),
            float(row["median_us"]),
            row["correct"] == "true",
            row["type"],
            row["op"],
        )
        for row in csv.DictReader(lines)
    ]
