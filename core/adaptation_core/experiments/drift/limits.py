"""What a request would need, and the refusal of one that needs too much.

The estimates are rough and come from counts alone, so a request is refused on every machine of a
platform or on none, whichever backend would run it.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from adaptation_core.base import InputError, plural
from adaptation_core.experiments.drift.settings import DriftSettings
from adaptation_core.experiments.drift.simulation.simulate import numbers_in_an_update


class Resources(NamedTuple):
    """The table cells, time and memory that a request needs, or the most that a platform allows."""

    cells: int
    seconds: float
    megabytes: float


class _Platform(NamedTuple):
    place: str
    limit: Resources
    seconds_for_a_number: float
    seconds_for_an_update: float


_NATIVE = _Platform("", Resources(250_000, 3600, 1000), 1.5e-9, 2e-5)
_BROWSER = _Platform(" in a browser", Resources(20_000, 120, 200), 8e-9, 4e-4)
_EXACT_PASSES, _WORKING_COPIES = 2, 6


def _platform() -> _Platform:
    return _BROWSER if sys.platform == "emscripten" else _NATIVE


def estimate(
    settings: DriftSettings, durations: Sequence[int], agents: int, cells: int
) -> Resources:
    """The resources for following `agents` agents at each duration, for a table of `cells` rows."""
    model, platform = settings.model, _platform()
    followed = 0 if settings.rows else model.tasks * len(durations) * agents
    seconds = followed * model.tasks * _EXACT_PASSES * platform.seconds_for_a_number
    held = followed * 3 * _WORKING_COPIES
    if settings.engine == "simulate":
        numbers = numbers_in_an_update(model, settings.seeds, agents)
        each = numbers * platform.seconds_for_a_number + platform.seconds_for_an_update
        seconds += model.tasks * sum(durations) * each
        world = model.tasks * (model.dim + 2) * (settings.rows + 2)
        results = len(durations) * agents * 3
        held += _WORKING_COPIES * (numbers + settings.seeds * results) + 2 * settings.seeds * world
    return Resources(cells, seconds, held * 8 / 1e6)


def check_resources(settings: DriftSettings, needs: Resources) -> None:
    """Refuse needs past this platform's limit, with the estimate and what would lower it."""
    place, limit, *_ = _platform()
    if all(needed <= most for needed, most in zip(needs, limit, strict=True)):
        return
    remedy = "Use fewer tasks or a smaller grid"
    if settings.engine == "simulate" and needs.cells <= limit.cells:
        remedy = "Use shorter durations, or fewer tasks, seeds, windows or " + (
            "rows" if settings.rows else "dimensions, or the exact engine"
        )
    if place:
        remedy += "; the installed app takes more"
    raise InputError(
        f"This is too large to run{place}: it needs about {_describe(needs)}, and the limit is "
        f"{_describe(limit)}. {remedy}."
    )


def _describe(needs: Resources) -> str:
    units = (("year", 31_557_600), ("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))
    unit, length = next((pair for pair in units if needs.seconds >= 2 * pair[1]), units[-1])
    time = plural(max(1, round(needs.seconds / length)), unit)
    return f"{time} and {max(1, needs.megabytes):,.0f} MB for {plural(needs.cells, 'cell')}"
