"""A stream's claim, and which held-out error, if any, is its headline."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from adaptation_core.base import Table, plural
from adaptation_core.experiments.experiment import Run
from adaptation_core.experiments.history import History
from adaptation_core.experiments.stream.periods import HELD_OUT


def recorded_choice(run: Run) -> dict[str, Any]:
    """What the ledger records before the held-out part opens."""
    return {"window": int(run.tables["windows"].where(chosen=True)["window"][0])}


def first_claim(chosen: Table, windows: int, seen_periods: int) -> str:
    """The claim of the `chosen` window's rows, where it is the one that was recorded."""
    tuning, *opened = chosen.rows()
    if math.isnan(tuning["mse"]):
        return (
            "Every window's development error is too large to compute, so no window is better "
            "than another and these results support nothing."
        )
    choice = (
        f"A window of {plural(tuning['window'], 'period')} had the least development error "
        f"among {plural(windows, 'window')}"
    )
    if not opened:
        return f"{choice} (MSE {tuning['mse']:.3g}), which is a tuning score and not a result."
    return f"{choice}, and gave {_outcome(opened[0], seen_periods)}."


def review(run: Run, history: History) -> Run:
    """Only the window that was recorded before an undoubted held-out part opened is a headline."""
    errors, held_out = run.tables["windows"], run.request.data.tasks[-1]
    choice = history.choices.get(held_out.fingerprint, {})
    window, doubt = choice.get("chosen", {}).get("window"), choice.get("doubt")
    if doubt or choice.get("data") != run.request.data.fingerprint:
        window = None  # Or it was a number of other periods, or followed another development part.
    if not held_out.is_visible or window == recorded_choice(run)["window"]:
        return run
    is_held_out = errors["part"] == HELD_OUT
    roles = np.where(errors["window"] == window, "headline", "exploratory")
    errors = Table({**errors.columns, "role": np.where(is_held_out, roles, errors["role"])})
    claim = _later_claim(errors, window, held_out.seen_periods)
    if doubt:
        claim = (
            f"Every held-out error here is exploratory, because that part was in doubt: {doubt}."
        )
    return replace(run, tables={**run.tables, "windows": errors}, claim=claim)


def _later_claim(errors: Table, window: int | None, seen_periods: int) -> str:
    if window is None:
        return (
            "Every held-out error here is exploratory, because no window was recorded for these "
            "periods of this record before its held-out rows were opened."
        )
    recorded = f"window of {plural(window, 'period')} that was recorded before the opening"
    for row in errors.where(role="headline").rows():
        return (
            f"The {recorded} gave {_outcome(row, seen_periods)}, and every other window's "
            "held-out error is exploratory."
        )
    return f"Every held-out error here is exploratory, because the {recorded} is not among them."


def _outcome(row: dict[str, Any], seen_periods: int) -> str:
    error = (
        "an error too large to compute" if math.isnan(row["mse"]) else f"an MSE of {row['mse']:.3g}"
    )
    which = " that had not been seen before" if seen_periods else ""
    return f"{error} on the {plural(row['periods'], 'later period')} of this one record{which}"
