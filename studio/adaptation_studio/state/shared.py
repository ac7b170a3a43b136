"""The state that every part of the page shares: the link, and messages to the user."""

from collections.abc import Mapping
from typing import Any

import param

from adaptation_core.base import quote
from adaptation_studio import links
from adaptation_studio.state.host import Host
from adaptation_studio.state.jobs import JobRunner


class SharedState(JobRunner):
    """The link and the notices, on top of the ledger and the jobs. Views watch its parameters."""

    link = param.Dict({}, doc="The address's keys. It is replaced, never changed in place.")
    visited = param.Event(doc="A link was followed, so everything reads its part of it anew.")
    ran = param.Event(doc="Some experiment has a new result.")
    problems = param.List([], doc="What was wrong with the link or the course file.")
    hides_results = param.Boolean(False, doc="Whether a lesson hides the results until its reveal.")
    student = param.String("", doc="Who is doing the course's assignment in this tab.")
    may_not_last = param.Boolean(False, doc="Whether the browser is free to clear its storage.")
    dark = param.Boolean(False)
    outbox = param.Dict({}, doc="The latest request to the browser: to download, copy or share.")

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.course = host.course
        self.visit(host.link)

    @property
    def tab(self) -> str:
        """The tab in view."""
        return self.link.get("tab", self.course.tabs[0])

    @property
    def technical(self) -> bool:
        """Whether the equations show."""
        return self.link.get("technical") == "1"

    @property
    def has_work(self) -> bool:
        """Whether the ledger holds something that its user would miss."""
        ledger = self.ledger
        return bool(self.student or ledger.tried or ledger.studies or ledger.others["freeze"])

    def visit(self, query: str, **kept: str) -> None:
        """Follow a link. It changes settings and what is in view, and never opens a task."""
        link = {**links.read_link(query), **kept}
        self.problems = list(self.host.problems)
        if link.get("tab", self.course.tabs[0]) not in self.course.tabs:
            self.complain(f"There is no tab {quote(link.pop('tab'))}.")
        self.link = link
        self.param.trigger("visited")

    def complain(self, *problems: str) -> None:
        """Say which parts of the link were left out."""
        told = [f"In the link: {problem} That part was left out." for problem in problems]
        self.problems = list(dict.fromkeys([*self.problems, *told]))

    def set_link(self, values: Mapping[str, object]) -> None:
        """Change keys of the address. None removes one."""
        merged = {**self.link, **values}
        self.link = {key: str(value) for key, value in merged.items() if value is not None}

    def send(self, kind: str, **details: Any) -> None:
        """Ask the browser for something. The count makes each request a new one."""
        self.outbox = {"kind": kind, "count": self.outbox.get("count", 0) + 1, **details}
