"""A study's plan: the frozen settings, the tasks, and the one comparison that counts."""

from typing import Any

import param

from adaptation_core.base.errors import InputError
from adaptation_core.base.settings import Settings, Several
from adaptation_core.datasets.measured import SplitSettings
from adaptation_core.learning.metalearners import LEARNERS
from adaptation_core.learning.settings import InputSettings, LearningSettings, ScaleSettings


def _range(default: list[float], name: str) -> Several:
    return Several(
        default,
        each=param.Number(bounds=(-1000, 1000)),
        length=(1, 2),
        label=f"{name.capitalize()} range",
        doc=f"The lowest and highest {name}, between which each task's is uniform.",
    )


class Family(Settings):
    """A family of tasks y = slope·x + intercept + curvature·x²."""

    tasks = param.Integer(50, bounds=(1, 10_000), label="Tasks", doc="How many tasks are drawn.")
    slope = _range([0, 2], "slope")
    intercept = _range([-1, 1], "intercept")
    curvature = _range([0], "curvature")

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """The lowest and highest value of each coefficient."""
        return [(ends[0], ends[-1]) for ends in (self.slope, self.intercept, self.curvature)]

    def check(self) -> None:
        super().check()
        if all(low == high for low, high in self.ranges):
            raise InputError(
                "Every task of this family would be the same task. "
                "Give slope, intercept or curvature a range, such as slope=0,2."
            )


class Comparison(LearningSettings):
    """The primary comparison. Its starts and its budget join those that are computed."""

    first = param.Selector(
        default="maml",
        objects=list(LEARNERS),
        label="First start",
        doc="The start on trial: the difference is its error minus the second's.",
    )
    second = param.Selector(
        default="zero",
        objects=list(LEARNERS),
        label="Second start",
        doc="The start that it is compared with.",
    )
    budget = param.Integer(
        1,
        bounds=(0, 10_000),
        label="Primary budget",
        doc="The number of updates at which the comparison counts; others are exploratory.",
    )
    repeats = param.Integer(
        5,
        bounds=(1, 1000),
        label="Repeats",
        doc="Runs of each task, with fresh noise or a fresh support draw, averaged within it.",
    )
    diverged_error = param.Number(
        100.0,
        bounds=(0, 1e12),
        inclusive_bounds=(False, True),
        label="Error of a diverged run",
        doc="The error that a run counts as when its own is not finite.",
    )

    def __init__(self, /, **values: Any) -> None:
        super().__init__(**values)
        starts = [*self.initializations, self.first, self.second]
        self.initializations = self.parse("initializations", starts)
        self.budgets = self.parse("budgets", sorted({*self.budgets, self.budget}))

    def check(self) -> None:
        super().check()
        if self.first == self.second:
            raise InputError(f"first and second are both {self.first}. Compare two starts.")


class FamilyPlan(Family, Comparison, InputSettings):
    """A study of a generated family."""

    noise = param.Number(
        0.1,
        bounds=(0, 1000),
        label="Noise",
        doc="The standard deviation of the noise on every support and query measurement.",
    )


class FilePlan(Comparison, ScaleSettings, SplitSettings):
    """A study of the tasks of a file that are still sealed."""


class Seeded(Settings):
    """What a plan gains when it starts to run. No user sets it."""

    study_seed = param.Integer(
        0, bounds=(0, 2**32 - 1), label="Seed", doc="Drawn and recorded as the run starts."
    )


class FamilyRun(Seeded, FamilyPlan):
    """A generated study with its seed."""


class FileRun(Seeded, FilePlan):
    """A file's study with its seed."""
