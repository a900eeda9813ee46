"""The OSU Micro-Benchmarks, from a folder that the user built."""

from __future__ import annotations

import math
import re
from pathlib import Path

from . import collectives
from .model import BenchError, Job, Timing
from .suites import PAIR, TWO_BY_FOUR

# Our name for each case, and OSU's program.
STREAMS = {"bandwidth": "osu_bw", "bibandwidth": "osu_bibw", "rate": "osu_mbw_mr"}
PAIRS = {
    "pingpong": "osu_latency",
    **STREAMS,
    "put": "osu_put_latency",
    "get": "osu_get_latency",
    "accumulate": "osu_acc_latency",
}
RENAMED = {"reduce-scatter": "reduce-scatter-block", "reduce-scatterv": "reduce-scatter"}
# Not the nonblocking programs, which time the call together with computation.
COLLECTIVES = {
    name + form: "osu_" + (RENAMED.get(name, name) + form).replace("-", "_")
    for name in collectives.COLLECTIVES
    for form in ("", "-persistent")
}
SHIFTS = {"": 0, "K": 10, "M": 20}


def jobs(folder: Path) -> list[Job]:
    programs = {path.name: path.absolute() for path in folder.rglob("osu_*") if path.is_file()}
    found = [
        Job(layout, (case,), sizes, interface="osu", program=programs[name])
        for layout, sizes, names in ((PAIR, "8..4M", PAIRS), (TWO_BY_FOUR, "8..1M", COLLECTIVES))
        for case, name in names.items()
        if name in programs
    ]
    if not found:
        raise BenchError(f"{folder} holds no OSU program such as osu_latency; build them first")
    return found


def _read_size(text: str) -> int:
    match = re.fullmatch(r"([0-9]+)([KM]?)", text.upper())
    if not match:
        raise BenchError("with --osu, --sizes takes one size or one range, such as 1K..4M")
    return int(match[1]) << SHIFTS[match[2]]


def _shares(job: Job) -> int:
    """Our size over OSU's, which for some collectives is that of one rank's share."""
    by_share = job.cases[0].startswith(("gather", "scatter", "allgather", "alltoall"))
    return job.layout.ranks if by_share else 1


def arguments(job: Job) -> list[str]:
    case = job.cases[0]
    iterations = 20 if case in STREAMS else 50 if case in COLLECTIVES else 300
    words = ["-i", str(iterations), "-x", str(iterations // 5)]
    if case.startswith("barrier"):
        return words
    first, _, last = job.sizes.partition("..")
    low, high = (math.ceil(_read_size(size) / _shares(job)) for size in (first, last or first))
    return [*words, "-m", f"{low}:{high}"]


def parse(job: Job, output: str) -> list[Timing]:
    case = job.cases[0]
    timings = []
    for size, figure in re.findall(r"^(?:([0-9]+) )? *([0-9]+\.[0-9]+)", output, re.MULTILINE):
        # Bytes over MB/s are microseconds per message.
        microseconds = int(size) / max(float(figure), 0.005) if case in STREAMS else float(figure)
        timings.append(Timing(case, int(size or 0) * _shares(job), microseconds, correct=True))
    return timings
