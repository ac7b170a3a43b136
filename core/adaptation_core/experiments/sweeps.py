"""From what a user gives (values, a sweep, perhaps a file) to requests for the gate."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from adaptation_core.base.errors import InputError
from adaptation_core.base.settings import Settings, Several
from adaptation_core.base.wording import quote
from adaptation_core.datasets.lesson import LESSON, Formula, lesson_tasks
from adaptation_core.datasets.tasks import Dataset
from adaptation_core.experiments.experiment import MOST_RUNS, Backend, Request, find_experiment

if TYPE_CHECKING:
    from adaptation_core.datasets.readers.columns import Columns
    from adaptation_core.datasets.readers.sheet import Sheet


class Source(NamedTuple):
    """Where tasks come from: formulas, or else a file and the meaning of its columns."""

    formulas: Sequence[Formula] = LESSON
    sheet: "Sheet | None" = None
    columns: "Columns | None" = None

    @property
    def curves(self) -> str:
        """The experiment that draws these tasks' adaptation curves."""
        return "curves" if self.sheet is None else "calibration"

    def request(self, experiment: str, settings: Any, backend: Backend = "numpy") -> Request:
        """One request, with the data that the experiment needs."""
        return Request(experiment, settings, self._data(experiment, settings), backend)

    def requests(self, experiment: str, variants: Sequence[Any], backend: Backend) -> list[Request]:
        """A request for each of the settings. Those with one split share one reading of a file."""
        if experiment != "calibration":
            return [self.request(experiment, settings, backend) for settings in variants]
        from adaptation_core.datasets.measured import SplitSettings

        read: dict[str, Dataset] = {}
        requests = []
        for settings in variants:
            split = repr([getattr(settings, key) for key in SplitSettings.declared()])
            if split not in read:
                read[split] = self._data(experiment, settings)
            requests.append(Request(experiment, settings, read[split], backend))
        return requests

    def _data(self, experiment: str, settings: Any) -> Dataset:
        if experiment == "curves":
            return lesson_tasks(settings, self.formulas)
        if self.sheet is None or self.columns is None:
            return Dataset()
        if experiment == "stream":
            from adaptation_core.experiments.stream.experiment import stream_from_sheet

            return stream_from_sheet(self.sheet, self.columns, settings)
        from adaptation_core.datasets.measured import tasks_from_sheet

        return tasks_from_sheet(self.sheet, self.columns, settings)


def swept(
    experiment: str, values: Mapping[str, Any], sweep: Mapping[str, Any] | None = None
) -> list[Settings]:
    """The settings for every combination of the swept values, each combination once."""
    kind = find_experiment(experiment).settings
    axes = {key: _alternatives(kind, key, given) for key, given in (sweep or {}).items()}
    if (count := math.prod(map(len, axes.values()))) > MOST_RUNS:
        raise InputError(f"This sweep has {count:,} configurations, and the limit is {MOST_RUNS}.")
    combinations = (dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values()))
    return [kind(**{**values, **combination}) for combination in combinations]


def _alternatives(kind: type[Settings], key: str, given: Any) -> list[Any]:
    """In text, commas part the alternatives; for a list setting, semicolons do if there are any."""
    if isinstance(given, str):
        is_list = isinstance(kind.declared().get(key), Several)
        given = [
            one for one in given.split(";" if is_list and ";" in given else ",") if one.strip()
        ]
    if not isinstance(given, list | tuple | range | np.ndarray) or not 1 <= len(given) <= MOST_RUNS:
        raise InputError(f"A sweep over {quote(key)} needs a list of 1 to {MOST_RUNS} values.")
    parsed = [kind.parse(key, value) for value in given]
    return [value for place, value in enumerate(parsed) if value not in parsed[:place]]
