"""The notebooks of one browser, as a log of rows that only grows and that all its tabs share.

A row is `[notebook, kind, text]`. A "line" is a line of that notebook's ledger. "chosen" makes it
the notebook of a new tab. "restart" sets its lines so far aside, as damaged, and deletes nothing.
"""

import json
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from adaptation_core.base.errors import LedgerError, StudioError
from adaptation_core.evidence.exposure import PUBLIC, TRAINED_ON
from adaptation_core.evidence.ledger.ledger import Ledger, Transaction
from adaptation_studio.site.browser.port import Port
from adaptation_studio.state.host import Stored

FIRST_NOTEBOOK = "My notebook"

Row = tuple[str, str, str]


class _Write(NamedTuple):
    """`rows` gives the kind and text of each. With no notebook, it goes to the one last chosen."""

    notebook: str
    rows: Callable[[Ledger], list[tuple[str, str]]]
    then: Stored


class BrowserStore:
    """The page's `Store` and `Notebooks`. A ledger takes in a line only once that is stored.

    `notebook` is the one that this tab had before a reload, if any. `switching` is called before
    it changes, so that work begun in one notebook does not end in another.
    """

    def __init__(
        self, port: Port, notebook: str, remembers: bool, switching: Callable[[], None]
    ) -> None:
        self._port, self._remembers, self._switching = port, remembers, switching
        self._notebook, self._chosen = notebook, FIRST_NOTEBOOK
        self._ledgers: dict[str, Ledger] = {}
        self._opened: dict[str, set[str]] = {}
        self._writes: deque[_Write] = deque()
        self._planned: list[Row] = []
        self._refusal: StudioError | None = None

    @property
    def is_busy(self) -> bool:
        """Whether a transaction is under way."""
        return bool(self._writes)

    def names(self) -> list[str]:
        """Every notebook on this device."""
        return list(self._ledgers)

    def switch(self, name: str) -> None:
        """Send every later commit to that notebook, also after a reload."""
        if name != self._notebook:
            self._switching()
        self._use(name)
        self._queue(lambda ledger: [("chosen", "")], lambda reply: None)

    def commit(self, transaction: Transaction, then: Stored) -> None:
        """Append the transaction's lines while no other tab can write."""
        self._queue(lambda ledger: [("line", line) for line in transaction(ledger)], then)

    def recover(self, then: Stored) -> None:
        """Begin a damaged notebook again, with all that can be read of it."""
        from adaptation_core.evidence.ledger.transfer import recovered

        def rows(ledger: Ledger) -> list[tuple[str, str]]:
            if not ledger.damage:
                return []
            return [("restart", ""), *(("line", line) for line in recovered(ledger))]

        self._queue(rows, then)

    def plan(self, unseen: str) -> str:
        """Inside a transaction: take in other tabs' rows, and give the rows to add."""
        self._refusal = LedgerError("Something went wrong, so nothing was recorded or revealed.")
        self._absorb(json.loads(unseen))
        ledger = self._ledger_for(self._writes[0])
        try:
            self._planned = [(ledger.notebook, *row) for row in self._writes[0].rows(ledger)]
        except StudioError as error:
            self._refusal = error
        else:
            self._refusal = None
        return json.dumps(self._planned)

    def stored(self, failure: str) -> None:
        """After a transaction, which has added nothing if there is a `failure`."""
        write, rows, refusal = self._writes.popleft(), self._planned, self._refusal
        self._planned, self._refusal = [], None
        if self._writes:
            self._port.transact()
        if failure:
            refusal = LedgerError(
                f"This browser's storage cannot be written ({failure}), so nothing was recorded "
                "and nothing new is revealed."
            )
        else:
            self._absorb(rows)
        write.then(refusal or self._ledger_for(write))

    def _queue(self, rows: Callable[[Ledger], list[tuple[str, str]]], then: Stored) -> None:
        self._writes.append(_Write(self._notebook, rows, then))
        if len(self._writes) == 1:
            self._port.transact()

    def _use(self, name: str) -> None:
        self._notebook = name
        self._port.post("notebook", name)

    def _ledger_for(self, write: _Write) -> Ledger:
        if not self._notebook:
            self._use(self._chosen)
        ledger = self._ledger(write.notebook or self._notebook)
        others = (opened for name, opened in self._opened.items() if name != ledger.notebook)
        ledger.opened_elsewhere = set().union(*others)
        return ledger

    def _ledger(self, name: str, anew: bool = False) -> Ledger:
        if anew or name not in self._ledgers:
            self._ledgers[name] = ledger = Ledger()
            ledger.notebook, ledger.remembers = name, self._remembers
        return self._ledgers[name]

    def _absorb(self, rows: list[Row]) -> None:
        for name, kind, text in rows:
            ledger = self._ledger(name, anew=kind == "restart")
            if kind == "line":
                ledger.absorb([text])
            elif kind == "chosen":
                self._chosen = name
        for name in {name for name, _, _ in rows}:
            entries = self._ledgers[name].exposed.entries
            opened = {key for key, entry in entries.items() if entry.reason != TRAINED_ON}
            self._opened[name] = opened - PUBLIC
