"""Exponential forgetting: least squares in which each period weighs less than the next."""

from collections.abc import Sequence

import numpy as np

from adaptation_core.base import Floats
from adaptation_core.learning.forgetting.least_squares import ridge
from adaptation_core.learning.forgetting.periods import Period

_PENALTY = 0.01


class Exponential:
    """After each period A ← λA + XᵀX and c ← λc + Xᵀy. It predicts with (A + 0.01·I)⁻¹c.

    A period with no rows forgets nothing.

    Args:
        features: How many features the model has.
        factor: The values of λ to run side by side. At 1 nothing is forgotten.
    """

    def __init__(self, features: int, factor: Sequence[float]) -> None:
        self._factors = np.array(factor)[:, None, None]
        self._moments = np.zeros((len(factor), features + 1, features + 1))

    def observe(self, period: Period) -> None:
        """Learn from the next period."""
        self._moments = self._factors * self._moments + period.moments

    def predict(self, gap: int) -> Floats:
        """The coefficients for any later period, as (factors, features)."""
        return ridge(self._moments, _PENALTY)
