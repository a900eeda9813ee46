"""The named suites."""

from __future__ import annotations

from dataclasses import replace

from . import aggregator, private
from .collectives import COLLECTIVES, forms
from .model import Job, Layout

ALLREDUCES = forms(["allreduce"])
BOUND_COLLECTIVES = forms(["allreduce", "bcast", "alltoall", "gather"])  # see bindings.h
ONE_OF_EACH_CLASS = "192,48K,2400K"
PAIR, NODE = Layout(2, 1), Layout(1, 2)
TWO_BY_FOUR, FOUR_BY_TWO = Layout(2, 4), Layout(4, 2)

SUITES = {
    "headline": [
        Job(PAIR, ("pingpong",), "8,1K,64K,1M,4M,16M"),
        Job(TWO_BY_FOUR, ("allreduce",), "8,64K,1M,4M,16M"),
    ],
    "collectives": [
        Job(layout, forms(COLLECTIVES), ONE_OF_EACH_CLASS, rounds=1, seconds=0.02)
        for layout in (TWO_BY_FOUR, FOUR_BY_TWO, NODE)
    ],
    "pingpong": [
        Job(PAIR, ("pingpong",), "0,8,100,1K,6K,32K,64K,100K,128K,300K,1M,3M,4M,16M,64M"),
        Job(PAIR, ("pingpong", "bandwidth"), "32K,100K,1M,6M", link="10gbit"),
    ],
    "allreduce": [
        *(
            Job(layout, ALLREDUCES, "8,1000,20K,100K,256K,1500K,3M,16M", seconds=0.03)
            for layout in (TWO_BY_FOUR, FOUR_BY_TWO, PAIR, NODE)
        ),
        Job(TWO_BY_FOUR, ALLREDUCES[:1], "100,700K", "float,int", "sum,max"),
        Job(PAIR, ALLREDUCES[:1], "100,1500K", "float,int", "sum,max"),
    ],
    "hear": [
        Job(PAIR, ("allreduce",), "16,1M,3M,16M", "int", algorithm="hear"),
        Job(TWO_BY_FOUR, ("allreduce",), "1M,6M", "int,float,double", algorithm="hear"),
    ],
    "private": private.JOBS,
    "aggregator": aggregator.JOBS,
    "calls": [
        Job(PAIR, ("rate",), "0,8,100,1K,3K"),
        Job(PAIR, ("bandwidth", "bibandwidth", "put", "get", "accumulate"), "8,6K,100K,1M,16M"),
        Job(PAIR, ("strided", "strided-blocks"), "1K,100K,3M"),
        Job(PAIR, ("threads",), "8,100K,3M"),
        Job(PAIR, ("bcast", "reduce", "reduce-scatter", "allgather", "alltoall"), "8,20K,1M,16M"),
    ],
    "node": [Job(NODE, ("pingpong-node", "bandwidth"), "0,8,1K,6K,32K,100K,1M,16M")],
    "overlap": [Job(PAIR, ("overlap-isend", "overlap-iallreduce"), "16M", link="1gbit", rounds=1)],
    "init": [Job(Layout(8, 4), ("init",))],
    "languages": [
        replace(job, interface=interface)
        for interface in ("fortran", "python")
        for job in (
            Job(PAIR, ("pingpong",), "8,64K,4M"),
            Job(TWO_BY_FOUR, BOUND_COLLECTIVES, ONE_OF_EACH_CLASS, seconds=0.02),
        )
    ],
}
DEFAULT_SUITES = [name for name in SUITES if name != "headline"]
