"""Many outer updates in one compiled call, in single precision."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np

from adaptation_core.learning.adapters import jax_backend as adapters
from adaptation_core.learning.episodes import Episodes
from adaptation_core.learning.metalearners.maml import META_SGD
from adaptation_core.learning.metalearners.network.learners import LEARNERS, Learner
from adaptation_core.learning.metalearners.network.outer_loop import AdamState, OuterLoop
from adaptation_core.learning.models.network import Network


def advance(loop: OuterLoop, state: AdamState, done: int, block: Episodes, count: int) -> AdamState:
    """The state after `count` more updates. `block` has their tasks, one update's in each row."""
    learner, model, rate = loop
    compiled = _compiled(learner.name, learner.inner_updates, model.sizes)
    with jax.enable_x64(False), jax.default_matmul_precision("highest"):
        return AdamState(*map(np.asarray, compiled(rate, state, done, block, count)))


def traced_adapter(learner: Learner, model: Network) -> adapters.TracedAdapter:
    """The learner's adapter under autodiff, in the quickest form that fits it."""
    if learner.adapts == "ridge":
        return adapters.TracedAdapter(model, adapters.ridge_loss)
    if learner.inner_updates == 1 and learner.rule is not META_SGD:
        return adapters.TracedAdapter(model, adapters.one_update_loss)
    return adapters.TracedAdapter(model, adapters.descent_loss)


@cache
def _compiled(name: str, inner_updates: int, sizes: tuple[int, ...]) -> Callable[..., Any]:
    """Seeds and rates are in the state, so that a sweep over them compiles once."""
    learner, model = LEARNERS[name]._replace(inner_updates=inner_updates), Network(sizes=sizes)
    adapter = traced_adapter(learner, model)

    def run(rate: float, state: AdamState, done: int, block: Episodes, count: int) -> AdamState:
        def update(place: int, state: AdamState) -> AdamState:
            tasks = jax.tree.map(lambda part: part[place], block)
            return OuterLoop(learner, model, rate).update(state, done + place, tasks, adapter)

        return jax.lax.fori_loop(0, count, update, state)

    return jax.jit(run)
