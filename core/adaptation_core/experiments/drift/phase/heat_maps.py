"""Transfer efficiency as heat maps, with drift across and the duration or the window upward."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adaptation_core.base import Floats, Table, format_number, plural
from adaptation_core.charts.chart import Axis, Cells, Chart, Line, Mark, Points
from adaptation_core.charts.styles import GREY, Style
from adaptation_core.experiments.drift.phase import colours
from adaptation_core.experiments.drift.phase.window_charts import BEST, FORMULA
from adaptation_core.experiments.drift.phrases import AGENT_NAMES, BASELINE_NAMES, KEPT, method
from adaptation_core.experiments.drift.settings import PhaseSettings

_CASING = Style("#ffffff")
_MARKERS, _MOST_PANELS = 12, 6
UPWARD = {"duration": "Task duration N (updates)", "window": "Window W (tasks)"}
_MEANING = {
    "restart": "A gain here may be only a warm start, since the rival starts each task from zero.",
    "continue": "Both keep their line, so a gain here is what the old data is worth.",
}


def heat_maps(settings: PhaseSettings, tables: Mapping[str, Table], baseline: str) -> list[Chart]:
    """The panels against one baseline: one for a duration diagram, else one for each duration.

    Row i of a panel's table is cell i of its `Cells`. Of many durations, six evenly spaced ones
    get a panel.
    """
    cells = tables["cells" if baseline == settings.baseline else "other_baseline"]
    roots = tables["break_even"].where(baseline=baseline)
    title = f"Keep {KEPT[settings.agent]}, or {KEPT[baseline]}?"
    if settings.diagram == "duration":
        return [_panel(settings, title, cells, roots, None)]
    durations = settings.grid_durations()
    picked = np.linspace(0, len(durations) - 1, min(len(durations), _MOST_PANELS)).tolist()
    return [
        _panel(
            settings,
            f"{title} Tasks of {plural(duration, 'update')}",
            cells.where(duration=duration),
            roots.where(duration=duration),
            tables["best_window"].where(duration=duration),
        )
        for duration in (durations[round(place)] for place in picked)
    ]


def _panel(
    settings: PhaseSettings, title: str, cells: Table, roots: Table, best: Table | None
) -> Chart:
    upward, values = settings.diagram, cells["transfer_efficiency"]
    drifts = _placed(np.array(settings.grid_drifts()))
    across, up = _edges(drifts), _edges(roots[upward])
    row, column = np.divmod(np.arange(len(cells)), len(drifts))
    edges = (across[column], across[column + 1], up[row], up[row + 1])
    marks: list[Mark] = [Cells(*edges, colours.colour(values), _tips(settings, cells))]
    marks += _break_even_marks(roots, upward, across, up)
    if best is not None:
        marks += _window_marks(best, drifts, across, up)
    ticks = _ticks_with_zero(drifts) if cells["drift"][0] == 0 else None
    return Chart(
        title,
        Axis("Drift σ² (mean squared step)", across[0], across[-1], log=True, ticks=ticks),
        Axis(UPWARD[upward], up[0], up[-1], log=True),
        marks,
        _summary(settings, cells, roots),
        cells,
        clipped=(colours.count_clipped(values), len(values)),
        scale=colours.SCALE,
    )


def _placed(drifts: Floats) -> Floats:
    """Where drifts sit on a logarithmic axis. No drift at all goes a decade below the rest."""
    positive = np.maximum(drifts[drifts > 0], 1e-290)
    zero = positive[0] / 10 if len(positive) else 1.0
    return positive if drifts[0] else np.append(zero, positive)


def _ticks_with_zero(places: Floats) -> dict[float, str]:
    shown = places[1 :: math.ceil(len(places) / 4)].tolist()
    return {float(places[0]): "0", **{place: f"{place:.3g}" for place in shown}}


def _edges(centres: NDArray[Any]) -> Floats:
    """Halfway between neighbours on a logarithmic axis, and as far again past each end."""
    logs = np.log(centres)
    first, last = np.diff(logs)[[0, -1]] if len(logs) > 1 else (1.0, 1.0)
    padded = np.concatenate([[logs[0] - first], logs, [logs[-1] + last]])
    return np.exp((padded[1:] + padded[:-1]) / 2)


def _cased(x: ArrayLike, y: ArrayLike, style: Style, label: str) -> list[Mark]:
    """A line on a white casing, which sets it off from any cell."""
    return [Line(x, y, _CASING, width=5.0), Line(x, y, style, label, width=2.5)]


def _break_even_marks(roots: Table, upward: str, across: Floats, up: Floats) -> list[Mark]:
    """The line through each row's root. Beside a row with none, it follows the rows' border."""
    drift, height = roots["break_even_drift"], roots[upward]
    if not ((drift >= across[0]) & (drift <= across[-1])).any():
        return []
    sides = ["", *roots["agent_wins"].tolist(), ""]

    def ending(index: int, neighbour: str, border: float) -> list[tuple[float, float]]:
        corner = [(drift[index], border)]
        if neighbour not in ("always", "never"):
            return corner
        differs_rightward = (neighbour == "always") == (sides[index + 1] == "below")
        return [*corner, (across[-1 if differs_rightward else 0], border)]

    points: list[tuple[float, float]] = []
    for index in np.flatnonzero(np.isfinite(drift)).tolist():
        before, side, after = sides[index : index + 3]
        if before != side:
            points += [(math.nan, math.nan), *reversed(ending(index, before, up[index]))]
        points.append((drift[index], height[index]))
        if after != side:
            points += ending(index, after, up[index + 1])
    source = "exact" if roots["engine"][0] == "exact" else "simulated"
    x, y = np.array(points[1:]).T
    name = "Critical task duration" if upward == "duration" else "Break-even"
    return _cased(x, y, Style(GREY), f"{name} ({source})")


def _window_marks(best: Table, drifts: Floats, across: Floats, up: Floats) -> list[Mark]:
    """The formula's window and the best ones, where the grid's windows reach them."""
    optimum, window = best["formula_optimum"][0], best["formula_window"][0]
    marks: list[Mark] = []
    if up[0] <= window <= up[-1]:
        label = f"Formula's window (W* = {optimum:.3g}, used as {window})"
        marks += _cased(across[[0, -1]], [window, window], FORMULA, label)
    windows = best["best_window"]
    spaced = np.arange(len(windows)) % math.ceil(len(windows) / _MARKERS) == 0
    shown = (spaced | (np.diff(windows, prepend=0) != 0)) & (windows >= up[0]) & (windows <= up[-1])
    if shown.any():
        x, y = drifts[shown], windows[shown]
        marks += [
            Points(x, y, _CASING._replace(marker=BEST.marker), size=11.0),
            Points(x, y, BEST, "Best window", size=7.0),
        ]
    return marks


def _tips(settings: PhaseSettings, cells: Table) -> list[str]:
    """Built from pieces that rows and columns share, since a slider waits for these."""
    drifts = [f"drift {drift:.3g}: " for drift in settings.grid_drifts()]
    firsts = slice(None, None, len(drifts))
    rows = zip(cells["duration"][firsts].tolist(), cells["window"][firsts].tolist(), strict=True)
    heads = [f"{plural(count, 'update')}, keeping {plural(kept, 'task')}, " for count, kept in rows]
    values = cells["transfer_efficiency"]
    verdicts = np.array(["loses by", "ties at", "wins by"])[np.sign(values).astype(np.int64) + 1]
    spreads = [""] * len(cells)
    if settings.engine == "simulate":
        spreads = [f" ± {error:.2g}" for error in cells["transfer_efficiency_se"].tolist()]
    if settings.engine == "simulate" and not settings.rows:
        exact = cells["exact_transfer_efficiency"].tolist()
        spreads = [
            f"{spread}; the exact gain is {format_number(value)}"
            for spread, value in zip(spreads, exact, strict=True)
        ]
    columns = (verdicts, np.abs(values), cells["ale"], cells["baseline_ale"])
    return [
        f"{place}{verdict} {size:.3g}{spread} (average error {ale:.3g} against {baseline:.3g})"
        for place, spread, verdict, size, ale, baseline in zip(
            [head + drift for head in heads for drift in drifts],
            spreads,
            *(column.tolist() for column in columns),
            strict=True,
        )
    ]


def _summary(settings: PhaseSettings, cells: Table, roots: Table) -> str:
    values, baseline = cells["transfer_efficiency"], cells["baseline"][0]
    agent = AGENT_NAMES[settings.agent]
    sentences = [
        f"{agent[0].upper()}{agent[1:]} beats {BASELINE_NAMES[baseline]} in "
        f"{(values > 0).sum():,} of {plural(len(values), 'cell')} and loses in "
        f"{(values < 0).sum():,} ({method(settings)}).",
        _where_it_wins(roots, settings.diagram),
        _MEANING[baseline],
    ]
    if settings.engine == "simulate":
        unsure = (np.abs(values) < 2 * cells["transfer_efficiency_se"]).sum()
        if settings.sampling.is_balanced:
            sentences.append("The standard errors ignore the balancing, so they are upper bounds.")
        else:
            sentences.append(f"Cells within two standard errors of a tie: {unsure:,}.")
    if settings.engine == "simulate" and not settings.rows:
        wins = (cells["exact_transfer_efficiency"] > 0).sum()
        sentences.append(f"By the exact values it wins in {wins:,}.")
    return " ".join(sentences)


def _where_it_wins(roots: Table, upward: str) -> str:
    what, unit = ("tasks", "update") if upward == "duration" else ("a window", "task")
    sentences = []
    for side, words in (("below", "less drift"), ("above", "more drift")):
        rows = roots.where(agent_wins=side)
        if len(rows):
            middle = len(rows) // 2
            sentences.append(
                f"With {what} of {plural(rows[upward][middle], unit)} it breaks even at a drift of "
                f"{rows['break_even_drift'][middle]:.3g}, and wins with {words}."
            )
    return " ".join(sentences) or "No amount of drift changes the winner, so there is no line."
