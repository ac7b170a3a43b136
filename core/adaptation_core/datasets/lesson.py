"""The lesson's tasks. The held-out coefficients are our own choice."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from adaptation_core.datasets.tasks import Coefficients, Dataset, Split, formula_task


class Formula(NamedTuple):
    """A named task y = slope·x + intercept + curvature·x²."""

    name: str
    split: Split
    coefficients: Coefficients


LESSON = (
    Formula("train-1", "train", (0.5, -0.4, 0.0)),
    Formula("train-2", "train", (1.0, 0.0, 0.0)),
    Formula("train-3", "train", (1.5, 0.4, 0.0)),
    Formula("linear-near", "held-out", (1.25, 0.2, 0.0)),
    Formula("linear-far", "held-out", (-1.8, 1.0, 0.0)),
    Formula("curved-mild", "held-out", (1.0, 0.0, 0.8)),
    Formula("curved-strong", "held-out", (0.8, -0.5, 2.4)),
)


def lesson_tasks(settings: Any, formulas: Sequence[Formula] = LESSON) -> Dataset:
    """The formulas, measured at the settings' support and query inputs."""
    return Dataset(tuple(formula_task(*one, settings.support, settings.query) for one in formulas))
