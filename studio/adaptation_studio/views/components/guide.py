"""The guided lessons: their list, and the step in view."""

from html import escape

from adaptation_studio.course import Lesson, LessonStep
from adaptation_studio.state.guide import Guide
from adaptation_studio.state.page import Page
from adaptation_studio.views.components import markup
from adaptation_studio.views.components.curves.held_out import COST
from adaptation_studio.views.components.widgets import Html, View


class GuideView(View):
    """The list of lessons, or the step in view. An explanation is sent only once it is revealed."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page, self._guide, self._is_listing = page, Guide(page), False
        guide = self._guide
        actions = {
            "begin": self._begin,
            "step": lambda number: guide.go(page.link["lesson"], int(number)),
            "predict": lambda choice: guide.predict(int(choice)),
            "reveal": lambda _: guide.reveal(),
            "open": lambda name: page.lesson.open([name], guide.reveal),
            "leave": lambda _: guide.leave(),
            "list": lambda _: self.toggle_list(),
        }
        self._layout = Html(page, actions=actions, kind="guide", live=True)
        guide.param.watch(lambda event: self._draw(), "changed")
        page.lesson.param.watch(lambda event: self._draw(), "ran")
        self._draw()

    @property
    def has_lessons(self) -> bool:
        """Whether the course has any to offer."""
        return bool(self._guide.lessons)

    def toggle_list(self) -> None:
        """Show the list of lessons, or put it away."""
        self._is_listing = not self._is_listing
        self._guide.leave()

    def _begin(self, key: str) -> None:
        self._is_listing = False
        self._guide.go(key)

    def _draw(self) -> None:
        guide, text = self._guide, ""
        if guide.lesson and guide.step:
            text = self._step(guide.lesson, guide.step)
        elif self._is_listing:
            lead = "Each takes a minute or two, sets the controls for you, and asks you to predict."
            items = "".join(
                f"<li>{markup.button(lesson.title, 'begin', key)}</li>"
                for key, lesson in guide.lessons.items()
            )
            text = markup.heading("Guided lessons", lead) + f'<ol class="lessons">{items}</ol>'
        self._layout.text = (
            f'<section class="lesson" aria-label="Guided lesson">{text}</section>' if text else ""
        )

    def _step(self, lesson: Lesson, step: LessonStep) -> str:
        guide = self._guide
        text = (
            f'<h2 tabindex="-1" {"" if guide.prediction else "data-lands"}>{escape(lesson.title)} '
            f'<span class="small">step {guide.number} of {len(lesson.steps)}</span></h2>'
        ) + markup.paragraphs(step.text)
        if step.question:
            options = {str(place): choice for place, choice in enumerate(step.choices, 1)}
            text += f'<p class="question">{escape(step.question)}</p>'
            text += markup.choices("Your prediction", "predict", options, str(guide.prediction))
        if step.hide_results and not guide.is_revealed:
            text += markup.paragraphs("The plots come back with the answer.", "small")
        has_reveal = bool(step.question or step.then or step.explanation or step.needs)
        if guide.is_revealed:
            verdict = ""
            if step.answer:
                is_right = guide.prediction == step.answer
                verdict = "<b>As you predicted.</b> " if is_right else "<b>Not quite.</b> "
            text += markup.element("p", "claim", verdict + escape(step.explanation))
        elif has_reveal and (guide.prediction or not step.question):
            if name := guide.waits_for:
                note = f'<span class="small">The answer is in a sealed task. {COST}</span>'
                opener = markup.button(f"Spend {name} to find out", "open", name, "primary")
                text += markup.row(opener, note)
            else:
                text += markup.row(markup.button("Show me", "reveal", kind="primary"))
        return text + self._navigation(lesson, guide.is_revealed or not has_reveal)

    def _navigation(self, lesson: Lesson, is_done: bool) -> str:
        number, kind, buttons = self._guide.number, "primary" if is_done else "", []
        if number > 1:
            buttons.append(markup.button("Back", "step", number - 1, key=f"back {number}"))
        if number < len(lesson.steps):
            buttons.append(markup.button("Next", "step", number + 1, kind, key=f"next {number}"))
        else:
            buttons.append(markup.button("More lessons", "list", kind=kind))
        if self._guide.is_revealed:
            buttons.append('<button type="button" data-scrolls-past>To the plots</button>')
        return markup.row(*buttons, markup.button("Leave the lesson", "leave", kind="quiet"))
