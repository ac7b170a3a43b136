"""The page's one state object."""

from functools import cached_property

from adaptation_core.experiments.curves.experiment import FILE_CURVES
from adaptation_core.experiments.curves.settings import FileSettings
from adaptation_studio.state.curves import DataState, LessonState
from adaptation_studio.state.shared import SharedState


class Page(SharedState):
    """The shared state, with the two experiments that more than one tab shows."""

    watched: DataState | None = None
    """The experiment on the file in Your data, whose tasks the status chip counts on that tab."""

    @cached_property
    def lesson(self) -> LessonState:
        """The Adapt tab's experiment."""
        return LessonState(self)

    @cached_property
    def data(self) -> DataState:
        """The experiment on the tasks of a user's file."""
        starts = ["zero", "maml", "pooled", "uncalibrated"]
        state = DataState(self, FILE_CURVES, "data", FileSettings(initializations=starts))
        state.wanted_updates = state.settings.budgets[-1]
        return state
