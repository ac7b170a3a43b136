"""Classifying and normalising the text of one cell."""

import re
import unicodedata

NATIVE = "\x01"
"""Starts a cell that a workbook stored as a fraction, so that no decimal mark applies to it."""

UNSAVED = NATIVE + "="
"""Stands for a workbook's formula that has no saved value. It counts as looking like a number."""

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null"})
"""What counts as a missing value in every file, in any letter case."""

_NUMERIC = re.compile(r"\x01?[+\-−]?[.,]?\d[\d.,'’ \xa0\u202f]*(?:[eE][+-]?\d+)?|\x01=")
_HOBO_SERIALS = r"\((?:LGR|SEN) S/N:[^()]*\)"


def looks_numeric(cell: str) -> bool:
    """Whether a cell could be a number under either decimal mark."""
    return _NUMERIC.fullmatch(cell.strip()) is not None


def as_name(cell: str) -> str:
    """A cell as text: without outer spaces, and with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", cell.removeprefix(NATIVE).strip().strip("\ufeff\u200b"))


def without_serials(name: str) -> str:
    """A header without the serial numbers that a HOBO logger adds, which differ between files."""
    return re.sub(_HOBO_SERIALS, "", name).strip()


def header_key(name: str) -> str:
    """A header without its letter case, its spacing and any serial numbers."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", without_serials(name))).casefold()


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key under which "s2" comes before "s10"."""
    parts = re.split(r"([0-9]+)", name.casefold())
    digits = [part.lstrip("0") for part in parts]
    return [(len(digits[i]), digits[i]) if i % 2 else part for i, part in enumerate(parts)], name
