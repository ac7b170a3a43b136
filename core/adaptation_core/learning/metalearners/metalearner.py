"""What every learner takes and gives, and the outer descent that several share."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from adaptation_core.base.arrays import Floats
from adaptation_core.base.steps import Progress, Steps
from adaptation_core.charts.chart import Style
from adaptation_core.learning.models.line import Episodes


class Start(NamedTuple):
    """Where adaptation begins, and the rate of each parameter from there."""

    line: Floats
    rates: Floats


class Cost(NamedTuple):
    """What building a start took. The accounts are separate, and never summed silently."""

    measurements: int = 0
    support_row_uses: int = 0
    query_row_uses: int = 0


class Training(NamedTuple):
    """The training tasks and the settings. `reading` is the line y = x in the tasks' scale."""

    tasks: Episodes
    settings: Any
    backend: Any
    reading: Floats

    def at(self, line: Floats) -> Start:
        """A start at that line with the ordinary inner rate."""
        return Start(line, np.full(2, self.settings.inner_rate))

    def cost(self, support_passes: int, query_passes: int) -> Cost:
        """The cost of that many passes over every training task's support and query."""
        support, query = (int(part.rows.sum()) for part in self.tasks)
        measurements = support * bool(support_passes) + query * bool(query_passes)
        return Cost(measurements, support * support_passes, query * query_passes)


class Learner(NamedTuple):
    """A way to choose a start: begin at `first`, then step against `direction`, if it has one."""

    name: str
    meaning: str
    style: Style
    first: Callable[[Training], Start]
    cost: Callable[[Training], Cost]
    direction: Callable[[Start, Training], Start] | None = None


def load_backend(name: str) -> Any:
    """The module with `adapt` and `meta_gradient` for a backend. JAX is imported only here."""
    module = {"numpy": "gradient_descent", "jax": "jax_backend"}[name]
    return importlib.import_module(f"adaptation_core.learning.adapters.{module}")


def origin(training: Training) -> Start:
    """The line (0, 0)."""
    return training.at(np.zeros(2))


def free(training: Training) -> Cost:
    """The cost of a start that looks at no data."""
    return Cost()


def query_gradient(start: Start, training: Training, first_order: bool = False) -> Start:
    """The gradient of the outer loss, for the line and for the rates."""
    updates = training.settings.meta_inner_updates
    return Start(*training.backend.meta_gradient(*start, training.tasks, updates, first_order))


def query_gradient_cost(training: Training) -> Cost:
    """Each outer update adapts on every support, then reads every query once."""
    outer, inner = training.settings.outer_updates, training.settings.meta_inner_updates
    return training.cost(outer * inner, outer)


def train(learner: Learner, training: Training) -> Steps[Start]:
    """The learner's start. One that diverges comes back as it is, not finite."""
    start = learner.first(training)
    if learner.direction is None:
        return start
    rate, total = training.settings.outer_rate, training.settings.outer_updates
    for done in range(total):
        yield Progress(done, total, f"Meta-training {learner.name}")
        with np.errstate(all="ignore"):
            step = learner.direction(start, training)
            start = Start(start.line - rate * step.line, start.rates - rate * step.rates)
    return start


def stable_outer_rate(learner: Learner, training: Training) -> float:
    """The outer rate below which the line converges: 0 if there is none.

    With every y at zero the direction is linear in the line, so two points give its matrix.
    Learned rates are held at their first value, so for them this is a guide and no guarantee.
    """
    if learner.direction is None:
        return np.inf
    zero = np.zeros(len(training.tasks.support.rows))
    level = Episodes(*(part._replace(mean_y=zero, slope=zero) for part in training.tasks))
    training = training._replace(tasks=level, backend=load_backend("numpy"))
    with np.errstate(all="ignore"):
        matrix = np.array([learner.direction(training.at(one), training).line for one in np.eye(2)])
        if not np.isfinite(matrix).all():
            return 0.0
        values = np.linalg.eigvals(matrix)
        values = values[np.abs(values) > 1e-12 * np.abs(values).max()]
        return max(0.0, float((2 / values).real.min(initial=np.inf)))
