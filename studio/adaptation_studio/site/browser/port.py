"""All that Python can ask of the worker's JavaScript, and what the page tells it at the start."""

from typing import NamedTuple, Protocol

HERE = "https://adaptation-studio.invalid/"
"""Stands for the address of the build's folder, until a message leaves for the page."""


class Port(Protocol):
    """Each call returns at once. An answer comes later, through `Session.handle`."""

    def post(self, kind: str, text: str) -> None:
        """Send a message to the page."""

    def wake(self, ticket: str, seconds: float) -> None:
        """Answer "wake" with the ticket."""

    def transact(self) -> None:
        """Answer "plan" with the unseen rows while no other tab can write, and then "stored"."""


class Opening(NamedTuple):
    """`course` has one character for each byte of the file. `folder` is the build's address."""

    folder: str
    course: str = ""
    course_status: int = 200
    link: str = ""
    notebook: str = ""
    remembers: bool = True
