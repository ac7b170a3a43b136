"""MAML (Finn, Abbeel and Levine, 2017), its first-order form, and Meta-SGD (Li et al., 2017)."""

from dataclasses import dataclass

import numpy as np

from adaptation_core.charts.styles import BLUE, OCHRE, VIOLET, Style
from adaptation_core.learning.adapters.adapter import Initialization
from adaptation_core.learning.metalearners.metalearner import Cost, OuterDescent, Training
from adaptation_core.learning.models.model import Model


@dataclass
class Maml(OuterDescent):
    """Descends the query loss that is reached after the support updates.

    `first_order` takes each update's sensitivity to be I. `learns_rates` descends the rates too.
    """

    first_order: bool = False
    learns_rates: bool = False

    def direction(self, start: Initialization, training: Training[Model]) -> Initialization:
        updates = training.schedule.inner_updates
        step = training.adapter.meta_gradient(start, training.tasks, updates, self.first_order)
        return step if self.learns_rates else step._replace(rates=np.zeros(len(step.rates)))

    def cost(self, training: Training) -> Cost:
        outer = training.schedule.outer_updates
        return training.cost(outer * training.schedule.inner_updates, outer)


MAML = Maml(
    "maml", "starts from a line learned on the training tasks", Style(BLUE, "solid", "circle")
)
FOMAML = Maml(
    "fomaml",
    "learns like maml, but ignores how the update depends on the start",
    Style(VIOLET, "dotted", "diamond"),
    first_order=True,
)
META_SGD = Maml(
    "meta-sgd",
    "learns a start, and one rate each for slope and intercept",
    Style(OCHRE, "dashdot", "hex"),
    learns_rates=True,
)
