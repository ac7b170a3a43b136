"""The tidy tables of a phase diagram."""

import numpy as np

from adaptation_core.base import Floats, Table, stack
from adaptation_core.experiments.drift.model import RESTART, drift_powers, mean_and_standard_error
from adaptation_core.experiments.drift.phase.sweep import Sweep
from adaptation_core.experiments.drift.settings import BASELINES, PhaseSettings

_PLACE = {"restart": RESTART, "continue": 1}
_TIE = 1e-12


def phase_tables(settings: PhaseSettings, sweep: Sweep) -> dict[str, Table]:
    """The cells against the chosen baseline first, and then the rest."""
    (other,) = set(BASELINES) - {settings.baseline}
    tables = {
        "cells": _cells(settings, sweep, settings.baseline),
        "other_baseline": _cells(settings, sweep, other),
        "break_even": stack([_break_even(settings, sweep, baseline) for baseline in BASELINES]),
    }
    if settings.diagram == "window":
        tables["best_window"] = _best_window(settings, sweep)
        tables["window_cost"] = _window_cost(settings, sweep)
    return tables


def _tidy(**columns: object) -> Table:
    """One row for each position of the arrays, once they are broadcast together."""
    arrays = {name: value for name, value in columns.items() if isinstance(value, np.ndarray)}
    flat = (array.ravel() for array in np.broadcast_arrays(*arrays.values()))
    return Table({**columns, **dict(zip(arrays, flat, strict=True))})


def _cells(settings: PhaseSettings, sweep: Sweep, baseline: str) -> Table:
    """One row for each duration, window and drift, in that order."""
    drifts, places = settings.grid_drifts(), sweep.places(settings.grid_windows())
    agent, reference = sweep.ale[:, :, places], sweep.ale[:, :, [_PLACE[baseline]]]
    ale, ale_se = mean_and_standard_error(agent, drifts)
    baseline_ale, baseline_ale_se = mean_and_standard_error(reference, drifts)
    efficiency, efficiency_se = mean_and_standard_error(reference - agent, drifts)
    instability = exact_ale = exact_efficiency = np.array(np.nan)
    if sweep.expected is not None:
        own, other = sweep.expected[:, places], sweep.expected[:, [_PLACE[baseline]]]
        exact_ale, exact_efficiency = (part @ drift_powers(drifts) for part in (own, other - own))
    if sweep.stationary is not None:
        excess = sweep.stationary[places] - sweep.stationary[_PLACE[baseline]]
        instability = excess @ drift_powers(drifts)
    return _tidy(
        agent=settings.agent,
        window=np.array(settings.grid_windows())[:, None],
        duration=np.array(settings.grid_durations())[:, None, None],
        drift=np.array(drifts),
        baseline=baseline,
        ale=ale,
        ale_se=ale_se,
        baseline_ale=baseline_ale,
        baseline_ale_se=baseline_ale_se,
        transfer_efficiency=efficiency,
        transfer_efficiency_se=efficiency_se,
        instability=instability,
        transient_saving=efficiency + instability,
        exact_ale=exact_ale,
        exact_transfer_efficiency=exact_efficiency,
    )


def _break_even(settings: PhaseSettings, sweep: Sweep, baseline: str) -> Table:
    """The drift at which the expected transfer efficiency is 0, and the side where it is above.

    The expectation is affine in σ² with stored rows too, since a step of the teacher is as likely
    as its opposite. There the two coefficients are simulated.
    """
    ale = sweep.ale.mean(axis=0) if sweep.expected is None else sweep.expected
    agent, reference = ale[:, sweep.places(settings.grid_windows())], ale[:, [_PLACE[baseline]]]
    gain = reference - agent
    gain[np.abs(gain) <= _TIE * np.abs(reference)] = 0
    at_rest, slope = gain[..., 0], gain[..., 2]
    crosses = np.sign(at_rest) * np.sign(slope) < 0
    wins = np.select(
        [crosses & (at_rest > 0), crosses, at_rest + slope > 0],
        ["below", "above", "always"],
        "never",
    )
    return _tidy(
        agent=settings.agent,
        window=np.array(settings.grid_windows()),
        duration=np.array(settings.grid_durations())[:, None],
        baseline=baseline,
        engine="simulate" if sweep.expected is None else "exact",
        break_even_drift=np.divide(-at_rest, slope, out=np.full_like(slope, np.nan), where=crosses),
        agent_wins=wins,
    )


def _best_window(settings: PhaseSettings, sweep: Sweep) -> Table:
    """W* beside the window with the least ALE. Of windows that tie, the shortest is best."""
    durations, drifts = settings.grid_durations(), settings.grid_drifts()
    formulas = [settings.formula(duration) for duration in durations]
    chosen = [formula.window for formula in formulas]
    best, best_ale = np.empty((2, len(durations), len(drifts)))
    terms, powers = sweep.ale.mean(axis=0), drift_powers(drifts)
    for index, agents in enumerate(terms):
        ale: Floats = agents[1:] @ powers
        best_ale[index] = ale.min(axis=0)
        best[index] = sweep.windows[(ale <= best_ale[index] * (1 + _TIE)).argmax(axis=0)]
    return _tidy(
        duration=np.array(durations)[:, None],
        drift=np.array(drifts),
        formula_optimum=np.array([formula.optimum for formula in formulas])[:, None],
        formula_window=np.array(chosen)[:, None],
        formula_ale=terms[np.arange(len(durations)), sweep.places(chosen)] @ powers,
        best_window=best.astype(np.int64),
        best_ale=best_ale,
    )


def _window_cost(settings: PhaseSettings, sweep: Sweep) -> Table:
    """The formula's cost and its parts, beside what drift adds to the ALE: all for a drift of 1."""
    windows = np.array(settings.grid_windows())
    formulas = [settings.formula(duration) for duration in settings.grid_durations()]
    instability = np.outer([formula.instability for formula in formulas], windows)
    transient = np.outer([formula.transient for formula in formulas], 1 / windows)
    return _tidy(
        duration=np.array(settings.grid_durations())[:, None],
        window=windows,
        instability_cost=instability,
        transient_cost=transient,
        cost=instability + transient,
        measured_cost=sweep.ale.mean(axis=0)[:, sweep.places(settings.grid_windows()), 2],
    )
