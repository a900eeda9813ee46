"""Runs a job for every column in turn, round after round, on the simulated cluster."""

from __future__ import annotations

import os
import shlex
import statistics
import subprocess
import sys
from dataclasses import dataclass

from . import applications, osu, suites, timing
from .model import OURS, ROOT, STOCK, BenchError, Column, Job, Point, Result, Timing

ALGORITHM = "MPIR_CVAR_ENCRYPT_ALLREDUCE"
WIRE = "MPIR_CVAR_ENCRYPT_WIRE"
ELAPSED = "elapsed seconds: "
# The clock runs inside the cluster, so that making the hosts does not count.
STOPWATCH = ["bash", "-c", f'LC_NUMERIC=C TIMEFORMAT="{ELAPSED}%R"; time "$@"', "bash"]
# Not -genv, which cannot stop Hydra from telling MPICH's ch3 device to use the head's interface.
WITH_SETTINGS = [
    *("sh", "-c"),
    "unset MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE; "
    'until [ "$1" = -- ]; do export "$1"; shift; done; shift; exec "$@"',
    "sh",
]


class JobError(BenchError):
    """A job ended without its timings."""


@dataclass
class Runner:
    columns: list[Column]
    seconds: float  # for each point
    timeout: int  # for each job
    python: str
    verbose: bool
    failed: bool = False

    def _environment(self, job: Job, column: Column) -> dict[str, str]:
        settings = {"LD_LIBRARY_PATH": str(column.prefix / "lib")}
        if job.algorithm and column.is_product:
            settings[ALGORITHM] = job.algorithm
        settings |= column.settings
        if settings.get(WIRE, "").lower() == "ucx":
            settings.setdefault("UCX_TLS", "tcp")  # simulated hosts have no RDMA device
            settings.setdefault("MPIR_CVAR_ENCRYPT_UCX_TCP", "1")
        threads = job.layout.ranks * (2 if "threads" in job.cases else 1)
        if threads > len(os.sched_getaffinity(0)) and not column.is_product:
            preloads = f"{settings.get('LD_PRELOAD', '')} {timing.yield_library()}"
            settings["LD_PRELOAD"] = preloads.strip()
        return settings

    def _program(self, job: Job, column: Column) -> list[str]:
        if job.interface == "app":
            return applications.command(job)
        if job.interface == "osu":
            return osu.command(job)
        return timing.command(job, column, self.seconds, self.python)

    def _command(self, job: Job, column: Column) -> list[str]:
        command = [str(ROOT / "maint/cluster"), "--hosts", str(job.layout.hosts)]
        command += ["--rate", job.link] if job.link else []
        command += [*STOPWATCH, "timeout", "--foreground", "--kill-after=5", str(self.timeout)]
        command += [str(column.prefix / "bin/mpiexec"), "-n", str(job.layout.ranks)]
        command += ["-ppn", str(job.layout.ranks_per_host)]
        settings = [f"{name}={value}" for name, value in self._environment(job, column).items()]
        return [*command, *WITH_SETTINGS, *settings, "--", *self._program(job, column)]

    def _time(self, job: Job, column: Column) -> list[Timing]:
        command = self._command(job, column)
        if self.verbose:
            print(shlex.join(command), file=sys.stderr)
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        errors, _, elapsed = done.stderr.rpartition(ELAPSED)
        if job.interface == "app" and done.returncode == 0:
            timings = applications.parse(job, done.stdout, float(elapsed.split()[0]))
        elif job.interface == "osu":
            timings = osu.parse(job, done.stdout)
        else:
            timings = timing.parse(done.stdout)
        wrong = any(not entry.correct for entry in timings)
        if not timings or (done.returncode != 0 and not wrong):
            late = f" (over --timeout of {self.timeout} s)" if done.returncode == 124 else ""
            raise JobError(
                f"{column.name} failed with status {done.returncode}{late}:\n"
                f"  {shlex.join(command)}\n{done.stdout[-1000:]}{(errors or elapsed)[-2000:]}"
            )
        return timings

    def _sample(self, job: Job) -> dict[Point, dict[str, list[Timing]]]:
        samples: dict[Point, dict[str, list[Timing]]] = {}
        columns = list(self.columns)
        for _ in range(job.rounds):
            for column in list(columns):
                try:
                    timings = self._time(job, column)
                except JobError as error:
                    # The other columns and jobs are still worth having.
                    print(f"maint/bench: {error}", file=sys.stderr)
                    self.failed = True
                    columns.remove(column)
                    continue
                place = (str(job.layout), job.link, job.interface, job.algorithm)
                for entry in timings:
                    point = Point(*place, entry.case, entry.type, entry.op, entry.bytes)
                    samples.setdefault(point, {}).setdefault(column.name, []).append(entry)
            columns.reverse()  # so that a machine's drift favours nobody
        return samples

    def run(self, job: Job) -> list[Result]:
        results = []
        for point, row in self._sample(job).items():
            medians = {name: statistics.median(t.microseconds for t in row[name]) for name in row}
            stock = medians.get(STOCK)
            for name, median in medians.items():
                ratio = round(median / stock, 4) if stock else None
                target = suites.target_for(point) if name == OURS else None
                correct = all(entry.correct for entry in row[name])
                self.failed |= not correct
                results.append(Result(point, name, round(median, 4), ratio, target, correct))
        return results
