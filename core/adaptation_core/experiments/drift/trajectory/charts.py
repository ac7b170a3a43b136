"""The agents' errors through time: up close, averaged over each task, and averaged so far."""

import math
from collections.abc import Mapping

import numpy as np

from adaptation_core.base import Table, plural, take
from adaptation_core.charts.chart import Axis, Band, Chart, Line, Mark, Points, log_axis
from adaptation_core.charts.styles import BLUE, GREEN, OCHRE, PINK, Style
from adaptation_core.experiments.drift.phrases import method
from adaptation_core.experiments.drift.settings import TrajectorySettings
from adaptation_core.experiments.experiment import Request

LOOKS = {
    "itl": ("Keep nothing (restarting ITL)", Style(OCHRE, "dashed", "triangle")),
    "itl-continue": (
        "Keep only the line (continuing ITL)",
        Style(PINK, "solid", "square", hollow=True),
    ),
    "window": ("Keep a window of {window:,}", Style(GREEN, "dotted", "diamond")),
    "jtl": ("Keep everything (JTL)", Style(BLUE, "dashdot", "circle")),
}
"""Each agent's name in a legend, and its style."""

_CLOSE_UP_TASKS, _MARKERS = 3, 20
_SMALLEST_SHARE = 1e-12


def ranking(agents: Table) -> str:
    """Each agent's ALE, from the least."""
    rows = sorted(agents.rows(), key=lambda row: float(f"{row['ale']:.9g}"))
    names = (LOOKS[row["agent"]][0].format(**row).replace("Keep", "keep") for row in rows)
    return "; ".join(f"{name}, {row['ale']:.3g}" for name, row in zip(names, rows, strict=True))


def charts(request: Request[TrajectorySettings], tables: Mapping[str, Table]) -> list[Chart]:
    """The mean of each task, the last few tasks update by update, and the average so far."""
    settings = request.settings
    updates, shown = tables["updates"], min(_CLOSE_UP_TASKS, settings.tasks)
    cell = f"{plural(settings.duration, 'update')}, drift {settings.drift:.3g}"
    means = f"Each point is a learner's mean error over one task ({method(settings)})."
    if settings.used_window() == 1:
        means += " A window of 1 keeps only the line, so those two curves coincide."
    if settings.engine == "simulate":
        means += " Bands are two standard errors wide on each side."
    close_up = (
        "The teacher moves as each task begins, so the error jumps. What a learner then learns "
        "away is its transient error, and the level where it would settle is its stationary error."
    )
    so_far = (
        "The lowest curve is the learner that has done best so far. Each ends at its average "
        f"lifelong error (ALE): {ranking(tables['agents'])}."
    )
    if settings.engine == "simulate" and not settings.rows:
        exact = Table({**tables["agents"].columns, "ale": tables["agents"]["exact_ale"]})
        so_far += f" The exact values: {ranking(exact)}."
    last = take(updates, updates["task"] > settings.tasks - shown)
    ending = f"The last {shown} tasks" if shown > 1 else "The only task"
    return [
        agents_chart(f"Mean of each task: {cell}", tables["task_means"], "task", means),
        agents_chart(f"{ending}: {cell}", last, "update", close_up),
        agents_chart(f"Average so far: {cell}", _so_far(tables["task_means"]), "task", so_far),
    ]


def _so_far(means: Table) -> Table:
    """Each agent's mean error up to the end of each task.

    Errors of different tasks are correlated, so the standard errors do not carry over.
    """
    sums = means["error"].reshape(len(LOOKS), -1).cumsum(axis=1).ravel()
    kept = {name: column for name, column in means.columns.items() if name != "error_se"}
    return Table({**kept, "error": sums / means["task"]})


def agents_chart(title: str, table: Table, across: str, summary: str) -> Chart:
    """Each agent's error against a column. One too small for the axis is drawn at its foot."""
    errors, places = table["error"], table[across]
    top = errors.max() if errors.max() > 1e-200 else 1.0
    floor = max(errors.min(), top * _SMALLEST_SHARE)
    y = log_axis("Error ½‖θ − θ*‖²", [floor, top])
    marks: list[Mark] = []
    for agent, (name, style) in LOOKS.items():
        rows = table.where(agent=agent)
        label, x = name.format(window=rows["window"][0]), rows[across]
        height = np.maximum(rows["error"], floor)
        reach = 2 * rows["error_se"] if "error_se" in rows.columns else np.zeros(len(rows))
        if reach.any():
            marks.append(Band(x, np.maximum(height - reach, y.low), height + reach, style))
        marked = slice(None, None, math.ceil(len(rows) / _MARKERS))
        tips = [
            f"{label}, {across} {row[across]:,}: {row['error']:.3g}"
            + (f" ± {row['error_se']:.2g}" if row.get("error_se") else "")
            for row in take(rows, marked).rows()
        ]
        marks += [
            Line(x, height, style._replace(marker=""), label),
            Points(x[marked], height[marked], style, label, size=6.0, tips=tips),
        ]
    x_label = "Task" if across == "task" else "Updates since the start"
    x_axis = Axis(x_label, float(places.min()) - 0.5, float(places.max()) + 0.5)
    clipped = int((errors < floor).sum())
    return Chart(
        title, x_axis, y, marks, summary, table, (clipped, len(table)) if clipped else None
    )
