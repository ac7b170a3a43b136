"""A study of two (method, readings) pairs, on a file's sealed tasks."""

from dataclasses import replace

import numpy as np

from adaptation_core.base import (
    Floats,
    InputError,
    Integers,
    Steps,
    Table,
    from_rows,
    quote,
    shortlist,
)
from adaptation_core.base.rounding import error_magnitude
from adaptation_core.experiments.experiment import Request, Run
from adaptation_core.experiments.readings.fleet import Fleet, Fold
from adaptation_core.experiments.readings.methods import STATUSES
from adaptation_core.experiments.readings.scoring import score
from adaptation_core.studies.paired import count_diverged, paired_columns
from adaptation_core.studies.readings_plan import PAIRS, ReadingsPlan
from adaptation_core.studies.verdict import failed_runs

_UNDERDETERMINED, _UNSTABLE, _DIVERGED = map(STATUSES.index, STATUSES[1:])


def compute_readings_study(request: Request[ReadingsPlan]) -> Steps[Run]:
    """Score the pair on the held-out tasks. The ledger says whether that confirms anything."""
    plan = request.settings
    fleet = Fleet(request.data, plan.counts, plan.degree)
    errors, status = yield from _score_pair(fleet, plan)
    tasks = [task for task in fleet.tasks if task.split == "held-out"]
    counted = count_diverged(errors, 0.0, axis=0)
    which = {
        "task": [task.name for task in tasks],
        "group": [task.group for task in tasks],
        "evidence": "development",
    }
    summary = {
        "role": "primary",
        **{key: getattr(plan, key) for key in PAIRS},
        **paired_columns(tasks, counted[0], counted[1], fleet.scale.spread_y),
        "diverged_runs": int(np.isnan(errors).sum()),
        "unstable_runs": int((status == _UNSTABLE).sum()),
    }
    differences = {
        "first_mse": counted[0],
        "second_mse": counted[1],
        "difference": counted[0] - counted[1],
    }
    tables = {"summary": from_rows([summary]), "differences": Table(which | differences)}
    larger = counted.max(axis=0)
    sizes = larger + error_magnitude(larger, fleet.scale.spread_y) + 1e-6 * fleet.scale.spread_y**2
    magnitudes = dict.fromkeys(differences, sizes)
    magnitudes |= dict.fromkeys(("mean_difference", "interval_low", "interval_high"), sizes.max())
    return Run(request, tables, "", (), magnitudes)


def rehearse_readings(request: Request[ReadingsPlan]) -> Steps[list[str]]:
    """Refuse a plan that cannot be scored, and warn of runs that would fail.

    That depends on the sealed tasks' inputs alone, so their outcomes are replaced by zeros.
    """
    plan, data = request.settings, request.data
    tasks = [
        task.marked("training")
        if task.split == "train"
        else replace(task, y=0 * task.y).marked("development")
        for task in data
    ]
    fleet = Fleet(replace(data, tasks=tuple(tasks)), plan.counts, plan.degree)
    _, status = yield from _score_pair(fleet, plan)
    sealed = [quote(task.name) for task in data if task.split == "held-out"]
    if names := [sealed[at] for at in np.flatnonzero((status == _UNDERDETERMINED).any(axis=0))]:
        raise InputError(f"own cannot fit {shortlist(names)} from so few readings. Give it more.")
    diverged, unstable = (int((status == one).sum()) for one in (_DIVERGED, _UNSTABLE))
    if failed := failed_runs(diverged, unstable, status.size):
        return [
            f"On the sealed tasks' inputs, {failed}. One such run makes a study descriptive, so "
            "change the plan before you run it."
        ]
    return []


def _score_pair(fleet: Fleet, plan: ReadingsPlan) -> Steps[tuple[Floats, Integers]]:
    """Both sides' errors and statuses on the held-out tasks, each as (2, tasks)."""
    is_training = np.array([task.split == "train" for task in fleet.tasks])
    fold = Fold(np.flatnonzero(is_training), np.flatnonzero(~is_training))
    methods = list(dict.fromkeys([plan.first, plan.second]))
    scores = yield from score(fleet, [fold], methods, plan)
    rows = [methods.index(name) for name, _ in plan.pairs]
    columns = [fleet.counts.index(count) for _, count in plan.pairs]
    return scores.errors[:, rows, columns].T, scores.status[:, rows, columns].T
