"""A bundle's input data, as two tables and back. A sealed task keeps only its name and hashes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from adaptation_core.base import Settings, Table, from_rows, stack
from adaptation_core.base.tables.tidy import TextColumns, unguard
from adaptation_core.datasets.loaders import Loader, StoredTask
from adaptation_core.datasets.tasks import COEFFICIENTS, Dataset, Evidence, Task
from adaptation_core.evidence.exposure import Admission
from adaptation_core.evidence.ledger.ledger import Ledger

_ROLES = np.array(["query", "support"], dtype=object)


def data_tables(datasets: Sequence[Dataset], ledger: Ledger) -> dict[str, Table]:
    """`data/tasks` and `data/rows`, where there is a task and a measured row to put in them."""
    admission, tasks, rows = Admission(ledger), [], []
    for number, data in enumerate(datasets):
        for task in data:
            which = {"dataset": number, "task": task.name}
            is_stream = task.period is not None
            seen = {
                "seen_periods": float(admission.seen_periods(data, task)) if is_stream else np.nan
            }
            tasks.append(which | _task_columns(task, admission.evidence(task)) | seen)
            if task.is_visible and not task.coefficients:
                rows.append(task_rows(number, task))
    tables = {"data/tasks": from_rows(tasks)} if tasks else {}
    return tables | ({"data/rows": stack(rows)} if rows else {})


def task_rows(dataset: int, task: Task) -> Table:
    """A measured task's part of `data/rows`."""
    place = task.period if task.is_support is None else _ROLES[task.is_support.astype(int)]
    return Table({"dataset": dataset, "task": task.name, "x": task.x, "y": task.y, "place": place})


def _task_columns(task: Task, evidence: Evidence) -> dict[str, object]:
    return {
        "split": task.split,
        "evidence": evidence,
        "included": task.is_visible,
        "fingerprint": task.fingerprint,
        "arrangement": task.arrangement,
        "group": task.group,
        **dict(zip(COEFFICIENTS, task.coefficients or [np.nan] * 3, strict=True)),
    }


class StoredData:
    """The tasks in a bundle's two data tables. An included task's fingerprint is computed anew."""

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
        slope, intercept, curvature = (float(row[key] or "nan") for key in COEFFICIENTS)
        rows = self._x[span], self._y[span], self._places[span]
        stored = StoredTask(
            name, split, unguard(row["group"]), (slope, intercept, curvature), *rows
        )
        evidence: Evidence = "training" if split == "train" else "development"
        return loader.restore(stored, settings).marked(
            evidence, int(float(row.get("seen_periods") or 0))
        )
