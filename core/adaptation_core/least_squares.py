"""The least-squares line, computed about the data's centre so that large x loses no digits."""

import numpy as np

from adaptation_core.arrays import Floats


def fit_line(x: Floats, y: Floats) -> tuple[float, float]:
    """The slope and intercept with the least squared error on at least one row.

    With fewer than two distinct x, the slope is 0 and the intercept is the mean y.

    >>> fit_line(np.array([1e9, 1e9 + 1, 1e9 + 2]), np.array([0.0, 0.5, 1.0]))
    (0.5, -500000000.0)
    """
    # Measured from one of its own values, a constant x is exactly zero, which its mean may not be.
    offset = x - x[0]
    centre, mean_y = offset.mean(), y.mean()
    reach = np.abs(offset).max()
    if reach == 0:
        return 0.0, float(mean_y)
    unit = (offset - centre) / reach
    slope = np.sum(unit * (y - mean_y)) / np.sum(unit * unit) / reach
    return float(slope), float(mean_y - slope * (x[0] + centre))
