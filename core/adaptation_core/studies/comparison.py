"""A study's numbers: every run, each task's paired difference, and the interval over tasks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from adaptation_core.base.arrays import Floats
from adaptation_core.base.errors import InputError
from adaptation_core.base.rounding import DUST, error_size
from adaptation_core.base.steps import Progress, Steps
from adaptation_core.base.tables.table import Table, from_rows, grid, select
from adaptation_core.base.wording import figure, plural
from adaptation_core.charts.chart import GREY, INK, Axis, Band, Chart, Line, Mark, Points, Style
from adaptation_core.datasets.tasks import Task
from adaptation_core.experiments.experiment import Experiment, Findings, Request
from adaptation_core.learning.metalearners import LEARNERS
from adaptation_core.learning.models.line import Episodes, Moments
from adaptation_core.learning.stability import idle_notices, rate_notices
from adaptation_core.learning.training import (
    check_size,
    learn,
    line_sizes,
    measure,
    start_tables,
    y_size,
)
from adaptation_core.studies.designs import repeats, study_tasks
from adaptation_core.studies.interval import t_interval
from adaptation_core.studies.plans import FamilyRun, FileRun
from adaptation_core.studies.verdict import review

MOST_MEASUREMENTS = 30_000_000


def check_study(request: Request) -> None:
    """Refuse a study that is too large, before it is declared."""
    settings = request.settings
    if request.experiment == "family-study":
        tasks, rows = settings.tasks, settings.tasks * len(settings.support + settings.query)
    else:
        held_out = [len(task.x) for task in request.data if task.split == "held-out"]
        tasks, rows = len(held_out), sum(held_out)
    check_size(request, tasks * settings.repeats)
    if rows * settings.repeats > MOST_MEASUREMENTS:
        raise InputError(
            f"This study is too large: its repeats read {rows * settings.repeats:,} rows, and the "
            f"limit is {MOST_MEASUREMENTS:,}. Use fewer repeats."
        )


def compute(request: Request) -> Steps[Findings]:
    """Run every task and repeat. Whether that confirms anything is for the ledger to say."""
    check_study(request)
    settings, tasks = request.settings, study_tasks(request)
    learned = yield from learn(request)
    drawn: list[Episodes] = []
    for episodes in repeats(request, tasks, learned.scale):
        yield Progress(len(drawn), settings.repeats, "Drawing the repeats")
        drawn.append(episodes)
    # (repeat, support or query, moment, task) becomes one run for each task and repeat.
    parts = np.array(drawn).transpose(1, 2, 3, 0).reshape(2, len(Moments._fields), -1)
    episodes = Episodes(Moments(*parts[0]), Moments(*parts[1]))
    _, errors = yield from measure(learned, episodes)
    counted = np.where(np.isnan(errors), settings.diverged_error, errors)
    pair = [settings.initializations.index(name) for name in (settings.first, settings.second)]
    by_task = (counted / settings.repeats).reshape(len(tasks), -1, *errors.shape[1:]).sum(axis=1)
    first, second = by_task[:, pair[0]], by_task[:, pair[1]]
    which = {
        "task": [task.name for task in tasks],
        "group": [task.group for task in tasks],
        "evidence": "development",
    }
    primary = settings.budgets.index(settings.budget)
    differences = {
        **which,
        "first_mse": first[:, primary],
        "second_mse": second[:, primary],
        "difference": (first - second)[:, primary],
    }
    runs = {
        **grid(
            which,
            {"repeat": np.arange(1, settings.repeats + 1)},
            {"initialization": settings.initializations},
            {"updates": settings.budgets},
        ),
        "query_mse": errors.ravel(),
        "counted_mse": counted.ravel(),
        "status": np.array(["ok", "diverged"], dtype=object)[np.isnan(errors).ravel().astype(int)],
    }
    diverged = np.isnan(errors[:, pair]).sum(axis=(0, 1))
    y = y_size(learned, episodes)
    tables = {
        "summary": _summary(settings, tasks, first, second, diverged, y),
        "differences": Table(differences),
        "runs": Table(runs),
        **start_tables(learned),
    }
    unstable = rate_notices(learned, episodes)
    notices = idle_notices(learned) + unstable
    if request.experiment == "file-study" and settings.repeats > 1:
        notices.append("In place of the support rule, each repeat drew its support at random.")
    larger = np.maximum(first, second)
    order = [settings.budgets.index(budget) for budget in tables["summary"]["updates"]]
    sizes = line_sizes(learned, y) | _sizes(
        counted.ravel(), larger[:, primary], larger.max(axis=0)[order], y
    )
    return Findings(tables, "", tuple(notices), sizes, bool(unstable))


def _sizes(runs: Floats, by_task: Floats, by_budget: Floats, y: float) -> dict[str, Any]:
    """A difference of errors has the rounding of the errors themselves."""
    run, task, budget = (error_size(part, y) for part in (runs, by_task, by_budget))
    return {
        **dict.fromkeys(("query_mse", "counted_mse"), run),
        **dict.fromkeys(("first_mse", "second_mse", "difference"), task + by_task),
        **dict.fromkeys(("mean_difference", "interval_low", "interval_high"), budget + by_budget),
    }


def _summary(
    settings: Any, tasks: list[Task], first: Floats, second: Floats, diverged: Any, y: float
) -> Table:
    # A unit is a group where there are groups. Two copies of one task are one unit as well.
    unit_of: dict[str, str] = {}
    keys = [unit_of.setdefault(task.fingerprint, task.group or task.fingerprint) for task in tasks]
    _, unit, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    rows = []
    for place, budget in enumerate(settings.budgets):
        ours, theirs = (np.bincount(unit, part[:, place] / sizes[unit]) for part in (first, second))
        larger = np.maximum(ours, theirs)
        is_tie = np.abs(ours - theirs) <= DUST * (larger + error_size(larger, y))
        interval = t_interval(np.where(is_tie, 0.0, ours - theirs))
        rows.append(
            {
                "role": "primary" if budget == settings.budget else "exploratory",
                "first": settings.first,
                "second": settings.second,
                "updates": budget,
                "mean_difference": interval.mean,
                "interval_low": interval.low,
                "interval_high": interval.high,
                "unit": "group" if any(task.group for task in tasks) else "task",
                "units": len(sizes),
                "wins": int(((ours < theirs) & ~is_tie).sum()),
                "losses": int(((ours > theirs) & ~is_tie).sum()),
                "ties": int(is_tie.sum()),
                "diverged_runs": int(diverged[place]),
            }
        )
    return from_rows(sorted(rows, key=lambda row: row["role"] != "primary"))


def charts(request: Request, tables: Mapping[str, Table]) -> list[Chart]:
    """Every task's paired difference, in order, with the mean and its interval."""
    settings, primary = request.settings, next(tables["summary"].rows())
    table = tables["differences"]
    order = np.argsort(table["difference"], kind="stable")
    values, names = table["difference"][order], table["task"][order]
    rank, ends = np.arange(1, len(values) + 1), [0, len(values) + 1]
    mean, low, high = (primary[key] for key in ("mean_difference", "interval_low", "interval_high"))
    marks: list[Mark] = [
        Band(ends, [low] * 2, [high] * 2, Style(INK), "95% interval"),
        Line(ends, [0, 0], Style(GREY, "dashed"), width=1),
        Line(ends, [mean] * 2, Style(INK), "mean difference", 1.5),
    ]
    for name, side in ((settings.first, values <= 0), (settings.second, values > 0)):
        tips = [f"{task}: {figure(v)}" for task, v in zip(names[side], values[side], strict=True)]
        size = 7 if len(values) <= 100 else 3
        label = f"{name} is better"
        marks.append(Points(rank[side], values[side], LEARNERS[name].style, label, size, tips=tips))
    extent = np.array([0, low, high, *values])
    bottom, top = np.nanmin(extent), np.nanmax(extent)
    pad = 0.06 * (top - bottom) or 1.0
    return [
        Chart(
            f"Each task's difference after {plural(settings.budget, 'update')}",
            Axis("Tasks, in order of their difference", ends[0], ends[1]),
            Axis(f"Error: {settings.first} − {settings.second}", bottom - pad, top + pad),
            marks,
            f"Below zero, {settings.first} did better. It won on {primary['wins']:,} and lost on "
            f"{primary['losses']:,} of {plural(primary['units'], primary['unit'])}.",
            select(table, "task", "first_mse", "second_mse", "difference"),
        )
    ]


_SHOWN = (
    "verdict",
    "updates",
    "mean_difference",
    "interval_low",
    "interval_high",
    "wins",
    "losses",
)
FAMILY_STUDY = Experiment(
    "Predeclared study",
    FamilyRun,
    compute,
    charts,
    _SHOWN,
    review=review,
    tables=("summary", "differences", "runs", "starts", "costs", "studies"),
)
FILE_STUDY = FAMILY_STUDY._replace(settings=FileRun)
