"""The settings of adaptation curves, for the lesson and for a user's own tasks."""

from typing import Any

import param

from adaptation_core.base.errors import InputError
from adaptation_core.base.settings import Settings, Several, as_text
from adaptation_core.datasets.measured import SplitSettings
from adaptation_core.learning.metalearners import LEARNERS

MOST_META_UPDATES = 100_000


class LearningSettings(Settings):
    """How starts are learned, and how they then adapt."""

    inner_rate = param.Number(
        0.4,
        bounds=(0, 1000),
        inclusive_bounds=(False, True),
        softbounds=(0.05, 2.2),
        step=0.05,
        label="Update size (inner rate)",
        doc="How far each update moves the line toward the support points.",
    )
    outer_updates = param.Integer(
        40,
        bounds=(0, 10_000),
        softbounds=(0, 100),
        step=1,
        label="Meta-training steps",
        doc="How many outer updates build a learned start, beginning at (0, 0).",
    )
    outer_rate = param.Number(
        0.5,
        bounds=(0, 1000),
        inclusive_bounds=(False, True),
        label="Outer rate",
        doc="How far each outer update moves the start.",
    )
    meta_inner_updates = param.Integer(
        1,
        bounds=(0, 100),
        label="Updates inside meta-training",
        doc="How many support updates the meta-gradient differentiates through.",
    )
    budgets: Any = Several(
        [0, 1, 2, 5, 10],
        each=param.Integer(bounds=(0, 10_000)),
        length=(1, 101),
        label="Budgets",
        doc="The numbers of updates after which error is measured; 0 is always included.",
    )
    initializations: Any = Several(
        ["zero", "maml"],
        each=param.Selector(objects=list(LEARNERS)),
        length=(1, 20),
        label="Starts",
        doc="The starts to compare.",
    )

    @classmethod
    def parse(cls, key: str, value: Any) -> Any:
        parsed = super().parse(key, value)
        return super().parse(key, list({0, *parsed})) if key == "budgets" else parsed

    def check(self) -> None:
        super().check()
        if self.outer_updates * self.meta_inner_updates > MOST_META_UPDATES:
            raise InputError(
                f"outer_updates × meta_inner_updates is too large: "
                f"{self.outer_updates * self.meta_inner_updates:,} support updates, "
                f"and the limit is {MOST_META_UPDATES:,}."
            )


class TargetSettings(Settings):
    """The error that counts as good enough."""

    target = param.Number(
        0.05,
        bounds=(0, 1e12),
        label="Target error",
        doc="The query error to reach, for which the updates and the repayment are counted.",
    )


class InputSettings(Settings):
    """Where a task that is a formula gets measured."""

    support = Several(
        [-0.75, 0.75],
        each=param.Number(bounds=(-1000, 1000)),
        length=(1, 200),
        label="Support inputs",
        doc="The only inputs that updates see.",
    )
    query = Several(
        [-0.95, -0.25, 0.25, 0.95],
        each=param.Number(bounds=(-1000, 1000)),
        length=(1, 200),
        label="Query inputs",
        doc="The inputs that measure error; none may be a support input.",
    )

    def check(self) -> None:
        super().check()
        if both := sorted(set(self.support) & set(self.query)):
            raise InputError(
                f"support and query overlap at {as_text(both[:5])}. "
                "Error must be measured on inputs that the updates never saw."
            )


class ScaleSettings(Settings):
    """The units in which a file's tasks are learned."""

    scale = param.Selector(
        default="standard",
        objects=["standard", "none"],
        label="Scale",
        doc="Whether x and y are centred and divided by their spread over the training tasks.",
    )


class LessonSettings(TargetSettings, InputSettings, LearningSettings):
    """Curves for tasks that are formulas."""


class FileSettings(TargetSettings, ScaleSettings, SplitSettings, LearningSettings):
    """Curves for tasks from a file."""
