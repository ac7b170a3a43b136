"""The line w·x + b, whose parameters are (w, b).

Rows enter only through their moments, so an update costs the same for two rows as for a million.
"""

from typing import NamedTuple

import numpy as np

from adaptation_core.base import Floats, Integers
from adaptation_core.learning.scale import Scale


class Moments(NamedTuple):
    """A batch for the line: all that its error depends on, with one entry for each task.

    `variance` is that of x. `slope` is the best line's, and `floor` is its mean squared error.
    """

    rows: Integers
    mean_x: Floats
    mean_y: Floats
    variance: Floats
    slope: Floats
    floor: Floats


class LineModel:
    """The `LinearModel` with one input and an intercept."""

    parameter_names: tuple[str, ...] = ("slope", "intercept")

    def initial(self) -> Floats:
        return np.zeros(2)

    def batch(self, x: Floats, y: Floats, counts: Integers) -> Moments:
        repeats = counts.astype(np.intp)
        starts = np.cumsum(repeats) - repeats

        def mean(values: Floats) -> Floats:
            return np.add.reduceat(values, starts) / repeats

        def centred(values: Floats) -> tuple[Floats, Floats]:
            # Measured from each task's first row, values in the millions lose no digits.
            shifted = values - np.repeat(values[starts], repeats)
            shift = mean(shifted)
            return values[starts] + shift, shifted - np.repeat(shift, repeats)

        (mean_x, dx), (mean_y, dy) = centred(x), centred(y)
        variance = mean(dx * dx)
        slope = mean(dx * dy) / np.where(variance > 0, variance, np.inf)
        floor = mean((dy - np.repeat(slope, repeats) * dx) ** 2)
        return Moments(counts.astype(np.int64), mean_x, mean_y, variance, slope, floor)

    def predict(self, parameters: Floats, x: Floats) -> Floats:
        return parameters[..., :1] * x + parameters[..., 1:]

    def error(self, parameters: Floats, batch: Moments) -> Floats:
        # As a sum of three squares, no digits cancel.
        w, b = parameters[..., 0], parameters[..., 1]
        offset = w * batch.mean_x + b - batch.mean_y
        return batch.floor + batch.variance * (w - batch.slope) ** 2 + offset**2

    def gradient(self, parameters: Floats, batch: Moments) -> Floats:
        w, b = parameters.T
        offset = w * batch.mean_x + b - batch.mean_y
        return np.array([batch.variance * (w - batch.slope) + offset * batch.mean_x, offset]).T

    def hessian_product(self, parameters: Floats, batch: Moments, vectors: Floats) -> Floats:
        w, b = vectors.T
        offset = w * batch.mean_x + b
        return np.array([batch.variance * w + offset * batch.mean_x, offset]).T

    def hessian(self, batch: Moments) -> Floats:
        matrix = np.ones((len(batch.rows), 2, 2))
        matrix[:, 0, 0] = batch.variance + batch.mean_x**2
        matrix[:, 0, 1] = matrix[:, 1, 0] = batch.mean_x
        return matrix

    def top_eigenvalue(self, batch: Moments, rates: Floats) -> Floats:
        half_trace = (rates[0] * (batch.variance + batch.mean_x**2) + rates[1]) / 2
        return half_trace + np.hypot(half_trace - rates[1], np.sqrt(rates.prod()) * batch.mean_x)

    def floor(self, batch: Moments) -> Floats:
        return batch.floor

    def least_squares(self, batch: Moments) -> Floats:
        rows, mean_x, mean_y, variance, slope, _ = batch
        weights = rows / rows.sum()
        centre_x, centre_y = mean_x[0] + weights @ (mean_x - mean_x[0]), weights @ mean_y
        spread = weights @ (variance + (mean_x - centre_x) ** 2)
        covariance = weights @ (variance * slope + (mean_x - centre_x) * (mean_y - centre_y))
        w = covariance / spread if spread > 0 else 0.0
        return np.array([w, centre_y - w * centre_x])

    def with_zero_targets(self, batch: Moments) -> Moments:
        zeros = np.zeros(len(batch.rows))
        return batch._replace(mean_y=zeros, slope=zeros, floor=zeros)

    def identity(self, scale: Scale) -> Floats:
        return np.array([scale.spread_x, scale.centre_x - scale.centre_y]) / scale.spread_y

    def unscaled(self, parameters: Floats, scale: Scale) -> Floats:
        slope = parameters[..., 0] * scale.spread_y / scale.spread_x
        intercept = scale.centre_y + parameters[..., 1] * scale.spread_y - slope * scale.centre_x
        return np.stack([slope, intercept], axis=-1)

    def magnitudes(self, batch: Moments, y_size: float, scale: Scale) -> tuple[Floats, Floats]:
        w = y_size / np.sqrt(self.hessian(batch)[:, 0, 0].max())
        slope = w * scale.spread_y / scale.spread_x
        intercept = abs(scale.centre_y) + y_size * scale.spread_y + slope * abs(scale.centre_x)
        return np.array([w, y_size]), np.array([slope, intercept])


LINE = LineModel()
