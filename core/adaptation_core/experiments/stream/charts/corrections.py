"""Charts of the corrected readings: against the reference, and their residuals over time."""

from collections.abc import Mapping

import numpy as np

from adaptation_core.base import Floats, Table, take
from adaptation_core.base.arrays import finite
from adaptation_core.charts.chart import Axis, Band, Chart, Line, Mark, Points
from adaptation_core.charts.styles import GREEN, GREY, Style
from adaptation_core.experiments.experiment import Request
from adaptation_core.experiments.stream.answer import coverage_sentence
from adaptation_core.experiments.stream.charts.axes import STYLES, limits, period_axis
from adaptation_core.experiments.stream.record import Record
from adaptation_core.experiments.stream.tables import used_coefficients

_MOST_POINTS = 800
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_GUIDE = Style(GREY, "dotted")


def correction_charts(request: Request, tables: Mapping[str, Table]) -> list[Chart]:
    """Corrected against reference, and residuals over time, for the chosen rule."""
    record, lines, label = Record(request), tables["lines"], request.data.y_label
    rows = _sample(record, lines)
    count = len(record.y) - int(record.starts[1])
    share = f" {len(rows):,} of {count:,} readings are shown." if len(rows) < count else ""
    each = f"Each reading is corrected with only the {record.unit}s before it."
    coverage = coverage_sentence(tables["interval"])
    return [
        _agreement_chart(rows, label, f"{each} On the dotted line it equals the reference.{share}"),
        _residual_chart(rows, lines, label, f"{coverage}{share}"),
    ]


def _sample(record: Record, lines: Table) -> Table:
    """Rows spread over the periods after the first, with no stride to fall in step with a day."""
    rows = np.arange(record.starts[1], len(record.y))
    rows = rows[(np.arange(len(rows)) * _GOLDEN_RATIO) % 1 < _MOST_POINTS / len(rows)]
    periods = np.searchsorted(record.starts, rows, side="right") - 1
    with np.errstate(all="ignore"):
        terms = record.features.design(record.x[rows]) * used_coefficients(record, lines)[periods]
        corrected = finite(terms.sum(axis=1))
    return Table(
        {
            "period": lines["period"][periods],
            "place": periods + 1,
            "part": lines["part"][periods],
            "reference": record.y[rows],
            "corrected": corrected,
            "residual": corrected - record.y[rows],
        }
    )


def _agreement_chart(rows: Table, label: str, summary: str) -> Chart:
    low, high = limits(rows["corrected"], rows["reference"])
    marks, clipped = _points(rows, rows["reference"], "corrected", low, high)
    return Chart(
        "Corrected against reference",
        Axis(f"Reference ({label})", low, high),
        Axis("Corrected reading", low, high),
        [Line([low, high], [low, high], _GUIDE), *marks],
        summary,
        _without_place(rows),
        clipped,
    )


def _residual_chart(rows: Table, lines: Table, label: str, coverage: str) -> Chart:
    places = np.flatnonzero(np.isfinite(lines["half_width"]))
    places = places[:: 1 + len(places) // _MOST_POINTS]
    widths, sizes = lines["half_width"][places], np.abs(rows["residual"])
    sizes = sizes[np.isfinite(sizes)]
    high = float(min(1.08 * sizes.max(), 4 * np.quantile(sizes, 0.9))) if len(sizes) else 0.0
    high = max(high, 1e-9 * float(np.abs(rows["reference"]).max())) or 1.0
    marks, clipped = _points(rows, rows["place"], "residual", -high, high)
    marks.append(Line([0, len(lines) + 1], [0, 0], _GUIDE))
    if len(places) > 1:
        widths = np.minimum(widths, high)
        marks.append(Band(places + 1, -widths, widths, Style(GREEN), "90% interval"))
    return Chart(
        "Residuals over time",
        period_axis(lines),
        Axis(f"Corrected − reference ({label})", -high, high),
        marks,
        f"A run of points on one side is drift that the rule was slow to follow. {coverage}",
        _without_place(rows),
        clipped,
    )


def _points(
    rows: Table, x: Floats, name: str, low: float, high: float
) -> tuple[list[Mark], tuple[int, int] | None]:
    """Each part's points of the column `name`, and the count of those drawn at the scale's edge."""
    y = np.nan_to_num(rows[name], nan=np.inf)
    outside = (y < low) | (y > high)
    groups = {part: ((rows["part"] == part) & ~outside, style) for part, style in STYLES.items()}
    groups["off the scale"] = outside, Style(GREY, marker="x")
    marks: list[Mark] = []
    for legend, (keep, style) in groups.items():
        tips = [
            f"{row['period']}: corrected {row['corrected']:.4g}, reference {row['reference']:.4g}"
            for row in take(rows, keep).rows()
        ]
        if tips:
            marks.append(Points(x[keep], np.clip(y[keep], low, high), style, legend, 4, 0.55, tips))
    return marks, (int(outside.sum()), len(y)) if outside.any() else None


def _without_place(rows: Table) -> Table:
    return Table({name: values for name, values in rows.columns.items() if name != "place"})
