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

from .model import BUILD, ROOT, BenchError, Column, Job, Timing

HERE = Path(__file__).resolve().parent
TOOLS = ROOT / "src/tools"
SHARED = [ROOT / "src/base/size.h", *TOOLS.glob("cli.[ch]"), *sorted(TOOLS.glob("bench/*.[ch]"))]
BINDINGS = [*SHARED, HERE / "bindings.c", HERE / "bindings.h"]
FLAGS = ["-O2", "-g", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT / 'src'}"]


def _build(compiler: Path, sources: list[Path], *flags: str) -> Path:
    """Compiles once for each state of the compiler and the sources."""
    if not compiler.exists():
        raise BenchError(f"{compiler} does not exist, so this column cannot run the case")
    digest = hashlib.sha256(repr((compiler, flags)).encode())
    for path in (compiler, *sources):
        digest.update(path.read_bytes())
    output = BUILD / "bench" / digest.hexdigest()[:16]
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=output.parent) as folder:
            inputs = [str(path) for path in sources if path.suffix != ".h"]
            command = [str(compiler), *FLAGS, *flags, *inputs, "-o", "built"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise BenchError(f"{compiler} cannot build the benchmark:\n{done.stderr}")
            os.replace(Path(folder, "built"), output)
    return output


@cache
def yield_library() -> Path:
    return _build(Path(shutil.which("cc") or "cc"), [HERE / "yield.c"], "-shared", "-fPIC")


def _program(interface: str, column: Column, python: str) -> list[str]:
    mpicc = column.prefix / "bin/mpicc"
    if interface == "fortran":
        sources = [*BINDINGS, HERE / "fortran_main.c", HERE / "calls.f90"]
        return [str(_build(column.prefix / "bin/mpifort", sources))]
    if interface == "python":
        return [python, str(HERE / "calls.py"), str(_build(mpicc, BINDINGS, "-shared", "-fPIC"))]
    return [str(_build(mpicc, [*SHARED, HERE / "main.c"]))]


def command(job: Job, column: Column, seconds: float, python: str) -> list[str]:
    options = ["--format=csv", f"--time={seconds}", f"--types={job.types}", f"--ops={job.ops}"]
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
