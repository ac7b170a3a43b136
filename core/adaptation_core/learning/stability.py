"""Warnings about rates that are allowed, but under which learning cannot settle."""

import math

import numpy as np

from adaptation_core.learning.metalearners import LEARNERS
from adaptation_core.learning.metalearners.metalearner import Start, Training, stable_outer_rate
from adaptation_core.learning.models.line import Episodes, Moments, curvature, stable_rate
from adaptation_core.learning.training import Learned

_SMALLEST_RATE = 1e-300


def idle_notices(learned: Learned) -> list[str]:
    """The warning that meta-training was asked to take no step."""
    if learned.training.settings.outer_updates or not _descending(learned.training):
        return []
    return ["With 0 outer updates nothing is meta-learned: those starts stay at zero."]


def rate_notices(learned: Learned, tasks: Episodes) -> list[str]:
    """A warning for each rate that is past its limit, with rates that are stable together."""
    training, settings = learned.training, learned.training.settings
    with np.errstate(all="ignore"):
        limit = min(stable_rate(tasks.support), stable_rate(training.tasks.support))
    if not settings.inner_rate < limit:
        return [_past("inner_rate", settings.inner_rate, limit, "the updates", training, limit)]
    notices = []
    for name, outer_limit in _outer_limits(training).items():
        if not settings.outer_rate < outer_limit:
            what = f"{name}'s start"
            notices.append(_past("outer_rate", settings.outer_rate, outer_limit, what, training))
        elif not _settles(learned.starts[name], tasks.support):
            notices.append(
                f"{name} learned rates under which the updates can diverge. Lower outer_rate."
            )
    return notices


def _descending(training: Training) -> list[str]:
    return [name for name in training.settings.initializations if LEARNERS[name].direction]


def _outer_limits(training: Training) -> dict[str, float]:
    names = _descending(training) if training.settings.outer_updates else []
    return {name: stable_outer_rate(LEARNERS[name], training) for name in names}


def _settles(start: Start, support: Moments) -> bool:
    """Whether the start is finite, and updates at its own rates converge on every support."""
    with np.errstate(all="ignore"):
        step = start.rates[:, None] * curvature(support)
        largest = (step[:, 0, 0] + step[:, 1, 1]) / 2 + np.sqrt(
            (step[:, 0, 0] - step[:, 1, 1]) ** 2 / 4 + step[:, 0, 1] * step[:, 1, 0]
        )
    return bool(np.isfinite(start).all() and (start.rates >= 0).all() and (largest < 2).all())


def _past(
    key: str, rate: float, limit: float, what: str, training: Training, inner_limit: float = np.inf
) -> str:
    remedy = _stable_rates(training, inner_limit)
    if getattr(training.settings, "scale", "") == "none":
        remedy += " With scale=standard, ordinary rates usually are."
    if not limit > 0:
        return f"No {key} is stable here, so {what} can diverge. {remedy}"
    return (
        f"{key} {rate:g} is not below its stability limit of {limit:.4g}, so {what} can diverge. "
        + remedy
    )


def _stable_rates(training: Training, inner_limit: float) -> str:
    """The outer limit moves with the inner rate, so the two are worked out together."""
    changes = {}
    if not inner_limit > _SMALLEST_RATE:
        return "No rate is stable on numbers this large."
    if training.settings.inner_rate >= inner_limit:
        changes["inner_rate"] = _round_half(inner_limit)
        training = training._replace(settings=training.settings.changed(**changes))
    outer_limit = min(_outer_limits(training).values(), default=np.inf)
    if not outer_limit > _SMALLEST_RATE:
        return "Only a lower inner_rate, or fewer meta_inner_updates, can be stable."
    if training.settings.outer_rate >= outer_limit:
        changes["outer_rate"] = _round_half(outer_limit)
    named = " with ".join(f"{key}={value:g}" for key, value in changes.items())
    learns_rates = "meta-sgd" in training.settings.initializations
    return f"{named} is stable" + ", but for the rates that meta-sgd learns" * learns_rates + "."


def _round_half(limit: float) -> float:
    """Half the limit, rounded down to one digit."""
    power = math.floor(math.log10(limit / 2))
    return float(f"{math.floor(limit / 2 / 10.0**power + 1e-9)}e{power}")
