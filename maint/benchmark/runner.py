"""Runs a job for every column in turn, round after round, on the simulated cluster."""

from __future__ import annotations

import json
import shlex
import subprocess
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property

from . import aggregator, applications, launching, osu, ranking, targets, timing
from .model import OURS, Column, Job, JobError, Layout, Point, Result, Timing


@dataclass
class Runner:
    columns: list[Column]
    timeout: int  # for each job
    python: str
    verbose: bool
    failed: bool = False
    notes: dict[tuple[Job, str], str] = field(default_factory=dict)  # by job and column

    def _program(self, job: Job, column: Column) -> list[str]:
        if not job.program:
            return timing.command(job, column, self.python)
        source = applications if job.interface == "app" else osu
        return [str(column.own_build(job.program)), *source.arguments(job)]

    def _start(
        self, job: Job, column: Column, program: list[str]
    ) -> subprocess.CompletedProcess[str]:
        command = launching.command(job, column, program, self.timeout)
        if self.verbose:
            print(shlex.join(command), file=sys.stderr)
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    def _time(self, job: Job, column: Column) -> list[Timing]:
        job = replace(job, cases=launching.runnable_cases(job, column))
        if not job.cases:
            return []
        done = self._start(job, column, self._program(job, column))
        errors, _, elapsed = done.stderr.rpartition(launching.ELAPSED)
        if job.interface == "app" and done.returncode == 0:
            timings = applications.parse(job, done.stdout, float(elapsed.split()[0]))
        elif job.interface == "osu":
            timings = osu.parse(job, done.stdout)
        else:
            timings = timing.parse(done.stdout)
        if not timings or (done.returncode != 0 and timing.WRONG_RESULTS not in errors):
            late = f" (over --timeout of {self.timeout} s)" if done.returncode == 124 else ""
            raise JobError(
                f"{column.name} failed with status {done.returncode}{late}:\n"
                f"  {shlex.join(done.args)}\n{done.stdout[-1000:]}{(errors or elapsed)[-2000:]}",
                timings,
            )
        if traffic := aggregator.traffic(errors):
            self.notes[job, column.name] = traffic
        return timings

    def _sample(self, job: Job) -> ranking.Samples:
        samples: ranking.Samples = {}
        columns = list(self.columns)
        for _ in range(job.rounds):
            for column in list(columns):
                try:
                    timings = self._time(job, column)
                except JobError as error:
                    print(f"maint/bench: {error}", file=sys.stderr)
                    self.failed = True
                    columns.remove(column)
                    timings = error.timings
                place = (str(job.layout), job.link, job.interface, job.algorithm)
                for entry in timings:
                    point = Point(*place, entry.case, entry.type, entry.op, entry.bytes)
                    samples.setdefault(point, {}).setdefault(column.name, []).append(entry)
            columns.reverse()  # so that a machine's drift favours nobody
        order = {case: index for index, case in enumerate(job.cases)}  # a column may lack some
        return dict(sorted(samples.items(), key=lambda item: order.get(item[0].case, 0)))

    @cached_property
    def _cipher_speed(self) -> targets.CipherSpeed | None:
        """From our column's own installation and settings, which choose the cipher."""
        ours = next(column for column in self.columns if column.name == OURS)
        program = [str(ours.prefix / "bin/empich"), "info", "--format", "json"]
        done = self._start(Job(Layout(1, 1), ()), ours, program)
        try:
            speed = json.loads(done.stdout)["speed"]
            return targets.CipherSpeed(speed["bytes_per_second"], speed["small_record_ns"])
        except (ValueError, KeyError):
            cause = done.stderr.rpartition(launching.ELAPSED)[0]
            problem = f"no cipher floor, as '{shlex.join(program)}' gave no speed"
            print(f"maint/bench: {problem}\n{cause}".rstrip(), file=sys.stderr)
            return None

    def _floor_at(self, point: Point) -> float | None:
        speed = self._cipher_speed if targets.has_floor(point) else None
        return targets.cipher_floor(point, speed) if speed else None

    def run(self, job: Job) -> list[Result]:
        results = ranking.rank(self._sample(job), self.columns, self._floor_at)
        self.failed |= not all(result.correct for result in results)
        return results
