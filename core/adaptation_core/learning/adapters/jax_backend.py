"""Gradient descent on the support in JAX, with every derivative by autodiff."""

import jax
import numpy as np

from adaptation_core.base import Floats
from adaptation_core.learning.adapters.adapter import Initialization
from adaptation_core.learning.adapters.gradient_descent import GradientDescent
from adaptation_core.learning.episodes import Episodes
from adaptation_core.learning.models.model import Batch, Model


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


def _updated(
    model: Model, start: Initialization, support: Batch, updates: int, first_order: bool
) -> Floats:
    def update(_: int, parameters: Floats) -> Floats:
        step = jax.grad(lambda at: model.error(at, support).sum() / 2)(parameters)
        return parameters - start.rates * (jax.lax.stop_gradient(step) if first_order else step)

    each = jax.numpy.broadcast_to(start.parameters, (len(support.rows), len(start.rates)))
    return jax.lax.fori_loop(0, updates, update, each)


def _outer_loss(
    model: Model, start: Initialization, tasks: Episodes, updates: int, first_order: bool
) -> float:
    adapted = _updated(model, start, tasks.support, updates, first_order)
    return model.error(adapted, tasks.query).mean() / 2


_descend = jax.jit(_updated, static_argnums=(0, 4))
_meta_gradient = jax.jit(jax.grad(_outer_loss, argnums=1), static_argnums=(0, 3, 4))
