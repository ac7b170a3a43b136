"""Least squares from moments, for many models at once. Moments that overflowed give NaN."""

import numpy as np

from adaptation_core.base import Floats, Integers

_LEAST_SPREAD = 1e-10
"""The share of the inputs' sum of squares below which a direction counts as not varying."""


def ridge(moments: Floats, penalty: float) -> Floats:
    """(XᵀX + penalty·I)⁻¹Xᵀy, as (models, features).

    Args:
        moments: [X y]ᵀ[X y], as (models, features + 1, features + 1).
    """
    values, vectors = _eigen(moments[:, :-1, :-1])
    return _solve(vectors, 1 / (np.maximum(values, 0) + penalty), moments[:, :-1, -1])


def least_squares(moments: Floats) -> tuple[Floats, Integers]:
    """The least-squares fits. Where the rows leave the slopes open, they are the smallest.

    So rows with one and the same input give their mean y.

    Args:
        moments: As for `ridge`. The last feature is the constant 1.

    Returns:
        The coefficients, as (models, features), and the rank of each model's centred inputs.
    """
    sums = moments[:, -2]
    means = sums / sums[:, -2:-1]
    centred = moments - sums[:, :, None] * means[:, None, :]
    values, vectors = _eigen(centred[:, :-2, :-2])
    size = np.einsum("kii->k", moments[:, :-1, :-1])
    varies = ~(values <= _LEAST_SPREAD * size[:, None])
    inverse = np.divide(1, values, out=np.zeros_like(values), where=varies)
    slopes = _solve(vectors, inverse, centred[:, :-2, -1])
    intercepts = means[:, -1] - (slopes * means[:, :-2]).sum(axis=1)
    return np.column_stack([slopes, intercepts]), varies.sum(axis=1)


def _eigen(matrices: Floats) -> tuple[Floats, Floats]:
    is_finite = np.isfinite(matrices).all(axis=(1, 2), keepdims=True)
    values, vectors = np.linalg.eigh(np.where(is_finite, matrices, 0))
    return np.where(np.reshape(is_finite, (-1, 1)), values, np.nan), vectors


def _solve(vectors: Floats, inverse_values: Floats, right: Floats) -> Floats:
    along = (vectors * right[:, :, None]).sum(axis=1) * inverse_values
    return (vectors * along[:, None, :]).sum(axis=2)
