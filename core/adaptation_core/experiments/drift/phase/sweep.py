"""Every agent's ALE at every duration, from the engine that the settings name."""

from typing import NamedTuple

import numpy as np

from adaptation_core.base import Floats, Integers, Progress, Steps, digest, plural
from adaptation_core.experiments.drift import exact
from adaptation_core.experiments.drift.limits import Resources, estimate
from adaptation_core.experiments.drift.settings import PhaseSettings
from adaptation_core.experiments.drift.simulation.simulate import simulate
from adaptation_core.experiments.experiment import Request

SEARCHED_WINDOWS = 100
"""The exact engine looks for the best window among all those up to this, besides the grid's."""


class Sweep(NamedTuple):
    """Every agent's ALE at every duration, as coefficients of 1, σ and σ².

    Agent 0 restarts, and the others keep each of `windows`.
    """

    windows: Integers  # sorted, from 1, and none above the number of tasks
    ale: Floats  # (seeds, durations, agents, terms), with one "seed" for the exact engine
    expected: Floats | None  # the exact (durations, agents, terms); None for stored rows
    stationary: Floats | None  # the exact (agents, terms); None for stored rows

    def places(self, windows: list[int]) -> Integers:
        """Where the agents with these windows lie on the axis of agents."""
        held = np.minimum(windows, self.windows[-1])
        return 1 + np.searchsorted(self.windows, held).astype(np.int64)


def followed_windows(settings: PhaseSettings) -> list[int]:
    """The grid's windows, 1 for the baseline, and what the search for the best one needs."""
    windows = {1, *settings.grid_windows()}
    if settings.diagram == "window":
        windows.update(settings.formula(duration).window for duration in settings.grid_durations())
        if settings.engine == "exact":
            windows.update(range(1, SEARCHED_WINDOWS + 1))
    return sorted({min(window, settings.tasks) for window in windows})


def sweep_resources(settings: PhaseSettings) -> Resources:
    """Roughly what the diagram takes on this platform."""
    durations = settings.grid_durations()
    cells = len(durations) * len(settings.grid_windows()) * len(settings.grid_drifts())
    return estimate(settings, durations, 1 + len(followed_windows(settings)), cells)


def run_sweep(request: Request[PhaseSettings]) -> Steps[Sweep]:
    """Run the engine. Each simulated duration goes into the cache, and is not run again."""
    settings = request.settings
    durations = np.array(settings.grid_durations(), dtype=np.int64)
    windows = np.array(followed_windows(settings), dtype=np.int64)
    expected = stationary = None
    if not settings.rows:
        starts = yield from exact.task_starts(settings.model, durations, windows)
        expected = exact.task_errors(settings.model, starts, durations).mean(axis=0)
        stationary = exact.stationary_errors(settings.model, starts)
        if settings.engine == "exact":
            return Sweep(windows, expected[None], expected, stationary)
    ale = yield from _simulated_ale(request, windows)
    return Sweep(windows, ale, expected, stationary)


def _simulated_ale(request: Request[PhaseSettings], windows: Integers) -> Steps[Floats]:
    settings = request.settings
    model, durations = settings.model, settings.grid_durations()
    done, total, results = 0, model.tasks * sum(durations), []
    for duration in durations:
        key = f"duration-{duration}-" + digest(repr((model, settings.sampling, windows.tolist())))
        if key not in request.cache:
            label = f"Simulating tasks of {plural(duration, 'update')}"
            yield Progress(done, total, label)
            summed = np.zeros((settings.seeds, 1 + len(windows), 3))
            blocks = simulate(model, settings.sampling, duration, windows, request.backend)
            for updates, errors in blocks:
                summed += errors.sum(axis=1)
                yield Progress(done + int(updates[-1]) + 1, total, label)
            request.cache[key] = summed / (model.tasks * duration)
        results.append(request.cache[key])
        done += model.tasks * duration
    return np.stack(results, axis=1)
