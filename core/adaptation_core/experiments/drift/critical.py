"""The critical task duration, from which keeping old tasks no longer pays."""

from typing import NamedTuple

import numpy as np

from adaptation_core.base import Steps
from adaptation_core.experiments.drift import exact
from adaptation_core.experiments.drift.limits import check_resources, estimate
from adaptation_core.experiments.drift.model import RESTART, drift_powers
from adaptation_core.experiments.drift.settings import TrajectorySettings, log_spaced_integers

LONGEST = 10**9
_TRIED_AT_ONCE = 28
_TIE = 1e-9


class Critical(NamedTuple):
    """Where a window's gain over the baseline ends, at one drift.

    Attributes:
        window: The tasks that the agent keeps.
        duration: The fewest updates in a task at which it loses after winning at shorter ones.
            None where no gain ends by `LONGEST` updates.
        wins: Whether it wins at any duration.
    """

    window: int
    drift: float
    duration: int | None
    wins: bool


def critical_duration(settings: TrajectorySettings, window: int, baseline: str) -> Steps[Critical]:
    """Search the exact ALE at the settings' drift, on ever finer grids of durations.

    Raises:
        InputError: There are too many tasks to search on this platform.
    """
    check_resources(settings, estimate(settings, [1] * _TRIED_AT_ONCE, 3, 1))
    model, windows = settings.model, np.array([1, window], dtype=np.int64)
    tried = log_spaced_integers(1, LONGEST, _TRIED_AT_ONCE)
    while True:
        durations = np.array(tried, dtype=np.int64)
        starts = yield from exact.task_starts(model, durations, windows)
        terms = exact.task_errors(model, starts, durations).mean(axis=0)
        ale = terms @ drift_powers(settings.drift)
        wins = ale[:, -1] < (1 - _TIE) * ale[:, RESTART if baseline == "restart" else 1]
        ends = np.flatnonzero(wins[:-1] & ~wins[1:])
        if not len(ends):
            return Critical(window, settings.drift, None, bool(wins.any()))
        low, high = tried[ends[0] : ends[0] + 2]
        if high == low + 1:
            return Critical(window, settings.drift, high, True)
        tried = sorted({round(one) for one in np.linspace(low, high, _TRIED_AT_ONCE).tolist()})
