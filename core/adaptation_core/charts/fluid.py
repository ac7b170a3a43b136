"""A chart's plot as SVG that takes the width of its place on the page, and is quick to make again.

Positions are percentages and sizes are pixels, so text and markers keep their size at any width.
The ticks and the axes' names lie outside the element's box, which needs a margin for them.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from adaptation_core.base import Floats
from adaptation_core.charts import symbols
from adaptation_core.charts.chart import Axis, Chart, Line, Points
from adaptation_core.charts.ticks import ticks

_UNITS = 4000
_FARTHEST = 100  # Widths of the plot. A browser takes long to dash a line that runs farther.


def render_fluid(chart: Chart, aspect: float) -> str:
    """The chart's axes, bands, lines and points, in a box `aspect` times as wide as it is high."""
    _, bands, lines, points = chart.layers()
    parts = [
        f'<svg role="img" aria-label="{escape(f"{chart.title}. {chart.summary}")}" '
        f'style="aspect-ratio:{aspect:g}" fill="currentColor">',
        _axis(chart.x[:4], tuple(ticks(chart.x).items()), is_across=True),
        _axis(chart.y[:4], tuple(ticks(chart.y).items()), is_across=False),
        f'<svg class="marks" viewBox="0 0 {_UNITS} {_UNITS}" preserveAspectRatio="none">',
    ]
    for band in bands:
        x, y = np.append(band.x, np.flip(band.x)), np.append(band.low, np.flip(band.high))
        fill = symbols.paint(band.style)
        parts.append(f'<path d="{_trace(_places(chart, x, y))}" fill="{fill}" opacity="0.14"/>')
    heads: list[str] = []
    for line in lines:
        places, stroke = _places(chart, line.x, line.y), (line.style, line.width, line.alpha)
        parts.append(f'<path d="{_trace(places)}" {symbols.stroke(*stroke)}/>')
        heads += _head(line, places, aspect) if line.is_arrow else ()
    markers = (marker for mark in points for marker in _markers(chart, mark))
    return "".join([*parts, "</svg>", *heads, *markers, "</svg>"])


def _share(axis: Axis, values: ArrayLike) -> Floats:
    """How far along the axis each value lies, from 0 to 1."""
    values, low, high = np.asarray(values, dtype=np.float64), axis.low, axis.high
    if axis.log:
        values, low, high = np.log(values), math.log(low), math.log(high)
    return (values - low) / (high - low)


def _places(chart: Chart, x: ArrayLike, y: ArrayLike) -> Floats:
    """Each point's share of the way across and of the way down, as (points, 2)."""
    with np.errstate(all="ignore"):
        places = np.array([_share(chart.x, x), 1 - _share(chart.y, y)]).T
    return np.minimum(np.maximum(places, -_FARTHEST), _FARTHEST)


def _trace(places: Floats) -> str:
    gaps = np.isnan(places[:, 0] + places[:, 1]).nonzero()[0].tolist()
    runs = (places[a + 1 : b] for a, b in zip([-1, *gaps], [*gaps, len(places)], strict=True))
    return "".join(
        "M" + " ".join(map(str, (run * _UNITS).astype(int).ravel().tolist()))
        for run in runs
        if len(run)
    )


def _at(x: float, y: float, inside: str) -> str:
    """Shapes that are drawn in pixels around a place. Beyond the axes there is nothing."""
    is_inside = -0.003 <= x <= 1.003 and -0.003 <= y <= 1.003
    return f'<svg x="{x:.2%}" y="{y:.2%}">{inside}</svg>' if is_inside else ""


def _head(line: Line, places: Floats, aspect: float) -> Iterator[str]:
    (x, y), (tip_x, tip_y) = places[-2:].tolist()
    across, down = (tip_x - x) * aspect, tip_y - y
    if math.hypot(across, down) > 0.004:
        yield _at(tip_x, tip_y, symbols.arrowhead(line, 0, 0, math.atan2(down, across)))


def _markers(chart: Chart, points: Points) -> Iterator[str]:
    shape = symbols.marker(points.style, 0, 0, points.size, points.alpha)
    for index, (x, y) in enumerate(_places(chart, points.x, points.y).tolist()):
        tip = f"<title>{escape(points.tips[index])}</title>" if points.tips else ""
        name = symbols.caption(points.captions[index], 0, 0) if points.captions else ""
        yield _at(x, y, tip + shape + name)


@lru_cache(maxsize=64)
def _axis(
    ends: tuple[str, float, float, bool], labels: tuple[tuple[float, str], ...], is_across: bool
) -> str:
    axis, parts = Axis(*ends), []
    for at, label in labels:
        share = float(_share(axis, at))
        if is_across:
            rule = f'x1="{share:.2%}" x2="{share:.2%}" y2="100%"'
            place = f'x="{share:.2%}" y="100%" dy="17" text-anchor="middle"'
        else:
            rule = f'y1="{1 - share:.2%}" y2="{1 - share:.2%}" x2="100%"'
            place = f'x="-7" y="{1 - share:.2%}" dy="4" text-anchor="end"'
        parts.append(f'<line class="rule" {rule}/><text {place}>{escape(label)}</text>')
    turn = 'y="35"' if is_across else 'y="-36" transform="rotate(-90)"'
    name = f'<text class="axis" {turn} text-anchor="middle">{escape(axis.label)}</text>'
    return "".join(parts) + (_at(0.5, 1, name) if is_across else _at(0, 0.5, name))
