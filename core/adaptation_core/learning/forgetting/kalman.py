"""Kalman filters, whose state is a linear model's coefficients. The noise has variance 1."""

from collections.abc import Sequence

import numpy as np

from adaptation_core.base import Floats
from adaptation_core.learning.forgetting.periods import Period

PRIOR_VARIANCE = 100.0


class Kalman:
    """The Kalman filter for coefficients that take a random walk.

    From θ = 0 and P = 100·I, a period gives P ← (P⁻¹ + XᵀX)⁻¹ and θ ← θ + PXᵀ(y − Xθ). P then
    gains a diagonal Q for each calendar period until the next rows.

    Args:
        features: How many features the model has.
        intercept_variance, slope_variance: Q's entries, one of each for every filter.
    """

    def __init__(
        self, features: int, intercept_variance: Sequence[float], slope_variance: Sequence[float]
    ) -> None:
        self._steps = variances(features, intercept_variance, slope_variance)
        self._mean = np.zeros_like(self._steps)
        self._covariance = diagonal(np.full_like(self._steps, PRIOR_VARIANCE))

    def observe(self, period: Period) -> None:
        """Learn from the next period."""
        self._covariance += diagonal(period.gap * self._steps)
        for row in period.root[: min(period.rows, len(period.root) - 1)]:
            update(self._mean, self._covariance, row[:-1], row[-1])

    def predict(self, gap: int) -> Floats:
        """The coefficients for any later period, as (filters, features)."""
        return self._mean.copy()


def update(mean: Floats, covariance: Floats, features: Floats, y: float) -> None:
    """Condition filters on one row, in place. Row by row, no matrix needs inverting.

    Args:
        mean, covariance: The filters' states, as (filters, size) and (filters, size, size).
        features, y: The row, which says that y = features · state + noise.
    """
    shared = np.einsum("kij,j->ki", covariance, features)
    variance = 1 + np.maximum(shared @ features, 0)
    mean += shared * ((y - mean @ features) / variance)[:, None]
    shared /= np.sqrt(variance)[:, None]
    covariance -= shared[:, :, None] * shared[:, None, :]


def variances(features: int, intercept: Sequence[float], slope: Sequence[float]) -> Floats:
    """Each coefficient's variance, as (filters, features). The intercept is the last."""
    return np.array([*[slope] * (features - 1), intercept], dtype=np.float64).T.copy()


def diagonal(values: Floats) -> Floats:
    """A diagonal matrix for each row of `values`."""
    return values[:, :, None] * np.eye(values.shape[1])
