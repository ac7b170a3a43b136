"""Ridge regression for a network's last layer, as in R2-D2 and ALPaCA.

It is the posterior mean of a linear model on the network's features, under a Gaussian prior that
is centred on the start's last layer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adaptation_core.base import Floats, Integers
from adaptation_core.learning.adapters.adapter import Initialization
from adaptation_core.learning.episodes import Episodes
from adaptation_core.learning.models.network import Network

PENALTY = 0.1
"""The weight of the last layer's squared distance from the start, beside the summed squares."""


@dataclass(frozen=True)
class RidgeHead:
    """The `Adapter` that solves for the last layer in one update. Later updates change nothing."""

    model: Network

    def adapt(self, start: Initialization, support: Any, updates: int) -> Floats:
        parameters = start.parameters + np.zeros((len(support.rows), 1))
        if updates:
            features, output = self._features(start.parameters, support.x)
            shift = features.mT @ _solve(features, support.y[..., None] - output)
            parameters[:, self.model.head] += shift[..., 0]
        return parameters

    def row_uses(self, start: Initialization, support: Any, budgets: Sequence[int]) -> Integers:
        return np.outer(support.rows, np.minimum(budgets, 1))

    def meta_gradient(
        self, start: Initialization, tasks: Episodes, updates: int, first_order: bool
    ) -> Initialization:
        """By implicit differentiation: the penalised loss stays level at the solution."""
        model, support = self.model, tasks.support
        adapted = self.adapt(start, support, updates)
        gradient = model.gradient(adapted, tasks.query)
        if updates and not first_order:
            features, _ = self._features(start.parameters, support.x)
            at_head, vectors = gradient[:, model.head, None], np.zeros_like(gradient)
            # (HᵀH + λI)⁻¹g by Woodbury's identity, which solves for the rows and not the features.
            solved = (at_head - features.mT @ _solve(features, features @ at_head)) / PENALTY
            vectors[:, model.head] = support.rows[:, None] * solved[..., 0]
            gradient -= model.hessian_product(adapted, support, vectors)
        return Initialization(gradient.mean(axis=0), np.zeros_like(start.rates))

    def _features(self, parameters: Floats, x: Floats) -> tuple[Floats, Floats]:
        """The last hidden layer with a constant, H (tasks, rows, features), and the output."""
        *_, hidden, output = self.model.activations(parameters, x)
        return np.concatenate([hidden, np.ones_like(output)], axis=-1), output


def _solve(features: Floats, right: Floats) -> Floats:
    """(HHᵀ + λI)⁻¹ times `right` (tasks, rows, 1). Where training diverged, it is NaN."""
    gram = features @ features.mT + PENALTY * np.eye(features.shape[-2])
    try:
        return np.asarray(np.linalg.solve(gram, right), dtype=np.float64)
    except np.linalg.LinAlgError:  # Features so large that the penalty is lost in rounding.
        return np.full_like(right, np.nan)
