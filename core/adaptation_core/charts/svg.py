"""A chart as a self-contained SVG image, for reports, saved images and the site's first paint."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from adaptation_core.base import Floats
from adaptation_core.charts import symbols
from adaptation_core.charts.chart import Axis, Cells, Chart, ColourScale
from adaptation_core.charts.ticks import clipped_note, legend, ticks

_LEFT, _RIGHT, _TOP, _PLOT_HEIGHT = 62, 16, 40, 240
_CHARACTER_WIDTH = 6.6
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render_svg(
    chart: Chart, caption: Sequence[str] = (), width: int = 520, on_paper: bool = True
) -> str:
    """The chart with its title, legend, clipped count and `caption` lines.

    Off paper it has no background, and its text takes the colour of the page around it.
    """
    across = width - _LEFT - _RIGHT
    parts = [
        _text(8, 20, chart.title, 'font-size="15" font-weight="600"'),
        f'<g transform="translate({_LEFT} {_TOP})">',
        *_axes(chart, across),
        # A nested <svg> clips what runs past the axes, and needs no id that could clash in a page.
        f'<svg width="{across}" height="{_PLOT_HEIGHT}">',
        *_areas_and_lines(chart, across),
        "</svg>",
        *_points(chart, across),
        "</g>",
    ]
    x, y = 8.0, _TOP + _PLOT_HEIGHT + 62
    if chart.scale:
        parts += _colour_scale(chart.scale, y, across)
        y += 54
    for mark in legend(chart):
        label = "" if isinstance(mark, Cells) else mark.label
        room = 44 + _CHARACTER_WIDTH * len(label)
        if x + room > width and x > 8:
            x, y = 8, y + 19
        parts.append(f'<g transform="translate({x:.0f} {y - 11})">{symbols.key(mark)}</g>')
        parts.append(_text(x + 31, y, label))
        x += room
    for note in (clipped_note(chart), *caption):
        for line in textwrap.wrap(note, int((width - 16) / _CHARACTER_WIDTH)):
            y += 18
            parts.append(_text(8, y, line, 'opacity="0.8"'))
    paper = '<rect width="100%" height="100%" fill="#fff"/>' if on_paper else ""
    ink = ' color="#1c2128"' if on_paper else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="0 0 {width} {y + 12}" '
        f'width="{width}" height="{y + 12}" font-family="system-ui, sans-serif" font-size="12" '
        f'fill="currentColor"{ink} aria-label="{_escape(f"{chart.title}. {chart.summary}")}">'
        f"{paper}{''.join(parts)}</svg>"
    )


def _escape(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{_escape(text)}</text>'


def _fraction(axis: Axis, values: ArrayLike) -> Floats:
    """How far along the axis each value lies; NaN where it has no place."""
    values, ends = np.asarray(values, dtype=np.float64), np.array([axis.low, axis.high])
    with np.errstate(all="ignore"):
        if axis.log:
            values, ends = np.log(values), np.log(ends)
        fraction = (values - ends[0]) / (ends[1] - ends[0])
    return np.where(np.abs(fraction) < 1e6, fraction, np.nan)


def _place(chart: Chart, across: int, x: ArrayLike, y: ArrayLike) -> list[list[float]]:
    pixels = [_fraction(chart.x, x) * across, (1 - _fraction(chart.y, y)) * _PLOT_HEIGHT]
    return np.stack(pixels, axis=-1).tolist()


def _axes(chart: Chart, across: int) -> Iterator[str]:
    rule, middle = 'stroke="currentColor" opacity="0.12"', 'text-anchor="middle"'
    for at, label in ticks(chart.x).items():
        x = float(_fraction(chart.x, at)) * across
        yield f'<path d="M{x:.1f} 0V{_PLOT_HEIGHT}" {rule}/>'
        yield _text(x, _PLOT_HEIGHT + 17, label, middle)
    for at, label in ticks(chart.y).items():
        y = (1 - float(_fraction(chart.y, at))) * _PLOT_HEIGHT
        yield f'<path d="M0 {y:.1f}H{across}" {rule}/>'
        yield _text(-7, y + 4, label, 'text-anchor="end"')
    yield _text(across / 2, _PLOT_HEIGHT + 37, chart.x.label, middle)
    yield _text(-_PLOT_HEIGHT / 2, 14 - _LEFT, chart.y.label, f'{middle} transform="rotate(-90)"')


def _trace(points: list[list[float]]) -> str:
    steps, pen = [], "M"
    for x, y in points:
        is_gap = x != x or y != y
        steps.append("" if is_gap else f"{pen}{x:.1f} {y:.1f}")
        pen = "M" if is_gap else "L"
    return "".join(steps)


def _areas_and_lines(chart: Chart, across: int) -> Iterator[str]:
    cells, bands, lines, _ = chart.layers()
    for grid in cells:
        near = _place(chart, across, grid.left, grid.top)
        far = _place(chart, across, grid.right, grid.bottom)
        yield '<g shape-rendering="crispEdges">'
        for (x, y), (right, bottom), colour in zip(near, far, grid.colours, strict=True):
            yield f'<path d="M{x:.1f} {y:.1f}H{right:.1f}V{bottom:.1f}H{x:.1f}" fill="{colour}"/>'
        yield "</g>"
    for band in bands:
        low, high = (_place(chart, across, band.x, edge) for edge in (band.low, band.high))
        fill = symbols.paint(band.style)
        yield f'<path d="{_trace(low + high[::-1])}" fill="{fill}" opacity="0.14"/>'
    for line in lines:
        places = _place(chart, across, line.x, line.y)
        yield f'<path d="{_trace(places)}" {symbols.stroke(line.style, line.width, line.alpha)}/>'
        if line.is_arrow and math.dist(*places[-2:]) > 1:
            (x, y), (tip_x, tip_y) = places[-2:]
            yield symbols.arrowhead(line, tip_x, tip_y, math.atan2(tip_y - y, tip_x - x))


def _points(chart: Chart, across: int) -> Iterator[str]:
    for points in chart.layers()[-1]:
        for index, (x, y) in enumerate(_place(chart, across, points.x, points.y)):
            if -1 <= x <= across + 1 and -1 <= y <= _PLOT_HEIGHT + 1:
                yield symbols.marker(points.style, x, y, points.size, points.alpha)
                if points.captions:
                    yield symbols.caption(_NOT_XML.sub("\ufffd", points.captions[index]), x, y)


def _colour_scale(scale: ColourScale, y: int, across: int) -> Iterator[str]:
    yield _text(_LEFT, y, scale.label)
    each = across / len(scale.colours)
    for index, colour in enumerate(scale.colours):
        x, size = _LEFT + index * each, f'width="{each + 0.5:.1f}" height="10"'
        yield f'<rect x="{x:.1f}" y="{y + 6}" {size} fill="{colour}"/>'
    last = max(len(scale.ticks) - 1, 1)
    for index, label in enumerate(scale.ticks):
        anchor = {0: "start", last: "end"}.get(index, "middle")
        yield _text(_LEFT + across * index / last, y + 31, label, f'text-anchor="{anchor}"')
