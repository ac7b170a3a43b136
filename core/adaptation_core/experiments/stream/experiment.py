"""How much history should one sensor's calibration keep?

Each period is predicted by the line through the periods before it. The window is chosen on the
development part, whose results never depend on the held-out part, not even on its length.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import param
from numpy.typing import NDArray

from adaptation_core.base import (
    InputError,
    ListSetting,
    Progress,
    Settings,
    Steps,
    Table,
    from_rows,
    plural,
)
from adaptation_core.base.rounding import error_magnitude
from adaptation_core.datasets.loaders import Loader, Source, StoredTask
from adaptation_core.datasets.readers.columns import find_column
from adaptation_core.datasets.readers.limits import MAX_ROWS
from adaptation_core.datasets.readers.measurements import read_measurements
from adaptation_core.datasets.tasks import Dataset, Task, measured_task
from adaptation_core.experiments.experiment import Experiment, Request, Run
from adaptation_core.experiments.stream.charts import stream_charts
from adaptation_core.experiments.stream.headline import first_claim, recorded_choice, review
from adaptation_core.experiments.stream.periods import (
    DEVELOPMENT,
    HELD_OUT,
    cut_stream,
    most_periods,
)
from adaptation_core.experiments.stream.windows import (
    Periods,
    next_period_mse,
    summarize,
    window_lines,
)

_SHORT_WINDOWS = (*range(1, 11), 14, 20, 30, 45, 60, 90)


class StreamSettings(Settings):
    """How a record is cut into periods, and which windows are compared."""

    period = param.Selector(
        default="day",
        objects=["hour", "day", "week", "month"],
        label="Period",
        doc="The stretch of time that is predicted at once; labels are periods as they are.",
    )
    windows = ListSetting(
        each=param.Integer(1, bounds=(1, MAX_ROWS)),
        length=(0, 200),
        label="Windows",
        doc="Numbers of past periods to fit; with none, 1 to 10 and then steps up to all periods.",
    )


class _Record(NamedTuple):
    """The periods of some parts, one after another.

    The last part starts at period `start`, and its first `seen` periods are not scored.
    """

    periods: Periods
    names: NDArray[Any]
    start: int
    seen: int


def load_stream(source: Source, settings: StreamSettings) -> Dataset:
    """A file's record as two tasks: "development", to train on, and "held-out"."""
    sheet, columns = source.require_sheet(), source.columns
    if len(columns.inputs) > 1:
        raise InputError("A stream takes one input.")
    measured = read_measurements(sheet, columns, ["time"])
    task = find_column(sheet, columns, "task")
    if task is not None and (count := len(set(map(str.strip, sheet.cells(task))) - {""})) > 1:
        mixed = f"The file has {count:,} tasks, and a stream pools their rows as one sensor's."
        measured = measured._replace(notices=(*measured.notices, mixed))
    return cut_stream(measured, settings.period)


def _restore(task: StoredTask, settings: StreamSettings) -> Task:
    return measured_task(
        task.name, task.split, task.x, task.y, period=task.places, times=task.times
    )


