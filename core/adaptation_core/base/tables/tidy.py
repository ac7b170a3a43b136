"""Tidy CSV: one header row, numbers at full precision, and text that stays text."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KINDS = {"f": "number", "i": "integer", "b": "boolean", "O": "string"}
_ROWS_AT_ONCE = 10_000
TextColumns = dict[str, list[str]]

# What a spreadsheet would run. Apostrophes before it count too, so that the guard can be undone.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_NUMBER = r" *[+-](?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)? *"
# These search a whole column at once, with a NUL before and after each cell.
_ANY_FORMULA = re.compile(f"\0{_FORMULA.pattern}")
_ANY_BUT_NUMBERS = re.compile(f"\0(?!{_NUMBER}\0){_FORMULA.pattern}")


def guard(text: str) -> str:
    """Text with an apostrophe in front where a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    """The inverse of `guard`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def cells(column: NDArray[Any], is_as_written: bool = False) -> list[str]:
    """A column as it is written. A number that is not finite is an empty cell.

    Text that `is_as_written` has a user's own cells, among which "-1.5" has to stay a number.
    The numbers beside it get 14 digits, which are written in a third of the time.
    """
    match column_type(column):
        case "number":
            numbers = tuple((column + 0.0).tolist())
            texts = (("%.14g " if is_as_written else "%r ") * len(numbers) % numbers).split()
            for position in np.flatnonzero(~np.isfinite(column)).tolist():
                texts[position] = ""
            return texts
        case "boolean" | "integer":
            return list(map(str, column.tolist()))
    values, pattern = column.tolist(), _ANY_BUT_NUMBERS if is_as_written else _ANY_FORMULA
    if not pattern.search("\0".join(["", *values, ""])):
        return values
    risky = (text for text in set(values) if pattern.match(f"\0{text}\0"))
    guarded = {text: guard(unguard(text) if is_as_written else text) for text in risky}
    return list(map(guarded.get, values, values))


def write_csv(table: Mapping[str, NDArray[Any]]) -> str:
    """Named columns as CSV with LF line ends."""
    return "".join(csv_parts(table))


def csv_parts(table: Mapping[str, NDArray[Any]], is_as_written: bool = False) -> Iterator[str]:
    """The same, some rows at a time. `is_as_written` is as for `cells`."""
    marks = {
        mark
        for column in table.values()
        if column_type(column) == "string" and (text := "".join(column.tolist()))
        for mark in ',"\r\n'
        if mark in text
    }
    # With LF line ends, Python before 3.13 leaves a lone CR unquoted.
    quoting = csv.QUOTE_ALL if "\r" in marks else csv.QUOTE_MINIMAL
    yield _quoted([map(guard, table)], quoting)
    for start in range(0, max(map(len, table.values()), default=0), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        rows = zip(*(cells(column[part], is_as_written) for column in table.values()), strict=True)
        is_plain = not marks and len(table) > 1  # Joining is then the same, and much faster.
        yield "\n".join(map(",".join, rows)) + "\n" if is_plain else _quoted(rows, quoting)


def _quoted(rows: Iterable[Iterable[str]], quoting: Any) -> str:
    csv.writer(buffer := io.StringIO(), lineterminator="\n", quoting=quoting).writerows(rows)
    return buffer.getvalue()


def read_csv(content: bytes, most_rows: int) -> TextColumns:
    """The cells of a table that `write_csv` wrote, by column. Raises ValueError for any other."""
    reader = csv.reader(io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline=""))
    try:
        header = [unguard(name) for name in next(reader, [])]
        columns: list[list[str]] = [[] for _ in header]
        while rows := list(itertools.islice(reader, _ROWS_AT_ONCE)):
            for column, part in zip(columns, zip(*rows, strict=True), strict=True):
                column += part
            if len(columns[0]) > most_rows:
                raise ValueError(f"it has more than {most_rows:,} rows")
    except csv.Error as error:
        raise ValueError(str(error)) from error
    if len(set(header)) < len(header):
        raise ValueError("it repeats a column")
    return dict(zip(header, columns, strict=True))


def column_type(column: NDArray[Any]) -> str:
    """A column's Table Schema type."""
    return _KINDS[column.dtype.kind]
