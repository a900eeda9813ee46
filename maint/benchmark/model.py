"""What a benchmark run is made of."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("EMPICH_BUILD", ROOT / "build")).resolve()
OURS, STOCK = "ours", "stock"
KIB, MIB = 1 << 10, 1 << 20


class BenchError(Exception):
    """A failure whose message says all that the user needs."""


class JobError(BenchError):
    """One column did not finish one job. What it timed before, and the others, still count."""

    def __init__(self, message: str, timings: Iterable[Timing] = ()) -> None:
        super().__init__(message)
        self.timings = list(timings)


class Layout(NamedTuple):
    hosts: int
    ranks_per_host: int

    @classmethod
    def parse(cls, text: str) -> Layout:
        match = re.fullmatch(r"([1-9][0-9]{0,2})[xX]([1-9][0-9]{0,2})", text.strip())
        if not match:
            raise BenchError(f"{text!r} is not a layout; write hosts x ranks per host, as in 2x4")
        return cls(int(match[1]), int(match[2]))

    @property
    def ranks(self) -> int:
        return self.hosts * self.ranks_per_host

    def __str__(self) -> str:
        return f"{self.hosts}x{self.ranks_per_host}"


class Kind(Enum):
    ENCRYPTED_MPICH = auto()
    OPEN_MPI = auto()
    MPICH = auto()  # and what derives from it


@dataclass
class Column:
    """An MPI installation, with the environment that its ranks get."""

    name: str
    prefix: Path
    settings: dict[str, str] = field(default_factory=dict)
    in_field: bool = False  # ratios are to the fastest of such columns
    programs: Path | None = None  # its own build of the programs of --osu and --apps

    @property
    def kind(self) -> Kind:
        if (self.prefix / "bin/empich").exists():
            return Kind.ENCRYPTED_MPICH
        return Kind.OPEN_MPI if (self.prefix / "bin/ompi_info").exists() else Kind.MPICH

    def own_build(self, program: Path) -> Path:
        if not self.programs:
            if self.kind is Kind.OPEN_MPI:
                raise BenchError(
                    f"{self.name} is Open MPI, which cannot run programs built for MPICH; "
                    f"build them with its mpicc too, and give --programs {self.name}=DIR"
                )
            return program
        for path in sorted(self.programs.rglob("*")):
            if path.name == program.name and path.is_file():
                return path
        raise BenchError(f"{self.programs} holds no {program.name}; build it for {self.name}")


@dataclass(frozen=True)
class Job:
    """One start of mpiexec, repeated for every column and round."""

    layout: Layout
    cases: tuple[str, ...]
    sizes: str = ""
    types: str = "double"
    ops: str = "sum"
    link: str = ""  # a rate for tc, or unshaped
    algorithm: str = ""  # forced on our allreduce
    interface: str = "c"  # c, fortran, python, osu or app
    program: Path | None = None  # for osu and app
    rounds: int = 3
    seconds: float = 0.05  # for each point


class Point(NamedTuple):
    """One line of the results."""

    layout: str
    link: str
    interface: str
    algorithm: str
    case: str
    type: str
    op: str
    bytes: int

    @property
    def series(self) -> str:
        """Everything but the size, in words."""
        interface = "" if self.interface == "c" else self.interface
        words = (self.layout, self.link, interface, self.algorithm, self.case, self.type, self.op)
        return " ".join(word for word in words if word)


class Timing(NamedTuple):
    """What one job measured at one point."""

    case: str
    bytes: int
    microseconds: float
    correct: bool
    type: str = ""
    op: str = ""


class Result(NamedTuple):
    """One column's figure for one point, over all rounds."""

    point: Point
    column: str
    microseconds: float
    ratio: float | None  # to the time of the field's fastest
    target: float | None  # for the ratio
    correct: bool
    in_field: bool
    fastest: str  # the field's fastest column
    floor: float | None  # the cipher floor, in microseconds

    @property
    def excess(self) -> float:
        """Above 1 where the target is missed."""
        return self.ratio / self.target if self.ratio and self.target else 0.0


def format_size(size: int) -> str:
    for unit, name in ((MIB, "M"), (KIB, "K")):
        if size and size % unit == 0:
            return f"{size // unit}{name}"
    return str(size)
