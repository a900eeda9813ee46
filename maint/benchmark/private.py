"""The cases of libempich, which no other MPI has. Some are timed beside another case of ours."""

from __future__ import annotations

from .model import KIB, MIB, Job, Layout, Point

PREFIXES = ("private-", "share-", "bfv-")
ALLREDUCE, FROM_C = "private-allreduce", "private-allreduce-from-c"
LARGE_TARGET, TINY_TARGET, PYTHON_TARGET = 1.75, 2.0, 1.05

JOBS = [
    *(
        Job(Layout(parties, 1), ("allreduce", ALLREDUCE), "8,64K,1M,4M,16M", "int,float")
        for parties in (3, 5)
    ),
    Job(Layout(3, 1), (ALLREDUCE,), "64K,1M,16M", "float", interface="python", seconds=0.3),
]


def is_private(case: str) -> bool:
    return case.startswith(PREFIXES)


def baseline(point: Point) -> tuple[str, Point] | None:
    """What to call the point of ours that this one's ratio is to, and that point."""
    if point.case not in (ALLREDUCE, "private-iallreduce"):
        return None
    if point.interface == "python":
        return "C", point._replace(case=FROM_C)
    return "sealed", point._replace(case=point.case.removeprefix("private-"))


def target(point: Point) -> float | None:
    if point.case != ALLREDUCE or point.op != "sum" or point.link:
        return None
    if point.interface == "python":
        return PYTHON_TARGET if point.bytes >= 64 * KIB else None
    return LARGE_TARGET if point.bytes >= MIB else TINY_TARGET if point.bytes == 8 else None
