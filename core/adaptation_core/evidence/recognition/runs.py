"""Tests of whether a run of a task's rows, in time order, repeats a known run.

`field` says what must repeat: "steps", the rank pattern of the outcomes; "bends", that of their
changes from row to row; or "row", the very rows. The other arguments are as in resemblance.py.
"""

import math
from collections.abc import Iterator

import numpy as np

from adaptation_core.base import Floats
from adaptation_core.evidence.recognition.chance import LAGS
from adaptation_core.evidence.recognition.hashes import Keys, Places
from adaptation_core.evidence.recognition.resemblance import Finding, find_keys
from adaptation_core.evidence.recognition.sketch import Stack, surprise

_LENGTHS = (5, 6, 8, 10, 12, 16, 24, 40)
_MOST_TRIED = 30_000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def same_runs(ours: Stack, theirs: Stack, namesake: Places, field: str) -> Iterator[Finding]:
    """Two findings for each length of run: among all the known tasks, and with the namesake."""
    our_rest = ours.remaining
    their_rest = np.where(theirs.is_whole[theirs.owner], theirs.remaining, 0)
    each, stride = _surprises(ours, field), 1 + len(our_rest) // _MOST_TRIED
    surprises = each.copy() if field == "row" else np.zeros(len(each))
    hashes = zip(_hashes(ours, field), _hashes(theirs, field), strict=True)
    for length, (mine, known) in enumerate(hashes, 2):
        most = math.inf if field == "row" else math.log(min(length, LAGS + 1))
        surprises += np.minimum(np.roll(each, 1 - length), most)
        if length not in _LENGTHS:
            continue
        used = np.flatnonzero(our_rest >= length)[::stride]
        starts = np.flatnonzero(their_rest >= length)
        if not len(used) or not len(starts):
            return
        task, holder = ours.owner[used], theirs.owner[starts]
        log_p = np.log(np.bincount(task)[task]) - surprises[used]
        keys, their_keys = mine[used], known[starts]
        yield find_keys(len(ours), task, keys, holder, their_keys, log_p + math.log(len(starts)))
        if (namesake >= 0).any():
            tried = np.log(np.maximum(theirs.sizes[namesake[task]] - length + 1, 1))
            log_p = np.where(namesake[task] < 0, 0, log_p + tried)
            keys += namesake[task].astype(np.uint64)
            their_keys += holder.astype(np.uint64)
            yield find_keys(len(ours), task, keys, holder, their_keys, log_p)


def same_beginning(ours: Stack, theirs: Stack, namesake: Places, field: str) -> Finding:
    """Whether a task and its namesake are alike from their first rows for as long as both last."""
    other, depth = namesake[ours.owner], ours.sizes[ours.owner] - ours.remaining
    used = np.flatnonzero((other >= 0) & theirs.is_whole[other] & (depth < theirs.sizes[other]))
    places = (np.cumsum(theirs.sizes) - theirs.sizes)[other[used]] + depth[used]
    differs = ours.rows[field][used] != theirs.rows[field][places]
    log_p = np.zeros(len(ours))
    log_p -= np.bincount(ours.owner[used], _surprises(ours, field)[used], len(ours))
    log_p[ours.owner[used[differs]]] = 0
    return Finding(log_p, namesake)


def _surprises(stack: Stack, field: str) -> Floats:
    return surprise(stack.rows["run_rarity" if field == "row" else f"{field}_rarity"])


def _hashes(stack: Stack, field: str) -> Iterator[Keys]:
    """For lengths 2, 3 and so on, a hash of the run that starts at each row."""
    count, values = len(stack.owner), np.pad(stack.rows[field], (0, _LENGTHS[-1]))
    keys = stack.keys("row") if field == "row" else np.zeros(count, np.uint64)
    for offset in range(1, _LENGTHS[-1]):
        following = values[offset : offset + count]
        # A rank pattern is of the run alone, so comparisons with rows before it are masked.
        keys += following if field == "row" else following & np.uint16(4 ** min(offset, LAGS) - 1)
        keys *= _MULTIPLIER
        yield keys
