"""Blocks of SGD updates in NumPy, which is what the browser has."""

import numpy as np

from adaptation_core.base import Floats, Integers
from adaptation_core.experiments.drift.model import DriftModel
from adaptation_core.experiments.drift.simulation import sgd

_OPS = sgd.ArrayOps(
    np,
    dot=lambda left, right: np.einsum("...d,...d->...", left, right),
    take=lambda table, positions: table.take(positions, axis=0),
)


class NumpyAgents:
    """The `Agents` that update in a NumPy loop."""

    def __init__(
        self, model: DriftModel, windows: Integers, world: sgd.World, weights: sgd.Weights
    ) -> None:
        self._given = (model, windows, world)
        self._weights = weights

    def advance(self, draws: sgd.Draws, position: sgd.Position) -> Floats:
        """The error before each update, as (seeds, updates, agents, terms)."""
        errors = []
        # The caller reports a run that diverges.
        with np.errstate(over="ignore", invalid="ignore"):
            for index, now in enumerate(zip(*position, strict=True)):
                normals = None if draws.normals is None else draws.normals[:, index]
                drawn = sgd.Draws(draws.choices[:, index], normals)
                self._weights, error = sgd.update(
                    _OPS, *self._given, self._weights, drawn, sgd.Position(*now)
                )
                errors.append(error)
        return np.stack(errors, axis=1)
