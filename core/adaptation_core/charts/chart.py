"""Charts as data: axes and marks, which Bokeh and the SVG renderer both draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from numpy.typing import ArrayLike

from adaptation_core.base import Table
from adaptation_core.charts.styles import Style


class Axis(NamedTuple):
    """An axis with fixed ends. `ticks` maps positions to labels; without it they are chosen."""

    label: str
    low: float
    high: float
    log: bool = False
    ticks: dict[float, str] | None = None


class Line(NamedTuple):
    """A line through points; NaN leaves a gap. A label puts it in the legend.

    Where the style has a marker, each point gets one, and `tips` are their hover texts. In SVG, one
    that `is_arrow` has a head at its last point.
    """

    x: ArrayLike
    y: ArrayLike
    style: Style
    label: str = ""
    width: float = 2.0
    alpha: float = 1.0
    tips: Sequence[str] = ()
    is_arrow: bool = False

    def markers(self) -> "Points":
        """The markers at its points."""
        return Points(self.x, self.y, self.style, "", 6, self.alpha, self.tips)


class Points(NamedTuple):
    """Markers with no line. In SVG, `captions` are written above them."""

    x: ArrayLike
    y: ArrayLike
    style: Style
    label: str = ""
    size: float = 9.0
    alpha: float = 1.0
    tips: Sequence[str] = ()
    captions: Sequence[str] = ()


class Band(NamedTuple):
    """A translucent area between two curves."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    style: Style
    label: str = ""


class Cells(NamedTuple):
    """Rectangles given by their edges, so that they sit right on logarithmic axes."""

    left: ArrayLike
    right: ArrayLike
    bottom: ArrayLike
    top: ArrayLike
    colours: Sequence[str]
    tips: Sequence[str] = ()


class ColourScale(NamedTuple):
    """The key to `Cells`: its colours from left to right, and labels spread evenly under them."""

    label: str
    colours: Sequence[str]
    ticks: Sequence[str]


class Handle(NamedTuple):
    """A point of a chart with linear axes that the user can drag, or move with the arrow keys.

    Attributes:
        key: Names it in each move.
        label: Its name for a screen reader.
        moves: The directions in which it moves.
        step: How far an arrow key moves it. A pointer moves it in fifths of that.
        caption: Words that stand beside it.
    """

    key: str
    label: str
    x: float
    y: float
    style: Style
    moves: Literal["x", "y", "xy"] = "xy"
    step: float = 0.05
    caption: str = ""


Mark = Line | Points | Band | Cells


@dataclass(frozen=True)
class Chart:
    """One plot. `summary` says in plain words what it shows, and `table` holds the same numbers.

    Cells are drawn first, then bands, lines and points. `clipped` counts the values drawn at the
    edge of the scale, out of all values. `evidence` is the status of its tasks, where it shows
    only some of a result's. Only `views/components/sketches.py` draws its `handles`.
    """

    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    summary: str
    table: Table
    clipped: tuple[int, int] | None = None
    scale: ColourScale | None = None
    evidence: str = ""
    handles: Sequence[Handle] = ()

    def layers(self) -> tuple[list[Cells], list[Band], list[Line], list[Points]]:
        """The marks in the order that they are drawn. A line's markers are among the points."""
        points = [
            mark if isinstance(mark, Points) else mark.markers()
            for mark in self.marks
            if isinstance(mark, Points) or (isinstance(mark, Line) and mark.style.marker)
        ]
        cells = [mark for mark in self.marks if isinstance(mark, Cells)]
        bands = [mark for mark in self.marks if isinstance(mark, Band)]
        return cells, bands, [mark for mark in self.marks if isinstance(mark, Line)], points


def log_axis(label: str, values: list[float]) -> Axis:
    """A logarithmic axis with room around these positive values."""
    return Axis(label, float(min(values)) / 1.5, float(max(values)) * 1.5, log=True)
