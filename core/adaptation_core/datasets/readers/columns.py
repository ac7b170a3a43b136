"""Which column of a file is which, and how its cells are spelled."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

from adaptation_core.base import InputError, quote, shortlist
from adaptation_core.datasets.readers.cells import MISSING, header_key, looks_numeric
from adaptation_core.datasets.readers.dates import DateOrder, looks_like_date
from adaptation_core.datasets.readers.limits import MAX_INPUTS
from adaptation_core.datasets.readers.numbers import DecimalMark
from adaptation_core.datasets.readers.sheet import Sheet

Purpose = Literal["task", "x", "y", "time", "group", "split", "role"]
PURPOSES: tuple[Purpose, ...] = get_args(Purpose)

_HINTS: dict[Purpose, str] = {
    "task": r"\b(task|sensor|subject|device|instrument|serial|participant|station|unit|id)\b",
    "time": r"\b(time|timestamp|date|datetime|period)\b",
    "y": r"\b(ref|reference|true|truth|target|response|output|conc|actual)\b",
    "x": r"\b(raw|reading|input|signal|measured|predictor|dose|days?)\b",
}
_ROW_NUMBERS = r"rownames?|row|index|column\d+|unnamed:\d+"


@dataclass(frozen=True)
class Columns:
    """The header of each column. "" means the column of that very name, if there is one.

    `x` is a tuple where there are several inputs.

    `missing` holds the file's own markers for a missing value, such as "-200". `ignore` holds
    the purposes that no column is to serve just because it has their name. `encoding` overrules
    the one that is detected in a text file.
    """

    task: str = ""
    x: str | tuple[str, ...] = ""
    y: str = ""
    time: str = ""
    group: str = ""
    split: str = ""
    role: str = ""
    missing: tuple[str, ...] = ()
    decimal: DecimalMark = "auto"
    dates: DateOrder = "auto"
    ignore: tuple[Purpose, ...] = ()
    encoding: str = ""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The header of each input."""
        return (self.x,) if isinstance(self.x, str) else self.x

    def __post_init__(self) -> None:
        inputs = _texts(self.x) or [""]
        if len(inputs) > MAX_INPUTS:
            raise InputError(f"There are {len(inputs)} inputs, and the limit is {MAX_INPUTS}.")
        object.__setattr__(self, "x", tuple(inputs) if len(inputs) > 1 else inputs[0])
        object.__setattr__(self, "missing", tuple(map(str.strip, _texts(self.missing))))
        object.__setattr__(self, "encoding", str(self.encoding or "").strip())
        for key, choices in ("decimal", get_args(DecimalMark)), ("dates", get_args(DateOrder)):
            if (value := getattr(self, key)) not in choices:
                raise InputError(f"{key} must be one of {', '.join(choices)}, not {quote(value)}.")
        names = _texts(self.ignore)
        for name in names:
            if header_key(name) not in PURPOSES:
                raise InputError(
                    f"ignore takes {', '.join(PURPOSES)}, not {quote(name)}. "
                    "A column of any other name is ignored already."
                )
        object.__setattr__(self, "ignore", tuple(map(header_key, names)))


def _texts(given: object) -> list[str]:
    """An option that takes one value or several."""
    return list(map(str, given if isinstance(given, list | tuple) else [given]))


def find_column(sheet: Sheet, columns: Columns, purpose: Purpose) -> int | None:
    """The position of a column, or None where it was not named and is not there.

    For x, it is the first input's.
    """
    name = (columns.inputs[0] if purpose == "x" else getattr(columns, purpose)).strip()
    if not name and purpose in columns.ignore:
        return None
    return _find(sheet, name, purpose)


def find_inputs(sheet: Sheet, columns: Columns) -> list[int]:
    """The position of each input's column."""
    places: list[int] = []
    for name in columns.inputs:
        place = _find(sheet, name.strip(), "x")
        if place is None:
            raise absent(sheet, "x", "x")
        if place in places:
            raise InputError(f"The input {quote(sheet.headers[place])} is given twice.")
        places.append(place)
    return places


def _find(sheet: Sheet, name: str, purpose: Purpose) -> int | None:
    found = [place for place, header in enumerate(sheet.headers) if header == (name or purpose)]
    key = header_key(name or purpose)
    found = found or [place for place, head in enumerate(sheet.headers) if header_key(head) == key]
    if len({sheet.texts[place] for place in found}) > 1:
        raise InputError(f"{len(found)} columns are named {quote(name or purpose)}. Rename them.")
    if name and not found:
        raise absent(sheet, name, purpose)
    return found[0] if found else None


def absent(sheet: Sheet, name: str, purpose: Purpose) -> InputError:
    """The error for a column that is needed and not there."""
    if len(sheet.headers) == 1:
        return InputError(
            f"The file has only the column {quote(sheet.headers[0])}. "
            "Separate its columns with commas, semicolons or tabs."
        )
    headers = shortlist([quote(header) for header in sheet.headers], 20)
    is_there = header_key(name) in map(header_key, sheet.headers)
    cause = (
        f"No column is used as {purpose}" if is_there else f"The file has no column {quote(name)}"
    )
    return InputError(
        f"{cause}. Choose the {purpose} column (--{purpose} on the command line) from: {headers}."
    )


def guess_columns(sheet: Sheet) -> Columns:
    """A best guess from the headers and the first rows, for the user to check.

    A column that nothing suggests is left "". Group, split and role go by their names alone.
    """
    free = {
        header: [cell for cell in sheet.sample(place) if cell.strip().casefold() not in MISSING]
        for place, header in enumerate(sheet.headers)
        if not sheet.is_blank(place)
    }
    numeric = {name for name, cells in free.items() if _mostly(list(map(looks_numeric, cells)))}
    dated = {name for name, cells in free.items() if _mostly(list(map(looks_like_date, cells)))}
    numeric -= dated
    guess: dict[Purpose, str] = {}

    def take(purpose: Purpose, names: Iterable[str]) -> None:
        if purpose not in guess and (name := next(iter(names), "")):
            guess[purpose] = name
            del free[name]

    for purpose in PURPOSES:
        take(purpose, [name for name in free if header_key(name) == purpose])
    take("time", [name for name in free if name in dated])
    for purpose, hint in _HINTS.items():
        hinted = [name for name in free if re.search(hint, name.lower().replace("_", " "))]
        if purpose == "task":
            take(purpose, filter(partial(_could_name_tasks, sheet), hinted))
        else:
            take(purpose, [name for name in hinted if purpose == "time" or name in numeric])
    texts = [name for name in free if name not in numeric | dated]
    take("task", filter(partial(_could_name_tasks, sheet), texts))
    numeric -= {name for name in free if re.fullmatch(_ROW_NUMBERS, header_key(name))}
    take("x", [name for name in free if name in numeric])
    take("y", [name for name in free if name in numeric])
    return Columns(*(guess.get(purpose, "") for purpose in PURPOSES))  # type: ignore[arg-type]


def _could_name_tasks(sheet: Sheet, header: str) -> bool:
    return 2 <= len(set(sheet.cells(sheet.headers.index(header)))) <= len(sheet) / 2


def _mostly(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)
