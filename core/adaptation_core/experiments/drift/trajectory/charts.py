"""The agents' errors through time: averaged over each task, raw, and raw up close."""

import math
from collections.abc import Mapping

import numpy as np

from adaptation_core.base import Table, plural, take
from adaptation_core.charts.chart import Axis, Band, Chart, Line, Mark, Points, log_axis
from adaptation_core.charts.styles import BLUE, GREEN, OCHRE, PINK, Style
from adaptation_core.experiments.drift.phrases import method
from adaptation_core.experiments.drift.settings import TrajectorySettings
from adaptation_core.experiments.experiment import Request

_AGENTS = {
    "itl": ("Restarting ITL", Style(OCHRE, "dashed", "triangle")),
    "itl-continue": ("Continuing ITL", Style(PINK, "solid", "square", hollow=True)),
    "window": ("Window of {window:,}", Style(GREEN, "dotted", "diamond")),
    "jtl": ("JTL", Style(BLUE, "dashdot", "circle")),
}
_CLOSE_UP_TASKS, _MARKERS = 3, 20
_SMALLEST_SHARE = 1e-12


def ranking(agents: Table) -> str:
    """Each agent's ALE, from the least."""
    rows = sorted(agents.rows(), key=lambda row: float(f"{row['ale']:.9g}"))
    return ", ".join(f"{_AGENTS[row['agent']][0].format(**row)} ({row['ale']:.3g})" for row in rows)


def charts(request: Request[TrajectorySettings], tables: Mapping[str, Table]) -> list[Chart]:
    """The mean of each task, the last few tasks update by update, and the whole raw run."""
    settings = request.settings
    updates, shown = tables["updates"], min(_CLOSE_UP_TASKS, settings.tasks)
    cell = f"N = {settings.duration:,}, σ² = {settings.drift:.3g}"
    means = (
        f"Each point is an agent's mean error over one task ({method(settings)}). Over the whole "
        f"run, from least error to most: {ranking(tables['agents'])}."
    )
    if settings.used_window() == 1:
        means += " A window of 1 is continuing ITL, so those two lines coincide."
    if settings.engine == "simulate":
        means += " Bands are two standard errors wide on each side."
    if settings.engine == "simulate" and not settings.rows:
        exact = Table({**tables["agents"].columns, "ale": tables["agents"]["exact_ale"]})
        means += f" The exact values: {ranking(exact)}."
    close_up = (
        "The teacher moves as each task begins, so the error jumps. What an agent then learns away "
        "is its transient error, and the level where it would settle is its stationary error."
    )
    whole = (
        "The error just before single updates, with one tooth for each task. Long tasks are "
        "sampled, most closely at their start."
    )
    last = take(updates, updates["task"] > settings.tasks - shown)
    return [
        _chart(f"Mean of each task: {cell}", tables["task_means"], "task", means),
        _chart(f"The last {plural(shown, 'task')}: {cell}", last, "update", close_up),
        _chart(f"The whole run: {cell}", updates, "update", whole, dense=True),
    ]


def _chart(title: str, table: Table, across: str, summary: str, *, dense: bool = False) -> Chart:
    """Errors too small for a logarithmic axis are drawn at its foot, and counted."""
    errors, places = table["error"], table[across]
    top = errors.max() if errors.max() > 1e-200 else 1.0
    floor = max(errors.min(), top * _SMALLEST_SHARE)
    y = log_axis("Error ½‖θ − θ*‖²", [floor, top])
    marks: list[Mark] = []
    for agent, (name, style) in _AGENTS.items():
        rows = table.where(agent=agent)
        label, x = name.format(window=rows["window"][0]), rows[across]
        height, reach = np.maximum(rows["error"], floor), 2 * rows["error_se"]
        if reach.any() and not dense:
            marks.append(Band(x, np.maximum(height - reach, y.low), height + reach, style))
        marked = slice(None, None, math.ceil(len(rows) / _MARKERS))
        tips = [
            f"{label}, {across} {row[across]:,}: {row['error']:.3g}"
            + (f" ± {row['error_se']:.2g}" if row["error_se"] else "")
            for row in take(rows, marked).rows()
        ]
        marks += [
            Line(x, height, Style(style.colour), label, width=1.0, alpha=0.6)
            if dense
            else Line(x, height, style._replace(marker=""), label),
            Points(x[marked], height[marked], style, label, size=6.0, tips=tips),
        ]
    x_label = "Task" if across == "task" else "Updates since the start"
    x_axis = Axis(x_label, float(places.min()) - 0.5, float(places.max()) + 0.5)
    clipped = int((errors < floor).sum())
    return Chart(
        title, x_axis, y, marks, summary, table, (clipped, len(table)) if clipped else None
    )
