"""The settings of the deep linear sweep, and the limit on its size."""

import math
import sys

import param

from adaptation_core.drift.deep_network import AGENTS, INPUTS, PARAMETRIZATIONS
from adaptation_core.errors import InputError
from adaptation_core.settings import Settings, Several

# Four digits, so that the grid and its identifier do not depend on a platform's `pow`.
_RATES = [float(f"{10 ** (-3 + 4 * index / 14):.4g}") for index in range(15)]

# Operations a second, and the most seconds of them that one request may ask for.
_NATIVE, _BROWSER = (3e9, 1800), (3e8, 60)


class DeepSettings(Settings):
    """The defaults are the source's full size."""

    widths = Several(
        [32, 64, 128, 256, 512, 1024],
        each=param.Integer(32, bounds=(8, 2048)),
        length=(1, 12),
        label="Widths",
        doc="The widths of the two hidden layers.",
    )
    rates = Several(
        _RATES,
        each=param.Number(0.1, bounds=(1e-6, 1000)),
        length=(1, 60),
        label="Base rates",
        doc="The base learning rates to try; μP multiplies each by width/32.",
    )
    seeds = param.Integer(
        5,
        bounds=(1, 1000),
        softbounds=(1, 5),
        label="Seeds",
        doc="How many random teachers, students and data streams each point averages.",
    )
    seed = param.Integer(
        0, bounds=(0, 2**31 - 1), label="Seed", doc="Where all the random numbers start from."
    )
    tasks = param.Integer(3, bounds=(1, 10), label="Tasks", doc="How many tasks follow each other.")
    duration = param.Integer(
        500, bounds=(1, 2000), label="Duration", doc="The updates that each task lasts."
    )
    batch = param.Integer(32, bounds=(1, 256), label="Batch", doc="The rows in each update.")
    noise = param.Number(
        0.01,
        bounds=(0.001, 1),
        label="Noise",
        doc="The standard deviation of the noise on each training label.",
    )
    drift = param.Number(
        0.05,
        bounds=(0, 1),
        softbounds=(0, 0.5),
        step=0.01,
        label="Drift",
        doc="At each new task, every teacher weight takes a random step of variance drift/3.",
    )


LIVE = DeepSettings(widths=[16, 32], rates=_RATES[4::2], seeds=1)
"""A sweep that a browser finishes in a few seconds."""


def estimated_seconds(settings: DeepSettings) -> float:
    """Roughly how long the sweep takes on this platform, within a factor of a few."""
    updates = settings.tasks * settings.duration
    runs = len(PARAMETRIZATIONS) * len(AGENTS) * len(settings.rates)
    operations = 0
    for width in settings.widths:
        # Wide networks train in a basis of their own, of about 56 directions on average.
        size = min(width, 56)
        training = runs * 6 * size * (size + INPUTS)
        overhead = 60_000 + 400 * settings.batch
        operations += updates * (training + overhead) + (300 + 30 * settings.tasks) * width**2
    return settings.seeds * operations / _platform()[0]


def require_feasible(settings: DeepSettings) -> None:
    """Refuse a sweep past this platform's limit, before any of it is computed."""
    seconds, limit = estimated_seconds(settings), _platform()[1]
    if seconds > limit:
        elsewhere = ", or run it on the command line" if _platform() is _BROWSER else ""
        raise InputError(
            f"This sweep would take about {math.ceil(seconds / 60):,} minutes, and the limit here "
            f"is {limit // 60}. Use fewer widths, rates, seeds or updates{elsewhere}."
        )


def _platform() -> tuple[float, int]:
    return _BROWSER if sys.platform == "emscripten" else _NATIVE
