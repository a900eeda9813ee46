"""The named suites, and the ratios to stock's plaintext time that the product aims for."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from .model import KIB, MIB, Job, Layout, Point

ALLREDUCES = ("allreduce", "iallreduce", "allreduce-persistent")
COLLECTIVES = ("bcast", "reduce", "reduce-scatter", "allgather", "alltoall", "barrier")
PAIR, NODE = Layout(2, 1), Layout(1, 2)
TWO_BY_FOUR, FOUR_BY_TWO = Layout(2, 4), Layout(4, 2)

SUITES = {
    "headline": [
        Job(PAIR, ("pingpong",), "8,1K,64K,1M,4M,16M"),
        Job(TWO_BY_FOUR, ("allreduce",), "8,64K,1M,4M,16M"),
    ],
    "pingpong": [
        Job(PAIR, ("pingpong",), "0,8,100,1K,6K,32K,64K,100K,128K,300K,1M,3M,4M,16M,64M"),
        Job(PAIR, ("pingpong", "bandwidth"), "32K,100K,1M,6M", link="10gbit"),
    ],
    "allreduce": [
        *(
            job
            for layout in (TWO_BY_FOUR, FOUR_BY_TWO, PAIR, NODE)
            for job in (
                Job(layout, ("allreduce",), "8,1000,20K,100K,256K,1M,3M,16M"),
                Job(layout, ALLREDUCES[1:], "8,20K,1500K"),
            )
        ),
        Job(TWO_BY_FOUR, ALLREDUCES[:1], "100,700K", "float,int", "sum,max"),
        Job(PAIR, ALLREDUCES[:1], "100,1500K", "float,int", "sum,max"),
    ],
    "hear": [
        Job(PAIR, ("allreduce",), "16,1M,3M,16M", "int", algorithm="hear"),
        Job(TWO_BY_FOUR, ("allreduce",), "1M,6M", "int,float,double", algorithm="hear"),
    ],
    "calls": [
        Job(PAIR, ("rate",), "0,8,100,1K"),
        Job(PAIR, ("bandwidth", "bibandwidth", "put", "get", "accumulate"), "8,6K,100K,1M,16M"),
        Job(PAIR, ("strided", "strided-blocks"), "1K,100K,3M"),
        Job(PAIR, ("threads",), "8,100K,3M"),
        Job(PAIR, COLLECTIVES, "8,20K,1M,16M"),
        Job(TWO_BY_FOUR, COLLECTIVES, "8,20K,3M"),
    ],
    "node": [Job(NODE, ("pingpong-node", "bandwidth"), "0,8,1K,6K,32K,100K,1M,16M")],
    "init": [Job(Layout(8, 4), ("init",))],
    "languages": [
        replace(job, interface=interface)
        for interface in ("fortran", "python")
        for job in (Job(PAIR, ("pingpong",), "8,64K,4M"), Job(TWO_BY_FOUR, ALLREDUCES, "8,1M"))
    ],
}
DEFAULT_SUITES = [name for name in SUITES if name != "headline"]


class Target(NamedTuple):
    """A limit, and where it holds. An empty tuple matches anything."""

    limit: float
    cases: tuple[str, ...] = ()
    layouts: tuple[str, ...] = ()
    smallest: int = 0
    largest: int = 1 << 30
    types: tuple[str, ...] = ()
    link: str = ""

    def covers(self, point: Point) -> bool:
        choices = ((point.case, self.cases), (point.layout, self.layouts), (point.type, self.types))
        return (
            point.link == self.link
            and self.smallest <= point.bytes <= self.largest
            and all(not allowed or value in allowed for value, allowed in choices)
        )


# In each list the first match holds.
HEAR_TARGETS = [
    Target(1.10, ALLREDUCES, ("2x1",), 16, 16, ("int",)),
    Target(1.40, ALLREDUCES, ("2x1",), MIB, 16 * MIB, ("int",)),
    Target(0.45, ALLREDUCES, ("2x4",), MIB, 16 * MIB, ("int",)),
    Target(0.75, ALLREDUCES, ("2x4",), MIB, 16 * MIB, ("float", "double")),
]
TARGETS = [
    Target(1.00, layouts=("1x2",)),
    Target(1.00, ("pingpong-node",)),
    Target(1.05, ("pingpong",), largest=KIB),
    Target(0.70, ("pingpong",), (), 32 * KIB, 128 * KIB),
    Target(1.20, ("pingpong",), (), MIB, 16 * MIB),
    Target(1.03, ("pingpong", "bandwidth"), (), 32 * KIB, link="10gbit"),
    Target(1.00, ("rate",), largest=KIB),
    Target(0.33, ALLREDUCES, ("2x4",), 256 * KIB, 16 * MIB),
    Target(0.40, ALLREDUCES, ("4x2",), 256 * KIB, 16 * MIB),
    Target(0.90, ALLREDUCES, ("2x4", "4x2"), largest=256 * KIB),
    Target(1.05, ALLREDUCES, ("2x1",), largest=256 * KIB),
    Target(1.20, ALLREDUCES, ("2x1",), MIB, 16 * MIB),
    Target(1.10, ("init",)),
    Target(1.35),
]
APPLICATION_TARGET = 1.03


def target_for(point: Point) -> float | None:
    if point.interface == "app":
        return APPLICATION_TARGET
    if point.algorithm == "hear":
        targets = HEAR_TARGETS if point.op == "sum" else []
    else:
        targets = TARGETS
    return next((target.limit for target in targets if target.covers(point)), None)
