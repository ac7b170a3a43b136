"""The tasks of a study, and their repeats.

Draws use NumPy's RandomState, whose streams are frozen for good, so old studies keep replaying.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from adaptation_core.datasets.tasks import Task, formula_task
from adaptation_core.experiments.experiment import Request
from adaptation_core.learning.models.line import Episodes
from adaptation_core.learning.scale import Scale


def study_tasks(request: Request) -> list[Task]:
    """The generated tasks, or else the file's held-out ones."""
    settings = request.settings
    if request.experiment == "file-study":
        return [task for task in request.data if task.split == "held-out"]
    low, high = np.array(settings.ranges).T
    draws = _random(settings, 0).random_sample((settings.tasks, 3))
    return [
        formula_task(f"drawn-{number}", "held-out", tuple(row), settings.support, settings.query)
        for number, row in enumerate((low + (high - low) * draws).tolist(), 1)
    ]


def repeats(request: Request, tasks: list[Task], scale: Scale) -> Iterator[Episodes]:
    """Each repeat's episodes: fresh noise for a formula, a fresh support for measured rows.

    A file's single repeat keeps the support that its frozen rule chose.
    """
    settings, rows = request.settings, np.array([len(task.x) for task in tasks])
    if request.experiment == "family-study":
        x, y = (np.concatenate([getattr(task, axis) for task in tasks]) for axis in "xy")
        is_support, noise = (
            np.tile(np.asarray(tasks[0].is_support), len(tasks)),
            _random(settings, 1),
        )
        for _ in range(settings.repeats):
            yield scale.divide(
                x, y + settings.noise * noise.standard_normal(len(y)), is_support, rows
            )
    elif settings.repeats == 1:
        yield scale.episodes(tasks)
    else:
        # Sorted rows, and a stream for each fingerprint: no renaming or reordering draws anew.
        x, y = np.concatenate([np.stack([t.x, t.y])[:, np.lexsort((t.y, t.x))] for t in tasks], 1)
        streams = [_random(settings, int(task.fingerprint[-8:], 16)) for task in tasks]
        roles = [np.sort(np.asarray(task.is_support)) for task in tasks]
        for _ in range(settings.repeats):
            drawn = [stream.permutation(role) for stream, role in zip(streams, roles, strict=True)]
            yield scale.divide(x, y, np.concatenate(drawn), rows)


def _random(settings: Any, stream: int) -> np.random.RandomState:
    return np.random.RandomState(np.array([settings.study_seed, stream], dtype=np.uint32))
