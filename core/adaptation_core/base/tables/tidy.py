"""Tidy CSV: one header row, numbers at full precision, and text that stays text."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import NDArray

_KINDS = {"f": "number", "i": "integer", "b": "boolean", "O": "string"}
_ROWS_AT_ONCE = 10_000
TextColumns = dict[str, list[str]]

# What a spreadsheet would run. Apostrophes before it count too, so that the guard can be undone.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_SIGNED_NUMBER = re.compile(r" *[+-](\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)? *", re.ASCII)


def guard(text: str) -> str:
    """Text with an apostrophe in front where a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def guard_unless_number(text: str) -> str:
    """`guard` for a user's own cells, among which "-1.5" is a number and has to stay one."""
    return text if _SIGNED_NUMBER.fullmatch(text) else guard(unguard(text))


def unguard(text: str) -> str:
    """The inverse of `guard`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def cells(column: NDArray[Any], guard: Callable[[str], str] = guard) -> list[str]:
    """A column as it is written. A number that is not finite is an empty cell."""
    values = column.tolist()
    match column_type(column):
        case "number":
            return [repr(value + 0.0) if value - value == 0 else "" for value in values]
        case "boolean":
            return ["True" if value else "False" for value in values]
        case "integer":
            return list(map(str, values))
    guarded = {text: guard(text) for text in set(values)}
    return [guarded[text] for text in values]


def write_csv(table: Mapping[str, NDArray[Any]], guard: Callable[[str], str] = guard) -> str:
    """Named columns as CSV with LF line ends."""
    # With LF line ends, Python before 3.13 leaves a lone CR unquoted.
    texts = (column for column in table.values() if column_type(column) == "string")
    has_return = any("\r" in "".join(set(column.tolist())) for column in texts)
    buffer = io.StringIO()
    quoting = csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    writer = csv.writer(buffer, lineterminator="\n", quoting=quoting)  # type: ignore[arg-type]
    writer.writerow(guard(name) for name in table)
    for start in range(0, max(map(len, table.values()), default=0), _ROWS_AT_ONCE):
        columns = (cells(column[start : start + _ROWS_AT_ONCE], guard) for column in table.values())
        writer.writerows(zip(*columns, strict=True))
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
