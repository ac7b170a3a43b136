"""The adapters in JAX, with every meta-gradient by autodiff."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from adaptation_core.base import Floats
from adaptation_core.learning.adapters.adapter import Initialization
from adaptation_core.learning.adapters.gradient_descent import GradientDescent
from adaptation_core.learning.adapters.ridge import PENALTY
from adaptation_core.learning.episodes import Episodes
from adaptation_core.learning.models.model import Batch, Model
from adaptation_core.learning.models.network import Network

OuterLoss = Callable[[Any, Initialization, Episodes, int, bool], Any]
"""The tasks' mean query loss, given the model, the start, the tasks, the updates and the order."""


class JaxGradientDescent(GradientDescent):
    """The same adapter, compiled. Of its model it needs only `error`."""

    def adapt(self, start: Initialization, support: Batch, updates: int) -> Floats:
        with jax.enable_x64(True):
            return np.asarray(_descend(self.model, start, support, updates, False))

    def meta_gradient(
        self, start: Initialization, tasks: Episodes, updates: int, first_order: bool
    ) -> Initialization:
        with jax.enable_x64(True):
            gradient = _meta_gradient(self.model, start, tasks, updates, first_order)
            return Initialization(*map(np.asarray, gradient))


class TracedAdapter(GradientDescent):
    """An adapter for use inside a function that JAX compiles, which differentiates `outer_loss`."""

    def __init__(self, model: Model, outer_loss: OuterLoss) -> None:
        super().__init__(model)
        self._gradient = jax.grad(outer_loss, argnums=1)

    def adapt(self, start: Initialization, support: Batch, updates: int) -> Floats:
        return _updated(self.model, start, support, updates, False)

    def meta_gradient(
        self, start: Initialization, tasks: Episodes, updates: int, first_order: bool
    ) -> Initialization:
        return self._gradient(self.model, start, tasks, updates, first_order)


def _updated(
    model: Model, start: Initialization, support: Batch, updates: int, first_order: bool
) -> Floats:
    def update(_: int, parameters: Floats) -> Floats:
        step = jax.grad(lambda at: model.error(at, support).sum() / 2)(parameters)
        return parameters - start.rates * (jax.lax.stop_gradient(step) if first_order else step)

    each = jax.numpy.broadcast_to(start.parameters, (len(support.rows), len(start.rates)))
    return jax.lax.fori_loop(0, updates, update, each)


def descent_loss(
    model: Model, start: Initialization, tasks: Episodes, updates: int, first_order: bool
) -> float:
    """The `OuterLoss` of gradient descent, for any model."""
    adapted = _updated(model, start, tasks.support, updates, first_order)
    return model.error(adapted, tasks.query).mean() / 2


def one_update_loss(
    model: Network, start: Initialization, tasks: Episodes, updates: int, first_order: bool
) -> float:
    """The same `OuterLoss` for one update of a network that has one rate in each layer.

    An update adds −rate·HᵀΔ to a layer, for the support's inputs H and deltas Δ. That has low rank,
    so the query Q takes it as (QHᵀ)Δ, and no task needs weights of its own.
    """
    seen = model.backpropagate(start.parameters, tasks.support)
    inputs, deltas = jax.lax.stop_gradient(seen) if first_order else seen
    layers, rates = model.layers(start.parameters), model.layers(start.rates)
    values = tasks.query.x[..., None]
    for place, (weights, biases) in enumerate(layers):
        values = jax.nn.relu(values) if place else values
        step = (values @ inputs[place].mT + 1) @ deltas[place]
        values = values @ weights + biases - rates[place].biases[0, 0] * step
    return ((values[..., 0] - tasks.query.y) ** 2).mean() / 2


def ridge_loss(
    model: Network, start: Initialization, tasks: Episodes, updates: int, first_order: bool
) -> float:
    """The `OuterLoss` of `RidgeHead`, whose prediction is f + hHᵀ(HHᵀ + λI)⁻¹(y − f)."""
    *_, seen, fitted = model.activations(start.parameters, tasks.support.x)
    *_, hidden, output = model.activations(start.parameters, tasks.query.x)
    gram = seen @ seen.mT + 1 + PENALTY * jax.numpy.eye(seen.shape[-2], dtype=seen.dtype)
    solved = jax.numpy.linalg.solve(gram, tasks.support.y[..., None] - fitted)
    predicted = output + (hidden @ seen.mT + 1) @ solved
    return ((predicted[..., 0] - tasks.query.y) ** 2).mean() / 2


_descend = jax.jit(_updated, static_argnums=(0, 4))
_meta_gradient = jax.jit(jax.grad(descent_loss, argnums=1), static_argnums=(0, 3, 4))
