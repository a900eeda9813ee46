"""Our hear through empich aggregate, beside the ring of every MPI in the field."""

from __future__ import annotations

import re
from pathlib import Path

from .model import MIB, Column, Job, Kind, Layout, Point

NAME = "aggregator"  # stands for these jobs' algorithm
JOBS = [Job(Layout(8, 1), ("allreduce",), "1M,4M,16M", "int", "sum", "1gbit", NAME, seconds=0.3)]
TIME_TARGET, SENT_TARGET, RECEIVED_TARGET = 0.70, 1.02, 1.15

RINGS = {
    Kind.ENCRYPTED_MPICH: {"MPIR_CVAR_ENCRYPT_ALLREDUCE": "ring"},
    Kind.MPICH: {
        "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM": "ring",
        "MPIR_CVAR_ALLREDUCE_DEVICE_COLLECTIVE": "0",
    },
    Kind.OPEN_MPI: {
        "OMPI_MCA_coll_tuned_use_dynamic_rules": "1",
        "OMPI_MCA_coll_tuned_allreduce_algorithm": "ring",
    },
}


def _aggregates(column: Column) -> bool:
    return column.kind is Kind.ENCRYPTED_MPICH and not column.in_field


def settings(job: Job, column: Column) -> dict[str, str]:
    if job.algorithm != NAME:
        return {}
    if not _aggregates(column):
        return RINGS[column.kind]
    return {"MPIR_CVAR_ENCRYPT_ALLREDUCE": "hear", "MPIR_CVAR_ENCRYPT_REPORT": "1"}


def wrapper(job: Job, column: Column) -> list[str]:
    """What goes before mpiexec, within the cluster."""
    if job.algorithm != NAME:
        return []
    empich = str(column.prefix / "bin/empich") if _aggregates(column) else ""
    return [str(Path(__file__).with_name("with-aggregator")), job.link, empich]


def target(point: Point) -> float | None:
    is_stated = (point.layout, point.link.lower(), point.type) == ("8x1", "1gbit", "int")
    return TIME_TARGET if is_stated and point.bytes >= MIB else None


def traffic(errors: str) -> str | None:
    """From the report among a job's `errors`."""
    counts = re.search(r"bytes_masked ([1-9]\d*), bytes_sent (\d+), bytes_received (\d+)", errors)
    if not counts:
        return None
    masked, sent, received = map(int, counts.groups())
    return (
        f"For each byte of a message, a node sent the aggregator {sent / masked:.3f} and received "
        f"{received / masked:.3f} (targets: {SENT_TARGET} and {RECEIVED_TARGET})."
    )
