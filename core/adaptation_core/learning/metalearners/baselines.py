"""The starts that need no meta-training, which a learned one has to beat."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from adaptation_core.base import Steps
from adaptation_core.charts.styles import GREEN, GREY, ORANGE, PURPLE, Style
from adaptation_core.learning.adapters.adapter import Initialization
from adaptation_core.learning.episodes import join_batches
from adaptation_core.learning.metalearners.metalearner import Cost, MetaLearner, Training
from adaptation_core.learning.models.model import LinearModel


@dataclass
class Baseline(MetaLearner):
    """A start that `choose` gives at once, after `passes` passes over the training rows."""

    name: str
    meaning: str
    style: Style
    choose: Callable[[Training], Initialization]
    passes: int = 0

    def fit(self, training: Training) -> Steps[Initialization]:
        yield from ()
        return self.choose(training)

    def cost(self, training: Training) -> Cost:
        return training.cost(self.passes, self.passes)


def _pooled(training: Training[LinearModel]) -> Initialization:
    """Least squares on all training rows together, each row with the same weight."""
    return training.start_at(training.model.least_squares(join_batches(training.tasks)))


def _uncalibrated(training: Training[LinearModel]) -> Initialization:
    """y = x, with rates of zero, so that its error is the same at every budget."""
    parameters = training.model.identity(training.scale)
    return Initialization(parameters, np.zeros_like(parameters))


ZERO = Baseline(
    "zero",
    "starts from the flat line at zero",
    Style(ORANGE, "dashed", "square"),
    lambda training: training.start_at(training.model.initial()),
)
POOLED = Baseline(
    "pooled",
    "starts from one line fitted to all training rows",
    Style(GREEN, "dashed", "diamond", hollow=True),
    _pooled,
    passes=1,
)
UNCALIBRATED = Baseline(
    "uncalibrated",
    "takes the reading as it is (y = x) and never updates",
    Style(GREY, "dotted", "square", hollow=True),
    _uncalibrated,
)
YOURS = Baseline(
    "yours", "starts from the line that you chose", Style(PURPLE, "solid", "diamond"), ZERO.choose
)


def placed_start(slope: float, intercept: float) -> Baseline:
    """`YOURS`, at this line. Any other parameter of the model starts at 0."""

    def choose(training: Training[LinearModel]) -> Initialization:
        given, names = {"slope": slope, "intercept": intercept}, training.model.parameter_names
        return training.start_at(np.array([given.get(name, 0.0) for name in names]))

    return replace(YOURS, choose=choose)
