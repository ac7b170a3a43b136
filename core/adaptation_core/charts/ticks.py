"""What both renderers share: an axis's ticks, and a chart's legend and clipped count."""

import math

import numpy as np

from adaptation_core.charts.chart import Axis, Cells, Chart, Line, Mark, Points
from adaptation_core.charts.styles import GREY


def ticks(axis: Axis) -> dict[float, str]:
    """Positions and labels: the axis's own, else about five round ones."""
    if axis.ticks is not None:
        return {at: label for at, label in axis.ticks.items() if axis.low <= at <= axis.high}
    if axis.log:
        first = math.ceil(math.log10(axis.low) - 1e-9)
        last = math.floor(math.log10(axis.high) + 1e-9)
        factors: tuple[float, ...] = (1, 2, 5) if last - first < 2 else (1,)
        stride = max(last - first, 0) // 6 + 1
        powers = range(first - 1 if stride == 1 else first, last + 1, stride)
        places = [factor * 10.0**power for power in powers for factor in factors]
        return {at: _label(at) for at in places if axis.low * 0.999 <= at <= axis.high * 1.001}
    rough = (axis.high - axis.low) / (6 if max(-axis.low, axis.high) < 5000 else 4)
    if not 0 < rough < math.inf:
        return {}
    unit = 10.0 ** math.floor(math.log10(rough))
    factors = (1, 2, 2.5, 5, 10) if unit >= 1000 else (1, 2, 5, 10)
    step = next(factor * unit for factor in factors if factor * unit >= rough)
    counts = range(math.ceil(axis.low / step), math.floor(axis.high / step) + 1)
    return {count * step: _label(count * step) for count in counts}


def legend(chart: Chart) -> list[Mark]:
    """The first mark with each label. A line takes the marker of points with its label."""
    labelled: dict[str, Mark] = {}
    for mark in chart.marks:
        if not isinstance(mark, Cells) and mark.label:
            first = labelled.setdefault(mark.label, mark)
            if isinstance(first, Line) and isinstance(mark, Points):
                labelled[mark.label] = first._replace(style=mark.style, alpha=1.0)
    return list(labelled.values())


def clipped_note(chart: Chart) -> str:
    """The count that stands beside a chart with a fixed scale."""
    return f"{chart.clipped[0]:,} of {chart.clipped[1]:,} values clipped" if chart.clipped else ""


def off_plot_note(chart: Chart) -> str:
    """The count for a chart that keeps none: its points beyond the axes, or too large to draw.

    Grey marks are only guides, and a gap in a line is no value.
    """
    hidden = total = 0
    for mark in chart.marks:
        if isinstance(mark, Line | Points) and mark.style.colour != GREY:
            x, y = np.asarray(mark.x, dtype=float), np.asarray(mark.y, dtype=float)
            is_value = ~np.isnan(x + y) if isinstance(mark, Line) else np.ones(len(x), dtype=bool)
            is_value |= not is_value.any()
            is_inside = (chart.x.low <= x) & (x <= chart.x.high)
            is_inside &= (chart.y.low <= y) & (y <= chart.y.high)
            hidden, total = hidden + (is_value & ~is_inside).sum(), total + is_value.sum()
    return f"{hidden:,} of {total:,} values clipped" if hidden else "0 values clipped"


def _label(value: float) -> str:
    if value and not 1e-3 <= abs(value) < 1e5:
        mantissa, power = f"{value:.9e}".split("e")
        text = f"{float(mantissa):.10g}e{int(power)}"
    else:
        text = f"{value:,.10g}"
    return text.replace("-", "−")
