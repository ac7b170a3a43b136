"""A bundle's input data, as two tables and back. A sealed task keeps only its name and hashes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from adaptation_core.base.settings import Settings
from adaptation_core.base.tables.table import Table, from_rows, stack
from adaptation_core.base.tables.tidy import TextColumns, unguard
from adaptation_core.datasets.loaders import Loader, StoredTask
from adaptation_core.datasets.tasks import Dataset, Evidence, Task
from adaptation_core.evidence.exposure import Admission
from adaptation_core.evidence.ledger.ledger import Ledger

_COEFFICIENTS = ("slope", "intercept", "curvature")


def task_table(datasets: Sequence[Dataset], ledger: Ledger) -> Table:
    """One row for each task. `included` says whether the bundle has its content."""
    admission = Admission(ledger)
    return from_rows(
        [
            {
                "dataset": number,
                "task": task.name,
                "split": task.split,
                "evidence": admission.evidence(task),
                "included": task.is_visible,
                "fingerprint": task.fingerprint,
                "arrangement": task.arrangement,
                "group": task.group,
                **dict(zip(_COEFFICIENTS, task.coefficients or [np.nan] * 3, strict=True)),
            }
            for number, data in enumerate(datasets)
            for task in data
        ]
    )


def row_table(datasets: Sequence[Dataset]) -> Table | None:
    """Every row of the measured tasks that are included; `place` is its role or its period."""
    roles = np.array(["query", "support"], dtype=object)
    tables = [
        Table(
            {
                "dataset": number,
                "task": task.name,
                "x": task.x,
                "y": task.y,
                "place": task.period
                if task.is_support is None
                else roles[task.is_support.astype(int)],
            }
        )
        for number, data in enumerate(datasets)
        for task in data
        if task.is_visible and not task.coefficients
    ]
    return stack(tables) if tables else None


class StoredData:
    """The tasks that those two tables describe. Fingerprints are computed, never believed."""

    def __init__(self, tasks: TextColumns, rows: TextColumns | None) -> None:
        self._tasks = [
            dict(zip(tasks, row, strict=True)) for row in zip(*tasks.values(), strict=True)
        ]
        rows = rows or defaultdict(list)
        self._x, self._y = (np.array(rows[axis], dtype=np.float64) for axis in "xy")
        self._places = np.array([unguard(place) for place in rows["place"]], dtype=object)
        self._spans: dict[tuple[str, str], list[int]] = {}
        for position, key in enumerate(zip(rows["dataset"], rows["task"], strict=True)):
            self._spans.setdefault(key, []).append(position)

    def tasks(self, number: int, loader: Loader, settings: Settings) -> Iterator[Task]:
        """One dataset's tasks, with the status that they had when the tables were computed."""
        for row in self._tasks:
            if int(row["dataset"]) == number:
                yield self._task(row, loader, settings)

    def _task(self, row: dict[str, Any], loader: Loader, settings: Settings) -> Task:
        name, split = unguard(row["task"]), row["split"]
        if split not in ("train", "held-out") or row["included"] not in ("True", "False"):
            raise ValueError("a task has no valid split")
        if row["included"] == "False":
            return Task(name, split, row["fingerprint"], row["arrangement"])
        span = [] if row["slope"] else self._spans[row["dataset"], row["task"]]
        slope, intercept, curvature = (float(row[key] or "nan") for key in _COEFFICIENTS)
        rows = self._x[span], self._y[span], self._places[span]
        stored = StoredTask(
            name, split, unguard(row["group"]), (slope, intercept, curvature), *rows
        )
        evidence: Evidence = "training" if split == "train" else "development"
        return loader.restore(stored, settings).marked(evidence)
