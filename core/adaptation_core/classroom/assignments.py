"""Assignments: held-out tasks drawn from a student's identifier, and the student's answers."""

import unicodedata
from typing import Any, NamedTuple

from adaptation_core.base import InputError, digest
from adaptation_core.datasets.family import Family
from adaptation_core.datasets.lesson import Formula
from adaptation_core.evidence.ledger.events import draft
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_core.experiments.curves.experiment import LESSON_CURVES
from adaptation_core.experiments.history import Event

MOST_TASKS = 20
LONGEST_IDENTIFIER = 80
LONGEST_ANSWER = 10_000


class Assignment(NamedTuple):
    """An assignment: its name, its questions, and the family of each student's held-out tasks."""

    name: str
    questions: tuple[str, ...]
    family: Family

    def values(self) -> dict[str, Any]:
        """The assignment as a bundle carries it."""
        family = self.family.identifying_values()
        return {"name": self.name, "questions": list(self.questions), **family}

    @property
    def identifier(self) -> str:
        """A hash of the name, the questions and the family, which is the same for every student."""
        return "asg-" + digest(self.values())[:12]


def assignment_from(values: dict[str, Any]) -> Assignment:
    """The inverse of `Assignment.values`. Absent keys get their defaults."""
    rest = {"tasks": 3, **values}
    name, questions = rest.pop("name", ""), rest.pop("questions", [])
    if not isinstance(name, str) or not name.strip():
        raise InputError("name must be given, as text.")
    if not isinstance(questions, list) or not all(isinstance(one, str) for one in questions):
        raise InputError("questions must be a list of texts.")
    family = Family.restore(rest)
    if family.tasks > MOST_TASKS:
        raise InputError(f"tasks must be at most {MOST_TASKS}, not {family.tasks:,}.")
    return Assignment(name.strip(), tuple(questions), family)


def canonical_student(identifier: str) -> str:
    """An identifier without the case and spacing that a student may vary between visits."""
    student = " ".join(unicodedata.normalize("NFKC", identifier).casefold().split())
    if not 0 < len(student) <= LONGEST_IDENTIFIER:
        raise InputError(f"Your identifier must have 1 to {LONGEST_IDENTIFIER} characters.")
    return student


def assigned_tasks(assignment: Assignment, student: str) -> list[Formula]:
    """The student's held-out tasks: always the same, and different from other students'."""

    def drawn(number: int, place: int) -> float:
        low, high = assignment.family.ranges[place]
        share = int(digest(assignment.name, student, number, place)[:12], 16) / 16**12
        return low + (high - low) * share

    return [
        Formula(
            f"assigned-{number}", "held-out", (drawn(number, 0), drawn(number, 1), drawn(number, 2))
        )
        for number in range(1, assignment.family.tasks + 1)
    ]


def student_event(assignment: Assignment, identifier: str) -> Event:
    """The event by which a student begins."""
    return draft("student", assignment=assignment.name, student=canonical_student(identifier))


def answer_event(assignment: Assignment, student: str, question: int, text: str) -> Event:
    """The event that keeps one answer. The latest for a question stands."""
    if len(text) > LONGEST_ANSWER:
        raise InputError(f"An answer can have at most {LONGEST_ANSWER:,} characters.")
    return draft(
        "answer", assignment=assignment.name, student=student, question=question, text=text
    )


def students(ledger: Ledger, assignment: Assignment) -> list[str]:
    """Every identifier under which this ledger began the assignment; the last is current."""
    begun = ledger.others["student"]
    return [event["student"] for event in begun if event["assignment"] == assignment.name]


def current_student(ledger: Ledger, assignment: Assignment | None) -> str:
    """Who is doing the assignment; empty if no one has begun."""
    return ["", *students(ledger, assignment)][-1] if assignment else ""


def frozen_settings(ledger: Ledger, assignment: Assignment) -> dict[str, Any] | None:
    """The settings that the current student froze last, if any."""
    begun = [event for event in ledger.others["student"] if event["assignment"] == assignment.name]
    for event in reversed(ledger.others["freeze"] if begun else []):
        if event["experiment"] == LESSON_CURVES.name and event["number"] > begun[-1]["number"]:
            return LESSON_CURVES.settings.legacy_values() | event["settings"]
    return None


def answers(ledger: Ledger, assignment: Assignment, student: str) -> list[str]:
    """The student's latest answer to each question."""
    latest = {
        event["question"]: event["text"]
        for event in ledger.others["answer"]
        if (event["assignment"], event["student"]) == (assignment.name, student)
    }
    return [latest.get(question, "") for question in range(len(assignment.questions))]


def submission(ledger: Ledger, assignment: Assignment) -> dict[str, Any]:
    """The assignment, the current student and their answers, as a bundle's manifest has them."""
    if not (student := current_student(ledger, assignment)):
        raise InputError("Enter your identifier before you hand anything in.")
    written = answers(ledger, assignment, student)
    return {"assignment": assignment.values(), "student": student, "answers": written}
