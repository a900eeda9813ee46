"""The command that starts a job on the simulated cluster, for each kind of MPI.

Every MPI gets shared memory within a host, TCP between hosts and no binding to cores. Where ranks
outnumber cores it gives up its core while it waits, as we do; spinning would flatter us.
"""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

from . import aggregator, private, timing
from .model import ROOT, Column, Job, Kind

ALGORITHM = "MPIR_CVAR_ENCRYPT_ALLREDUCE"
WIRE = "MPIR_CVAR_ENCRYPT_WIRE"
# These give wrong results or end the job; patches/fixes repairs them in ours.
BROKEN_IN_STOCK = ("gather-persistent", "scatter-persistent")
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


def _outnumbers_cores(job: Job) -> bool:
    threads = job.layout.ranks * (2 if "threads" in job.cases else 1)
    return threads > len(os.sched_getaffinity(0))


@cache
def _mpich_facts(prefix: Path) -> str:
    program = prefix / "bin/mpichversion"
    if not program.exists():
        return ""
    environment = os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib")}
    done = subprocess.run([program], env=environment, capture_output=True, check=False)
    return done.stdout.decode(errors="replace")


def runnable_cases(job: Job, column: Column) -> tuple[str, ...]:
    if not (column.prefix / "lib/libempich.so").exists():
        job = replace(job, cases=tuple(case for case in job.cases if not private.is_private(case)))
    if column.kind is Kind.MPICH and re.search(r"Version:\s*4\.2\.", _mpich_facts(column.prefix)):
        return tuple(case for case in job.cases if case not in BROKEN_IN_STOCK)
    return job.cases


def _settings(job: Job, column: Column) -> dict[str, str]:
    settings = {"LD_LIBRARY_PATH": str(column.prefix / "lib")}
    if column.kind is Kind.ENCRYPTED_MPICH and job.algorithm:
        settings[ALGORITHM] = job.algorithm
    if column.kind is Kind.MPICH and re.search(r"Device:.*ucx", _mpich_facts(column.prefix)):
        settings["MPIR_CVAR_CH4_NETMOD"] = "ucx"  # the one that yield.c can make yield
    if any(case.startswith("overlap-") for case in job.cases):
        settings["MPIR_CVAR_ASYNC_PROGRESS"] = "1"
    settings |= aggregator.settings(job, column) | column.settings
    if settings.get(WIRE, "").lower() == "ucx":
        settings.setdefault("UCX_TLS", "tcp")  # simulated hosts have no RDMA device
        settings.setdefault("MPIR_CVAR_ENCRYPT_UCX_TCP", "1")
    if column.kind is Kind.MPICH and _outnumbers_cores(job):
        preloads = f"{settings.get('LD_PRELOAD', '')} {timing.yield_library()}"
        settings["LD_PRELOAD"] = preloads.strip()
    return settings


def _open_mpi_options(job: Job, column: Column) -> list[str]:
    hosts, per_host = job.layout
    return [
        *("--prefix", str(column.prefix)),
        "--allow-run-as-root",  # everyone is root in maint/cluster
        *("--host", ",".join(f"host{host + 1}:{per_host}" for host in range(hosts))),
        *("--map-by", f"ppr:{per_host}:node", "--bind-to", "none"),
        *("--prtemca", "plm_ssh_agent", str(ROOT / "maint/cluster-ssh")),
        *("--prtemca", "plm_ssh_no_tree_spawn", "1"),
        *("--prtemca", "prte_tmpdir_base", "/run"),  # which ends with the cluster
        *("--mca", "pml", "ob1", "--mca", "btl", "tcp,sm,self"),
        *("--mca", "mpi_yield_when_idle", str(int(_outnumbers_cores(job)))),
    ]


def command(job: Job, column: Column, program: list[str], timeout: int) -> list[str]:
    words = [str(ROOT / "maint/cluster"), "--hosts", str(job.layout.hosts)]
    words += ["--rate", job.link] if job.link else []
    words += aggregator.wrapper(job, column)
    words += [*STOPWATCH, "timeout", "--foreground", "--kill-after=5", str(timeout)]
    words += [str(column.prefix / "bin/mpiexec"), "-n", str(job.layout.ranks)]
    if column.kind is Kind.OPEN_MPI:
        words += _open_mpi_options(job, column)
    else:
        words += ["-ppn", str(job.layout.ranks_per_host)]
    settings = [f"{name}={value}" for name, value in _settings(job, column).items()]
    return [*words, *WITH_SETTINGS, *settings, "--", *program]
