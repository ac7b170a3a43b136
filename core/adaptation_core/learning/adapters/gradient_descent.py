"""The NumPy backend: the meta-gradient written out with each update's sensitivity I - rate·H."""

import numpy as np

from adaptation_core.base.arrays import Floats
from adaptation_core.learning.models.line import Episodes, Moments, gradient


def adapt(line: Floats, rates: Floats, support: Moments, updates: int) -> Floats:
    """Each task's line after gradient descent on its support, with one rate for each parameter."""
    (w, b), (w_rate, b_rate) = (line + np.zeros((len(support.rows), 2))).T, rates
    for _ in range(updates):
        step_w, step_b = gradient(w, b, support)
        w, b = w - w_rate * step_w, b - b_rate * step_b
    return np.stack([w, b], axis=-1)


def meta_gradient(
    line: Floats, rates: Floats, tasks: Episodes, updates: int, first_order: bool
) -> tuple[Floats, Floats]:
    """The gradient of the mean query loss after `updates`, for the start and for the rates.

    The query gradient is carried back through each update. `first_order` takes every
    sensitivity to be I.
    """
    (w, b), (w_rate, b_rate), support = line.tolist(), rates.tolist(), tasks.support
    steps = []
    for _ in range(updates):
        steps.append(gradient(w, b, support))
        w, b = w - w_rate * steps[-1][0], b - b_rate * steps[-1][1]
    for_w, for_b = gradient(w, b, tasks.query)
    for_w_rate = for_b_rate = np.zeros(len(for_w))
    for step_w, step_b in reversed(steps):
        for_w_rate, for_b_rate = for_w_rate - for_w * step_w, for_b_rate - for_b * step_b
        if not first_order:
            bend_w, bend_b = _times_curvature(w_rate * for_w, b_rate * for_b, support)
            for_w, for_b = for_w - bend_w, for_b - bend_b
    means = np.array([for_w, for_b, for_w_rate, for_b_rate]).sum(axis=1) / len(for_w)
    return means[:2], means[2:]


def _times_curvature(w: Floats, b: Floats, rows: Moments) -> tuple[Floats, Floats]:
    """H·(w, b), where H = [[variance + mean_x², mean_x], [mean_x, 1]]."""
    offset = w * rows.mean_x + b
    return rows.variance * w + offset * rows.mean_x, offset
