"""A job's timings, turned into ratios to the field's fastest and set beside their targets."""

from __future__ import annotations

import statistics
from collections.abc import Callable

from . import private, targets
from .collectives import BLOCKING_FORM
from .model import OURS, Column, Kind, Point, Result, Timing

Samples = dict[Point, dict[str, list[Timing]]]


def _median(timings: list[Timing]) -> float:
    return statistics.median(timing.microseconds for timing in timings)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def _our_blocking_time(samples: Samples, point: Point) -> float | None:
    blocking = point._replace(case=BLOCKING_FORM.get(point.case, point.case))
    timings = samples.get(blocking, {}).get(OURS)
    return _median(timings) if timings and blocking != point else None


def rank(
    samples: Samples, columns: list[Column], floor_at: Callable[[Point], float | None]
) -> list[Result]:
    field = {column.name: column for column in columns if column.in_field}
    against_plaintext = any(column.kind is not Kind.ENCRYPTED_MPICH for column in field.values())
    ours = next(column for column in columns if column.name == OURS)
    results = []
    for point, row in samples.items():
        times = {column.name: _median(row[column.name]) for column in columns if column.name in row}
        correct = {name: all(timing.correct for timing in row[name]) for name in row}
        finishers = {name: times[name] for name in field if correct.get(name) and times[name]}
        fastest = min(finishers, key=finishers.__getitem__, default="")
        best, floor, target = times.get(fastest), floor_at(point), None
        if best and against_plaintext:
            blocking = _our_blocking_time(samples, point)
            target = targets.target_for(point, best, floor, blocking, ours)
        if (baseline := private.baseline(point)) and OURS in samples.get(baseline[1], {}):
            fastest, best = baseline[0], _median(samples[baseline[1]][OURS])
            target = private.target(point)
        results += [
            Result(
                point,
                name,
                round(time, 4),
                ratio=_rounded(time / best if best else None),
                target=_rounded(target if name == OURS else None),
                correct=correct[name],
                in_field=name in field,
                fastest=fastest,
                floor=_rounded(floor if name == OURS else None),
            )
            for name, time in times.items()
        ]
    return results
