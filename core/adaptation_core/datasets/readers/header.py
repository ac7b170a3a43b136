"""Finding the header among the first rows of a file, below any titles and export details."""

from collections import Counter
from collections.abc import Sequence

from adaptation_core.base import InputError
from adaptation_core.datasets.readers.cells import MISSING, header_key, looks_numeric

SAMPLE_ROWS = 300
_OUR_NAMES = {"x", "y", "task", "time"}
_NO_HEADER = "The file has no header row. Put a row of column names, such as task,x,y, on top."


def filled_width(row: Sequence[str]) -> int:
    """The number of cells in a row, not counting empty ones at its end."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1].strip()), 0)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The position of the row that names most columns, down to the first full row of data."""
    filled = {place: row[:end] for place, row in enumerate(rows) if (end := filled_width(row))}
    if not filled:
        raise InputError("The file is empty." if len(rows) < SAMPLE_ROWS else _NO_HEADER)
    data = [place for place, row in filled.items() if sum(map(looks_numeric, row)) >= 2]
    lengths = Counter(len(filled[place]) for place in reversed(data or filled))
    width = lengths.most_common(1)[0][0]
    first = next((place for place in data if len(filled[place]) >= width), len(rows))
    names = {place: _names(row[:width]) for place, row in filled.items()}

    def merit(place: int) -> tuple[int, int, int]:
        # Without a row of data to stop at, a later row is no likelier to be the header.
        return len(names[place]), len(names[place] & _OUR_NAMES), place if data else -place

    candidates = [place for place in filled if place < first]
    typical = min((len(names[place]) for place in data if place > first), default=width)
    if first in names and len(names[first]) > typical:
        candidates.append(first)  # It may be a header in which numbers name some columns.
    if not candidates:
        raise InputError(_NO_HEADER)
    best = names[max(candidates, key=merit)]
    return next(place for place in candidates if names[place] == best)


def _names(row: Sequence[str]) -> set[str]:
    return {header_key(cell) for cell in row if not looks_numeric(cell)} - MISSING
