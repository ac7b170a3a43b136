"""A chart's marks sorted into the four layers that are drawn, in their order."""

from typing import NamedTuple

from adaptation_core.charts.chart import Band, Cells, Chart, Line, Points


class Layers(NamedTuple):
    """The marks by kind. A line's markers are among the points."""

    cells: list[Cells]
    bands: list[Band]
    lines: list[Line]
    points: list[Points]


def layers(chart: Chart) -> Layers:
    """Sort a chart's marks."""
    sorted_marks = Layers([], [], [], [])
    for mark in chart.marks:
        if isinstance(mark, Cells):
            sorted_marks.cells.append(mark)
        elif isinstance(mark, Band):
            sorted_marks.bands.append(mark)
        elif isinstance(mark, Points):
            sorted_marks.points.append(mark)
        else:
            sorted_marks.lines.append(mark)
            if mark.style.marker:
                dots = Points(mark.x, mark.y, mark.style, "", 6, mark.alpha, mark.tips)
                sorted_marks.points.append(dots)
    return sorted_marks
