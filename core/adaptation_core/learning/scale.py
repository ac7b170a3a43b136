"""The units in which learning happens, taken from the training tasks alone."""

from typing import NamedTuple

import numpy as np

from adaptation_core.base import InputError
from adaptation_core.datasets.tasks import Dataset


class Scale(NamedTuple):
    """A change of units: x becomes (x - centre_x)/spread_x, and y likewise."""

    centre_x: float = 0.0
    spread_x: float = 1.0
    centre_y: float = 0.0
    spread_y: float = 1.0


def standard_scale(data: Dataset) -> Scale:
    """The scale that gives x and y mean 0 and variance 1 over all rows of the training tasks."""
    parts: list[float] = []
    for axis, label in (("x", data.x_label), ("y", data.y_label)):
        values = np.concatenate([getattr(task, axis) for task in data if task.split == "train"])
        with np.errstate(all="ignore"):
            parts += [float(values.mean()), float(values.std())]
        if values.min() == values.max() or not 0 < parts[-1] < np.inf:
            fault = "is constant" if values.min() == values.max() else "is too large or too small"
            raise InputError(
                f"The column {label} {fault} over the training tasks, so it cannot be scaled. "
                "Check the column, or set scale=none."
            )
    return Scale(*parts)
