"""The units in which learning happens, taken from the training tasks alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from adaptation_core.base.arrays import Flags, Floats, Integers
from adaptation_core.base.errors import InputError
from adaptation_core.datasets.tasks import Dataset, Task
from adaptation_core.learning.models.line import Episodes, moments


class Scale(NamedTuple):
    """x becomes (x - centre_x)/spread_x, and y likewise."""

    centre_x: float = 0.0
    spread_x: float = 1.0
    centre_y: float = 0.0
    spread_y: float = 1.0

    def original(self, lines: Floats) -> Floats:
        """Scaled lines in the file's units."""
        slope = lines[..., 0] * self.spread_y / self.spread_x
        intercept = self.centre_y + lines[..., 1] * self.spread_y - slope * self.centre_x
        return np.stack([slope, intercept], axis=-1)

    @property
    def reading(self) -> Floats:
        """The line y = x, scaled."""
        return np.array([self.spread_x, self.centre_x - self.centre_y]) / self.spread_y

    def episodes(self, tasks: Sequence[Task]) -> Episodes:
        """The tasks' support and query, scaled."""
        return self.divide(
            np.concatenate([task.x for task in tasks]),
            np.concatenate([task.y for task in tasks]),
            np.concatenate([np.asarray(task.is_support) for task in tasks]),
            np.array([len(task.x) for task in tasks]),
        )

    def divide(self, x: Floats, y: Floats, is_support: Flags, rows: Integers) -> Episodes:
        """Consecutive runs of rows, each scaled and divided into its support and its query."""
        starts = (np.cumsum(rows) - rows).astype(np.intp)
        shots = np.add.reduceat(is_support.astype(np.int64), starts)
        with np.errstate(all="ignore"):
            x, y = (x - self.centre_x) / self.spread_x, (y - self.centre_y) / self.spread_y
            support = moments(x[is_support], y[is_support], shots)
            return Episodes(support, moments(x[~is_support], y[~is_support], rows - shots))


def training_scale(data: Dataset, settings: Any) -> Scale:
    """The mean and population standard deviation over all rows of the training tasks."""
    if getattr(settings, "scale", "none") == "none":
        return Scale()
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
