"""Student's t interval for a mean. SciPy does not run in the browser, so the quantile is here."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from adaptation_core.base import Floats


class Interval(NamedTuple):
    """A mean and its 95% interval, whose ends are NaN for a single value."""

    mean: float
    low: float
    high: float


def t_interval(values: Floats) -> Interval:
    """Student's 95% interval for the mean of independent `values` (n,), with n − 1 degrees.

    >>> round(t_interval(np.array([1.0, 2.0, 3.0])).high, 4)
    4.4841
    """
    size = float(np.abs(values).max()) or 1.0  # Huge errors must not overflow when squared.
    mean = float((values / size).mean()) * size
    if len(values) < 2:
        return Interval(mean, math.nan, math.nan)
    error = float((values / size).std(ddof=1)) * size / math.sqrt(len(values))
    reach = t_quantile(len(values) - 1) * error
    return Interval(mean, mean - reach, mean + reach)


@cache
def t_quantile(degrees: int) -> float:
    """The t for which P(|T| < t) = 0.95, by bisection on the angle atan(t/√degrees)."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_mass(angle, degrees) < 0.95 else (low, angle)
    return math.sqrt(degrees) * math.tan(low)


def _central_mass(angle: float, degrees: int) -> float:
    """P(|T| < t) as the finite series in the cosine that whole degrees of freedom give."""
    is_odd = degrees % 2
    factors = np.arange(2.0 + is_odd, degrees - 1, 2)
    series = 1 + float(np.cumprod((factors - 1) / factors * math.cos(angle) ** 2).sum())
    if not is_odd:
        return math.sin(angle) * series
    rest = math.sin(angle) * math.cos(angle) * series if degrees > 1 else 0
    return 2 / math.pi * (angle + rest)
