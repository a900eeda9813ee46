"""Results as an SVG: a panel for each case, with time relative to the field's over message size."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from html import escape

from .model import BenchError, Result, format_size

COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#882255", "#999933", "#332288", "#8c510a", "#44aa99"),
)
PANELS_PER_ROW = 2
WIDTH, HEIGHT = 420, 280  # of a panel
LEFT, TOP, RIGHT, BOTTOM = 55, 35, 400, 235  # of its axes
LEGEND_STEP, LEGEND_HEIGHT = 140, 22

Curves = dict[str, list[tuple[int, float]]]


def _text(x: float, y: float, words: str, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {style}>{escape(words)}</text>'


def _line(points: Iterable[tuple[float, float]], colour: str, width: int = 1) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def _octaves(values: list[float]) -> range:
    low, high = math.floor(math.log2(min(values))), math.ceil(math.log2(max(values)))
    return range(low, max(high, low + 1) + 1)


def _place(value: float, octaves: range, start: int, end: int) -> float:
    return start + (math.log2(value) - octaves[0]) / (len(octaves) - 1) * (end - start)


def _panel(title: str, curves: Curves, colours: dict[str, str], label: str) -> list[str]:
    points = [point for curve in curves.values() for point in curve]
    sizes = _octaves([size for size, _ in points])
    ratios = _octaves([1, *(ratio for _, ratio in points)])
    parts = [
        _text((LEFT + RIGHT) / 2, TOP - 14, title, style='font-weight="bold"'),
        _text((LEFT + RIGHT) / 2, BOTTOM + 34, "bytes"),
        _text(-(TOP + BOTTOM) / 2, 14, label, style='transform="rotate(-90)"'),
    ]
    for octave in ratios:
        y = _place(2**octave, ratios, BOTTOM, TOP)
        parts.append(_line([(LEFT, y), (RIGHT, y)], "#000" if octave == 0 else "#ddd"))
        parts.append(_text(LEFT - 6, y + 4, str(Fraction(2) ** octave), "end"))
    for octave in sizes[:: len(sizes) // 8 + 1]:
        x = _place(2**octave, sizes, LEFT, RIGHT)
        parts.append(_text(x, BOTTOM + 17, format_size(2**octave)))
    for column, curve in curves.items():
        places = [
            (_place(size, sizes, LEFT, RIGHT), _place(ratio, ratios, BOTTOM, TOP))
            for size, ratio in sorted(curve)
        ]
        parts.append(_line(places, colours[column], 2))
        parts += [
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="2.5" fill="{colours[column]}"/>'
            for x, y in places
        ]
    return parts


def as_svg(results: list[Result]) -> str:
    panels: dict[str, Curves] = {}
    colours: dict[str, str] = {}
    for result in results:
        point, column, ratio = result.point, result.column, result.ratio
        if not result.in_field and point.bytes > 0 and ratio and 0 < ratio < math.inf:
            colours.setdefault(column, COLOURS[len(colours) % len(COLOURS)])
            panels.setdefault(point.series, {}).setdefault(column, []).append((point.bytes, ratio))
    if not panels:
        raise BenchError("nothing to plot: no result has both a size and a ratio to the field")
    field = list(dict.fromkeys(result.column for result in results if result.in_field))
    label = f"time / {field[0]}'s" if len(field) == 1 else "time / the field's fastest"

    width = WIDTH * min(len(panels), PANELS_PER_ROW)
    parts = []
    top = 0
    for index, (column, colour) in enumerate(colours.items()):
        row, place = divmod(index, width // LEGEND_STEP)
        x, top = 10 + place * LEGEND_STEP, (row + 1) * LEGEND_HEIGHT
        parts.append(_line([(x, top - 8), (x + 20, top - 8)], colour, 3))
        parts.append(_text(x + 26, top - 4, column, "start"))
    for index, (title, curves) in enumerate(panels.items()):
        row, place = divmod(index, PANELS_PER_ROW)
        parts.append(f'<g transform="translate({place * WIDTH},{top + row * HEIGHT})">')
        parts += [*_panel(title, curves, colours, label), "</g>"]
    height = top + HEIGHT * math.ceil(len(panels) / PANELS_PER_ROW)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
