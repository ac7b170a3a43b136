"""Markers and legend keys as SVG."""

import math
from html import escape

from adaptation_core.charts.chart import Band, Cells, Line, Mark
from adaptation_core.charts.styles import INK, Style

DASHES = {"solid": (), "dashed": (7, 4), "dotted": (2, 3), "dashdot": (8, 3, 2, 3)}

_OUTLINES = {
    "square": ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    "diamond": ((0, -1.2), (0.9, 0), (0, 1.2), (-0.9, 0)),
    "triangle": ((0, -1.15), (1, 0.6), (-1, 0.6)),
    "inverted_triangle": ((0, 1.15), (1, -0.6), (-1, -0.6)),
    "hex": ((1, 0), (0.5, 0.87), (-0.5, 0.87), (-1, 0), (-0.5, -0.87), (0.5, -0.87)),
}


def paint(style: Style) -> str:
    """A style's colour in SVG."""
    return "currentColor" if style.colour == INK else style.colour


def stroke(style: Style, width: float, alpha: float = 1.0) -> str:
    """The attributes of a line in that style."""
    dashes = " ".join(map(str, DASHES[style.dash])) or "none"
    return (
        f'fill="none" stroke="{paint(style)}" stroke-width="{width:g}" '
        f'stroke-dasharray="{dashes}" opacity="{alpha:g}"'
    )


def marker(style: Style, x: float, y: float, size: float, alpha: float = 1.0) -> str:
    """One marker, `size` across."""
    r, colour = size / 2, paint(style)
    look = (
        f'fill="{"none" if style.hollow else colour}" stroke="{colour}" stroke-width="1.5" '
        f'opacity="{alpha:g}"'
    )
    if style.marker == "x":
        cross = f"M{x - r:.1f} {y - r:.1f}l{size:g} {size:g}m0 {-size:g}l{-size:g} {size:g}"
        return f'<path d="{cross}" {look}/>'
    if style.marker in _OUTLINES:
        corners = " ".join(
            f"{x + r * dx:.1f},{y + r * dy:.1f}" for dx, dy in _OUTLINES[style.marker]
        )
        return f'<polygon points="{corners}" {look}/>'
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{r:g}" {look}/>'


def arrowhead(line: Line, x: float, y: float, angle: float) -> str:
    """The head of an arrow that ends at (x, y). `angle` is in radians, clockwise from the right."""
    size = 4 + 1.6 * line.width
    return (
        f'<path d="M{line.width:g} 0l{-size:g} {size / 2.2:.1f}v{-size / 1.1:.1f}z" '
        f'transform="translate({x:.1f} {y:.1f}) rotate({math.degrees(angle):.0f})" '
        f'fill="{paint(line.style)}" opacity="{line.alpha:g}"/>'
    )


def caption(text: str, x: float, y: float) -> str:
    """Words above the marker at (x, y)."""
    place = f'x="{x:.1f}" y="{y - 11:.1f}" text-anchor="middle"'
    return f'<text class="caption" {place}>{escape(text)}</text>'


def key(mark: Mark) -> str:
    """A mark's key in a legend, drawn in a box of 26 by 14."""
    if isinstance(mark, Cells):
        return ""
    if isinstance(mark, Band):
        return f'<rect y="2" width="26" height="10" fill="{paint(mark.style)}" opacity="0.2"/>'
    if not isinstance(mark, Line):
        return marker(mark.style, 13, 7, 8)
    line = f'<path d="M0 7H26" {stroke(mark.style, min(mark.width, 6), mark.alpha)}/>'
    if mark.is_arrow:
        return line.replace("H26", "H22") + arrowhead(mark, 26 - mark.width, 7, 0)
    return line + (marker(mark.style, 13, 7, 7) if mark.style.marker else "")
