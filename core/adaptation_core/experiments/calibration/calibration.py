"""A calibration, and correcting sensors' readings with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from adaptation_core.base import Flags, Floats, Integers, finite
from adaptation_core.learning.adapters.posterior import Prior, posterior
from adaptation_core.learning.models.features import Features
from adaptation_core.learning.models.in_features import FeatureModel
from adaptation_core.learning.scale import Scale

_ILL_CONDITIONED = 1e6


class Corrections(NamedTuple):
    """Corrected rows, and the fit of each sensor.

    Attributes:
        corrected, half_width: As (rows,), in the reference's units. NaN where an input is missing.
        is_outside: Whether a row has an input outside the fitted range.
        coefficients: Each sensor's, scaled, as (sensors, P).
        readings: How many reference readings each was adapted to.
    """

    corrected: Floats
    half_width: Floats
    is_outside: Flags
    coefficients: Floats
    readings: Integers


@dataclass(frozen=True, eq=False)
class Calibration:
    """A prior over a sensor's coefficients, with all that is needed to use it on another file.

    One sensor's own calibration is a prior with no spread, which no reading changes.

    Attributes:
        method: What learned it: "bayes", or a stream's rule.
        columns: The options with which its file was read. `x` names the inputs.
        scale, prior: The units of learning, with a centre for each input, and the prior in them.
        ranges: The least and the greatest value of each input that it was fitted on: (inputs, 2).
        coverage: By number of readings, the share of unseen rows that its interval covered.
    """

    method: str
    columns: Mapping[str, Any]
    degree: int
    scale: Scale
    prior: Prior
    ranges: Floats
    coverage: Mapping[int, float]

    @property
    def inputs(self) -> Sequence[str]:
        """The name of each input."""
        return self.columns["x"]

    @property
    def features(self) -> Features:
        """The model's features."""
        return Features(len(self.ranges), self.degree)

    @property
    def adapts(self) -> bool:
        """Whether a sensor's reference readings change its coefficients."""
        return self.method == "bayes"

    @property
    def origin(self) -> float:
        """What coefficients in the file's units subtract from the first input. It is mostly 0."""
        return origin_of(self.scale, self.degree)

    def unscaling(self) -> tuple[Floats, Floats]:
        """A and b, for which scaled coefficients θ are Aθ + b in the file's units."""
        centres = self.scale.centre_x - self.origin * np.eye(len(self.ranges))[0]
        with np.errstate(all="ignore"):
            return self.features.unscaling(self.scale._replace(centre_x=centres))

    def in_units(self, coefficients: Floats) -> Floats:
        """Scaled coefficients (…, P) in the file's units."""
        matrix, shift = self.unscaling()
        return coefficients @ matrix.T + shift

    def coverage_after(self, readings: int) -> float:
        """The coverage at the largest tested count up to `readings`, or NaN if there is none."""
        tested = [count for count in self.coverage if count <= readings]
        return self.coverage[max(tested)] if tested else np.nan

    def correct(self, x: Floats, y: Floats, sensors: Sequence[Integers]) -> Corrections:
        """Adapt to each sensor's rows that have a y, and correct all its rows.

        Args:
            x, y: As (rows, inputs) and (rows,), with NaN where a value is missing.
            sensors: The positions of each sensor's rows.
        """
        is_support = ~np.isnan(x).any(axis=1) & ~np.isnan(y) & self.adapts
        supports = [rows[is_support[rows]] for rows in sensors]
        used, counts = np.concatenate(supports), np.array(list(map(len, supports)), dtype=np.int64)
        corrected, half_width = np.full((2, len(y)), np.nan)
        with np.errstate(all="ignore"):
            scaled, model = self.scale.of_x(x), FeatureModel(self.features)
            fits = posterior(
                self.prior, model.batch(scaled[used], self.scale.of_y(y[used]), counts)
            )
            for sensor, rows in enumerate(sensors):
                design = self.features.design(scaled[rows])
                corrected[rows], half_width[rows] = fits.predict(sensor, design)
            corrected = finite(self.scale.centre_y + self.scale.spread_y * corrected)
            half_width = finite(self.scale.spread_y * half_width)
        is_outside = ((x < self.ranges[:, 0]) | (x > self.ranges[:, 1])).any(axis=1)
        return Corrections(corrected, half_width, np.asarray(is_outside), fits.mean, counts)


def origin_of(scale: Scale, degree: int) -> float:
    """A round number near the first input's centre, where its plain powers would cancel; else 0."""
    centre, spread = (float(np.ravel(part)[0]) for part in scale[:2])
    if degree == 1 or abs(centre / spread) < _ILL_CONDITIONED ** (1 / degree):
        return 0.0
    return round(centre, -int(np.floor(np.log10(spread))))


def input_ranges(x: Floats) -> Floats:
    """The least and the greatest value of each column of x, as (inputs, 2)."""
    return np.column_stack([x.min(axis=0), x.max(axis=0)])
