"""Bayesian adaptation: from a Gaussian prior on the coefficients to each task's posterior."""

from typing import NamedTuple

import numpy as np

from adaptation_core.base import Floats
from adaptation_core.learning.models.in_features import Factors, times, triangular_root

LEVEL = 0.9
"""The share of new rows that a prediction interval is meant to cover."""
QUANTILE = 1.6448536269514722
"""The normal quantile z at (1 + LEVEL)/2."""
_FEW_TASKS = (2 + (QUANTILE**2 + 1) / 2) ** 0.5


class Prior(NamedTuple):
    """Each task's coefficients are N(μ, Σ), and its rows have noise of variance s².

    Attributes:
        mean: μ, as (P,).
        root: (P, P), with Σ = root·rootᵀ. Σ may be singular.
        noise: s².
        mean_root: (P, P), the same for the covariance of μ, which was estimated from few tasks.
    """

    mean: Floats
    root: Floats
    noise: float
    mean_root: Floats


class Posterior(NamedTuple):
    """Each task's coefficients (tasks, P), a root (tasks, P, P) of their covariance, and s²."""

    mean: Floats
    root: Floats
    noise: float

    def predict(self, task: int, design: Floats) -> tuple[Floats, Floats]:
        """One task's predictions (rows,) at a design (rows, P), and their intervals' half-width."""
        variance = self.noise + ((design @ self.root[task]) ** 2).sum(axis=-1)
        return design @ self.mean[task], QUANTILE * np.sqrt(variance)


def posterior(prior: Prior, support: Factors) -> Posterior:
    """The posterior mean μ + ΣXᵀ(XΣXᵀ + s²I)⁻¹(y − Xμ) of each task, with its uncertainty.

    That allows for a prior from few tasks, n, in multiples of the variance of μ, about Σ/n: one
    for the error of μ, one because maximum likelihood makes Σ too small by as much, and (z² + 1)/2
    for the first term by which Student's t exceeds the normal quantile z.
    """
    size, weights = len(prior.mean), np.sqrt(support.rows / prior.noise)[:, None, None]
    residuals = support.target - times(support.root, prior.mean)
    # Ridge regression in the coordinates where the prior is N(0, I), for the residuals and for
    # each way in which μ may be off.
    columns = [support.root @ prior.root, residuals[..., None], support.root @ prior.mean_root]
    rows = weights * np.concatenate(columns, axis=2)
    ridge = np.broadcast_to(np.eye(size, rows.shape[-1]), rows.shape)
    upper = triangular_root(np.concatenate([rows, ridge], axis=1))[:, :size]
    spread = prior.root @ np.linalg.inv(upper[..., :size])
    moves = spread @ upper[..., size:]
    both = np.concatenate([spread, _FEW_TASKS * (prior.mean_root - moves[..., 1:])], axis=2)
    return Posterior(prior.mean + moves[..., 0], triangular_root(both.mT).mT, prior.noise)
