"""Adaptation curves, for the lesson's tasks or a file's: three linked plots, then the numbers."""

from collections.abc import Sequence
from html import escape
from typing import Any

import panel as pn

from adaptation_core.base.tables.markup import table_html
from adaptation_core.evidence.result import Outcome
from adaptation_core.experiments.curves.charts import curve_chart, spread_chart
from adaptation_core.experiments.curves.equations import equations
from adaptation_core.experiments.curves.task_charts import fit_chart, surface_chart
from adaptation_studio.state.curves import TaskBench
from adaptation_studio.views.components import markup
from adaptation_studio.views.components.controls import Fold, controls, on_entry
from adaptation_studio.views.components.curves.budget import Budget
from adaptation_studio.views.components.curves.comparison import Comparison
from adaptation_studio.views.components.curves.held_out import HeldOut
from adaptation_studio.views.components.curves.tables import cost_tables, curve_table, terms
from adaptation_studio.views.components.plot_cards import PlotCards
from adaptation_studio.views.components.results import Exports, bench_notices
from adaptation_studio.views.components.widgets import Html, box, look, reveal

_SLIDERS = ("inner_rate", "outer_updates")


class Curves(pn.viewable.Viewer):
    """`keys` are the settings that get a control here."""

    def __init__(self, bench: TaskBench, keys: Sequence[str]) -> None:
        super().__init__()
        self._bench, page = bench, bench.page
        self._has_many = bench.experiment == "calibration"
        self._picker = Html(page, actions={"show": lambda name: bench.look(wanted=name)})
        self._plots, self._spread = PlotCards(page, ready=3), PlotCards(page, ready=self._has_many)
        self._terms, self._equations = Html(page), Html(page)
        self._table, self._spread_table = Html(page), Html(page)
        self._costs = Html(page, kind="spaced")
        self._exports = Exports(page, freeze=bench.freeze)
        sliders = controls(page, bench, [key for key in _SLIDERS if key in keys], "sliders")
        rest = [key for key in keys if key not in (*_SLIDERS, "target")]
        target = controls(page, bench, [key for key in keys if key == "target"], "short")
        self._numbers = box("stack section", self._table, self._costs, target)
        self._layout = box(
            "stack",
            *(self._summary_parts() if self._has_many else []),
            self._picker,
            box("stage", Budget(bench), sliders, bench_notices(bench), self._plots),
            self._terms,
            self._equations,
            *([Fold(page, "More settings", lambda: self._more(rest))] if rest else []),
            HeldOut(bench, self._come_into_view),
            self._numbers,
            self._exports,
            Fold(page, "Compare configurations", lambda: Comparison(bench)),
        )
        bench.param.watch(lambda *_: self._draw(), ["ran", "wanted", "wanted_updates"])
        page.param.watch(lambda event: self._draw_equations(), "link")

    def __panel__(self) -> Any:
        return self._layout

    def _summary_parts(self) -> list[Any]:
        bench = self._bench
        self._list = pn.widgets.Select(label="One task", **look("short"))
        self._choose = on_entry(bench.page, self._list, lambda name: bench.look(wanted=name))
        bench.param.watch(lambda event: self._draw_summary(), "ran")
        bench.param.watch(lambda event: event.new and self._choose(event.new), "wanted")
        return [box("columns", self._spread, self._spread_table), self._list]

    def _more(self, keys: Sequence[str]) -> Any:
        page, actions = self._bench.page, {"reset": lambda _: self._bench.reset()}
        again = Html(page, markup.button("Back to the starting settings", "reset"), actions)
        return box("stack", controls(page, self._bench, keys), again)

    def _come_into_view(self) -> None:
        self._picker.reveals += 1

    def _draw(self) -> None:
        bench, outcome, task = self._bench, self._bench.outcome, self._bench.task
        self._exports.show(outcome)
        reveal(self._numbers, outcome)
        self._draw_equations()
        if outcome is None or task is None:
            self._plots.show(None)
            return
        request, tables, updates = outcome.request, outcome.tables, bench.updates
        charts = [
            fit_chart(request, tables, task, updates),
            curve_chart(request, outcome.table, task.name, updates),
            surface_chart(request, tables, task, updates),
        ]
        self._plots.show(outcome, charts)
        self._picker.text = self._tasks(outcome, task.name, task.evidence)
        self._terms.text = terms(request.settings.initializations)
        self._table.text = curve_table(outcome, task.name, updates)
        self._costs.text = cost_tables(outcome, task.name)

    def _tasks(self, outcome: Outcome, shown: str, evidence: str) -> str:
        text, wanted = markup.badge(evidence), self._bench.wanted
        if self._has_many:
            text = markup.row(f"<b>{escape(shown)}</b>", text)
        else:
            names = [task.name for task in outcome.request.data if task.is_visible]
            chips = (
                markup.button(name, "show", name, "chip", pressed=name == shown) for name in names
            )
            text = markup.row(*chips, text, label="Task")
        if wanted not in ("", shown):
            text += markup.notes([f"{wanted} is not open, so {shown} shows. Its card is below."])
        return text

    def _draw_summary(self) -> None:
        outcome, task = self._bench.outcome, self._bench.task
        if outcome is None or task is None:
            self._spread.show(None)
            self._spread_table.text = ""
            return
        chart = spread_chart(outcome.request, outcome.table)
        self._spread.show(outcome, [chart])
        last = chart.table.where(updates=self._bench.settings.budgets[-1])
        self._spread_table.text = markup.heading(
            "All tasks at the last budget",
            "Errors are in scaled units, where 1 is the variance of y over the training tasks. A "
            "learned start has to beat pooled, and the uncalibrated reading.",
            3,
        ) + table_html(last, "The spread over tasks", headers={"initialization": "Start"})
        options = {f"{one.name} ({one.evidence})": one.name for one in outcome.request.data}
        self._choose(self._bench.wanted or task.name, options=options)

    def _draw_equations(self) -> None:
        outcome, task = self._bench.outcome, self._bench.task
        lines = []
        if outcome and task and self._bench.page.technical:
            lines = equations(outcome.request, outcome.tables, task)
        self._equations.text = markup.definitions(lines, "equations") if lines else ""
