"""The NumPy backend: the meta-gradient written out with each update's sensitivity I - rate·H."""

import numpy as np

from adaptation_core.adaptation.line import Episodes, Moments, apply, curvature, gradient
from adaptation_core.arrays import Floats


def adapt(line: Floats, rates: Floats, support: Moments, updates: int) -> Floats:
    """Each task's line after gradient descent on its support, with one rate for each parameter."""
    lines = line + np.zeros((len(support.rows), 2))
    for _ in range(updates):
        lines = lines - rates * gradient(lines, support)
    return lines


def meta_gradient(
    line: Floats, rates: Floats, tasks: Episodes, updates: int, first_order: bool
) -> tuple[Floats, Floats]:
    """The gradient of the mean query loss after `updates`, for the start and for the rates.

    The query gradient is carried back through each update. `first_order` takes every
    sensitivity to be I.
    """
    steps = []
    for _ in range(updates):
        steps.append(gradient(line, tasks.support))
        line = line - rates * steps[-1]
    for_line = gradient(line, tasks.query)
    for_rates = np.zeros_like(for_line)
    hessian = curvature(tasks.support)
    for step in reversed(steps):
        for_rates -= for_line * step
        if not first_order:
            for_line = for_line - apply(hessian, rates * for_line)
    return for_line.sum(axis=0) / len(for_line), for_rates.sum(axis=0) / len(for_line)
