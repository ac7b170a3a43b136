"""The result of the full sweep, shipped with the package so that the page shows it at once."""

import json
import math
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adaptation_core.drift.deep_settings import DeepSettings
from adaptation_core.experiment import Request
from adaptation_core.identifiers import source_id
from adaptation_core.tables.table import Table, kind

FILE_NAME = "deep_sweep.json"
_IDENTIFIERS = ("config_id", "source_id")


class StoredSweep(NamedTuple):
    """A sweep's result, with the settings and the source that produced it."""

    settings: DeepSettings
    config_id: str
    source_id: str
    tables: dict[str, Table]
    claim: str


def stored_sweep(path: Path | None = None) -> StoredSweep:
    """The sweep that ships with the package, or the one that `store_sweep` wrote to `path`."""
    file = path or resources.files("adaptation_core.drift") / FILE_NAME
    stored = json.loads(file.read_text(encoding="utf-8"))
    tables = {
        name: Table(
            {
                column: [math.nan if value is None else value for value in values]
                for column, values in columns.items()
            }
        )
        for name, columns in stored.pop("tables").items()
    }
    return StoredSweep(DeepSettings(**stored.pop("settings")), tables=tables, **stored)


def store_sweep(request: Request, tables: Mapping[str, Table], claim: str, path: Path) -> None:
    """Write a sweep as JSON, at full precision. Its identifiers go in once, not on every row."""
    stored = {
        "config_id": request.config_id,
        "source_id": source_id(),
        "claim": claim,
        "settings": request.settings.values(),
        "tables": {
            name: {
                column: _listed(values)
                for column, values in table.columns.items()
                if column not in _IDENTIFIERS
            }
            for name, table in tables.items()
        },
    }
    text = json.dumps(stored, separators=(",", ":"), allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def _listed(column: NDArray[Any]) -> list[Any]:
    if kind(column) == "number":
        column = np.where(np.isnan(column), np.array(None), column)
    return column.tolist()
