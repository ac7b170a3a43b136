"""Adaptation curves: each start's query error after each budget of support updates."""

from collections.abc import Sequence

import numpy as np

from adaptation_core.base.arrays import Flags
from adaptation_core.base.rounding import DUST, error_size
from adaptation_core.base.steps import Steps
from adaptation_core.base.tables.table import Table, grid
from adaptation_core.base.wording import plural, shortlist
from adaptation_core.datasets.tasks import Task
from adaptation_core.experiments.curves.charts import AXIS_TOP, report_charts
from adaptation_core.experiments.curves.targets import target_columns
from adaptation_core.experiments.experiment import Experiment, Findings, Request
from adaptation_core.learning.settings import FileSettings, LessonSettings
from adaptation_core.learning.stability import idle_notices, rate_notices
from adaptation_core.learning.training import (
    check_size,
    finite,
    learn,
    line_sizes,
    measure,
    start_tables,
    y_size,
)


def compute(request: Request) -> Steps[Findings]:
    """The curves of every task that the gate let through."""
    settings = request.settings
    tasks = [task for task in request.data if task.is_visible]
    check_size(request, len(request.data.tasks))
    learned = yield from learn(request)
    episodes = learned.scale.episodes(tasks)
    lines, errors = yield from measure(learned, episodes)

    which = {"task": [task.name for task in tasks], "evidence": [task.evidence for task in tasks]}
    starts = {"initialization": list(learned.starts)}
    adapts = np.array([start.rates.any() for start in learned.starts.values()])
    uses = episodes.support.rows[:, None, None] * np.outer(adapts, settings.budgets)
    each = errors[0].size
    y, floors = y_size(learned, episodes), np.repeat(finite(episodes.query.floor), each)
    with np.errstate(all="ignore"):
        original = finite(learned.scale.original(lines))
        original_errors = finite(errors * learned.scale.spread_y**2)
        size = error_size(errors, y)
        change_size = size + size[..., :1] + 1000 * errors[..., :1]
        sizes = {
            **line_sizes(learned, y),
            "query_mse": size.ravel(),
            "query_mse_original": size.ravel() * learned.scale.spread_y**2,
            "change": change_size.ravel(),
            "floor": error_size(floors, y),
        }
    change = errors - errors[..., :1]
    curves = {
        **grid(which, starts, {"updates": settings.budgets}),
        "query_mse": errors.ravel(),
        "query_mse_original": original_errors.ravel(),
        "change": change.ravel(),
        "floor": floors,
        "clipped": ~(errors <= AXIS_TOP).ravel(),
        "status": np.where(np.isnan(errors), "diverged", "ok").ravel(),
        "measurements": np.minimum(uses, episodes.support.rows[:, None, None]).ravel(),
        "support_row_uses": uses.ravel(),
        "query_row_uses": np.repeat(episodes.query.rows, each),
        "slope": original[..., 0].ravel(),
        "intercept": original[..., 1].ravel(),
    }
    targets = {**grid(which, starts), **(yield from target_columns(learned, episodes, y))}
    tables = {"curves": Table(curves), **start_tables(learned), "targets": Table(targets)}
    unstable = rate_notices(learned, episodes)
    rose = (change > DUST * change_size) | (np.isnan(errors) & ~np.isnan(errors[..., :1]))
    notices = idle_notices(learned) + unstable + _worse(tasks, rose[..., -1].any(axis=1))
    return Findings(tables, _claim(tasks), tuple(notices), sizes, bool(unstable))


def _worse(tasks: Sequence[Task], ended_worse: Flags) -> list[str]:
    names = [
        task.name
        for task, worse in zip(tasks, ended_worse, strict=True)
        if worse and task.split == "held-out"
    ]
    if not names:
        return []
    return [f"Adapting made the error worse, from at least one start, on {shortlist(names)}."]


def _claim(tasks: Sequence[Task]) -> str:
    opened = [task.name for task in tasks if task.split == "held-out"]
    if not opened:
        return (
            f"These results describe {plural(len(tasks), 'training task')} only, "
            "and support no claim about held-out or future tasks."
        )
    beyond = "future tasks or real sensors" if tasks[0].coefficients else "any other task or sensor"
    return (
        f"These results are development evidence about {plural(len(opened), 'opened task')} "
        f"({shortlist(opened)}), and support no claim about {beyond}."
    )


_SHOWN = ("task", "evidence", "initialization", "updates", "query_mse", "change", "clipped")
LESSON_CURVES = Experiment(
    "Adaptation curves",
    LessonSettings,
    compute,
    report_charts,
    _SHOWN,
    tables=("curves", "starts", "costs", "targets"),
)
FILE_CURVES = LESSON_CURVES._replace(
    title="Calibration curves",
    settings=FileSettings,
    shown=(*_SHOWN[:5], "query_mse_original", "clipped"),
)
