"""The Adapt tab."""

from typing import Any

from adaptation_studio.state.page import Page
from adaptation_studio.views.components.curves.view import Curves
from adaptation_studio.views.components.frame import introduction
from adaptation_studio.views.components.widgets import box


def build(page: Page) -> Any:
    """The introduction, any assignment, and the lesson's curves."""
    state, course = page.lesson, page.course
    curves = Curves(state, [key for key in state.settings.declared() if course.shows(key)])
    parts = [introduction(page, "adapt", course.introduction), curves]
    if course.assignment:
        from adaptation_studio.views.adapt.assignment import AssignmentView

        assignment = AssignmentView(page, course.assignment)
        parts = [parts[0], assignment, curves, assignment.answers]
    state.activate()
    return box("stack", *parts)
