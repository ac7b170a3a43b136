"""What a stream's charts share: each part's style, and their axes."""

import numpy as np

from adaptation_core.base import Floats, Table
from adaptation_core.charts.chart import Axis
from adaptation_core.charts.styles import BLUE, ORANGE, Style
from adaptation_core.experiments.stream.periods import DEVELOPMENT, HELD_OUT

STYLES = {DEVELOPMENT: Style(BLUE, "solid", "circle"), HELD_OUT: Style(ORANGE, "dashed", "square")}


def period_axis(lines: Table) -> Axis:
    """The periods of `lines` at 1, 2, 3…, with the names of three."""
    count = len(lines)
    ticks = {
        float(at + 1): str(lines["period"][at])[:16]
        for at in (count // 8, count // 2, count - 1 - count // 8)
    }
    return Axis("Period", 0, count + 1, ticks=ticks)


def limits(own: Floats, fitted: Floats) -> tuple[float, float]:
    """An axis for the whole fitted line and the bulk of the points, which a few wild ones skip."""
    own, fitted = own[np.isfinite(own)], fitted[np.isfinite(fitted)]
    if len(own):
        lower, upper = np.quantile(own, [0.25, 0.75])
        own = own[(own >= lower - 3 * (upper - lower)) & (own <= upper + 3 * (upper - lower))]
    values = np.concatenate([own, fitted])
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    margin = max(0.08 * (high - low), 1e-6 * abs(high)) or 1.0
    return low - margin, high + margin
