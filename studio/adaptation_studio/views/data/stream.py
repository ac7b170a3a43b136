"""One sensor's record: the window chosen on its first part, then its sealed last part."""

from typing import Any

import panel as pn

from adaptation_core.base.wording import plural
from adaptation_core.experiments.stream.charts import stream_charts
from adaptation_core.experiments.stream.periods import HELD_OUT
from adaptation_studio.state.curves import DataBench
from adaptation_studio.views.components import markup
from adaptation_studio.views.components.curves.held_out import COST
from adaptation_studio.views.components.plot_cards import PlotCards
from adaptation_studio.views.components.results import Exports, bench_notices
from adaptation_studio.views.components.widgets import Html, box

_LEAD = (
    "Each period is predicted by a line fitted to a window of the periods before it. The window is "
    "chosen on the first 70% of the record, and the rest tests that choice once."
)


class StreamView(pn.viewable.Viewer):
    """Error against window, and the drift of the line."""

    def __init__(self, bench: DataBench) -> None:
        super().__init__()
        self._bench, page = bench, bench.page
        self._plots, self._exports = PlotCards(page), Exports(page, "of the stream", bench.freeze)
        self._seal = Html(page, actions={"open": lambda _: bench.open()})
        title = Html(page, markup.heading("How much history to keep", _LEAD), kind="section")
        parts = title, bench_notices(bench), self._plots, self._seal, self._exports
        self._layout = box("stack", *parts)
        bench.param.watch(lambda event: self._draw(), "ran")

    def __panel__(self) -> Any:
        return self._layout

    def _draw(self) -> None:
        outcome = self._bench.outcome
        self._plots.show(outcome, stream_charts(outcome.request, outcome.tables) if outcome else ())
        self._exports.show(outcome)
        self._seal.text = ""
        if outcome and not (last := outcome.request.data.tasks[-1]).is_visible:
            window = plural(int(outcome.table.where(chosen=True)["window"][0]), "period")
            words = f"Your choice, a window of {window}, is recorded first. {COST}"
            self._seal.text = (
                f'<div class="task sealed"><h3>The last 30% {markup.badge(last.evidence)}</h3>'
                + markup.paragraphs(words, "small")
                + markup.button(f"Open {HELD_OUT}", "open", kind="primary")
                + "</div>"
            )
