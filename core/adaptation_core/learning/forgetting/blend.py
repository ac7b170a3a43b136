"""A blend of Kalman filters that tell drift which lasts from drift which fades."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from adaptation_core.base import Floats
from adaptation_core.learning.forgetting.kalman import PRIOR_VARIANCE, diagonal, update, variances
from adaptation_core.learning.forgetting.periods import Period

LASTING_VARIANCES = tuple(product([1e-5, 1e-3, 1e-1], repeat=2))
"""The steps of the random walk in each of a blend's filters: the intercept's, and the slopes'."""
_SHARPNESS = 10
_LEAST_ERROR = 1e-12


class Blend:
    """A weighted mean of nine Kalman filters, each of whose coefficients is a sum of two parts.

    The lasting part takes a random walk, as in `Kalman`: a sensor ages. The fading part shrinks by
    `factor` in each calendar period, and has a steady variance: the weather passes. The nine differ
    in the size of the walk's steps. Each one's weight is its total error so far to the power −10,
    so that size needs no tuning.

    Args:
        features: How many features the model has.
        factor, intercept_variance, slope_variance: The fading part's, one of each for every blend.
    """

    def __init__(
        self,
        features: int,
        factor: Sequence[float],
        intercept_variance: Sequence[float],
        slope_variance: Sequence[float],
    ) -> None:
        members, self._features = len(LASTING_VARIANCES), features
        lasting = variances(features, *zip(*LASTING_VARIANCES, strict=True))
        self._steps = np.tile(lasting, (len(factor), 1))
        self._steady = variances(features, intercept_variance, slope_variance).repeat(members, 0)
        self._factors = np.repeat(factor, members)[:, None]
        self._errors = np.full((len(factor), members), _LEAST_ERROR)
        prior = np.hstack([np.full_like(self._steps, PRIOR_VARIANCE), self._steady])
        self._mean, self._covariance = np.zeros_like(prior), diagonal(prior)

    def observe(self, period: Period) -> None:
        """Learn from the next period."""
        if period.gap:
            self._errors += period.mse(self._members(period.gap)).reshape(self._errors.shape)
            self._wait(period.gap)
        for row in period.root[: min(period.rows, self._features)]:
            update(self._mean, self._covariance, np.concatenate([row[:-1], row[:-1]]), row[-1])

    def predict(self, gap: int) -> Floats:
        """The coefficients for `gap` calendar periods after the last, as (blends, features)."""
        weights = (self._errors.min(axis=1, keepdims=True) / self._errors) ** _SHARPNESS
        weights /= weights.sum(axis=1, keepdims=True)
        members = self._members(gap).reshape(*weights.shape, -1)
        return np.einsum("km,kmi->ki", weights, members)

    def _members(self, gap: int) -> Floats:
        lasting, fading = self._mean[:, : self._features], self._mean[:, self._features :]
        return lasting + self._factors**gap * fading

    def _wait(self, gap: int) -> None:
        fade = self._factors**gap
        kept = np.ones_like(self._mean)
        kept[:, self._features :] = fade
        self._mean *= kept
        self._covariance *= kept[:, :, None] * kept[:, None, :]
        self._covariance += diagonal(np.hstack([gap * self._steps, (1 - fade**2) * self._steady]))
