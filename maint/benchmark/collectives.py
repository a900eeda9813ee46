"""The collectives that src/tools/bench times, and the bytes that each must move between hosts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from .model import Layout


def _once_a_host(layout: Layout) -> float:
    """A whole buffer's worth enters or leaves every host but one."""
    return layout.hosts - 1


def _there_and_back(layout: Layout) -> float:
    return 2 * (layout.hosts - 1)


def _remote_shares(layout: Layout) -> float:
    """The part of one rank's buffer that belongs to the ranks of other hosts."""
    return (layout.hosts - 1) / layout.hosts


def _all_remote_shares(layout: Layout) -> float:
    return layout.ranks * _remote_shares(layout)


class Collective(NamedTuple):
    crossings: Callable[[Layout], float]  # bytes between hosts, per byte of the largest buffer
    rooted: bool = False


COLLECTIVES = {
    "allreduce": Collective(_there_and_back),
    "reduce": Collective(_once_a_host, rooted=True),
    "reduce-scatter": Collective(_once_a_host),
    "reduce-scatterv": Collective(_once_a_host),
    "scan": Collective(_once_a_host),
    "exscan": Collective(_once_a_host),
    "bcast": Collective(_once_a_host, rooted=True),
    "gather": Collective(_remote_shares, rooted=True),
    "gatherv": Collective(_remote_shares, rooted=True),
    "scatter": Collective(_remote_shares, rooted=True),
    "scatterv": Collective(_remote_shares, rooted=True),
    "allgather": Collective(_once_a_host),
    "allgatherv": Collective(_once_a_host),
    "alltoall": Collective(_all_remote_shares),
    "alltoallv": Collective(_all_remote_shares),
    "alltoallw": Collective(_all_remote_shares),
    "barrier": Collective(lambda _: 0),
}


def forms(names: Iterable[str]) -> tuple[str, ...]:
    """The blocking, nonblocking and persistent cases of each collective."""
    return tuple(case for name in names for case in (name, f"i{name}", f"{name}-persistent"))


BLOCKING_FORM = {case: name for name in COLLECTIVES for case in forms([name])}
