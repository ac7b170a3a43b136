"""One task at one budget: the lines against its points, and their paths over its error surface."""

from collections.abc import Mapping

import numpy as np

from adaptation_core.base import Floats, Table, format_number, plural, select
from adaptation_core.charts.chart import Axis, Chart, Line, Mark, Points
from adaptation_core.charts.styles import GREY, INK, Style
from adaptation_core.datasets.tasks import Task, join_rows
from adaptation_core.experiments.experiment import Request
from adaptation_core.learning.adapters.adapter import Initialization
from adaptation_core.learning.adapters.gradient_descent import descent_path
from adaptation_core.learning.episodes import make_episodes
from adaptation_core.learning.metalearners import META_LEARNERS
from adaptation_core.learning.models.line import LINE, Moments
from adaptation_core.learning.scale import Scale

_MOST_POINTS = 400
_LEVELS = (0.02, 0.1, 0.25, 0.5, 1, 2, 4)


def fit_chart(request: Request, tables: Mapping[str, Table], task: Task, updates: int) -> Chart:
    """Each start's line after `updates`, with the support that moved it and the query."""
    rows = tables["curves"].where(task=task.name)
    now = rows.where(updates=updates)
    across = _span(task.x, 0.1)
    ends = np.array(across)
    marks: list[Mark] = []
    if task.coefficients:
        x = np.linspace(*across, 41)
        slope, intercept, curvature = task.coefficients
        truth = slope * x + intercept + curvature * x**2
        marks.append(Line(x, truth, Style(GREY), "task", width=6, alpha=0.25))
    with np.errstate(all="ignore"):
        for row in now.rows():
            style = META_LEARNERS[row["initialization"]].style._replace(marker="")
            y = row["slope"] * ends + row["intercept"]
            marks.append(Line(ends, y, style, row["initialization"], width=2.6))
        first = rows.where(updates=0)
        begun = LINE.predict(np.column_stack([first["slope"], first["intercept"]]), ends)
    is_support = np.asarray(task.is_support)
    for label, which, style in (
        ("query", ~is_support, Style(INK, marker="circle", hollow=True)),
        ("support", is_support, Style(INK, marker="circle")),
    ):
        stride = -(-int(which.sum()) // _MOST_POINTS)
        x, y = task.x[which][::stride], task.y[which][::stride]
        tips = [f"{label} ({a:.4g}, {b:.4g})" for a, b in zip(x, y, strict=True)]
        label += f" (1 in {stride} shown)" if stride > 1 else ""
        is_few = len(x) <= 30
        marks.append(Points(x, y, style, label, 10 if is_few else 5, 1 if is_few else 0.4, tips))
    told = "; ".join(
        f"{row['initialization']} {_equation(row, request.data.negligible)}" for row in now.rows()
    )
    return Chart(
        f"The line on {task.name}",
        Axis(request.data.x_label, *across),
        Axis(request.data.y_label, *_span(task.y, 0.12, also=begun.ravel())),
        marks,
        f"After {plural(updates, 'update')}: {told}.",
        select(now, "initialization", "updates", "slope", "intercept"),
        evidence=task.evidence,
    )


def surface_chart(request: Request, tables: Mapping[str, Table], task: Task, updates: int) -> Chart:
    """Rings of equal query error over (w, b), and each start's path up to `updates`."""
    scale = request.settings.scale_of(request.data)
    support, query = make_episodes(LINE, scale, join_rows([task]))
    best = np.array([query.slope[0], query.mean_y[0] - query.slope[0] * query.mean_x[0]])
    marks: list[Mark] = [
        Line(*_ring(query, level), Style(GREY), "equal error" if level == 1 else "", 1, 0.55)
        for level in _LEVELS
    ]
    floor = format_number(query.floor[0], 3, request.data.negligible)
    tip = [f"best possible line: error {floor}"]
    marks.append(Points(best[:1], best[1:], Style(INK, marker="x"), "best line", 11, tips=tip))
    seen = [best[None]]
    budgets = [budget for budget in request.settings.budgets if budget < updates]
    for row in tables["starts"].rows():
        name, style = row["initialization"], META_LEARNERS[row["initialization"]].style
        line = np.array([row["scaled_slope"], row["scaled_intercept"]])
        rates = np.array([row["slope_rate"], row["intercept_rate"]])
        with np.errstate(all="ignore"):
            whole = descent_path(
                LINE, Initialization(line, rates), support, request.settings.budgets[-1]
            )[:, 0]
        seen.append(whole[[0, -1]])
        w, b = whole[: updates + 1].T
        tips = [f"{name}, {plural(k, 'update')}: w {w[k]:.3g}, b {b[k]:.3g}" for k in budgets]
        tip = [f"{name} now: w {w[-1]:.3g}, b {b[-1]:.3g}"]
        marks += [
            Line(w[:_MOST_POINTS], b[:_MOST_POINTS], style._replace(marker=""), name, 2.2),
            Points(w[budgets], b[budgets], style, size=6, tips=tips),
            Points(w[-1:], b[-1:], style, name, size=12, tips=tip),
        ]
    points = np.concatenate(seen)
    units = "" if scale == Scale() else ", scaled"
    rows = tables["curves"].where(task=task.name)
    return Chart(
        "The path to the best line",
        Axis(f"Slope w{units}", *_span(best[0] + np.array([-0.3, 0.3]), 0.15, points[:, 0])),
        Axis(f"Intercept b{units}", *_span(best[1] + np.array([-0.5, 0.5]), 0.15, points[:, 1])),
        marks,
        f"Each point is a line, and the rings are levels of query error. The best line, at the "
        f"cross, has error {floor}.",
        select(rows, "initialization", "updates", "slope", "intercept", "query_mse"),
        evidence=task.evidence,
    )


def _ring(query: Moments, excess: float) -> tuple[Floats, Floats]:
    """The lines whose error is `excess` above the floor."""
    angle = np.linspace(0, 2 * np.pi, 61)
    w = query.slope + np.sqrt(excess / max(query.variance[0], 1e-6)) * np.cos(angle)
    return w, query.mean_y - w * query.mean_x + np.sqrt(excess) * np.sin(angle)


def _span(values: Floats, margin: float, also: Floats | None = None) -> tuple[float, float]:
    """An axis around `values`, widened for those of `also` that have not run away."""
    low, high = float(values.min()), float(values.max())
    if also is not None:
        reach = 8 * (high - low or max(abs(high), 1))
        near = also[(also > low - reach) & (also < high + reach)]
        low, high = float(near.min(initial=low)), float(near.max(initial=high))
    pad = margin * (high - low) or max(abs(high), 1) / 2
    return low - pad, high + pad


def _equation(row: Mapping[str, float], negligible: float) -> str:
    slope, intercept = row["slope"], row["intercept"]
    if np.isnan(slope + intercept):
        return "has diverged"
    sign = "−" if intercept < -negligible else "+"
    w, b = (format_number(value, 3, negligible) for value in (slope, abs(intercept)))
    return "is at " + f"y = {w}x {sign} {b}".replace(" ", "\u00a0")
