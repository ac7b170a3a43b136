"""How likely an unrelated row is to look like a given one, as estimated from that row's own file.

Every estimate errs towards "likely". In all of them `owner` (rows,) is the number of each row's
task, in rising order, and `few` is how many tasks may share something before it counts as part of
the file's design, as a night-time zero or a common reference does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adaptation_core.base import Flags, Floats
from adaptation_core.evidence.recognition.hashes import Places, group_starts, mix

LAGS = 8
"""How many earlier rows each outcome is compared with."""

_NEIGHBOURS = 8
_LONGEST_CONTEXT = 3
_SYMBOLS = (LAGS + 1) ** 2


class Recurrence(NamedTuple):
    """How often each of a file's values comes up again in it. All but `order` are by row.

    Attributes:
        chance: The probability that an unrelated row has this value, to judge by repeats alone.
        is_first: Whether it is its task's first row with that value.
        holders: How many tasks have it.
        is_telling: Whether, besides, the value neither recurs in the task nor is in more than a
            few tasks.
        rank: Its place among the distinct values.
        order: The rows in rising order of value.
    """

    chance: Floats
    is_first: Flags
    holders: Places
    is_telling: Flags
    rank: Places
    order: Places


def recurrence(values: NDArray[np.generic], owner: Places, few: int) -> Recurrence:
    """Count repeats, and turn them into probabilities by the Good-Turing estimate.

    A value that was met r times has about (r + 1)·N(r + 1)/N(r) occurrences in the next file of
    this size, where N(r) is the number of values that were met r times. A task that has most of
    its values twice was pasted twice, so its values are counted once.
    """
    order = np.argsort(values, kind="stable")
    is_new_value = group_starts(values[order])
    firsts = np.flatnonzero(is_new_value | group_starts(owner[order]))
    value_of, task_of = np.cumsum(is_new_value)[firsts] - 1, owner[order[firsts]]
    repeats = np.diff(firsts, append=len(order))
    is_pasted = 2 * np.bincount(task_of, repeats > 1) > np.bincount(task_of)
    repeats = np.where(is_pasted[task_of], (repeats + 1) // 2, repeats)
    counts, holders = np.bincount(value_of, repeats).astype(np.intp), np.bincount(value_of)
    tally, met = np.bincount(counts, minlength=few + 2), np.arange(1, few + 1)
    expected = np.minimum((met + 1) * tally[met + 1] / np.maximum(tally[met], 1), met)
    expected = np.maximum.accumulate(expected)[np.minimum(counts, few) - 1]
    chance = np.maximum(expected, counts - few) / counts.sum()
    rank, is_telling = np.empty(len(order), np.intp), np.zeros(len(order), dtype=bool)
    rank[order] = np.cumsum(is_new_value) - 1
    is_telling[order[firsts]] = (repeats == 1) & (holders[value_of] <= few)
    is_first = np.zeros(len(order), dtype=bool)
    is_first[order[firsts]] = True
    return Recurrence(chance[rank], is_first, holders[rank], is_telling, rank, order)


def resolution(ordered: Floats) -> float:
    """The step in which sorted values were recorded, or an upper bound on it.

    Differences of gaps are multiples of the step too, and find it where the values are few.
    """
    gaps = np.diff(ordered)
    noise = 4e-9 * np.maximum(np.abs(ordered[1:]), np.abs(ordered[:-1]))
    is_real = gaps > noise
    if not is_real.any():
        return np.inf
    gaps, floor = np.sort(gaps[is_real])[:1000], noise.max()
    for _ in range(2):
        steps = np.diff(gaps, prepend=0.0)
        gaps = np.sort(np.append(steps[steps > floor], gaps[0]))
    return float(gaps[0])


class Column(NamedTuple):
    """A file's x or y (rows,), its resolution, and the chance that an unrelated row has each."""

    values: Floats
    repeats: Recurrence
    step: float
    chance: Floats


