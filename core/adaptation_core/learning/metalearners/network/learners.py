"""The network's learners, by the names that the setting `learners` takes."""

from typing import Literal, NamedTuple

import numpy as np

from adaptation_core.charts.styles import GREEN, GREY, INK, ORANGE, Style
from adaptation_core.learning.adapters.adapter import Adapter, Initialization
from adaptation_core.learning.adapters.gradient_descent import GradientDescent
from adaptation_core.learning.adapters.ridge import RidgeHead
from adaptation_core.learning.metalearners.maml import FOMAML, MAML, META_SGD
from adaptation_core.learning.metalearners.metalearner import OuterDescent
from adaptation_core.learning.metalearners.reptile import REPTILE
from adaptation_core.learning.models.network import Network


class Learner(NamedTuple):
    """A meta-learner, with what it adapts and the schedule that suits it.

    Attributes:
        rule: The meta-learner whose direction Adam follows. With none, nothing is trained.
        inner_rate: The rate of updates on the mean squared error, not halved.
        inner_updates: The support updates inside meta-training.
        adapts: Gradient descent on "all" layers or on the "head", or "ridge" for the head.
        shots: The support points of each training task.
    """

    name: str
    meaning: str
    style: Style
    rule: OuterDescent | None
    inner_rate: float
    inner_updates: int = 1
    adapts: Literal["all", "head", "ridge"] = "all"
    shots: int = 10

    def adapter(self, model: Network) -> Adapter:
        """What adapts its start to a support."""
        return RidgeHead(model) if self.adapts == "ridge" else GradientDescent(model)

    def first_start(self, model: Network) -> Initialization:
        """The start before meta-training. A model's loss is half its error, so the rate doubles."""
        parameters = model.initial()
        rates = np.zeros_like(parameters)
        rates[slice(None) if self.adapts == "all" else model.head] = 2 * self.inner_rate
        return Initialization(parameters, rates)


LEARNERS = {
    one.name: one
    for one in (
        Learner("maml", "learns a start from which one update goes far", MAML.style, MAML, 0.001),
        Learner("fomaml", FOMAML.meaning, FOMAML.style, FOMAML, 0.001),
        Learner(
            "reptile",
            "learns a start by moving toward each wave's adapted network",
            REPTILE.style,
            REPTILE,
            0.005,
            inner_updates=5,
        ),
        Learner(
            "meta-sgd",
            "learns a start, and a rate for each weight",
            META_SGD.style,
            META_SGD,
            0.001,
        ),
        Learner(
            "anil",
            "learns like maml, but updates only the last layer",
            Style(INK, "dotted", "x"),
            MAML,
            0.001,
            adapts="head",
        ),
        Learner(
            "ridge",
            "learns the hidden layers, and solves for the last one in one update",
            Style(ORANGE, "solid", "square"),
            MAML,
            0.0,
            adapts="ridge",
            shots=5,
        ),
        Learner(
            "pooled",
            "starts from one network fitted to all training waves",
            Style(GREEN, "dashed", "diamond", hollow=True),
            MAML,
            0.01,
            inner_updates=0,
        ),
        Learner(
            "random",
            "starts from small random weights",
            Style(GREY, "dashed", "square", hollow=True),
            None,
            0.01,
        ),
    )
}
