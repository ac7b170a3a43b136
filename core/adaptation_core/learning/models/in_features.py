"""The model Xθ, which is linear in any `Features`. The line is its smallest case."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from adaptation_core.base import Floats, Integers
from adaptation_core.learning.models.features import Features
from adaptation_core.learning.scale import Scale

ALIASED = 1e-9
"""A feature adds nothing if the others give it to within this share of its size."""


class Factors(NamedTuple):
    """A batch for `FeatureModel`: each task's rows, reduced by a QR decomposition.

    A task's mean squared error is |root·θ − target|² + rest. Unlike XᵀX, this loses no digits.

    Attributes:
        rows: (tasks,)
        root: (tasks, P, P), with rootᵀ·root = XᵀX/rows.
        target: (tasks, P)
        rest: (tasks,)
    """

    rows: Integers
    root: Floats
    target: Floats
    rest: Floats


@dataclass(frozen=True)
class FeatureModel:
    """The `LinearModel` with a parameter for each of its features."""

    features: Features

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return self.features.names

    def initial(self) -> Floats:
        return np.zeros(self.features.size)

    def batch(self, x: Floats, y: Floats, counts: Integers) -> Factors:
        """As for any model, but a task may have no rows."""
        size, starts = self.features.size, (np.cumsum(counts) - counts).astype(np.intp)
        rows = np.column_stack([self.features.design(x), y])
        upper = np.zeros((len(counts), size + 1, size + 1))
        for count in np.unique(counts[counts > 0]).tolist():
            tasks = np.flatnonzero(counts == count)
            blocks = rows[starts[tasks, None] + np.arange(count)]
            upper[tasks, :count] = triangular_root(blocks) / np.sqrt(count)
        root, target, rest = upper[:, :-1, :-1], upper[:, :-1, -1], upper[:, -1, -1] ** 2
        return Factors(counts.astype(np.int64), root, target, rest)

    def predict(self, parameters: Floats, x: Floats) -> Floats:
        return parameters @ self.features.design(x).T

    def error(self, parameters: Floats, batch: Factors) -> Floats:
        return batch.rest + ((times(batch.root, parameters) - batch.target) ** 2).sum(axis=-1)

    def gradient(self, parameters: Floats, batch: Factors) -> Floats:
        return times(batch.root.mT, times(batch.root, parameters) - batch.target)

    def hessian_product(self, parameters: Floats, batch: Factors, vectors: Floats) -> Floats:
        return times(batch.root.mT, times(batch.root, vectors))

    def hessian(self, batch: Factors) -> Floats:
        return batch.root.mT @ batch.root

    def top_eigenvalue(self, batch: Factors, rates: Floats) -> Floats:
        root = batch.root * np.sqrt(rates)
        matrices = root.mT @ root
        is_finite = np.isfinite(matrices).all(axis=(1, 2), keepdims=True)
        largest = np.linalg.eigvalsh(np.where(is_finite, matrices, 0))[:, -1]
        return np.where(np.ravel(is_finite), largest, np.nan)

    def floor(self, batch: Factors) -> Floats:
        return self.error(own_fits(batch)[0], batch)

    def least_squares(self, batch: Factors) -> Floats:
        """A feature that the constant and the earlier ones already give is left at 0."""
        weights = np.sqrt(batch.rows / batch.rows.sum())[:, None]
        basis = orthonormal_basis(batch)
        design = (weights[..., None] * batch.root).reshape(-1, self.features.size) @ basis
        return basis @ np.linalg.solve(design.T @ design, (weights * batch.target).ravel() @ design)

    def with_zero_targets(self, batch: Factors) -> Factors:
        return batch._replace(target=np.zeros_like(batch.target), rest=np.zeros_like(batch.rest))

    def identity(self, scale: Scale) -> Floats:
        centre, spread = (np.ravel(part)[0] for part in scale[:2])
        parameters = self.initial()
        parameters[[0, -1]] = spread, centre - scale.centre_y
        return parameters / scale.spread_y

    def unscaled(self, parameters: Floats, scale: Scale) -> Floats:
        matrix, shift = self.features.unscaling(scale)
        return parameters @ matrix.T + shift

    def magnitudes(self, batch: Factors, y_size: float, scale: Scale) -> tuple[Floats, Floats]:
        sizes = np.linalg.norm(batch.root, axis=1).max(axis=0)
        scaled = y_size / np.where(sizes > 0, sizes, 1)
        matrix, shift = self.features.unscaling(scale)
        return scaled, np.abs(matrix) @ scaled + np.abs(shift)


def own_fits(batch: Factors) -> tuple[Floats, Integers]:
    """Each task's least-squares parameters (tasks, P), and the rank (tasks,) of its rows.

    Where the rank is below P, other parameters fit as well as these.
    """
    sizes = np.linalg.norm(batch.root, axis=1)
    sizes = np.where(sizes > 0, sizes, 1)
    root = np.nan_to_num(batch.root / sizes[:, None], posinf=0, neginf=0)
    left, singular, right = np.linalg.svd(root)
    counts = singular > ALIASED * singular[:, :1]
    turned = times(left.mT, batch.target) / np.where(counts, singular, np.inf)
    return times(right.mT, turned) / sizes, counts.sum(axis=1)


def orthonormal_basis(batch: Factors) -> Floats:
    """The B (P, rank) for which X·B has orthonormal columns, in the mean over all the rows.

    Features are taken in turn, the constant first, and one that adds nothing gets a row of zeros.
    So a constant or duplicated input changes no fit that is made in this basis.
    """
    size, weights = batch.root.shape[-1], np.sqrt(batch.rows / batch.rows.sum())
    pooled = triangular_root((weights[:, None, None] * batch.root).reshape(-1, size))
    kept = [size - 1]
    for feature in range(size - 1):
        new = triangular_root(pooled[:, [*kept, feature]])[-1, -1]
        if abs(new) > ALIASED * np.linalg.norm(pooled[:, feature]):
            kept.append(feature)
    basis = np.zeros((size, len(kept)))
    basis[kept] = np.linalg.inv(triangular_root(pooled[:, kept]))
    return basis


def triangular_root(matrices: Floats) -> Floats:
    """For each matrix A, the upper triangular R with RᵀR = AᵀA."""
    return cast(Floats, np.linalg.qr(matrices, mode="r"))


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each task's matrix times its vector, in operations that JAX can trace too."""
    return (matrices * vectors[..., None, :]).sum(axis=-1)
