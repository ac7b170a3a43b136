"""What goes with every result: its claim, its identifiers, and the ways to export it."""

from collections.abc import Callable
from html import escape
from typing import Any

import panel as pn

from adaptation_core.evidence.ledger.ledger import ledger_notices
from adaptation_core.evidence.result import Outcome
from adaptation_studio.state.experiment import Bench
from adaptation_studio.state.page import Page
from adaptation_studio.views.components import markup
from adaptation_studio.views.components.widgets import Html


class Exports(pn.viewable.Viewer):
    """The claim and the export buttons. `subject` tells one row's buttons from another's."""

    def __init__(
        self, page: Page, subject: str = "", freeze: Callable[[], None] | None = None
    ) -> None:
        super().__init__()
        self._page, self._subject, self._freeze = page, subject, freeze
        self._outcome: Outcome | None = None
        self._html = Html(page, actions={"export": self._export})

    def __panel__(self) -> Any:
        return self._html

    def show(self, outcome: Outcome | None) -> None:
        """Offer this outcome."""
        self._outcome = outcome
        if outcome is None:
            self._html.text = ""
            return
        labels = {"csv": "Download table", "zip": "Download bundle", "copy": "Copy table"}
        labels |= {"freeze": "Freeze these settings"} if self._freeze else {}
        buttons = [
            markup.button(text, "export", form, label=f"{text} {self._subject}".strip())
            for form, text in labels.items()
        ]
        names = [run.request.config_id for run in outcome.runs[:1]] + [outcome.runs[0].source_id]
        self._html.text = (
            f'<p class="claim"><b>What this supports.</b> {escape(outcome.claim)}</p>'
            + markup.row(*buttons, f'<span class="ids">{" · ".join(names)}</span>')
        )

    def _export(self, form: str) -> None:
        from adaptation_studio.state.exports import export_table, export_zip

        if form == "freeze" and self._freeze:
            self._freeze()
        elif self._outcome and form == "zip":
            export_zip(self._page, self._outcome)
        elif self._outcome:
            export_table(self._page, self._outcome, as_copy=form == "copy")


def bench_notices(bench: Bench) -> Html:
    """A bench's failure, with a way on, and the notices of its outcome."""
    actions = {"again": lambda _: bench.run(), "unlock": lambda _: bench.open(_blocking(bench))}
    html = Html(bench.page, actions=actions, kind="across")

    def show(*_: object) -> None:
        elsewhere = ledger_notices(bench.page.ledger)
        elsewhere += bench.request.data.notices if bench.request else ()
        told = (
            [note for note in bench.outcome.notices if note not in elsewhere]
            if bench.outcome
            else []
        )
        text = markup.notes(told)
        if bench.failure and str(bench.failure) not in elsewhere:
            text = markup.alert(bench.failure) + _way_on(bench) + text
        html.text = text

    bench.param.watch(show, "ran")
    show()
    return html


def _blocking(bench: Bench) -> list[str]:
    return getattr(bench.failure, "names", [])


def _way_on(bench: Bench) -> str:
    if not (names := _blocking(bench)):
        return markup.row(markup.button("Try again", "again")) if bench.is_active else ""
    label = f"Open {names[0]}" if len(names) == 1 else f"Open these {len(names):,} tasks"
    label = "Spend those rows" if bench.experiment == "stream" else label
    return markup.row(markup.button(f"{label} and train", "unlock"))
