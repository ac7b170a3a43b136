"""A student's assignment: the identifier that draws their tasks, their answers, and handing in."""

from functools import partial

import panel as pn

from adaptation_core.base import InputError
from adaptation_core.classroom import assignments
from adaptation_core.classroom.assignments import Assignment
from adaptation_core.evidence import gate
from adaptation_studio.state.page import Page
from adaptation_studio.views.components import markup
from adaptation_studio.views.components.controls import on_entry
from adaptation_studio.views.components.widgets import Html, View, box, look, reveal

_HANDING_IN = (
    "They are kept as you go. Your submission holds them, with your ledger and the results for the "
    "settings as they are now."
)


class AssignmentView(View):
    """An assignment's identifier field, and in `answers` its questions, for below the work.

    Both are kept in the ledger, so they outlast a reload.
    """

    def __init__(self, page: Page, assignment: Assignment) -> None:
        super().__init__()
        self._page, self._assignment = page, assignment
        self._student: tuple[str, str] | None = None
        self._heading = Html(page, live=True)
        self._identifier = pn.widgets.TextInput(label="Your identifier", **look("short"))
        self._identifier.param.watch(lambda event: page.later(self._begin), "enter_pressed")
        begin = markup.button("Draw my tasks", "begin", kind="primary")
        self._answers = [
            pn.widgets.TextAreaInput(
                label=text, rows=3, max_length=assignments.LONGEST_ANSWER, **look()
            )
            for text in assignment.questions
        ]
        self._setters = [
            on_entry(page, widget, partial(self._keep, number))
            for number, widget in enumerate(self._answers)
        ]
        buttons = markup.row(
            markup.button("Download my submission", "submit", "file", "primary"),
            markup.button("Copy it as text", "submit", "text"),
        )
        self._warning = Html(
            page, actions={"back": lambda _: page.lesson.change(page.lesson.frozen or {})}
        )
        page.param.watch(lambda *_: self._warn(), ["recorded", "ran"])
        title = Html(page, markup.heading("Your answers", _HANDING_IN))
        hand_in = Html(page, buttons, {"submit": self._submit})
        self.answers = box("stack panel", title, *self._answers, self._warning, hand_in)
        entry = box("line", self._identifier, Html(page, begin, {"begin": self._begin}, "inline"))
        self._layout = box("stack panel", self._heading, entry)
        page.param.watch(lambda event: self._follow(), "recorded")
        self._follow()

    def _follow(self) -> None:
        ledger = self._page.ledger
        student = assignments.current_student(ledger, self._assignment)
        if (ledger.notebook, student) == self._student:
            return
        self._student = ledger.notebook, student
        lead = "Enter the identifier that your instructor knows you by. It draws your own tasks."
        if student:
            lead = f"Below the plots are the tasks drawn for {student}, and then the questions."
        self._heading.text = markup.heading(f"Assignment: {self._assignment.name}", lead)
        self._identifier.param.update(value=student, value_input=student)
        written = assignments.answers(ledger, self._assignment, student)
        for show, text in zip(self._setters, written, strict=True):
            show(text)
        reveal(self.answers, student)

    def _warn(self) -> None:
        frozen, settings = self._page.lesson.frozen, self._page.lesson.settings
        self._warning.text = ""
        if frozen and frozen != settings.values():
            back = markup.button("Back to my frozen settings", "back")
            told = markup.notes(["The settings are no longer the ones that you froze."])
            self._warning.text = told + markup.row(back)

    def _begin(self, _: str = "") -> None:
        event = assignments.student_event(self._assignment, self._identifier.value_input)
        page, student = self._page, event["student"]
        if student != page.lesson.student:
            if page.lesson.student and page.host.notebooks:
                page.host.notebooks.switch(student)  # Or two students would share one history.
            page.start(gate.record(event), lambda _: page.refresh())

    def _keep(self, question: int, text: str) -> None:
        event = assignments.answer_event(
            self._assignment, self._page.lesson.student, question, text
        )
        self._page.start(gate.record(event))

    def _submit(self, form: str) -> None:
        from adaptation_studio.state.exports import export_zip

        page, result = self._page, self._page.lesson.result
        if result is None:
            raise InputError("There is no result to hand in. Put the settings right first.")
        # The last answer may have been typed so lately that it has not been kept yet.
        kept = assignments.answers(page.ledger, self._assignment, page.lesson.student)
        late = [
            assignments.answer_event(self._assignment, page.lesson.student, number, widget.value)
            for number, widget in enumerate(self._answers)
            if widget.value != kept[number]
        ]
        page.start(
            gate.record(*late),
            lambda _: export_zip(page, result, self._assignment, form == "text"),
        )