def column(values: Floats, owner: Places, few: int) -> Column:
    """Describe a column.

    Each chance is the largest of three estimates: from repeats, from the density of the file
    around the value, and from the spread of the value's own task.
    """
    repeats = recurrence(values, owner, few)
    ordered, count = values[repeats.order], len(values)
    step, places = resolution(ordered), np.arange(count)
    low, high = np.maximum(places - _NEIGHBOURS, 0), np.minimum(places + _NEIGHBOURS, count - 1)
    dense = np.empty(count)
    dense[repeats.order] = (high - low) / count / (1 + (ordered[high] - ordered[low]) / step)
    within = _cell_share(step, _centred(values, owner), owner)
    return Column(values, repeats, step, np.maximum(np.maximum(repeats.chance, dense), within))


def outcome_chance(x: Column, y: Column, owner: Places) -> Floats:
    """For each row, the probability that a row with its x has its y, from its task's residuals."""
    dx, dy = _centred(x.values, owner), _centred(y.values, owner)
    slope = np.nan_to_num(np.bincount(owner, dx * dy) / np.bincount(owner, dx * dx))
    return np.maximum(y.chance, _cell_share(y.step, dy - slope[owner] * dx, owner))


def chance_in_run(rows: Recurrence, columns: Sequence[Column], depth: Places, few: int) -> Floats:
    """For each row, its probability where one column, or its place in the task, is by design.

    Coarse rows tell little each, and a long run of them can still tell a task. A row counts once
    in its task, and only by half, since a sensor's rows have its bias in common. `depth` is as
    for `steps_and_chance`.
    """
    counts = np.bincount(rows.rank)[rows.rank]
    ranks = (one.repeats.rank for one in columns)
    chance = np.min([counts / np.bincount(rank)[rank] for rank in ranks], axis=0)
    common = np.flatnonzero(counts > few)
    keys = mix(rows.rank[common], depth[common])
    _, which, alike = np.unique(keys, return_inverse=True, return_counts=True)
    in_place = (alike[which] - 1) / np.bincount(depth)[depth[common]]
    chance[common] = np.maximum(chance[common], in_place)
    return np.where(rows.is_first, np.sqrt(chance), 1)


def steps_and_chance(y: Floats, depth: Places, few: int) -> tuple[NDArray[np.uint16], Floats]:
    """How each outcome ranks against the `LAGS` before it, and how predictable that is.

    Args:
        y: The outcomes (rows,), task after task, each in time order.
        depth: How many earlier rows each row's task has.

    Returns:
        Two bits for each lag, the nearest lowest: 1 for a rise, 2 for a fall, 0 for a tie. And the
        probability of that rank, under the best of the file's Markov models of order 0 to 3. So
        trends, daily cycles and a design that tasks share are not taken for a resemblance.
    """
    steps, symbols = np.zeros(len(y), np.uint16), np.zeros(len(y), np.intp)
    for lag in range(1, LAGS + 1):
        is_inside = depth[lag:] >= lag
        rose, fell = (y[lag:] > y[:-lag]) & is_inside, (y[lag:] < y[:-lag]) & is_inside
        steps[lag:] |= (rose + 2 * fell.astype(np.uint16)) << np.uint16(2 * lag - 2)
        symbols[lag:] += rose * (LAGS + 1) + fell
    chance, context = 1 / (np.minimum(depth, LAGS) + 1), np.zeros(len(y), np.intp)
    for _ in range(_LONGEST_CONTEXT + 1):
        chance = np.maximum(chance, share_in_context(symbols, context, few))
        joint = context * _SYMBOLS + symbols
        context = np.roll(np.cumsum(np.bincount(joint) > 0)[joint], 1).astype(np.intp)
        context[depth == 0] = 0
    return steps, chance


def share_in_context(symbols: Places, context: Places, few: int) -> Floats:
    """The share of the rows with each row's context that have its symbol, `few` left out."""
    joint = context * _SYMBOLS + symbols
    alike, others = (np.bincount(keys)[keys] - few for keys in (joint, context))
    return np.maximum(alike, 0) / np.maximum(others, 1)


def _centred(values: Floats, owner: Places) -> Floats:
    return values - (np.bincount(owner, values) / np.bincount(owner))[owner]


def _cell_share(step: float, deviations: Floats, owner: Places) -> Floats:
    """The probability of one recorded value, at the peak of a bell as wide as each task's rows."""
    spread = np.bincount(owner, np.abs(deviations)) / np.bincount(owner)
    return np.nan_to_num(1 / (1 + 3 * spread / step), nan=1.0)[owner]