def default_windows(development: int) -> list[int]:
    """1 to 10, then roughly geometric, then one window that reaches back to the first period.

    Longer ones are left out where the development periods cannot tell them from the last.

    >>> default_windows(35)
    [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 14, 20, 30, 51]
    """
    windows = list(_SHORT_WINDOWS)
    while windows[-1] < development:
        windows.append(windows[-1] * (3 if windows[-1] < 1000 else 6) // 2)
    shorter = [window for window in windows if window < max(development - 1, 11)]
    longest = most_periods(development)
    return [*(window for window in shorter if window < longest), longest]


def compute(request: Request[StreamSettings]) -> Steps[Run]:
    """The error of every window on each visible part, and the lines over time."""
    parts = [task for task in request.data if task.is_visible]
    if not parts or parts[0].split != "train":
        raise InputError("A stream needs a file whose development part is open.")
    records = [_record(parts[: count + 1]) for count in range(len(parts))]
    windows = request.settings.windows or default_windows(len(records[0].names))

    scores: list[list[dict[str, Any]]] = [[] for _ in parts]
    for done, window in enumerate(windows):
        yield Progress(done, len(windows), "Fitting windows")
        for record, found in zip(records, scores, strict=True):
            found.append(_score(record, window))
    chosen = _choose(windows, [score["mse"] for score in scores[0]], parts[0])

    rows = [
        {
            "window": window,
            "part": DEVELOPMENT if task.split == "train" else HELD_OUT,
            **found[place],
            "evidence": task.evidence,
            "chosen": window == chosen,
            "role": _role(task, window == chosen),
        }
        for place, window in enumerate(windows)
        for task, found in zip(parts, scores, strict=True)
    ]
    errors = from_rows(rows)
    tables = {"windows": errors, "lines": _lines(records[-1], parts, chosen)}
    claim = first_claim(errors.where(chosen=True), len(windows), records[-1].seen)
    return Run(
        request, tables, claim, _notices(errors, records[-1].seen), _magnitudes(parts, errors)
    )


def _magnitudes(parts: Sequence[Task], errors: Table) -> dict[str, Any]:
    x, y = (max(np.abs(getattr(task, axis)).max() for task in parts) for axis in "xy")
    with np.errstate(all="ignore"):
        line = {"slope": y / x, "intercept": y}
    return {
        "mse": error_magnitude(errors["mse"], float(y)),
        **line,
        **{f"window_{name}": size for name, size in line.items()},
    }


def _record(parts: Sequence[Task]) -> _Record:
    names = np.concatenate([np.asarray(task.period) for task in parts])
    starts = np.flatnonzero(np.concatenate([[True], names[1:] != names[:-1]])).astype(np.int64)
    x, y = np.concatenate([task.x for task in parts]), np.concatenate([task.y for task in parts])
    start = int(np.searchsorted(starts, len(x) - len(parts[-1].x)))
    with np.errstate(all="ignore"):
        return _Record(summarize(x, y, starts), names[starts], start, parts[-1].seen_periods)


def _score(record: _Record, window: int) -> dict[str, Any]:
    """One window's result on the last part of a record. An error that overflows is empty."""
    first = max(record.start + record.seen - 1, 0)
    with np.errstate(all="ignore"):
        fitted = window_lines(record.periods.lines, window)
        errors = next_period_mse(record.periods, fitted)[first:]
        mse = float(errors.mean())
    return {
        "periods": len(errors),
        "mse": mse if np.isfinite(mse) else np.nan,
        "mean_only": int(fitted.is_mean_only[first:-1].sum()),
    }


def _choose(windows: list[int], errors: list[float], development: Task) -> int:
    """The shortest window whose error is the least but for rounding, which varies by platform."""
    ranked = np.nan_to_num(errors, nan=np.inf)
    rounding = 1e-10 * ranked.min() + 1e-24 * np.mean(development.y**2)
    return windows[int(np.argmax(ranked <= ranked.min() + rounding))]


def _role(task: Task, is_chosen: bool) -> str:
    if task.split == "train":
        return "tuning"
    return "headline" if is_chosen else "exploratory"


def _lines(record: _Record, parts: Sequence[Task], window: int) -> Table:
    """Each period's own line, and the chosen window's line that predicted it."""
    own = record.periods.lines
    part = (np.arange(len(record.names)) >= record.start).astype(np.intp) * (len(parts) - 1)
    with np.errstate(all="ignore"):
        used = window_lines(own, window).part(0, -1)
        return Table(
            {
                "period": record.names,
                "part": np.array([DEVELOPMENT, HELD_OUT], dtype=object)[part],
                "rows": own.rows.astype(np.int64),
                "slope": np.where(own.is_mean_only, np.nan, own.slope),
                "intercept": np.where(own.is_mean_only, np.nan, own.intercept),
                "window_slope": np.concatenate([[np.nan], used.slope]),
                "window_intercept": np.concatenate([[np.nan], used.intercept]),
                "evidence": np.array([task.evidence for task in parts], dtype=object)[part],
            }
        )


def _notices(errors: Table, seen_periods: int) -> tuple[str, ...]:
    notices = []
    if seen_periods:
        notices.append(
            f"The held-out part's first {plural(seen_periods, 'period')} had been seen before, so "
            "its errors are of the later ones alone."
        )
    if count := int(errors["mean_only"].sum()):
        notices.append(
            f"In {plural(count, 'prediction')} the window had fewer than two distinct x, so its "
            "mean y was used. The column mean_only counts them."
        )
    return tuple(notices)


STREAM = Experiment(
    "stream",
    "Replay windows on a stream",
    StreamSettings,
    compute,
    stream_charts,
    shown=("window", "part", "periods", "mse", "role", "chosen"),
    loader=Loader(load_stream, _restore, ["period"]),
    task_column="part",
    choice=recorded_choice,
    review=review,
    tables=("windows", "lines"),
)
