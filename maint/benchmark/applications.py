"""Whole MPI programs, from a folder that the user built. NAME.args holds NAME's arguments."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from .model import BenchError, Job, Layout, Timing

LAYOUT = Layout(2, 2)  # NAS's BT and SP need a square number of ranks, the others a power of two


def jobs(folder: Path) -> list[Job]:
    found = [
        Job(LAYOUT, (path.name,), interface="app", program=path.absolute())
        for path in sorted(folder.glob("*"))
        if path.is_file() and path.suffix != ".args" and os.access(path, os.X_OK)
    ]
    if not found:
        raise BenchError(f"{folder} holds no executable program")
    return found


def arguments(job: Job) -> list[str]:
    path = Path(f"{job.program}.args")
    try:
        return shlex.split(path.read_text("utf-8-sig"), comments=True) if path.exists() else []
    except ValueError as error:
        raise BenchError(f"{path}: {error}; write the arguments as in a shell") from error


def parse(job: Job, output: str, seconds: float) -> list[Timing]:
    """The whole run, and for NAS and miniAMR also their own timer, which leaves out the start."""
    name = job.cases[0]
    verdict = re.search(r"Verification *= *(\w+)", output)
    correct = not verdict or verdict[1] == "SUCCESSFUL"
    timings = [Timing(name, 0, seconds * 1e6, correct)]
    if own := re.search(
        r"(?:Time in seconds *= *|Summary: ranks .*? time )([0-9]*\.[0-9]+)", output
    ):
        timings.append(Timing(name, 0, float(own[1]) * 1e6, correct, type="own-timer"))
    return timings
