"""The OSU Micro-Benchmarks, from a folder that the user built."""

from __future__ import annotations

import re
from pathlib import Path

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
COLLECTIVES = {
    case: "osu_" + case.replace("-", "_")
    for case in (
        *("allreduce", "allreduce-persistent", "reduce", "reduce-scatter"),
        *("bcast", "allgather", "alltoall", "barrier"),
    )
}
SHIFTS = {"": 0, "K": 10, "M": 20}


def jobs(folder: Path) -> list[Job]:
    programs = {path.name: path.resolve() for path in folder.rglob("osu_*") if path.is_file()}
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


def command(job: Job) -> list[str]:
    case = job.cases[0]
    iterations = 20 if case in STREAMS else 50 if case in COLLECTIVES else 300
    words = [str(job.program), "-i", str(iterations), "-x", str(iterations // 5)]
    if case == "barrier":
        return words
    first, _, last = job.sizes.partition("..")
    return [*words, "-m", f"{_read_size(first)}:{_read_size(last or first)}"]


def parse(job: Job, output: str) -> list[Timing]:
    case = job.cases[0]
    timings = []
    for size, figure in re.findall(r"^(?:([0-9]+) )? *([0-9]+\.[0-9]+)", output, re.MULTILINE):
        # Bytes over MB/s are microseconds per message.
        microseconds = int(size) / max(float(figure), 0.005) if case in STREAMS else float(figure)
        timings.append(Timing(case, int(size or 0), microseconds, correct=True))
    return timings
