"""The window formula beside what is measured: the best window, and the cost of each one."""

from collections.abc import Mapping

import numpy as np

from adaptation_core.base import Table, plural
from adaptation_core.charts.chart import Chart, Line, Mark, Points, log_axis
from adaptation_core.charts.styles import BLUE, GREEN, ORANGE, VIOLET, Style
from adaptation_core.experiments.drift.phrases import method
from adaptation_core.experiments.drift.settings import PhaseSettings

FORMULA = Style(VIOLET, "dashed")
BEST = Style(GREEN, marker="diamond")

_WHY_FRESH = (
    "With fresh rows, old tasks offer nothing that the current one lacks. The formula credits a "
    "longer window with smaller jumps of its target, but that target trails the teacher, and a "
    "learner still on its way there trails further."
)
_WHY_NEAR_LIMIT = (
    "Near its stability limit, SGD is slow to shake off each jump of its target, and a longer "
    "window makes the jumps smaller. The formula has no term for that limit."
)
_WHY_CHANCE = " In a simulation, a longer window can still come out best by chance."
_WHY_STORED = (
    "With few stored rows, old tasks average out the label noise, which pays while the drift is "
    "small. The formula has no term for stored rows or noise, so its W* ignores the drift."
)


def best_window_chart(settings: PhaseSettings, tables: Mapping[str, Table]) -> Chart:
    """W*, the whole window that it gives, and the best windows, at each duration."""
    table = tables["best_window"]
    firsts = slice(None, None, len(settings.grid_drifts()))
    durations, optima, used = (
        table[name][firsts] for name in ("duration", "formula_optimum", "formula_window")
    )
    drifts_of: dict[tuple[int, int], list[float]] = {}
    for row in table.rows():
        drifts_of.setdefault((row["duration"], row["best_window"]), []).append(row["drift"])
    best_tips = [
        f"N = {duration:,}: W = {window} is best for σ² = {_span(drifts)}"
        for (duration, window), drifts in drifts_of.items()
    ]
    tips = [
        f"N = {duration:,}: W* = {optimum:.3g}, used as {window}"
        for duration, optimum, window in zip(durations, optima, used, strict=True)
    ]
    x, y = np.array(list(drifts_of)).T
    marks: list[Mark] = [
        Line(durations, optima, FORMULA._replace(marker="circle"), "Formula's W*", tips=tips),
        Points(durations, used, Style(VIOLET, "solid", "square", True), "W* as used", 15, 1, tips),
        Points(x, y, BEST, "Best window", tips=best_tips),
    ]
    summary = (
        f"The formula gives W* = {_span(optima.tolist())}, used as {_span(used.tolist())}. The "
        f"window with the least error is {_span(y.tolist())} ({method(settings)}). "
        + _why(settings, int(y.max()))
    )
    return Chart(
        "The formula's window (W*) and the best one",
        log_axis("Task duration N (updates)", durations.tolist()),
        log_axis("Window W (tasks)", [*optima, *used, *y]),
        marks,
        summary,
        table,
    )


def cost_chart(
    settings: PhaseSettings, tables: Mapping[str, Table], duration: int | None = None
) -> Chart:
    """R_B·W + R_T/W and its parts at one of the diagram's durations, by default the shortest."""
    duration = duration or settings.grid_durations()[0]
    table, formula = tables["window_cost"].where(duration=duration), settings.formula(duration)
    windows, measured = table["window"], table["measured_cost"]
    x = log_axis("Window W (tasks)", [formula.optimum / 2, formula.optimum * 2, *windows])
    along = np.geomspace(x.low, x.high, 60)
    rising, falling = formula.instability * along, formula.transient / along
    least = 2 * formula.instability * formula.optimum
    tips = [
        f"W = {row['window']:,}: measured {row['measured_cost']:.3g}; formula {row['cost']:.3g} = "
        f"{row['instability_cost']:.3g} + {row['transient_cost']:.3g}"
        for row in table.rows()
    ]
    optimum = f"W* = {formula.optimum:.3g}"
    y = log_axis(
        "Cost for a drift of 1", [least / 10, *(rising + falling), *measured[measured > 0]]
    )
    marks: list[Mark] = [
        Line(along, rising, Style(ORANGE, "dashed"), "Stale tasks (instability, R_B·W)"),
        Line(along, falling, Style(BLUE, "dotted"), "Chasing (transient, R_T/W)"),
        Line(along, rising + falling, Style(VIOLET), "Their sum", width=3.0),
        Points([formula.optimum], [least], Style(VIOLET, marker="circle"), optimum, tips=[optimum]),
        Points(windows, np.maximum(measured, y.low), BEST, "Measured", tips=tips),
    ]
    summary = (
        "The formula charges a long window for holding stale tasks, and a short one for chasing "
        f"each new task. The two charges balance at {optimum}. Both grow in step with the drift, "
        "so W* does not depend on it. The diamonds are what drift really adds to the lifelong "
        f"error ({method(settings)}); of these windows, that is least at "
        f"W = {windows[measured.argmin()]:,}."
    )
    title = f"The cost of a window, with tasks of {plural(duration, 'update')}"
    return Chart(title, x, y, marks, summary, table)


def _why(settings: PhaseSettings, longest_best: int) -> str:
    if settings.rows:
        return _WHY_STORED
    if longest_best == 1:
        return _WHY_FRESH
    if settings.engine == "exact" or settings.rate > settings.model.stable_rate / 2:
        return _WHY_NEAR_LIMIT
    return _WHY_FRESH + _WHY_CHANCE


def _span(values: list[float]) -> str:
    low, high = (f"{value:.3g}" for value in (min(values), max(values)))
    return low if low == high else f"{low} to {high}"
