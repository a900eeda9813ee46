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

from . import private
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


def _private_in_python(job: Job, column: Column, python: str) -> list[str]:
    if job.cases != (private.ALLREDUCE,) or job.ops != "sum" or job.interface != "python":
        raise JobError(f"of libempich's cases, Python times sums in {private.ALLREDUCE}, alone")
    flags = "-shared", "-fPIC", "-Wl,--no-as-needed", "-lempich"
    library = _build(
        column.prefix / "bin/mpicc", [HERE / "private_loop.c"], dict(os.environ), *flags
    )
    script = [
        python,
        str(HERE / "private_calls.py"),
        str(column.prefix / "bin/empich"),
        str(library),
    ]
    return ["env", f"PYTHONPATH={ROOT / 'python'}", *script, str(job.seconds), job.types, job.sizes]


def command(job: Job, column: Column, python: str) -> list[str]:
    is_private = any(map(private.is_private, job.cases))
    if is_private and job.interface != "c":
        return _private_in_python(job, column, python)
    options = ["--format=csv", f"--time={job.seconds}", f"--types={job.types}", f"--ops={job.ops}"]
    if job.sizes:
        options.append(f"--sizes={job.sizes}")
    installed = [str(column.prefix / "bin/empich"), "bench"]
    program = installed if is_private else _program(job.interface, column, python)
    return [*program, *options, "--", *job.cases]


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
