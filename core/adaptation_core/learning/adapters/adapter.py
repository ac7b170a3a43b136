"""The interface of an adapter, which turns an initialization and a support into parameters."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from adaptation_core.base import Floats, Integers
from adaptation_core.learning.episodes import Episodes
from adaptation_core.learning.models.model import Batch


class Initialization(NamedTuple):
    """A start: the parameters (P,) at which adaptation begins, and each one's learning rate (P,).

    To go on from earlier updates, give `parameters` for each task, as (tasks, P).
    """

    parameters: Floats
    rates: Floats


class Adapter(Protocol):
    """A way to fit a model to each task's support."""

    def adapt(self, start: Initialization, support: Batch, updates: int) -> Floats:
        """Each task's parameters (tasks, P) after that many updates."""

    def row_uses(self, start: Initialization, support: Batch, budgets: Sequence[int]) -> Integers:
        """What adapting costs: how often it reads a support row, as (tasks, budgets)."""

    def meta_gradient(
        self, start: Initialization, tasks: Episodes, updates: int, first_order: bool
    ) -> Initialization:
        """The gradient of the tasks' mean query loss after `updates`, for each part of `start`.

        `first_order` ignores how the updates themselves depend on the parameters.
        """
