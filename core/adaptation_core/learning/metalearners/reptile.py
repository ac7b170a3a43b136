"""Reptile (Nichol, Achiam and Schulman, 2018)."""

import numpy as np

from adaptation_core.charts.styles import PINK, Style
from adaptation_core.learning.adapters.adapter import Initialization
from adaptation_core.learning.metalearners.metalearner import Cost, OuterDescent, Training
from adaptation_core.learning.models.model import Model


class Reptile(OuterDescent):
    """Moves the start toward the mean of the adapted parameters. It reads no query."""

    def direction(self, start: Initialization, training: Training[Model]) -> Initialization:
        updates = training.schedule.inner_updates
        adapted = training.adapter.adapt(start, training.tasks.support, updates)
        return Initialization(start.parameters - adapted.mean(axis=0), np.zeros(len(start.rates)))

    def cost(self, training: Training) -> Cost:
        return training.cost(training.schedule.outer_updates * training.schedule.inner_updates, 0)


REPTILE = Reptile(
    "reptile",
    "learns a start by moving toward each task's adapted line",
    Style(PINK, "dashdot", "inverted_triangle"),
)
