"""The settings of adaptation curves, for the lesson and for a user's own tasks."""

import param

from adaptation_core.base import Settings
from adaptation_core.datasets.lesson import InputSettings
from adaptation_core.datasets.measured import SplitSettings
from adaptation_core.learning.settings import LearningSettings, ScaleSettings


class TargetSettings(Settings):
    """The query error at which a task counts as learned."""

    target = param.Number(
        0.05,
        bounds=(0, 1e12),
        label="Target error",
        doc="The query error to reach, for which the updates and the repayment are counted.",
    )


class LessonSettings(TargetSettings, InputSettings, LearningSettings):
    """The settings of curves for tasks that are formulas."""


class FileSettings(TargetSettings, ScaleSettings, SplitSettings, LearningSettings):
    """The settings of curves for tasks from a file."""
