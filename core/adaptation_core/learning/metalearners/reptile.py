"""Reptile (Nichol, Achiam and Schulman, 2018): move toward the adapted lines. It reads no query."""

import numpy as np

from adaptation_core.charts.chart import PINK, Style
from adaptation_core.learning.metalearners.metalearner import Cost, Learner, Start, Training, origin


def _direction(start: Start, training: Training) -> Start:
    updates = training.settings.meta_inner_updates
    adapted = training.backend.adapt(*start, training.tasks.support, updates)
    return Start(start.line - adapted.mean(axis=0), np.zeros(2))


def _cost(training: Training) -> Cost:
    return training.cost(training.settings.outer_updates * training.settings.meta_inner_updates, 0)


LEARNER = Learner(
    name="reptile",
    meaning="learns a start by moving toward each task's adapted line",
    style=Style(PINK, "dashdot", "inverted_triangle"),
    first=origin,
    cost=_cost,
    direction=_direction,
)
