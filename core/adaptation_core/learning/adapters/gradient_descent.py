"""Gradient descent on the support in NumPy, with its meta-gradient written out."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from adaptation_core.base import Floats, Integers
from adaptation_core.learning.adapters.adapter import Initialization
from adaptation_core.learning.episodes import Episodes
from adaptation_core.learning.models.model import Batch, LinearModel, Model


class GradientDescent:
    """The `Adapter` whose update is θ ← θ − rates·∇L(θ), for any model."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def adapt(self, start: Initialization, support: Batch, updates: int) -> Floats:
        # NumPy's loops are quickest along the long axis, which is the tasks'.
        parameters = np.add(start.parameters, np.zeros((len(support.rows), 1)), order="F")
        for _ in range(updates):
            parameters -= start.rates * self.model.gradient(parameters, support)
        return np.ascontiguousarray(parameters)

    def row_uses(self, start: Initialization, support: Batch, budgets: Sequence[int]) -> Integers:
        return np.outer(support.rows, budgets if start.rates.any() else np.zeros_like(budgets))

    def meta_gradient(
        self, start: Initialization, tasks: Episodes, updates: int, first_order: bool
    ) -> Initialization:
        """The query gradient is carried back through each update's sensitivity, I − rates·H."""
        (parameters, rates), model, visited = start, self.model, []
        for _ in range(updates):
            step = model.gradient(parameters, tasks.support)
            visited.append((parameters, step))
            parameters = parameters - rates * step
        gradient = model.gradient(parameters, tasks.query)
        for_rates = np.zeros(gradient.shape, order="F")
        for parameters, step in reversed(visited):
            for_rates -= gradient * step
            if not first_order:
                gradient -= model.hessian_product(parameters, tasks.support, rates * gradient)
        return Initialization(gradient.sum(0) / len(gradient), for_rates.sum(0) / len(gradient))


def descent_path(model: LinearModel, start: Initialization, support: Batch, updates: int) -> Floats:
    """The parameters after 0, 1, … `updates` updates on each support: (updates + 1, tasks, P).

    On a linear model an update is an affine map, so composing it with itself doubles the path.
    """
    matrix = np.eye(len(start.rates)) - start.rates[:, None] * model.hessian(support)
    shift = -start.rates * model.gradient(np.zeros_like(start.rates), support)
    path = np.broadcast_to(start.parameters, (1, *shift.shape))
    while len(path) <= updates:
        path = np.concatenate([path, _affine(matrix, path[: updates + 1 - len(path)], shift)])
        matrix, shift = matrix @ matrix, _affine(matrix, shift, shift)
    return path


def _affine(matrices: Floats, vectors: Floats, shift: Floats) -> Floats:
    """Each task's matrix times its vectors, plus its shift. For few parameters this beats `@`."""
    columns = (matrices[..., k] * vectors[..., k, None] for k in range(shift.shape[-1]))
    return reduce(np.add, columns) + shift
