"""What the page adds to a heat map: the chosen cell, and its critical task duration."""

from collections.abc import Iterable
from dataclasses import replace

from adaptation_core.base import plural
from adaptation_core.charts.chart import Chart, Line, Mark, Points
from adaptation_core.charts.styles import INK, Style
from adaptation_core.experiments.drift.critical import Critical
from adaptation_core.experiments.drift.phase.heat_maps import UPWARD
from adaptation_core.experiments.drift.settings import TrajectorySettings

_WHITE = "#ffffff"


def with_cell(panel: Chart, cell: TrajectorySettings, found: Iterable[Critical] = ()) -> Chart:
    """A panel with a ring at the cell whose trajectories show, if the panel has its duration.

    Args:
        found: Critical durations against the panel's baseline. The one of the cell's drift and of
            the panel's learner is stated in the summary, and marked where durations are an axis.
    """
    is_by_window = panel.y.label == UPWARD["window"]
    if is_by_window and panel.table["duration"][0] != cell.duration:
        return panel
    window = cell.used_window() if is_by_window else cell.tasks
    x, y = [cell.drift], [window if is_by_window else cell.duration]
    marks: list[Mark] = [
        Points(x, y, Style(_WHITE, marker="circle", hollow=True), size=16),
        Points(x, y, Style(INK, marker="circle", hollow=True), "Chosen cell", size=13),
    ]
    summary = panel.summary
    critical = {(one.window, one.drift): one for one in found}.get((window, cell.drift))
    if critical:
        summary = f"{_sentence(critical, is_by_window)} {summary}"
        marks += [] if is_by_window else _marker(panel, critical)
    return replace(panel, marks=[*panel.marks, *marks], summary=summary)


def _marker(panel: Chart, critical: Critical) -> list[Mark]:
    """A square on the break-even line, with a guide across to the axis of durations."""
    drift, duration, x, y = critical.drift, critical.duration, panel.x, panel.y
    if duration is None or not (x.low <= drift <= x.high and y.low <= duration <= y.high):
        return []
    label = f"Critical at this drift: {plural(duration, 'update')}"
    return [
        Line([x.low, drift], [duration, duration], Style(INK, "dotted"), width=1.5),
        Points([drift], [duration], Style(_WHITE, marker="square"), size=11, tips=[label]),
        Points([drift], [duration], Style(INK, marker="square"), label, size=7),
    ]


def _sentence(critical: Critical, is_by_window: bool) -> str:
    learner = f"a window of {critical.window:,}" if is_by_window else "keeping everything"
    if critical.duration:
        ending = (
            f"stops paying once tasks last {plural(critical.duration, 'update')}: its critical "
            "task duration"
        )
    elif critical.wins:
        ending = "still pays however long tasks last, so it has no critical task duration"
    else:
        ending = "pays at no task duration"
    return f"At a drift of {critical.drift:g}, {learner} {ending}."
