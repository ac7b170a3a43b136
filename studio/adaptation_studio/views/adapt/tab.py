"""The Adapt tab."""

from adaptation_studio.state.page import Page
from adaptation_studio.views.components.curves.view import Curves
from adaptation_studio.views.components.frame import introduction
from adaptation_studio.views.components.widgets import View, box


class Tab(View):
    """The introduction, any assignment, and the lesson's curves."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        state, course = page.lesson, page.course
        parts: list[View] = [
            Curves(state, [key for key in state.settings.declared() if course.shows(key)])
        ]
        if course.assignment:
            from adaptation_studio.views.adapt.answers import AnswersView
            from adaptation_studio.views.adapt.assignment import AssignmentView

            head, answers = (
                view(page, course.assignment) for view in (AssignmentView, AnswersView)
            )
            parts = [head, *parts, answers]
        self._layout = box("stack", introduction(page, "adapt", course.introduction), *parts)
        state.activate()
