"""The command line of maint/bench, turned into columns and jobs."""

from __future__ import annotations

import argparse
import itertools
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from . import applications, osu
from .launching import ALGORITHM, WIRE
from .model import BUILD, OURS, STOCK, BenchError, Column, Job, Layout
from .suites import DEFAULT_SUITES, NODE, PAIR, SUITES

EXAMPLES = """\
examples:
  maint/bench headline
  maint/bench collectives --against stock --against /opt/mpich5 --against /opt/openmpi
  maint/bench collectives --against before=/opt/encrypted-mpich-1.0.1
  maint/bench --case pingpong --sizes 8,64K..4M --wire tcp,ucx
  maint/bench --case allreduce --layout 2x4,4x2 --sizes 1M --compare ml-rs,ml-ring
  maint/bench --case allreduce --column peer=/opt/peer --set peer:SOME_MODE=2
  maint/bench --output all.csv && maint/bench --from all.csv --case pingpong --plot pingpong.svg

A ratio is a time over that of the field's fastest MPI at that point. The floor is the time
that this machine's cores need to seal and open, once, each byte that must cross between hosts.

Exit status: 0 if every job ran and gave right results, whatever the ratios; 1 if not;
2 for a mistake in the options. `empich bench --help` describes the cases."""


def _words(text: str) -> list[str]:
    if words := text.lower().replace(",", " ").split():
        return words
    raise argparse.ArgumentTypeError("give one or more items, separated by commas")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _add_selection(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to time (lists are separated by commas)").add_argument
    add(
        "suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all but the 1st)"
    )
    add(
        "--osu",
        type=Path,
        metavar="DIR",
        help="the OSU programs under DIR, built with stock's mpicc",
    )
    add(
        "--apps",
        type=Path,
        metavar="DIR",
        help="each program in DIR, built likewise, with the words in NAME.args",
    )
    add("--case", type=_words, help="these cases of the above, or on their own")
    add("--layout", type=_words, help="HOSTSxRANKS_PER_HOST; picks from a suite, or else sets it")
    add("--sizes", help="bytes, such as 0,100,64K..4M, where a range doubles")
    add("--types", help="for reductions: double, float, int, int64")
    add("--ops", help="for reductions: sum, max, prod, bxor")
    add("--link", metavar="RATE", help="shape the links, as in 10gbit")
    add(
        "--interface",
        type=_words,
        help="c, fortran, python (the last two: pingpong, allreduce, bcast, alltoall, gather)",
    )
    add("--algorithm", type=str.lower, help="force this allreduce algorithm on ours")
    add(
        "--rounds",
        type=_count,
        help="jobs for each column; the median counts (default 3; collectives: 1)",
    )
    add(
        "--time", type=float, dest="seconds", help="for each point (default 0.02 to 0.05, by suite)"
    )
    add("--timeout", type=_count, default=300, help="seconds before a job is ended (default 300)")


def _add_columns(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to compare").add_argument
    add("--ours", type=Path, default=BUILD / "stage", metavar="PREFIX")
    add("--stock", type=Path, default=BUILD / "stock", metavar="PREFIX")
    add(
        "--against",
        action="append",
        default=[],
        metavar="[NAME=]PREFIX",
        help="an MPICH, Open MPI or Encrypted MPICH for the field; repeat it (default: stock)",
    )
    add("--wire", type=_words, default=[], help="the wire for ours; further ones add columns")
    add("--compare", type=_words, default=[], metavar="ALGORITHMS", help="a column for each")
    add(
        "--column",
        action="append",
        default=[],
        metavar="NAME=PREFIX",
        help="an MPI to show beside ours, outside the field; any PREFIX may be 'ours' or 'stock'",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="[COLUMN:]VAR=VALUE",
        help="a variable for that column (default: ours): for its ranks, LD_PRELOAD included, "
        "or for its compiler wrappers, such as MPICH_FC",
    )
    add(
        "--programs",
        action="append",
        default=[],
        metavar="COLUMN=DIR",
        help="that column's own build of the programs of --osu and --apps; Open MPI needs one",
    )
    add("--python", default=sys.executable, help="a Python that has mpi4py's wheel")


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        prog="maint/bench",
        description="Time Encrypted MPICH and other MPIs in turn on simulated hosts.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _add_selection(result)
    _add_columns(result)
    add = result.add_argument_group("output").add_argument
    add("--format", choices=("table", "csv", "json"), default="table")
    add("--output", type=Path, metavar="FILE", help="also write FILE: JSON if *.json, else CSV")
    add("--plot", type=Path, metavar="FILE", help="draw the ratios as an SVG")
    add("--from", dest="source", type=Path, metavar="FILE", help="read results; time nothing")
    add("--verbose", action="store_true", help="show each job's command")
    return result


def _installation(text: str, prefixes: dict[str, Path]) -> Column:
    """Reads [NAME=]PREFIX. Without a name, the folder's serves."""
    match = re.fullmatch(r"([\w.+-]+)=(.+)", text)
    name, place = match.groups() if match else (Path(text).resolve().name, text)
    return Column(name, prefixes.get(place, Path(place).expanduser().absolute()))


def columns(options: argparse.Namespace) -> list[Column]:
    prefixes = {STOCK: options.stock.absolute(), OURS: options.ours.absolute()}
    field = [_installation(text, prefixes) for text in options.against or [STOCK]]
    found = [*(replace(column, in_field=True) for column in field), Column(OURS, prefixes[OURS])]
    settings = list(options.set)
    for index, wire in enumerate(options.wire):
        found += [Column(wire, prefixes[OURS])] if index else []
        settings.append(f"{wire if index else OURS}:{WIRE}={wire}")
    found += [Column(name, prefixes[OURS], {ALGORITHM: name}) for name in options.compare]
    for text in options.column:
        if "=" not in text:
            raise BenchError(f"--column takes NAME=PREFIX, not {text!r}")
        found.append(_installation(text, prefixes))

    by_name = {column.name: column for column in found}
    if len(by_name) != len(found):
        raise BenchError("two columns have one name; give each its own, as NAME=PREFIX")
    names = ", ".join(by_name)
    for text in settings:
        match = re.fullmatch(r"(?:([\w.+-]+):)?(\w+)=(.*)", text)
        if not match or (match[1] or OURS) not in by_name:
            raise BenchError(f"--set takes [COLUMN:]VAR=VALUE, not {text!r}; columns: {names}")
        by_name[match[1] or OURS].settings[match[2]] = match[3]
    for text in options.programs:
        name, _, folder = text.partition("=")
        if name not in by_name or not folder:
            raise BenchError(f"--programs takes COLUMN=DIR, not {text!r}; columns: {names}")
        by_name[name].programs = Path(folder).expanduser().absolute()
    for column in found:
        _check_installed(column)
    return found


def _check_installed(column: Column) -> None:
    if not (column.prefix / "bin/mpiexec").exists():
        cure = {OURS: "maint/install", STOCK: "maint/install --stock"}.get(column.name)
        advice = f"run '{cure} {column.prefix}', or give --{column.name}" if cure else "check it"
        raise BenchError(f"{column.prefix} has no bin/mpiexec; {advice}")


def _named_jobs(options: argparse.Namespace) -> list[Job]:
    """The suites' and the folders' jobs, narrowed by --case and --layout."""
    layouts = [Layout.parse(text) for text in options.layout or []]
    programs = osu.jobs(options.osu) if options.osu else []
    programs += applications.jobs(options.apps) if options.apps else []
    if layouts:
        programs = [replace(job, layout=layout) for layout in layouts for job in programs]
    if options.case and not options.suites and not programs:
        default = NODE if options.case == ["pingpong-node"] else PAIR
        return [Job(layout, tuple(options.case), "8,64K,1M,4M") for layout in layouts or [default]]

    named: list[Job] = []
    for name in options.suites or ([] if programs else DEFAULT_SUITES):
        if name.lower() not in SUITES:
            raise BenchError(f"there is no suite {name!r}; choose from {', '.join(SUITES)}")
        named += [job for job in SUITES[name.lower()] if not layouts or job.layout in layouts]
    return [
        replace(job, cases=cases)
        for job in named + programs
        if (cases := tuple(c for c in job.cases if not options.case or c.lower() in options.case))
    ]


def _with_interfaces(chosen: list[Job], options: argparse.Namespace) -> list[Job]:
    if options.interface:
        if unknown := set(options.interface) - {"c", "fortran", "python"}:
            raise BenchError(f"there is no interface {min(unknown)!r}; choose c, fortran or python")
        pairs = itertools.product(chosen, options.interface)
        chosen = [job if job.program else replace(job, interface=name) for job, name in pairs]
    others = [job for job in chosen if job.interface != "python"]
    probe = [options.python, "-c", "import mpi4py"]
    if others != chosen and subprocess.run(probe, capture_output=True, check=False).returncode:
        problem = f"{options.python} has no mpi4py; install its wheel, or give --python"
        if options.interface or not others:
            raise BenchError(problem)
        print(f"maint/bench: leaving out Python: {problem}", file=sys.stderr)
        return others
    return chosen


def jobs(options: argparse.Namespace) -> list[Job]:
    if options.seconds is not None and not 0 < options.seconds <= options.timeout:
        raise BenchError("--time takes seconds, above 0 and within --timeout")
    names = ("sizes", "types", "ops", "link", "algorithm", "rounds", "seconds")
    changes = {name: value for name in names if (value := getattr(options, name))}
    chosen = _with_interfaces([replace(job, **changes) for job in _named_jobs(options)], options)
    if not chosen:
        raise BenchError("no job has that case and layout; leave out the suite to run them anyway")
    return list(dict.fromkeys(chosen))
