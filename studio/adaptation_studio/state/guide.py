"""Walking through a guided lesson. It sets controls, and never opens a task."""

import tomllib
from functools import cached_property
from importlib import resources

import param

from adaptation_core.base import InputError, quote
from adaptation_studio.course import Course, Lesson, LessonStep, check_lesson, read_lessons
from adaptation_studio.links import read_link, write_link
from adaptation_studio.state.page import Page


def lessons_of(course: Course) -> dict[str, Lesson]:
    """The course's own lessons, then ours where the course leaves them true."""
    lessons = {lesson.key: lesson for lesson in course.lessons}
    plain = Course()
    is_plain = course.formulas() == plain.tasks and not course.settings.differences(plain.settings)
    if course.built_in_lessons and is_plain and not course.drift:
        text = (resources.files("adaptation_studio") / "assets/lessons.toml").read_text("utf-8")
        for lesson in read_lessons(tomllib.loads(text)["lessons"]):
            try:
                check_lesson(lesson, course, with_drift=False)
            except InputError:
                continue  # It needs a tab that the course hides.
            lessons.setdefault(lesson.key, lesson)
    return lessons


class Guide(param.Parameterized):
    """The lesson and the step in view, and the student's prediction for that step."""

    changed = param.Event()

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self.lesson: Lesson | None = None
        self.number, self.prediction, self.is_revealed = 1, 0, False
        if key := page.link.get("lesson"):
            self._resume(key, page.link.get("step", "1"))

    @cached_property
    def lessons(self) -> dict[str, Lesson]:
        """Every lesson on offer, by key."""
        return lessons_of(self._page.course)

    @property
    def step(self) -> LessonStep | None:
        """The step in view."""
        return self.lesson.steps[self.number - 1] if self.lesson else None

    @property
    def waits_for(self) -> str:
        """The task that the student has yet to open before the reveal."""
        if not (self.step and self.step.needs):
            return ""
        result = self._page.lesson.result
        shown = [task.name for task in result.request.data if task.is_visible] if result else []
        return "" if self.step.needs in shown else self.step.needs

    def go(self, key: str, number: int = 1) -> None:
        """Begin a step."""
        self.lesson, self.number = self.lessons[key], number
        self.prediction, self.is_revealed = 0, False
        self._visit(self.lesson.steps[number - 1].link)

    def predict(self, choice: int) -> None:
        """Note the prediction, and reveal if nothing else is needed."""
        self.prediction = self.prediction or choice
        self.reveal()

    def reveal(self) -> None:
        """Set the controls that answer the question, once it is fair to."""
        step = self.step
        if step and (self.prediction or not step.question) and not self.waits_for:
            self.is_revealed = True
            self._visit(write_link(read_link(step.link) | read_link(step.then)))
        else:
            self.param.trigger("changed")

    def leave(self) -> None:
        """Stop the lesson, and leave the controls as they are."""
        self.lesson = None
        self._page.set_link(dict.fromkeys(["lesson", "step", "predicted"]))
        self._page.hides_results = False
        self.param.trigger("changed")

    def _visit(self, link: str) -> None:
        kept = {"lesson": self.lesson.key, "step": str(self.number)} if self.lesson else {}
        kept |= {"predicted": str(self.prediction)} if self.prediction else {}
        own = ("technical", "data.", "stream.")  # The reader's own, which no lesson is about.
        kept |= {key: text for key, text in self._page.link.items() if key.startswith(own)}
        self._page.visit(link, **kept)
        self._page.hides_results = bool(
            self.step and self.step.hide_results and not self.is_revealed
        )
        self.param.trigger("changed")

    def _resume(self, key: str, number: str) -> None:
        steps = self.lessons[key].steps if key in self.lessons else ()
        if number in [str(place) for place in range(1, len(steps) + 1)]:
            predicted = self._page.link.get("predicted")
            self.go(key, int(number))
            for choice in range(1, len(steps[self.number - 1].choices) + 1):
                if predicted == str(choice):
                    self.predict(choice)
        else:
            self._page.complain(f"There is no step {quote(number)} of a lesson {quote(key)}.")
            self.leave()
