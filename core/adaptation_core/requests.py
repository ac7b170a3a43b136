"""From what a user gives (values, a sweep, perhaps a file) to requests for the gate."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from adaptation_core.adaptation.lesson import LESSON, Formula, lesson_tasks
from adaptation_core.errors import InputError
from adaptation_core.experiment import MOST_RUNS, Backend, Request, find_experiment
from adaptation_core.settings import Settings, Several
from adaptation_core.tasks import Dataset
from adaptation_core.wording import quote

if TYPE_CHECKING:
    from adaptation_core.tables.columns import Columns
    from adaptation_core.tables.sheet import Sheet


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
        if backend not in ("numpy", "jax"):
            raise InputError(f"backend must be numpy or jax, not {quote(backend)}.")
        data = Dataset()
        if experiment == "curves":
            data = lesson_tasks(settings, self.formulas)
        elif self.sheet is not None and self.columns is not None:
            if experiment == "stream":
                from adaptation_core.drift.stream import stream_from_sheet as read
            else:
                from adaptation_core.adaptation.measured import tasks_from_sheet as read  # type: ignore[assignment]
            data = read(self.sheet, self.columns, settings)
        return Request(experiment, settings, data, backend)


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
    if not isinstance(given, list | tuple | range) or not 1 <= len(given) <= MOST_RUNS:
        raise InputError(f"A sweep over {quote(key)} needs a list of 1 to {MOST_RUNS} values.")
    parsed = [kind.parse(key, value) for value in given]
    return [value for place, value in enumerate(parsed) if value not in parsed[:place]]
