"""Learning every chosen start from the training tasks, and measuring it on any task."""

from typing import NamedTuple

import numpy as np

from adaptation_core.base.arrays import Floats
from adaptation_core.base.errors import InputError
from adaptation_core.base.steps import Progress, Steps
from adaptation_core.base.tables.table import Table, from_rows
from adaptation_core.experiments.experiment import Request
from adaptation_core.learning.metalearners import LEARNERS
from adaptation_core.learning.metalearners.metalearner import (
    Cost,
    Start,
    Training,
    load_backend,
    train,
)
from adaptation_core.learning.models.line import Episodes, curvature, mean_squared_error
from adaptation_core.learning.scale import Scale, training_scale

MOST_TASK_UPDATES = 300_000_000
MOST_ROWS = 1_000_000


class Learned(NamedTuple):
    """The starts by name, what each cost, and what they were learned from."""

    starts: dict[str, Start]
    costs: dict[str, Cost]
    scale: Scale
    training: Training


def check_size(request: Request, episodes: int) -> None:
    """Refuse, before any work, to adapt on that many tasks where it would take minutes."""
    settings, starts = request.settings, len(request.settings.initializations)
    trained = sum(task.split == "train" for task in request.data)
    inner = settings.outer_updates * (settings.meta_inner_updates + 1)
    updates = starts * (trained * inner + episodes * max(settings.budgets))
    rows = starts * episodes * len(settings.budgets)
    if updates > MOST_TASK_UPDATES or rows > MOST_ROWS:
        raise InputError(
            f"This run is too large: {updates:,} task updates and {rows:,} result rows, where the "
            f"limits are {MOST_TASK_UPDATES:,} and {MOST_ROWS:,}. "
            "Use fewer starts, budgets, outer updates or tasks."
        )


def learn(request: Request) -> Steps[Learned]:
    """Meta-train. Held-out tasks are never read, so they cannot change a start or the scale."""
    tasks = [task for task in request.data if task.split == "train"]
    if not tasks:
        raise InputError("There is no training task to learn a start from.")
    scale = training_scale(request.data, request.settings)
    backend = load_backend(request.backend)
    training = Training(scale.episodes(tasks), request.settings, backend, scale.reading)
    starts, costs = {}, {}
    for name in request.settings.initializations:
        starts[name] = yield from train(LEARNERS[name], training)
        costs[name] = LEARNERS[name].cost(training)
    return Learned(starts, costs, scale, training)


def measure(learned: Learned, tasks: Episodes) -> Steps[tuple[Floats, Floats]]:
    """The lines (task, start, budget, 2) and their query errors (task, start, budget).

    Updates see the support alone. A value that is not finite is NaN.
    """
    budgets = learned.training.settings.budgets
    lines = np.empty((len(learned.starts), len(budgets), len(tasks.support.rows), 2))
    stride = max(1, min(1000, 200_000 // len(tasks.support.rows)))
    for index, (name, (line, rates)) in enumerate(learned.starts.items()):
        done = 0
        for place, budget in enumerate(budgets):
            while done < budget:
                yield Progress(done, budgets[-1], f"Adapting from {name}")
                updates = min(stride, budget - done)
                with np.errstate(all="ignore"):
                    line = learned.training.backend.adapt(line, rates, tasks.support, updates)
                done += updates
            lines[index, place] = line
    with np.errstate(all="ignore"):
        errors = finite(mean_squared_error(lines, tasks.query))
    return finite(lines).transpose(2, 0, 1, 3), errors.transpose(2, 0, 1)


def finite(values: Floats) -> Floats:
    """The values, with NaN for any that is infinite."""
    return np.where(np.isfinite(values), values, np.nan)


def start_tables(learned: Learned) -> dict[str, Table]:
    """`starts`: each line in the data's units, and as learned. `costs`: what each took."""
    lines, rates = (finite(np.array(part)) for part in zip(*learned.starts.values(), strict=True))
    with np.errstate(all="ignore"):
        original = finite(learned.scale.original(lines))
    starts = Table(
        {
            "initialization": list(learned.starts),
            "slope": original[:, 0],
            "intercept": original[:, 1],
            "scaled_slope": lines[:, 0],
            "scaled_intercept": lines[:, 1],
            "slope_rate": rates[:, 0],
            "intercept_rate": rates[:, 1],
        }
    )
    costs = [{"initialization": name, **cost._asdict()} for name, cost in learned.costs.items()]
    return {"starts": starts, "costs": from_rows(costs)}


def y_size(learned: Learned, tasks: Episodes) -> float:
    """The largest root mean square of y, as it is learned, in these or the training tasks."""
    with np.errstate(all="ignore"):
        squares = [mean_squared_error(np.zeros(2), p) for p in (*tasks, *learned.training.tasks)]
        return float(np.sqrt(np.concatenate(squares).max()))


def line_sizes(learned: Learned, y: float) -> dict[str, float]:
    """The natural size of each column that describes a line, where y has that size."""
    scale, rate = learned.scale, learned.training.settings.inner_rate
    with np.errstate(all="ignore"):
        x = np.sqrt(max(curvature(part)[:, 0, 0].max() for part in learned.training.tasks))
        scaled_slope = float(y / x)
    slope = scaled_slope * scale.spread_y / scale.spread_x
    return {
        "scaled_slope": scaled_slope,
        "scaled_intercept": y,
        "slope": slope,
        "intercept": abs(scale.centre_y) + y * scale.spread_y + slope * abs(scale.centre_x),
        "slope_rate": rate,
        "intercept_rate": rate,
    }
