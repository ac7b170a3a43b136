"""The array types that the mathematics uses, and the libraries that compute with them."""

import importlib.util
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from adaptation_core.base.errors import InputError
from adaptation_core.base.wording import quote

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

GOLDEN_RATIO = (5**0.5 - 1) / 2
"""Its multiples, modulo 1, spread evenly over [0, 1) however few are taken."""

Backend = Literal["numpy", "jax"]

HAS_JAX = importlib.util.find_spec("jax") is not None
FASTEST: Backend = "jax" if HAS_JAX else "numpy"
"""The backend for simulations and deep sweeps, unless the user names one."""


def check_backend(name: object) -> None:
    """Refuse what is not the name of a backend that is installed."""
    if name not in get_args(Backend):
        raise InputError(f"backend must be numpy or jax, not {quote(name)}.")
    if name == "jax" and not HAS_JAX:
        raise InputError(
            "JAX is not installed. Use the backend numpy, which gives the same numbers."
        )


def finite(values: Floats) -> Floats:
    """The values, with NaN for any that is infinite."""
    return np.where(np.isfinite(values), values, np.nan)
