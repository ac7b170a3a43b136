"""The files of a bundle, and what each version of its format has added to them."""

from collections.abc import Mapping
from typing import NamedTuple

from adaptation_core.base import Table, select

MANIFEST, LEDGER, REPORT = "settings.json", "ledger.jsonl", "report.html"
VERSIONS, TASKS, ROWS = "versions.json", "data/tasks.csv", "data/rows.csv"


class Addition(NamedTuple):
    """A table, or with `column` one column of it, that bundles have had since format `since`.

    `table` is the file's path less ".csv". With no `experiments`, it is in those of any.
    """

    since: int
    table: str
    column: str = ""
    experiments: tuple[str, ...] = ()


ADDITIONS = [
    Addition(2, "data/tasks", "seen_periods"),
    Addition(2, "summary", "unstable_runs", ("family-study", "file-study")),
    Addition(2, "cells", "exact_ale", ("phase",)),
    Addition(2, "cells", "exact_transfer_efficiency", ("phase",)),
    Addition(2, "other_baseline", "exact_ale", ("phase",)),
    Addition(2, "other_baseline", "exact_transfer_efficiency", ("phase",)),
    Addition(2, "agents", "exact_ale", ("trajectory",)),
    Addition(3, "data/rows", "time"),
    Addition(3, "windows", "rule", ("stream",)),
    Addition(3, "windows", "factor", ("stream",)),
    Addition(3, "windows", "intercept_variance", ("stream",)),
    Addition(3, "windows", "slope_variance", ("stream",)),
    Addition(3, "lines", "rmse", ("stream",)),
    Addition(3, "lines", "half_width", ("stream",)),
    Addition(3, "interval", experiments=("stream",)),
    Addition(3, "rules", experiments=("stream",)),
    Addition(3, "ageing", experiments=("stream",)),
    Addition(3, "calibration", experiments=("stream",)),
]
"""Every table and column that came after format 1. Listing one raises the format of new bundles."""


def current_format() -> int:
    """The format that this release writes."""
    return max((addition.since for addition in ADDITIONS), default=1)


def in_format(version: int, experiment: str, tables: Mapping[str, Table]) -> dict[str, Table]:
    """The tables as a bundle of that format has them: without anything that was added later."""
    later = {
        (one.table, one.column)
        for one in ADDITIONS
        if one.since > version and experiment in (one.experiments or [experiment])
    }
    return {
        name: select(table, *(key for key in table.columns if (name, key) not in later))
        for name, table in tables.items()
        if (name, "") not in later
    }
