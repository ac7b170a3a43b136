"""The predictor w·x + b, its error on a set of rows, and the support update.

A line is an array whose last axis holds (w, b). Rows enter only through their moments, so an
update costs the same for two rows as for a million.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from adaptation_core.base.arrays import Floats, Integers


class Moments(NamedTuple):
    """All that a line's error depends on, with one entry for each set of rows.

    `slope` is the best line's and `floor` is its mean squared error.
    """

    rows: Integers
    mean_x: Floats
    mean_y: Floats
    variance: Floats
    slope: Floats
    floor: Floats

    def pick(self, index: Any) -> "Moments":
        """The entries that a mask, a slice or an array of positions picks."""
        return Moments(*(part[index] for part in self))  # type: ignore[arg-type]


class Episodes(NamedTuple):
    """Tasks as a learner meets them: updates see the support, and the query measures error."""

    support: Moments
    query: Moments

    def pick(self, index: Any) -> "Episodes":
        """Some of the tasks."""
        return Episodes(self.support.pick(index), self.query.pick(index))


def moments(x: Floats, y: Floats, rows: Sequence[int] | Integers) -> Moments:
    """The moments of consecutive runs of rows, none empty. Centring keeps them accurate."""
    counts = np.asarray(rows, dtype=np.intp)
    starts = np.cumsum(counts) - counts

    def mean(values: Floats) -> Floats:
        return np.add.reduceat(values, starts) / counts

    def centred(values: Floats) -> tuple[Floats, Floats]:
        shifted = values - np.repeat(values[starts], counts)
        shift = mean(shifted)
        return values[starts] + shift, shifted - np.repeat(shift, counts)

    (mean_x, dx), (mean_y, dy) = centred(x), centred(y)
    variance = mean(dx * dx)
    slope = mean(dx * dy) / np.where(variance > 0, variance, np.inf)
    floor = mean((dy - np.repeat(slope, counts) * dx) ** 2)
    return Moments(counts.astype(np.int64), mean_x, mean_y, variance, slope, floor)


def mean_squared_error(line: Any, rows: Moments) -> Any:
    """The error as a sum of three squares, so that no digits cancel. JAX can trace it."""
    w, b = line[..., 0], line[..., 1]
    offset = w * rows.mean_x + b - rows.mean_y
    return rows.floor + rows.variance * (w - rows.slope) ** 2 + offset**2


def curvature(rows: Moments) -> Floats:
    """H = XᵀX/n, the second derivative of the mean half-squared error, for each set of rows."""
    matrix = np.ones((len(rows.mean_x), 2, 2))
    matrix[:, 0, 0] = rows.variance + rows.mean_x**2
    matrix[:, 0, 1] = matrix[:, 1, 0] = rows.mean_x
    return matrix


def gradient(w: Any, b: Any, rows: Moments) -> tuple[Floats, Floats]:
    """The gradient of the mean half-squared error, for w and for b, for each set of rows."""
    offset = w * rows.mean_x + b - rows.mean_y
    return rows.variance * (w - rows.slope) + offset * rows.mean_x, offset


def stable_rate(support: Moments) -> float:
    """2/λmax(H): below it, updates converge on every one of these supports."""
    half_trace = (support.variance + support.mean_x**2 + 1) / 2
    largest = half_trace + np.hypot(half_trace - 1, support.mean_x)
    return float(2 / largest.max())


def path(line: Floats, rates: Floats, support: Moments, updates: int) -> Floats:
    """The line after 0, 1, … `updates` updates on each support: (updates + 1, tasks, 2).

    An update is an affine map, so composing it with itself doubles the path at each turn.
    """
    matrix = np.eye(2) - rates[:, None] * curvature(support)
    shift = -rates * np.stack(gradient(0.0, 0.0, support), axis=-1)
    lines = np.broadcast_to(line, (1, *shift.shape))
    while len(lines) <= updates:
        lines = np.concatenate([lines, _apply(matrix, lines[: updates + 1 - len(lines)]) + shift])
        shift = _apply(matrix, shift) + shift
        matrix = matrix @ matrix
    return lines


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each task's 2 × 2 matrix times its vectors."""
    return matrices[..., 0] * vectors[..., :1] + matrices[..., 1] * vectors[..., 1:]
