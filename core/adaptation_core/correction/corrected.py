"""The result of `apply`: a file's rows as corrected, and each task's equation."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from adaptation_core.base import InputError, Table
from adaptation_core.base.files import check_writable, save
from adaptation_core.base.tables.tidy import csv_parts


class FileRows(Table):
    """A table whose first columns are a user's own cells, as text."""

    def to_csv(self) -> str:
        return "".join(csv_parts(self.columns, is_as_written=True))


def csv_bytes(table: Table) -> bytes:
    """One of a corrected file's tables as CSV, with no second copy in memory."""
    buffer = io.BytesIO()
    for part in csv_parts(table.columns, isinstance(table, FileRows)):
        buffer.write(part.encode(errors="replace"))
    return buffer.getvalue()


@dataclass(repr=False, eq=False)
class Corrected:
    """A file that a calibration was applied to.

    Attributes:
        table: Every row in its order: its own cells as text, then `corrected`, the 90% prediction
            interval from `lower` to `upper`, `outside_range`, `readings` and `config_id`.
        tables: That table as "corrected", and "equations", which has a row for each task.
        claim: One sentence on what was done, and on how far the intervals can be trusted.
        notices: Any warnings.
        config_id: The identifier of the result that the calibration came from.
    """

    tables: dict[str, Table]
    claim: str
    notices: tuple[str, ...]
    config_id: str
    _inputs: Sequence[Path] = field(default=())

    def __post_init__(self) -> None:
        self.table = self.tables["corrected"]

    def __repr__(self) -> str:
        return f"<Corrected: {len(self.table):,} rows by {self.config_id}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the corrected rows to a `.csv`.

        Raises:
            InputError: The path has another ending, is one of the inputs, or cannot be written.
        """
        if (path := Path(path)).suffix.lower() != ".csv":
            raise InputError(f"{path} must end in .csv.")
        check_writable(path, self._inputs)
        save(path, csv_bytes(self.table))
