"""The JAX backend: the same two functions as `sensitivities`, with every derivative by jax.grad."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from adaptation_core.base.arrays import Floats
from adaptation_core.learning.models.line import Episodes, Moments, mean_squared_error


def adapt(line: Floats, rates: Floats, support: Moments, updates: int) -> Floats:
    """Each task's line after gradient descent on its support, with one rate for each parameter."""
    with jax.enable_x64(True):
        return np.asarray(_adapt(line + np.zeros((len(support.rows), 2)), rates, support, updates))


def meta_gradient(
    line: Floats, rates: Floats, tasks: Episodes, updates: int, first_order: bool
) -> tuple[Floats, Floats]:
    """The gradient of the mean query loss after `updates`, for the start and for the rates."""
    with jax.enable_x64(True):
        for_line, for_rates = _meta_gradient(line, rates, tasks, updates, first_order)
        return np.asarray(for_line), np.asarray(for_rates)


def _descend(lines: Any, rates: Any, support: Moments, updates: Any, first_order: bool) -> Any:
    def update(_: Any, lines: Any) -> Any:
        step = jax.grad(lambda lines: mean_squared_error(lines, support).sum() / 2)(lines)
        return lines - rates * (jax.lax.stop_gradient(step) if first_order else step)

    return jax.lax.fori_loop(0, updates, update, lines)


def _outer_loss(line: Any, rates: Any, tasks: Episodes, updates: int, first_order: bool) -> Any:
    lines = jnp.broadcast_to(line, (len(tasks.support.rows), 2))
    adapted = _descend(lines, rates, tasks.support, updates, first_order)
    return mean_squared_error(adapted, tasks.query).mean() / 2


_adapt = jax.jit(partial(_descend, first_order=False))
_meta_gradient = jax.jit(jax.grad(_outer_loss, argnums=(0, 1)), static_argnums=(3, 4))
