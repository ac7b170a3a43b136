"""A stream's charts: the error of each window, and the drifting line."""

from collections.abc import Mapping

import numpy as np

from adaptation_core.base import Flags, Floats, Table, plural, select, take
from adaptation_core.charts.chart import Axis, Chart, Line, Mark, Points
from adaptation_core.charts.styles import BLUE, GREEN, GREY, ORANGE, Style
from adaptation_core.experiments.experiment import Request
from adaptation_core.experiments.stream.periods import DEVELOPMENT, HELD_OUT

_STYLES = {DEVELOPMENT: Style(BLUE, "solid", "circle"), HELD_OUT: Style(ORANGE, "dashed", "square")}
_MOST_POINTS = 600


def stream_charts(request: Request, tables: Mapping[str, Table]) -> list[Chart]:
    """Error against window, then slope and intercept over time."""
    errors, lines = tables["windows"], tables["lines"]
    window = int(errors.where(chosen=True)["window"][0])
    x_label, y_label = request.data.x_label, request.data.y_label
    return [
        _error_chart(errors, y_label),
        _drift_chart(lines, "slope", f"Slope ({y_label} per {x_label})", window),
        _drift_chart(lines, "intercept", f"Intercept ({y_label})", window),
    ]


def _error_chart(errors: Table, y_label: str) -> Chart:
    marks: list[Mark] = []
    for part, style in _STYLES.items():
        if len(rows := errors.where(part=part)):
            tips = [
                f"{part}, window {row['window']:,}: MSE {row['mse']:.4g} ({row['role']})"
                for row in rows.rows()
            ]
            marks.append(Line(rows["window"], rows["mse"], style, part, tips=tips))
    chosen = errors.where(chosen=True)
    ring = Style(GREEN, marker="diamond", hollow=True)
    marks.append(Points(chosen["window"], chosen["mse"], ring, "chosen", size=20))

    finite = errors["mse"][np.isfinite(errors["mse"])]
    low, high = finite.min(initial=np.inf), finite.max(initial=0)
    label = f"MSE ({y_label}, squared)"
    if 0 < 20 * low < high:
        y_axis = Axis(label, low / 1.5, high * 1.5, log=True)
    else:
        y_axis = Axis(label, 0, 1.1 * high or 1)
    windows = errors["window"]
    return Chart(
        "Error against window",
        Axis("Window (periods kept)", windows.min() / 1.2, windows.max() * 1.2, log=True),
        y_axis,
        marks,
        _error_summary(errors),
        select(errors, "window", "part", "periods", "mse", "role"),
    )


def _error_summary(errors: Table) -> str:
    tuning, held_out = next(errors.where(chosen=True).rows()), errors.where(part=HELD_OUT)
    if np.isnan(tuning["mse"]):
        return "Every window's development error is too large to compute."
    summary = (
        "A short window has few rows to fit, and a long one keeps rows that are out of date. "
        f"Keeping {plural(tuning['window'], 'period')} did best in development "
        f"(MSE {tuning['mse']:.3g})."
    )
    if not len(held_out):
        return f"{summary} That is a tuning score: the result is in the sealed held-out part."
    result = next(held_out.where(role="headline").rows(), None)
    if result is None:
        return (
            f"{summary} None of these windows was recorded before any held-out row was known, "
            "so every held-out error is exploratory."
        )
    if np.isnan(result["mse"]):
        return f"{summary} The held-out error is too large to compute."
    which = "it" if result["chosen"] else f"the recorded window of {result['window']:,}"
    summary += f" Held out, {which} gave {result['mse']:.3g}: that is the result."
    better = [row for row in held_out.rows() if row["mse"] < result["mse"]]
    if better:
        best = min(better, key=lambda row: row["mse"])
        summary += (
            f" A window of {best['window']:,} would have given {best['mse']:.3g}, "
            "but only hindsight could pick it."
        )
    return summary


def _drift_chart(lines: Table, name: str, label: str, window: int) -> Chart:
    count = len(lines)
    step = -(-count // _MOST_POINTS)
    shown = take(lines, slice(None, None, step))
    place = np.arange(1, count + 1, step)
    own, fitted = shown[name], shown[f"window_{name}"]
    low, high = _limits(own, fitted)
    drawn = np.clip(own, low, high)
    outside = (own < low) | (own > high)

    def points(keep: Flags, style: Style, legend: str) -> list[Mark]:
        tips = [
            f"{period}: {name} {value:.4g}"
            for period, value in zip(shown["period"][keep], own[keep], strict=True)
        ]
        return [Points(place[keep], drawn[keep], style, legend, 5, 0.7, tips)] if tips else []

    marks = points(outside, Style(GREY, marker="x"), "off the scale")
    for part, style in _STYLES.items():
        marks += points((shown["part"] == part) & np.isfinite(own) & ~outside, style, part)
    marks.append(Line(place, fitted, Style(GREEN), f"window of {window:,}"))
    ticks = {
        float(at + 1): str(lines["period"][at])[:16]
        for at in (count // 8, count // 2, count - 1 - count // 8)
    }
    summary = (
        f"Each point is the {name} fitted to one period alone, where it has two distinct x. The "
        f"line is the {name} that predicted it, from up to {plural(window, 'period')} before. "
        "Points that move together show drift; scatter around the line is noise."
    )
    return Chart(
        f"{name.capitalize()} over time",
        Axis("Period", 0, count + 1, ticks=ticks),
        Axis(label, low, high),
        marks,
        summary + (f" One period in {step:,} is shown." if step > 1 else ""),
        select(shown, "period", "part", name, f"window_{name}"),
        clipped=(int(outside.sum()), int(np.isfinite(own).sum())) if outside.any() else None,
    )


def _limits(own: Floats, fitted: Floats) -> tuple[float, float]:
    """An axis for the whole fitted line and the bulk of the points, which a few wild ones skip."""
    own, fitted = own[np.isfinite(own)], fitted[np.isfinite(fitted)]
    if len(own):
        lower, upper = np.quantile(own, [0.25, 0.75])
        own = own[(own >= lower - 3 * (upper - lower)) & (own <= upper + 3 * (upper - lower))]
    values = np.concatenate([own, fitted])
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    margin = max(0.08 * (high - low), 1e-6 * abs(high)) or 1.0
    return low - margin, high + margin
