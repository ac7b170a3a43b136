"""The Adapt tab."""

from adaptation_studio.state.page import Page
from adaptation_studio.views.adapt.scenes.switch import Scenes
from adaptation_studio.views.components.widgets import View, box


class Tab(View):
    """The lesson's scenes, with any assignment around them."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        scenes = Scenes(page)
        parts: list[View] = [scenes]
        if assignment := page.course.assignment:
            from adaptation_studio.views.adapt.answers import AnswersView
            from adaptation_studio.views.adapt.assignment import AssignmentView

            parts = [AssignmentView(page, assignment), scenes, AnswersView(page, assignment)]
        self._layout = box("stack", scenes.head, *parts)
        page.lesson.activate()
