"""Keeping the ledger: saving it, importing or restoring one, and a browser's named notebooks."""

from functools import partial

import panel as pn

from adaptation_core.base import InputError, StudioError
from adaptation_core.evidence.ledger import transfer
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_studio.state.exports import download
from adaptation_studio.state.page import Page
from adaptation_studio.views.components import markup
from adaptation_studio.views.components.widgets import Html, Upload, View, box, look

_LONGEST_NAME = 60
_LARGEST_UPLOAD = 100_000_000
_SHARED = (
    "On a shared computer, start a notebook of your own. It has its own ledger, and still says "
    "which tasks were opened on this device before. Save it to carry on somewhere else."
)
_SINGLE = "Importing a ledger adds what was opened in it, and removes nothing."


class NotebooksView(View):
    """Controls to save, import and switch ledgers. None deletes one, or seals a task again."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page, self._notebooks = page, page.host.notebooks
        actions = {"switch": self._switch, "save": self._save, "recover": self._recover}
        self._words, self._done = Html(page, actions=actions), Html(page, live=True)
        title = "Restore a saved notebook" if self._notebooks else "Import a ledger"
        upload = Upload(page, self._import, title=title, limit=_LARGEST_UPLOAD)
        parts = [self._words, upload, self._done]
        if self._notebooks:
            label, button = "New notebook's name", markup.button("Start notebook", "start")
            name = pn.widgets.TextInput(label=label, max_length=_LONGEST_NAME, **look("short"))
            start = {"start": lambda _: self._switch(name.value_input)}
            parts.insert(1, box("line", name, Html(page, button, start, "inline")))
        self._layout = box("stack", *parts)
        page.param.watch(lambda event: self._draw(), "recorded")
        self._draw()

    def _draw(self) -> None:
        ledger, noun = self._page.ledger, "notebook" if self._notebooks else "ledger"
        text = markup.heading(f"Your {noun}", _SHARED if self._notebooks else _SINGLE)
        if self._notebooks:
            names = dict.fromkeys([*self._notebooks.names(), ledger.notebook])
            text += markup.choices(
                "Notebook", "switch", {name: name for name in names}, ledger.notebook
            )
        recover = markup.button("Recover", "recover", kind="primary") if ledger.damage else ""
        self._words.text = text + markup.row(markup.button(f"Save the {noun}", "save"), recover)

    def _switch(self, name: str) -> None:
        if not (name := " ".join(name.split())[:_LONGEST_NAME]):
            raise InputError("Give the notebook a name.")
        if self._notebooks:
            self._notebooks.switch(name)
            self._page.refresh()

    def _save(self, _: str) -> None:
        ledger = self._page.ledger
        download(self._page, f"{ledger.notebook or 'ledger'}.jsonl", transfer.ledger_text(ledger))

    def _import(self, name: str, content: bytes) -> None:
        other = transfer.read_ledger(content)
        transaction = transfer.import_transaction(other)
        if self._notebooks:
            transaction = transfer.restore_transaction(other)
            if notebook := transfer.started_as(other)[:_LONGEST_NAME]:
                self._notebooks.switch(notebook)
        stored = self._page.guarded(partial(self._stored, f"Took in {name}."))
        self._page.host.store.commit(transaction, stored)

    def _recover(self, _: str) -> None:
        self._page.host.store.recover(self._page.guarded(partial(self._stored, "Recovered.")))

    def _stored(self, message: str, reply: Ledger | StudioError) -> None:
        if isinstance(reply, StudioError):
            raise reply
        self._done.text = markup.notes([message], "fact")
        self._page.refresh()
