"""Results as a table, CSV or JSON, and read back from the last two."""

from __future__ import annotations

import csv
import io
import json
import statistics
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from . import targets
from .model import OURS, STOCK, BenchError, Layout, Point, Result, format_size

FIELDS = [*Point._fields, *Result._fields[1:]]
WORST_SHOWN = 10
SERIES_WIDTH = 44

Columns = dict[str, bool]  # whether each is in the field


def _record(result: Result) -> dict[str, object]:
    return dict(zip(FIELDS, (*result.point, *result[1:]), strict=True))


def as_json(results: list[Result]) -> str:
    return "[\n" + ",\n".join(json.dumps(_record(result)) for result in results) + "\n]\n"


def as_csv(results: list[Result]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, FIELDS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(_record, results))
    return text.getvalue()


def _result(record: Mapping[str, Any]) -> Result:
    cells = {
        name.strip().lower(): "" if value is None else str(value).strip()
        for name, value in record.items()
    }
    # Files from version 1.0 lack these fields: their ratios are to stock.
    cells = {"in_field": str(cells["column"] == STOCK), "fastest": STOCK, "floor": ""} | cells
    ratio, target, floor = (
        float(cells[n]) if cells[n] else None for n in ("ratio", "target", "floor")
    )
    correct, in_field = (cells[name].lower() == "true" for name in ("correct", "in_field"))
    point = Point._make([*(cells[name] for name in Point._fields[:-1]), int(cells["bytes"])])
    Layout.parse(point.layout)
    time = float(cells["microseconds"])
    return Result(
        point, cells["column"], time, ratio, target, correct, in_field, cells["fastest"], floor
    )


def _records(text: str) -> Iterable[Mapping[str, Any]]:
    if not text or text.startswith("["):
        return list(json.loads(text or "[]"))
    lines = [line for line in text.splitlines() if line.strip(",; \t")]
    return csv.DictReader(lines, delimiter=max(",;\t", key=text.partition("\n")[0].count))


def read(path: Path) -> list[Result]:
    try:
        results = [_result(record) for record in _records(path.read_text("utf-8-sig").strip())]
    except (BenchError, ValueError, KeyError, TypeError, AttributeError, csv.Error) as error:
        cause = f"it has no field {error}" if isinstance(error, KeyError) else error
        raise BenchError(f"{path} is not CSV or JSON as maint/bench writes it: {cause}") from error
    if not results:
        raise BenchError(f"{path} holds no results; write it with maint/bench --output")
    return results


def _line(series: str, size: str, cells: list[list[str]], columns: Columns, rest: list[str]) -> str:
    """`cells` has a time and a ratio for each column; the field's ratios are left out."""
    words = [f"{series:<{SERIES_WIDTH}}{size:>7}"]
    for (name, in_field), (time, ratio) in zip(columns.items(), cells, strict=True):
        words.append(time.rjust(max(12, len(name) + 3)))
        words += [] if in_field else [ratio.rjust(5)]
    fastest, floor, target, *flags = rest
    words += [fastest.ljust(max(7, *map(len, columns))), floor.rjust(9), target.rjust(6)]
    return " ".join(words + flags)


def table_heading(columns: Columns) -> str:
    cells = [[f"{name} us", "ratio"] for name in columns]
    return _line("", "bytes", cells, columns, ["fastest", "floor us", "target"])


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _row(point: Point, row: dict[str, Result], columns: Columns) -> str:
    cells = [
        [_figure(row[name].microseconds), _figure(row[name].ratio)] if name in row else ["-", "-"]
        for name in columns
    ]
    ours = row.get(OURS) or next(iter(row.values()))
    rest = [ours.fastest or "-", _figure(ours.floor), _figure(ours.target)]
    rest += ["MISSED"] if ours.excess > 1 else []
    rest += [f"WRONG:{name}" for name, result in row.items() if not result.correct]
    return _line(point.series, format_size(point.bytes), cells, columns, rest)


def table_rows(results: Iterable[Result], columns: Columns) -> list[str]:
    rows: dict[Point, dict[str, Result]] = {}
    for result in results:
        rows.setdefault(result.point, {})[result.column] = result
    return [_row(point, row, columns) for point, row in rows.items()]


def _mean(results: list[Result]) -> str:
    mean = statistics.geometric_mean(result.ratio for result in results if result.ratio)
    return f"{mean:.2f} over {len(results)} point{'s' * (len(results) > 1)}"


def _means(compared: list[Result]) -> list[str]:
    lines = []
    for name in dict.fromkeys(result.column for result in compared):
        own = [result for result in compared if result.column == name]
        lines.append(f"geometric mean of {name}: {_mean(own)}")
        if collectives := [r for r in own if r.target and targets.counts_in_mean(r.point)]:
            goal = f"target {targets.MEAN_TARGET}"
            lines.append(f"  collectives between hosts: {_mean(collectives)} ({goal})")
    return lines


def _worst(results: Iterable[Result], badness: Callable[[Result], float]) -> list[str]:
    return [
        f"  {r.ratio:5.2f} of {r.fastest}'s time, target {_figure(r.target)}: "
        f"{r.point.series} {format_size(r.point.bytes)}"
        for r in sorted(results, key=badness, reverse=True)[:WORST_SHOWN]
    ]


def summary(results: list[Result]) -> str:
    compared = [r for r in results if not r.in_field and r.ratio and r.ratio > 0]
    lines = _means(compared)
    if ours := [result for result in compared if result.column == OURS]:
        lines += ["worst ratios:", *_worst(ours, lambda result: result.ratio or 0)]
    if judged := [result for result in ours if result.target]:
        missed = [result for result in judged if result.excess > 1]
        lines.append(f"{len(judged) - len(missed)} of {len(judged)} targets met")
        lines += _worst(missed, lambda result: result.excess)
    return "\n".join(lines)
