"""Workbooks (xlsx). A small zip can unpack to anything, so it is measured before it is parsed."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from adaptation_core.base import InputError, Steps, quote
from adaptation_core.datasets.readers import limits
from adaptation_core.datasets.readers.cells import NATIVE, looks_numeric
from adaptation_core.datasets.readers.header import SAMPLE_ROWS
from adaptation_core.datasets.readers.sheet import Sheet, build_sheet

_MAX_UNPACKED = 8 * limits.MAX_BYTES
_MAX_PARTS = 5_000
# A parser holds a whole row, or a whole part that has no rows, at many times its size.
_MAX_HELD = 2**22
_UNREAD = ("/media/", "/embeddings/", "/pivotcache/", "/externallinks/", "calcchain")
_DAMAGED = "The file is a zip, but no xlsx workbook that can be read. Save it as xlsx or CSV."


def read_workbook(content: bytes) -> Steps[Sheet]:
    """The table in the first visible worksheet that has one."""
    steps = _first_table(content)
    try:
        while True:
            # The filter holds for the whole process, so it is lifted between steps.
            with warnings.catch_warnings(action="ignore"):
                step = next(steps)
            yield step
    except StopIteration as stop:
        return stop.value
    except (InputError, ImportError):
        raise
    except Exception as error:  # The zip, XML and workbook parsers each fail in their own ways.
        raise InputError(_DAMAGED) from error


def _measure(content: bytes) -> int:
    """Refuse a workbook that is too large. Returns the rows of its longest part, if that is big."""
    longest = 0
    too_large = InputError("The workbook is too large once unpacked. Save its table as CSV.")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if len(parts) > _MAX_PARTS or sum(part.file_size for part in parts) > _MAX_UNPACKED:
            raise too_large
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(_DAMAGED)
            name = part.filename.lower()
            if part.file_size <= _MAX_HELD or any(word in name for word in _UNREAD):
                continue
            if "sharedstrings" in name and part.file_size > limits.MAX_BYTES:
                raise too_large
            ending = b"si>" if "sharedstrings" in name else b"row>"
            with archive.open(part) as stream:
                count = 0
                while chunk := stream.read(_MAX_HELD):
                    if len(chunk) == _MAX_HELD and ending not in chunk:
                        raise too_large
                    count += chunk.count(b"</row>")
                    limits.check_rows(count - SAMPLE_ROWS)
            longest = max(longest, count)
    return longest


def _first_table(content: bytes) -> Steps[Sheet]:
    longest = _measure(content)
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    try:
        visible = [page for page in book.worksheets if page.sheet_state == "visible"]
        declared = {page.title: page.max_row or 0 for page in visible}
        page = next(filter(_has_numbers, visible), visible[0])
        notices = [f"Only the worksheet {quote(page.title)} was read."] if len(visible) > 1 else []
        expected = longest or declared[page.title]
        return (yield from build_sheet(_rows(page), expected, "", notices))
    finally:
        book.close()


def _has_numbers(page: Any) -> bool:
    """Whether a worksheet starts like a table of measurements, and not like a page of notes."""
    rows = islice(_rows(page), SAMPLE_ROWS)
    return sum(sum(map(looks_numeric, row)) >= 2 for row in rows) >= 2


def _rows(page: Any) -> Iterator[list[str]]:
    page.reset_dimensions()  # A worksheet may declare any size.
    cells = 0
    for row in page.iter_rows(values_only=True):
        cells += len(row)
        limits.check_cells(cells)
        yield list(map(_text, row[: limits.MAX_COLUMNS + 1]))


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else NATIVE + repr(value)
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
