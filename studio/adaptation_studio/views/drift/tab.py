"""The Drift tab: when keeping old data pays."""

from collections.abc import Mapping
from typing import Any

from adaptation_core.charts.chart import Chart
from adaptation_core.experiments.drift.equations import equations
from adaptation_core.experiments.drift.phase import experiment as phase
from adaptation_core.experiments.drift.phase.colours import STATEMENT
from adaptation_core.experiments.drift.phase.heat_maps import with_cell
from adaptation_core.experiments.drift.presets import PRESETS
from adaptation_core.experiments.drift.trajectory import charts as trajectory_charts
from adaptation_studio.state.drift import CELL_KEYS, DiagramState
from adaptation_studio.state.page import Page
from adaptation_studio.views.components import markup
from adaptation_studio.views.components.controls import Fold, controls
from adaptation_studio.views.components.frame import introduction
from adaptation_studio.views.components.plot_cards import PlotCards
from adaptation_studio.views.components.results import Exports, experiment_notices
from adaptation_studio.views.components.widgets import Html, View, box

_SLIDERS = ("rate", "noise", "batch")
_SWITCHES = {
    "diagram": ("Drift against", {"duration": "Task duration", "window": "Window"}),
    "engine": ("Engine", {"exact": "Exact", "simulate": "Simulated"}),
}
_INTRODUCTION = (
    "The truth drifts a little with every task. Should a learner keep all its old data (JTL), or "
    "use the current task alone (ITL)? Each cell is one world: in blue ones keeping wins, and in "
    "orange ones it loses. Click a cell to watch it unfold."
)
_TERMS = (
    ("drift", "is how far the true rule, the teacher, moves between tasks."),
    ("ITL", "(independent-task learning) uses the current task alone. It restarts, or carries on."),
    ("JTL", "(joint-task learning) uses every task so far, and a window the last W of them."),
    ("ALE", "(average lifelong error) is the error averaged over a learner's whole life."),
    ("transfer efficiency", "is ITL's ALE minus the other learner's: above zero, old data won."),
)


class Tab(View):
    """Presets, the diagrams, one cell's trajectories, and the deep networks."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page = page
        self._state = state = DiagramState(page)
        keys = [key for key in state.settings.declared() if page.course.shows(f"drift.{key}")]
        self._switches = [key for key in _SWITCHES if key in keys]
        rest = [key for key in keys if key not in (*_SLIDERS, *_SWITCHES)]
        actions: dict[str, Any] = {
            key: lambda value, key=key: state.choose({key: value}) for key in _SWITCHES
        }
        self._presets = Html(page, actions={"preset": state.choose_preset, **actions})
        self._maps, self._windows = PlotCards(page, self._pick), PlotCards(page)
        self._paths, self._equations = PlotCards(page), Html(page)
        self._heat_maps: list[Chart] = []
        self._cell = Html(page, kind="section")
        self._exports = Exports(page, "of the diagram"), Exports(page, "of the trajectories")
        more = Fold(page, "More drift settings", lambda: controls(page, state, rest))
        self._layout = box(
            "stack",
            introduction(page, "drift", _INTRODUCTION),
            self._presets,
            controls(page, state, [key for key in _SLIDERS if key in keys], "sliders"),
            experiment_notices(state),
            self._maps,
            Html(page, markup.definitions(_TERMS) + markup.paragraphs(STATEMENT, "small under")),
            self._windows,
            self._equations,
            *([more] if rest else []),
            self._exports[0],
            self._cell,
            controls(page, state.cell, CELL_KEYS, "sliders"),
            experiment_notices(state.cell),
            self._paths,
            self._exports[1],
            *self._deep(),
        )
        state.param.watch(lambda event: self._draw_diagram(), "ran")
        state.cell.param.watch(lambda event: self._draw_cell(), "ran")
        page.param.watch(lambda event: self._draw_words(), "link")
        self._draw_words()
        state.activate()

    def _deep(self) -> list[Any]:
        def build() -> Any:
            from adaptation_studio.views.drift.deep import DeepView

            return DeepView(self._page)

        lead = "Does the trade-off survive in a network of three layers, however wide it is?"
        title = Html(self._page, markup.heading("Deep linear networks", lead), kind="section")
        return [title, Fold(self._page, "Show the sweep over widths and rates", build, "deep")]

    def _pick(self, row: Mapping[str, Any]) -> None:
        self._state.pick(row)
        self._cell.reveals += 1

    def _draw_diagram(self) -> None:
        result = self._state.result
        charts = phase.charts(result.request, result.tables) if result else []
        self._heat_maps = [chart for chart in charts if chart.scale]
        self._draw_maps()
        self._windows.show(result, [chart for chart in charts if not chart.scale])
        self._exports[0].show(result)

    def _draw_maps(self) -> None:
        marked = [with_cell(chart, self._state.cell.settings) for chart in self._heat_maps]
        self._maps.show(self._state.result, marked)

    def _draw_cell(self) -> None:
        self._draw_maps()
        result = self._state.cell.result
        charts = trajectory_charts.charts(result.request, result.tables) if result else []
        self._paths.show(result, charts)
        self._exports[1].show(result)
        self._draw_words()

    def _draw_words(self) -> None:
        state, cell = self._state, self._state.cell.settings
        preset = state.preset
        titles = {one.key: one.title for one in PRESETS}
        text = markup.choices("Regimes", "preset", titles, preset and preset.key)
        text += markup.paragraphs(preset.sentence, "regime") if preset else ""
        switches = (
            markup.choices(_SWITCHES[key][0], key, _SWITCHES[key][1], getattr(state.settings, key))
            for key in self._switches
        )
        self._presets.text = f'{text}<div class="row apart">{"".join(switches)}</div>'
        self._cell.text = markup.heading(
            "One cell through time",
            f"Tasks of {cell.duration:,} updates and a drift of {cell.drift:g}. Click a cell "
            "above, or set it here. A window of 0 takes the formula's.",
        )
        lines = equations(state.settings, cell.duration, cell.drift) if self._page.technical else []
        self._equations.text = markup.element("div", "equations", markup.notes(lines, ""))
