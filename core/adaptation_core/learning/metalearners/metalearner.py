"""The interface of a meta-learner, and the outer descent that the gradient-based ones share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from adaptation_core.base import Floats, Progress, Steps
from adaptation_core.charts.styles import Style
from adaptation_core.learning.adapters.adapter import Adapter, Initialization
from adaptation_core.learning.episodes import Episodes
from adaptation_core.learning.models.model import Model
from adaptation_core.learning.scale import Scale

M = TypeVar("M", bound=Model, covariant=True)


class Schedule(NamedTuple):
    """The rate and the number of the inner (support) updates, and of the outer (meta) ones."""

    inner_rate: float
    inner_updates: int
    outer_rate: float
    outer_updates: int


class Cost(NamedTuple):
    """What learning a start took: distinct rows read, and readings of support and query rows."""

    measurements: int
    support_row_uses: int
    query_row_uses: int


class Training(NamedTuple, Generic[M]):
    """All that a meta-learner is given. `tasks` are the training tasks, in the units of `scale`."""

    model: M
    adapter: Adapter
    tasks: Episodes
    scale: Scale
    schedule: Schedule

    def start_at(self, parameters: Floats) -> Initialization:
        """The start with these parameters, and the inner rate for each."""
        return Initialization(parameters, np.full(len(parameters), self.schedule.inner_rate))

    def cost(self, support_passes: int, query_passes: int) -> Cost:
        """The cost of that many passes over every training task's support and query."""
        support, query = (int(batch.rows.sum()) for batch in self.tasks)
        measurements = (support if support_passes else 0) + (query if query_passes else 0)
        return Cost(measurements, support * support_passes, query * query_passes)


class MetaLearner(Protocol):
    """A way to turn training tasks into a start. `meaning` and `style` present it in plots."""

    name: str
    meaning: str
    style: Style

    def fit(self, training: Training) -> Steps[Initialization]:
        """The start. One that diverges comes back as it is, not finite."""

    def cost(self, training: Training) -> Cost:
        """What `fit` reads of the training tasks."""


@dataclass
class OuterDescent(MetaLearner):
    """A meta-learner that steps against `direction`, from the model's initial parameters."""

    name: str
    meaning: str
    style: Style

    @abstractmethod
    def direction(self, start: Initialization, training: Training[Model]) -> Initialization:
        """What one outer update subtracts from each part of `start`, at an outer rate of 1."""

    def fit(self, training: Training[Model]) -> Steps[Initialization]:
        start = training.start_at(training.model.initial())
        rate, total = training.schedule.outer_rate, training.schedule.outer_updates
        for done in range(total):
            yield Progress(done, total, f"Meta-training {self.name}")
            with np.errstate(all="ignore"):
                step = self.direction(start, training)
                parameters = start.parameters - rate * step.parameters
                start = Initialization(parameters, start.rates - rate * step.rates)
        return start
