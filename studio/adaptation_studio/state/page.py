"""The page's one state object: the link, the ledger, and whatever is running."""

import logging
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import param

from adaptation_core.base.errors import StudioError
from adaptation_core.base.steps import Progress, Steps
from adaptation_core.base.wording import quote
from adaptation_core.evidence import gate
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_studio import links
from adaptation_studio.state.host import Host
from adaptation_studio.state.jobs import Job

if TYPE_CHECKING:
    from adaptation_studio.state.curves import DataBench, LessonBench


class Page(param.Parameterized):
    """What all views share. They watch its parameters, and call its methods."""

    link = param.Dict({}, doc="The address's keys. It is replaced, never changed in place.")
    visited = param.Event(doc="A link was followed, so everything reads its part of it anew.")
    recorded = param.Event(doc="The ledger has changed.")
    outdated = param.Event(doc="Results on show may no longer fit the ledger.")
    ran = param.Event(doc="Some bench has a new outcome.")
    problems = param.List([], doc="What was wrong with the link or the course file.")
    error = param.String("", doc="Why the last action failed.")
    progress = param.Parameter(None, doc="How far the work that is running has come.")
    is_veiled = param.Boolean(False, doc="Whether a lesson hides the results until its reveal.")
    dark = param.Boolean(False)
    outbox = param.Dict({}, doc="The latest request to the browser: to download, copy or share.")

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host, self.course, self.ledger = host, host.course, Ledger()
        self.watched: DataBench | None = None
        """The bench of the file in Your data, whose tasks the status chip counts on that tab."""
        self._stamp: object = None
        self._running: dict[Job, Progress | None] = {}
        self.visit(host.link)

    @cached_property
    def lesson(self) -> "LessonBench":
        """The Adapt tab's experiment."""
        from adaptation_studio.state.curves import LessonBench

        return LessonBench(self)

    @cached_property
    def data(self) -> "DataBench":
        """The experiment on the tasks of a user's file."""
        from adaptation_studio.state.curves import DataBench

        return DataBench(self, "calibration", "data")

    @property
    def tab(self) -> str:
        """The tab in view."""
        return self.link.get("tab", self.course.tabs[0])

    @property
    def technical(self) -> bool:
        """Whether the equations show."""
        return self.link.get("technical") == "1"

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

    def start(
        self,
        steps: Steps[Any],
        done: Callable[[Any], object] = lambda result: None,
        failed: Callable[[StudioError], object] | None = None,
    ) -> Job:
        """Begin work. Unless `failed` is given, a failure shows as the page's error."""
        job = Job(self, steps, done, failed or self.fail)
        self._running[job] = None
        job.advance()
        return job

    def later(self, action: Callable[[], object], seconds: float = 0) -> None:
        """Act once the browser has had its turn."""
        self.host.later(self.guarded(action), seconds)

    def guarded(self, action: Callable[..., object]) -> Callable[..., None]:
        """The action, with any failure shown as a message, so that the page goes on working."""

        def attempt(*arguments: Any) -> None:
            try:
                action(*arguments)
            except StudioError as error:
                self.fail(error)
            except MemoryError:
                self.error = "There is not enough memory for this."
            except Exception as error:
                logging.getLogger(__name__).exception("Unexpected failure")
                self.error = f"Something went wrong in the studio ({type(error).__name__})."

        return attempt

    def fail(self, error: StudioError) -> None:
        """Show a failure."""
        self.error = str(error)

    def adopt(self, ledger: Ledger) -> None:
        """Take the ledger as a store has just given it."""
        stamp = (ledger.notebook, ledger.head, ledger.damage, len(ledger.opened_elsewhere))
        self.ledger = ledger
        if stamp != self._stamp:
            self._stamp = stamp
            self.param.trigger("recorded")

    def refresh(self) -> None:
        """Read the ledger again, as another tab, a command or an import may have added to it."""
        self.start(gate.record(), lambda ledger: self.param.trigger("outdated"))

    def show_progress(self, job: Job, step: Progress | None) -> None:
        """Note how far a job is, or with None that it is over."""
        self._running.pop(job, None)
        if step:
            self._running[job] = step
        self.progress = next(filter(None, self._running.values()), None)

    def cancel(self) -> None:
        """Stop all the work that shows progress."""
        for job in [job for job, step in self._running.items() if step]:
            job.cancel()

    def abandon(self) -> None:
        """Stop all work, however brief, because the ledger that it began with is going away."""
        self.cancel()
        for job in list(self._running):
            job.drop()

    def send(self, kind: str, **details: Any) -> None:
        """Ask the browser for something. The count makes each request a new one."""
        self.outbox = {"kind": kind, "count": self.outbox.get("count", 0) + 1, **details}
