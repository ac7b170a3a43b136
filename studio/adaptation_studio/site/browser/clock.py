"""Calling back later, and knowing when the page has nothing left to do at once."""

import itertools
from collections.abc import Callable

from adaptation_studio.site.browser.port import Port


class Clock:
    """Actions that wait for the browser's turn, or for some seconds."""

    def __init__(self, port: Port) -> None:
        self._port, self._tickets = port, map(str, itertools.count())
        self._waiting: dict[str, tuple[Callable[[], None], float]] = {}

    @property
    def is_busy(self) -> bool:
        """Whether some action is due at once."""
        return any(not seconds for _, seconds in self._waiting.values())

    def later(self, action: Callable[[], None], seconds: float) -> None:
        """Call back, and never at once."""
        ticket = next(self._tickets)
        self._waiting[ticket] = action, seconds
        self._port.wake(ticket, seconds)

    def wake(self, ticket: str) -> None:
        """Run the action whose time has come."""
        self._waiting.pop(ticket)[0]()
