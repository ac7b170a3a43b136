"""Powers of 1 − gap and their sums over whole counts, accurate however small the gap.

The textbook forms subtract nearly equal numbers at tiny rates and near the stability limit.
"""

import numpy as np

from adaptation_core.base import Floats, Integers

_SERIES_BELOW = 0.1
_SERIES_TERMS = 11


def power(gap: float, count: Integers) -> Floats:
    """(1 − gap)^count for each count, where 0 < gap < 2. The result is shaped like `count`."""
    if gap < 1:
        return np.exp(count * np.log1p(-gap))
    return (1 - gap) ** count.astype(np.float64)


def power_sum(gap: float, count: Integers) -> Floats:
    """The sum of `power(gap, t)` over t < count."""
    if gap < 1:
        return -np.expm1(count * np.log1p(-gap)) / gap
    return (1 - power(gap, count)) / gap


def nested_sum(gap: float, count: Integers) -> Floats:
    """The sum of `power_sum(gap, t)` over t < count.

    Where count·gap is small it is the binomial series, the sum of (−gap)^j·C(count, j + 2).
    """
    term = series = count * (count - 1.0) / 2
    for j in range(1, _SERIES_TERMS):
        term = term * -gap * (count - j - 1) / (j + 2)
        series = series + term
    return np.where(count * gap < _SERIES_BELOW, series, (count - power_sum(gap, count)) / gap)
