"""The cipher floor, and the ratios to the field's time that the product aims for."""

from __future__ import annotations

import os
from typing import NamedTuple

from . import aggregator
from .collectives import BLOCKING_FORM, COLLECTIVES
from .model import KIB, MIB, Column, Layout, Point

TINY, SMALL, MEDIUM = 64, 4 * KIB, 256 * KIB  # the largest size of each class
OVER_BLOCKING = 1.10  # a nonblocking or persistent form's time over our own blocking form's
MEAN_TARGET = "0.70 with VAES, 0.90 without"  # for the collectives between hosts
CIPHER, DEFAULT_CIPHER = "MPIR_CVAR_ENCRYPT_CIPHER", "aes-256-gcm"


class CipherSpeed(NamedTuple):
    """Of sealing on one core, as `empich info` measures it. Opening does the same work."""

    bytes_per_second: float
    small_record_ns: float  # for TINY bytes

    def microseconds(self, size: float) -> float:
        return self.small_record_ns / 1e3 + (size - TINY) / self.bytes_per_second * 1e6


def has_floor(point: Point) -> bool:
    if Layout.parse(point.layout).hosts == 1:
        return False
    if point.case == "pingpong":
        return point.bytes > TINY
    return point.case in BLOCKING_FORM and point.bytes > MEDIUM


def cipher_floor(point: Point, speed: CipherSpeed) -> float:
    """Microseconds to seal and open, once, each byte that must cross between hosts."""
    if point.case == "pingpong":
        return speed.microseconds(point.bytes)  # one rank opens while the other seals
    layout = Layout.parse(point.layout)
    crossing = point.bytes * COLLECTIVES[BLOCKING_FORM[point.case]].crossings(layout)
    cores = min(len(os.sched_getaffinity(0)), layout.ranks)
    return 2 * speed.microseconds(crossing) / cores


def counts_in_mean(point: Point) -> bool:
    """Whether this is a collective between hosts of several ranks, with default settings."""
    default = not point.link and not point.algorithm
    return default and point.case in BLOCKING_FORM and min(Layout.parse(point.layout)) > 1


def _collective_target(point: Point, with_floor: float | None) -> float | None:
    if Layout.parse(point.layout).hosts == 1:
        return 0.90
    if not counts_in_mean(point):
        return None
    if point.case == "allreduce" and point.bytes >= MEDIUM:
        return 0.60
    if point.bytes <= SMALL and not COLLECTIVES[BLOCKING_FORM[point.case]].rooted:
        return 0.80
    return 1.00 if point.bytes <= MEDIUM else with_floor


def _aegis_128l_target(point: Point) -> float | None:
    if point.case == "pingpong" and point.bytes <= MEDIUM:
        return 1.05
    is_large = point.case in ("pingpong", "bandwidth") and MIB <= point.bytes <= 16 * MIB
    return 1.20 if is_large else None


def _pair_target(point: Point, with_floor: float | None, cipher: str) -> float | None:
    if point.case == "pingpong-node" or Layout.parse(point.layout).hosts == 1:
        return 1.00 if point.case in ("pingpong", "pingpong-node") else None
    if cipher != DEFAULT_CIPHER:
        return _aegis_128l_target(point) if cipher == "aegis-128l" and not point.link else None
    if point.link:
        streams = point.case in ("pingpong", "bandwidth") and point.bytes >= 32 * KIB
        return 1.03 if streams and point.link.lower() == "10gbit" else None
    if point.case == "pingpong":
        return 1.05 if point.bytes <= TINY else with_floor
    return 1.00 if point.case == "rate" and point.bytes <= SMALL else None


def target_for(
    point: Point, field: float, floor: float | None, blocking: float | None, ours: Column
) -> float | None:
    """The strictest that applies. `blocking` is our time for another form's blocking one."""
    if point.interface == "app":
        return 1.00 if point.type == "own-timer" else None
    if point.algorithm == aggregator.NAME:
        return aggregator.target(point)
    with_floor = 1 + floor / field if floor else None
    if point.case not in BLOCKING_FORM:
        cipher = ours.settings.get(CIPHER, "").lower() or DEFAULT_CIPHER
        return _pair_target(point, with_floor, cipher)
    if point.link or point.algorithm:
        return None
    limits = [_collective_target(point, with_floor), blocking and OVER_BLOCKING * blocking / field]
    return min(filter(None, limits), default=None)
