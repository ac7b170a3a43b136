"""The outer loop: Adam (Kingma and Ba, 2015) along a meta-learner's direction."""

from typing import NamedTuple

import numpy as np

from adaptation_core.base import Floats
from adaptation_core.learning.adapters.adapter import Adapter, Initialization
from adaptation_core.learning.episodes import Episodes
from adaptation_core.learning.metalearners.metalearner import Cost, Schedule, Training
from adaptation_core.learning.metalearners.network.learners import Learner
from adaptation_core.learning.models.network import Network
from adaptation_core.learning.scale import Scale

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8


class AdamState(NamedTuple):
    """A start, and the running mean and mean square of its directions. Each is (2, P)."""

    start: Floats
    mean: Floats
    square: Floats


class OuterLoop(NamedTuple):
    """The meta-training of one learner on one network."""

    learner: Learner
    model: Network
    outer_rate: float

    def begin(self) -> AdamState:
        """The state before any update."""
        start = np.array(self.learner.first_start(self.model))
        return AdamState(start, np.zeros_like(start), np.zeros_like(start))

    def update(
        self, state: AdamState, done: int, tasks: Episodes, adapter: Adapter | None = None
    ) -> AdamState:
        """The state after one more update, where `done` came before.

        JAX can trace it, given an `adapter` that it can trace. By default it is NumPy's.
        """
        assert self.learner.rule
        training = self._training(tasks, adapter)
        direction = self.learner.rule.direction(Initialization(*state.start), training)
        step = state.start.__array_namespace__().stack(direction)
        mean = _MEAN_DECAY * state.mean + (1 - _MEAN_DECAY) * step
        square = _SQUARE_DECAY * state.square + (1 - _SQUARE_DECAY) * step**2
        spread = (square / (1 - _SQUARE_DECAY ** (done + 1))) ** 0.5
        rate = self.outer_rate / (1 - _MEAN_DECAY ** (done + 1))
        return AdamState(state.start - rate * mean / (spread + _EPSILON), mean, square)

    def cost(self, tasks: Episodes, updates: int) -> Cost:
        """The cost of that many updates, each on fresh tasks of this size."""
        if self.learner.rule is None:
            return Cost(0, 0, 0)
        return Cost(*(updates * part for part in self.learner.rule.cost(self._training(tasks))))

    def _training(self, tasks: Episodes, adapter: Adapter | None = None) -> Training:
        learner = self.learner
        schedule = Schedule(learner.inner_rate, learner.inner_updates, self.outer_rate, 1)
        adapter = adapter or learner.adapter(self.model)
        return Training(self.model, adapter, tasks, Scale(), schedule)
