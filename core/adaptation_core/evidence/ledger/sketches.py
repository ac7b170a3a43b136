"""Recognising a task by its rows after it has been renamed, reordered, trimmed or merged.

A sketch is a 32-bit hash of every distinct row. Keeping them all makes the overlap exact however
small a trimmed copy is. Rows are rounded to about ten digits first, because spreadsheets do not
save the rest.
"""

import base64
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from adaptation_core.base import Flags, Floats, Integers
from adaptation_core.datasets.tasks import Task

Hashes = NDArray[np.uint32]

_DROPPED_BITS = np.uint64(19)
_NO_HASHES: Hashes = np.empty(0, np.uint32)
_HASHES: WeakKeyDictionary[Task, Hashes] = WeakKeyDictionary()


class Overlap(NamedTuple):
    """How many rows are shared, and with which known task the most."""

    shared: int
    fingerprint: str


def cache_hashes(tasks: Sequence[Task]) -> None:
    """Work out `row_hashes` for many tasks in one pass, which is far quicker than one by one."""
    if not (new := [task for task in tasks if not task.coefficients and task not in _HASHES]):
        return
    x, y = (_rounded(np.concatenate([getattr(task, axis) for task in new])) for axis in "xy")
    both = [_mix(_mix(one + np.uint64(1)) + other) for one, other in ((x, y), (y, x))]
    hashes = (np.stack(both) >> np.uint64(32)).astype(np.uint32)
    start = 0
    for task in new:
        _HASHES[task], start = hashes[:, start : start + len(task.x)], start + len(task.x)


def row_hashes(task: Task) -> Hashes:
    """A hash for each of a task's rows; none for a formula, which is its coefficients."""
    return hashes_both_ways(task)[0]


def hashes_both_ways(task: Task) -> Hashes:
    """A task's row hashes as (2, rows): first as given, then with x and y swapped.

    The second finds a task again after a user has corrected which column is which.
    """
    cache_hashes([task])
    return _HASHES.get(task, _NO_HASHES.reshape(2, 0))


def sketch(task: Task) -> str:
    """The sketch as the ledger stores it."""
    if not len(hashes := np.sort(row_hashes(task))):
        return ""
    distinct = hashes[np.concatenate([[True], hashes[1:] != hashes[:-1]])]
    return base64.b64encode(distinct.astype("<u4").tobytes()).decode()


def unpack(stored: str) -> Hashes:
    """The hashes in a stored sketch."""
    return np.frombuffer(base64.b64decode(stored), dtype="<u4")


class RowIndex:
    """The rows of many tasks, sorted so that a new task's rows can be looked up in them."""

    def __init__(self, sketches: dict[str, str]) -> None:
        parts = {key: unpack(stored) for key, stored in sketches.items() if stored}
        self._fingerprints = list(parts)
        self._sizes = np.array([len(part) for part in parts.values()], dtype=np.intp)
        hashes = np.concatenate([_NO_HASHES, *parts.values()])
        order = np.argsort(hashes)
        self._hashes, self.size = hashes[order], len(hashes)
        self._owners = np.repeat(np.arange(len(parts)), self._sizes)[order]

    def holds(self, rows: Hashes) -> Flags:
        """Which of the rows any known task has."""
        if not self.size:
            return np.zeros(len(rows), dtype=bool)
        return self._hashes.take(self._hashes.searchsorted(rows), mode="clip") == rows

    def overlap(self, rows: Hashes) -> Overlap | None:
        """The overlap, where half or more of the rows are one known task's.

        Known tasks that lie mostly inside the rows count together, so merging hides nothing.
        Rows that merely recur across many tasks, as coarse readings do, do not add up.
        """
        if not len(rows) or 2 * self.holds(rows).sum() < len(rows):
            return None
        distinct, repeats = np.unique(rows, return_counts=True)
        places, owners = self._pairs(distinct)
        shared = np.bincount(owners, repeats[places], len(self._sizes))
        is_inside = 2 * np.bincount(owners, minlength=len(self._sizes)) >= self._sizes
        merged = repeats[np.unique(places[is_inside[owners]])].sum()
        count = int(max(shared.max(), merged))
        if 2 * count < len(rows):
            return None
        return Overlap(count, self._fingerprints[int(shared.argmax())])

    def closest(self, rows: Hashes) -> str:
        """The known task that has the most of the rows, of which it must hold some."""
        return self._fingerprints[int(np.bincount(self._pairs(rows)[1]).argmax())]

    def _pairs(self, rows: Hashes) -> tuple[Integers, Integers]:
        """Every pair of a row's position and a task that has that row."""
        first = self._hashes.searchsorted(rows)
        counts = self._hashes.searchsorted(rows, side="right") - first
        places = np.repeat(np.arange(len(rows)), counts)
        offsets = np.arange(len(places)) - (np.cumsum(counts) - counts)[places]
        return places, self._owners[first[places] + offsets]


def _rounded(values: Floats) -> NDArray[np.uint64]:
    bits = (values + 0.0).view(np.uint64)
    return ((bits >> (_DROPPED_BITS - np.uint64(1))) + np.uint64(1)) >> np.uint64(1)


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
