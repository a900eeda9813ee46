"""The steps of maint/bench: choose, measure or read, write."""

from __future__ import annotations

import argparse
import itertools
import os
import sys
from pathlib import Path

from . import arguments, output, plot
from .model import BenchError, Result
from .runner import Runner


def _check_writable(path: Path | None) -> None:
    """Before minutes of measuring, rather than after."""
    if path and (path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)):
        raise BenchError(f"cannot write {path}; name a file in a folder that you may write to")


def _save(results: list[Result], path: Path | None) -> None:
    if path and results:
        as_text = output.as_json if path.suffix.lower() == ".json" else output.as_csv
        path.write_text(as_text(results), "utf-8")


def _measure(options: argparse.Namespace) -> tuple[list[Result], bool]:
    jobs, columns = arguments.jobs(options), arguments.columns(options)
    for job, column in itertools.product(jobs, columns):
        if job.program:
            column.own_build(job.program)  # refuses before minutes of measuring
    runner = Runner(columns, options.timeout, options.python, options.verbose)
    names = {column.name: column.in_field for column in columns}
    # The table doubles as progress, so it goes to standard error beside another format.
    table = sys.stdout if options.format == "table" else sys.stderr
    print(output.table_heading(names), file=table, flush=True)
    results: list[Result] = []
    for job in jobs:
        latest = runner.run(job)
        for line in output.table_rows(latest, names):
            print(line, file=table, flush=True)
        results += latest
        _save(results, options.output)  # an interrupted run keeps what it has
    for note in runner.notes.values():
        print(note, file=table)
    return results, runner.failed


def _read(options: argparse.Namespace) -> tuple[list[Result], bool]:
    results = [
        result
        for result in output.read(options.source)
        if all(
            not wanted or value.lower() in wanted
            for value, wanted in (
                (result.point.case, options.case),
                (result.point.layout, options.layout),
                (result.point.interface, options.interface),
            )
        )
    ]
    if not results:
        raise BenchError(f"{options.source} has no result for that case, layout and interface")
    if options.format == "table":
        names = {result.column: result.in_field for result in results}
        print(output.table_heading(names), *output.table_rows(results, names), sep="\n")
    _save(results, options.output)
    return results, not all(result.correct for result in results)


def main() -> int:
    options = arguments.parser().parse_intermixed_args()
    try:
        _check_writable(options.output)
        _check_writable(options.plot)
        results, failed = _read(options) if options.source else _measure(options)
        writers = {"table": output.summary, "csv": output.as_csv, "json": output.as_json}
        print(writers[options.format](results).rstrip())
        if options.plot and results:
            options.plot.write_text(plot.as_svg(results), "utf-8")
    except (BenchError, OSError) as error:
        print(f"maint/bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return int(failed)
