"""One sensor's record: the window chosen on its first part, then its sealed last part."""

from adaptation_core.base import plural
from adaptation_core.experiments.stream.charts import stream_charts
from adaptation_core.experiments.stream.periods import HELD_OUT
from adaptation_studio.state.curves import DataState
from adaptation_studio.views.components import markup
from adaptation_studio.views.components.curves.held_out import COST
from adaptation_studio.views.components.plot_cards import PlotCards
from adaptation_studio.views.components.results import Exports, experiment_notices
from adaptation_studio.views.components.widgets import Html, View, box

_LEAD = (
    "Each period is predicted by a line fitted to a window of the periods before it. The window is "
    "chosen on the first 70% of the record, and the rest tests that choice once."
)


class StreamView(View):
    """Error against window, and the drift of the line."""

    def __init__(self, state: DataState) -> None:
        super().__init__()
        self._state, page = state, state.page
        self._plots, self._exports = PlotCards(page), Exports(page, "of the stream", state.freeze)
        self._seal = Html(page, actions={"open": lambda _: state.open()})
        title = Html(page, markup.heading("How much history to keep", _LEAD), kind="section")
        parts = title, experiment_notices(state), self._plots, self._seal, self._exports
        self._layout = box("stack", *parts)
        state.param.watch(lambda event: self._draw(), "ran")

    def _draw(self) -> None:
        result = self._state.result
        self._plots.show(result, stream_charts(result.request, result.tables) if result else ())
        self._exports.show(result)
        self._seal.text = ""
        if result and not (last := result.request.data.tasks[-1]).is_visible:
            window = plural(int(result.table.where(chosen=True)["window"][0]), "period")
            words = f"Your choice, a window of {window}, is recorded first. {COST}"
            if (statuses := self._state.statuses()) and statuses["reason"][-1]:
                words = f"Sealed, but {statuses['reason'][-1]}. It can have no headline. {COST}"
            self._seal.text = (
                f'<div class="task sealed"><h3>The last 30% {markup.badge(last.evidence)}</h3>'
                + markup.paragraphs(words, "small")
                + markup.button(f"Open {HELD_OUT}", "open", kind="primary")
                + "</div>"
            )
