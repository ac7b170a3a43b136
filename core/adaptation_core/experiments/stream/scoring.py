"""Running candidates along a record: the error of each, the best of them, and its coefficients.

The window of a line goes through `windows.py`, which does all periods at once and needs no scale.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from adaptation_core.base import Flags, Floats, Integers, Progress, Steps
from adaptation_core.experiments.stream.candidates import TITLES, Candidate, build
from adaptation_core.experiments.stream.record import Part, Record
from adaptation_core.experiments.stream.windows import next_period_mse, window_lines
from adaptation_core.learning.forgetting.rule import Track, next_period_errors, track

Scores = list[dict[str, Any]]
"""One candidate's `periods`, `mse` and `mean_only`, on each part of a record."""


def score(record: Record, candidates: Sequence[Candidate]) -> Steps[list[Scores]]:
    """The scores of one rule's candidates. An error that overflows is NaN."""
    label = TITLES[candidates[0].rule]
    if _is_line_window(record, candidates[0]):
        scores = []
        for done, candidate in enumerate(candidates):
            yield Progress(done, len(candidates), "Fitting windows")
            scores.append(_score_line_window(record, candidate.knobs["window"]))
        return scores
    rule = build(candidates, record.features.size)
    errors = yield from next_period_errors(rule, record.stream, label)
    with np.errstate(all="ignore"):
        errors *= np.square(record.scale.spread_y)
    repeats = _repeats(record)
    return [
        [_score(part, own, _is_mean_only(record, candidate, repeats)) for part in record.parts]
        for candidate, own in zip(candidates, errors.T, strict=True)
    ]


def choose(scores: Mapping[Candidate, Scores], y_size: float) -> Candidate:
    """The first candidate whose development error is the least, but for rounding.

    Rounding varies by platform. It grows with `y_size`, the root mean square of the outcomes.
    """
    ranked = np.nan_to_num([development["mse"] for development, *_ in scores.values()], nan=np.inf)
    rounding = 1e-10 * ranked.min() + 1e-24 * y_size**2
    return list(scores)[int(np.argmax(ranked <= ranked.min() + rounding))]


def follow(record: Record, candidate: Candidate) -> Steps[tuple[Track, Track]]:
    """One candidate's coefficients along the record: scaled, and in the file's units."""
    if not _is_line_window(record, candidate):
        rule = build([candidate], record.features.size)
        scaled = yield from track(rule, record.stream, "Following the chosen rule")
        return scaled, Track(*map(record.in_units, scaled))
    centre_x, spread_x, centre_y, spread_y = record.scale
    with np.errstate(all="ignore"):
        lines = window_lines(record.lines.lines, candidate.knobs["window"])
        level = (lines.anchor_y - centre_y) + lines.offset_y
        level -= lines.slope * ((lines.anchor_x - centre_x) + lines.offset_x)
        left = np.column_stack([lines.slope * spread_x, level]) / spread_y
        in_units = np.column_stack([lines.slope, lines.intercept])
    return Track(left[:-1], left), Track(in_units[:-1], in_units)


def _is_line_window(record: Record, candidate: Candidate) -> bool:
    return candidate.rule == "window" and record.is_line


def _score_line_window(record: Record, window: int) -> Scores:
    with np.errstate(all="ignore"):
        fitted = window_lines(record.lines.lines, window)
        errors = next_period_mse(record.lines, fitted)
    return [_score(part, errors, fitted.is_mean_only) for part in record.parts]


def _score(part: Part, errors: Floats, is_mean_only: Flags) -> dict[str, Any]:
    scored = part.scored(errors)
    with np.errstate(all="ignore"):
        mse = float(scored.sum() / len(scored))
    return {
        "periods": len(scored),
        "mse": mse if np.isfinite(mse) else np.nan,
        "mean_only": int(part.scored(is_mean_only).sum()),
    }


def _repeats(record: Record) -> Integers:
    """For each period, the first row of the run of equal inputs that its last row ends."""
    is_new = np.concatenate([[True], (record.x[1:] != record.x[:-1]).any(axis=1)])
    began = np.maximum.accumulate(np.where(is_new, np.arange(len(is_new)), 0))
    return began[record.starts + record.rows - 1]


def _is_mean_only(record: Record, candidate: Candidate, repeats: Integers) -> Flags:
    """For each period, whether the window that it ends has the same inputs in every row."""
    if candidate.rule != "window":
        return np.zeros(len(repeats), dtype=bool)
    first = np.maximum(np.arange(len(repeats)) + 1 - candidate.knobs["window"], 0)
    return repeats <= record.starts[first]
