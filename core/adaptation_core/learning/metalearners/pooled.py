"""Least squares on all training rows together, each row with the same weight."""

import numpy as np

from adaptation_core.charts.chart import GREEN, Style
from adaptation_core.learning.metalearners.metalearner import Learner, Start, Training


def _fit(training: Training) -> Start:
    rows, mean_x, mean_y, variance, slope, _ = map(
        np.concatenate, zip(*training.tasks, strict=True)
    )
    weights = rows / rows.sum()
    centre_x, centre_y = mean_x[0] + weights @ (mean_x - mean_x[0]), weights @ mean_y
    spread = weights @ (variance + (mean_x - centre_x) ** 2)
    covariance = weights @ (variance * slope + (mean_x - centre_x) * (mean_y - centre_y))
    w = covariance / spread if spread > 0 else 0.0
    return training.at(np.array([w, centre_y - w * centre_x]))


LEARNER = Learner(
    name="pooled",
    meaning="starts from one line fitted to all training rows",
    style=Style(GREEN, "dashed", "diamond", hollow=True),
    first=_fit,
    cost=lambda training: training.cost(1, 1),
)
