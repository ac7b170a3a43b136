"""How far rounding can move a squared error, whatever the units."""

import numpy as np

from adaptation_core.base.arrays import Floats

ROUNDING = 1e-12
"""The share of a quantity's size below which a difference is put down to rounding."""


def error_magnitude(errors: Floats, y_size: float) -> Floats:
    """The magnitude that a mean squared error's rounding is a share of.

    When predictions move by `ROUNDING`·`y_size`, an error moves by up to `ROUNDING` times this.

    Args:
        errors: Mean squared errors, of any shape. The result has the same shape.
        y_size: The typical size of the values that are predicted.

    >>> float(error_magnitude(4.0, 10.0).round(6))
    40.0
    """
    with np.errstate(all="ignore"):
        return y_size * (2 * np.sqrt(errors) + ROUNDING * y_size)
