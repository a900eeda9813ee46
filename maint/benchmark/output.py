"""Results as a table, CSV or JSON, and read back from the last two."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .model import STOCK, BenchError, Point, Result, format_size

FIELDS = [*Point._fields, *Result._fields[1:]]
WORST_SHOWN = 10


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
    ratio, target = (float(cells[name]) if cells[name] else None for name in ("ratio", "target"))
    point = Point._make([*(cells[name] for name in Point._fields[:-1]), int(cells["bytes"])])
    correct = cells["correct"].lower() == "true"
    return Result(point, cells["column"], float(cells["microseconds"]), ratio, target, correct)


def _records(text: str) -> Iterable[Mapping[str, Any]]:
    if not text or text.startswith("["):
        return list(json.loads(text or "[]"))
    lines = [line for line in text.splitlines() if line.strip(",; \t")]
    return csv.DictReader(lines, delimiter=max(",;\t", key=text.partition("\n")[0].count))


def read(path: Path) -> list[Result]:
    try:
        results = [_result(record) for record in _records(path.read_text("utf-8-sig").strip())]
    except (ValueError, KeyError, TypeError, AttributeError, csv.Error) as error:
        cause = f"it has no field {error}" if isinstance(error, KeyError) else error
        raise BenchError(f"{path} is not CSV or JSON as maint/bench writes it: {cause}") from error
    if not results:
        raise BenchError(f"{path} holds no results; write it with maint/bench --output")
    return results


def table_heading(columns: list[str]) -> str:
    cells = (f"{name + ' us':>12}" + ("" if name == STOCK else " ratio") for name in columns)
    return f"{'':<44}{'bytes':>7} {' '.join(cells)} target"


def _cell(name: str, result: Result | None) -> str:
    time = f"{result.microseconds:.2f}" if result else "-"
    ratio = f"{result.ratio:.2f}" if result and result.ratio else "-"
    return f"{time:>{max(12, len(name) + 3)}}" + ("" if name == STOCK else f" {ratio:>5}")


def table_rows(results: Iterable[Result], columns: list[str]) -> list[str]:
    rows: dict[Point, dict[str, Result]] = {}
    for result in results:
        rows.setdefault(result.point, {})[result.column] = result
    lines = []
    for point, row in rows.items():
        cells = [_cell(name, row.get(name)) for name in columns]
        cells += [f"{result.target:6.2f}" for result in row.values() if result.target]
        cells += ["MISSED" for result in row.values() if result.excess > 1]
        cells += [f"WRONG:{name}" for name, result in row.items() if not result.correct]
        lines.append(f"{point.series:<44}{format_size(point.bytes):>7} {' '.join(cells)}")
    return lines


def summary(results: list[Result]) -> str:
    judged = [result for result in results if result.excess]
    missed = sorted((r for r in judged if r.excess > 1), key=lambda r: r.excess, reverse=True)
    lines = [f"{len(judged) - len(missed)} of {len(judged)} targets met"]
    lines += [
        f"  {r.ratio:5.2f} against {r.target:.2f}: {r.point.series} {format_size(r.point.bytes)}"
        for r in missed[:WORST_SHOWN]
    ]
    return "\n".join(lines)
