"""Driving steps on the page, in slices, so that it shows progress and can cancel with no thread."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from adaptation_core.base.errors import StudioError
from adaptation_core.base.steps import Commit, Progress, Steps
from adaptation_core.evidence.ledger.ledger import Ledger

if TYPE_CHECKING:
    from adaptation_studio.state.page import Page

_SLICE_SECONDS = 0.05
_QUIET_SECONDS = 0.3


class CancelledError(StudioError):
    """The user stopped the work."""


class Job:
    """One run of some steps, which ends in `done`, in `failed`, or silently in `drop`."""

    def __init__(
        self,
        page: "Page",
        steps: Steps[Any],
        done: Callable[[Any], object],
        failed: Callable[[StudioError], object],
    ) -> None:
        self._page, self._steps, self._done, self._failed = page, steps, done, failed
        self._began = time.monotonic()
        self.is_running = True

    def drop(self) -> None:
        """Stop asking for steps."""
        self.is_running = False
        self._page.show_progress(self, None)

    def cancel(self) -> None:
        """Stop, and say so."""
        if self.is_running:
            self.drop()
            self._failed(CancelledError("Cancelled. Nothing was lost."))

    def advance(self, reply: Ledger | StudioError | None = None) -> None:
        """Take steps until one must wait, or the slice is used up."""
        if isinstance(reply, Ledger):
            self._page.adopt(reply)
        if not self.is_running:
            return
        try:
            step = self._next(reply)
        except StopIteration as stop:
            self.drop()
            self._done(stop.value)
        except StudioError as error:
            self.drop()
            self._failed(error)
        except BaseException:
            self.drop()
            raise
        else:
            if isinstance(step, Commit):
                self._page.host.store.commit(step.plan, self._page.guarded(self.advance))
                return
            if time.monotonic() - self._began > _QUIET_SECONDS:
                self._page.show_progress(self, step)
            self._page.later(partial(self.advance, None))

    def _next(self, reply: Ledger | StudioError | None) -> Progress | Commit:
        if isinstance(reply, StudioError):
            raise reply
        # Work that is nearly instant gets one longer slice, so that it redraws in one piece.
        end = max(time.monotonic() + _SLICE_SECONDS, self._began + 3 * _SLICE_SECONDS)
        step = self._steps.send(reply)
        while isinstance(step, Progress) and time.monotonic() < end:
            step = self._steps.send(None)
        return step
