"""Hashes of whole arrays of numbers at once, the same on every platform."""

import numpy as np
from numpy.typing import NDArray

from adaptation_core.base import Flags, Floats

Keys = NDArray[np.uint64]
Places = NDArray[np.intp]
"""Positions in an array, in the platform's own integers, which have 32 bits in the browser."""

_KEPT_BITS = 33
_ONE = np.uint64(1)
_FILTER_SIZE = 2**20


def rounded(values: Floats, bits: int = _KEPT_BITS) -> Floats:
    """The values to so many bits: by default ten digits, which a spreadsheet is sure to save."""
    return (value_keys(values, bits) << np.uint64(52 - bits)).view(np.float64)


def value_keys(values: Floats, bits: int = _KEPT_BITS) -> Keys:
    """A key for each value, equal where the `rounded` values are."""
    whole = np.ascontiguousarray(values + 0.0).view(np.uint64)
    return ((whole >> np.uint64(51 - bits)) + _ONE) >> _ONE


def mix(*parts: NDArray[np.integer]) -> Keys:
    """A hash of each position's values in arrays of one length. Their order counts."""
    mixed = _scramble(parts[0].astype(np.uint64) + _ONE)
    for part in parts[1:]:
        mixed = _scramble(mixed + part.astype(np.uint64))
    return mixed


def short(keys: Keys) -> NDArray[np.uint32]:
    """The upper 32 bits of each hash."""
    return (keys >> np.uint64(32)).astype(np.uint32)


def group_starts(ordered: NDArray[np.generic]) -> Flags:
    """Where a sorted array has a value for the first time."""
    is_start = np.ones(len(ordered), dtype=bool)
    is_start[1:] = ordered[1:] != ordered[:-1]
    return is_start


def equal_pairs(ours: Keys, theirs: Keys, most: int = 1) -> tuple[Places, Places]:
    """The positions of equal hashes in two arrays, as two arrays of one length.

    Each of `ours` is paired with at most `most` of `theirs`, the last ones first.
    """
    low_bits = np.uint64(_FILTER_SIZE - 1)
    is_wanted = np.zeros(_FILTER_SIZE, dtype=bool)
    is_wanted[(ours & low_bits).astype(np.intp)] = True
    candidates = np.flatnonzero(is_wanted[(theirs & low_bits).astype(np.intp)])
    candidates = candidates[np.argsort(theirs[candidates], kind="stable")]
    order = np.argsort(ours)  # Searching for sorted values is several times quicker.
    ordered, wanted = theirs[candidates], ours[order]
    ends = ordered.searchsorted(wanted, side="right")
    counts = np.minimum(ends - ordered.searchsorted(wanted), most)
    places = np.repeat(np.arange(len(ours)), counts)
    offsets = np.arange(len(places)) - (np.cumsum(counts) - counts)[places]
    return order[places], candidates[ends[places] - 1 - offsets]


def among(ours: Keys, theirs: Keys) -> Flags:
    """Which of `ours` are also in `theirs`."""
    is_found = np.zeros(len(ours), dtype=bool)
    is_found[equal_pairs(ours, theirs)[0]] = True
    return is_found


def _scramble(bits: Keys) -> Keys:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
