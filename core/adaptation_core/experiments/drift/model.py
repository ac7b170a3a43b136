"""The drifting linear teacher, and the layout that both engines give their results in.

Agents lie along one axis: first the ITL agent that restarts, then one agent for each window.
An error has three terms along its last axis, the coefficients of 1, σ and σ² for a drift of σ².
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from adaptation_core.base import Floats, InputError

RESTART = 0
"""The restarting agent's place on the axis of agents."""


class DriftModel(NamedTuple):
    """A linear teacher that takes a random step between tasks, and the SGD that follows it.

    The duration, the drift and the window are not here, because the diagrams sweep them.

    Attributes:
        dim: The number of inputs, d.
        noise: The standard deviation of the label noise.
        teacher_norm: The root mean square length of the first teacher.
        tasks: The number of tasks, K.
        rate: SGD's learning rate, η.
        batch: The rows in each update, B.
    """

    dim: int = 10
    noise: float = 0.1
    teacher_norm: float = 1.0
    tasks: int = 100
    rate: float = 0.1
    batch: int = 32

    @property
    def stable_rate(self) -> float:
        """The rate at which the expected squared error stops shrinking."""
        return 2 / (1 + (self.dim + 1) / self.batch)

    @property
    def shrinkage(self) -> float:
        """1 − a: the share of the expected squared error that one update removes."""
        return self.rate * (2 - self.rate * (1 + (self.dim + 1) / self.batch))


class Sampling(NamedTuple):
    """How many runs, from which seed, and how many rows a task stores: 0 for fresh rows.

    With `is_balanced`, the teachers' steps have their exact covariance over all the runs together.
    """

    seeds: int = 40
    seed: int = 0
    rows: int = 0
    is_balanced: bool = False


def check_stable(model: DriftModel) -> None:
    """Refuse a rate at which the error grows without bound, and name the limit."""
    if model.rate >= model.stable_rate or model.shrinkage <= 0:
        raise InputError(
            f"A rate of {model.rate:.10g} is unstable: the error would grow without bound. With "
            f"dim {model.dim} and batch {model.batch}, the rate must be below "
            f"{model.stable_rate:.6g}."
        )


def drift_powers(drifts: ArrayLike) -> Floats:
    """1, σ and σ² along a new first axis, so that `terms @ drift_powers(drifts)` is the error."""
    variance = np.asarray(drifts, dtype=np.float64)
    return np.stack([np.ones_like(variance), np.sqrt(variance), variance])


def mean_and_standard_error(terms: Floats, drifts: ArrayLike) -> tuple[Floats, Floats]:
    """The mean error over seeds at each drift, and its standard error.

    The seeds are first reduced to a 3 × 3 triangle, so that memory does not grow as seeds × drifts.

    Args:
        terms: The coefficients of 1, σ and σ², as (seeds, ..., 3). One seed stands for an exact
            expectation, whose standard error is 0.
        drifts: The values of σ², as (drifts,).

    Returns:
        Two arrays of shape (..., drifts).
    """
    powers, seeds = drift_powers(drifts), len(terms)
    centre = terms.mean(axis=0)
    mean = centre @ powers
    if seeds == 1:
        return mean, np.zeros_like(mean)
    triangle = np.linalg.qr(np.moveaxis(terms - centre, 0, -2), mode="r")
    return mean, np.sqrt(((triangle @ powers) ** 2).sum(axis=-2) / (seeds * (seeds - 1)))
