"""How far rounding can move a squared error, whatever the units."""

from typing import Any

import numpy as np

ROUNDING = 1e-12
"""The share of a quantity's size below which a difference is put down to rounding."""


def error_magnitude(errors: Any, y_size: float) -> Any:
    """What to multiply by `ROUNDING` for the change in these errors when predictions move by dust.

    >>> float(error_magnitude(4.0, 10.0).round(6))
    40.0
    """
    with np.errstate(all="ignore"):
        return y_size * (2 * np.sqrt(errors) + ROUNDING * y_size)
