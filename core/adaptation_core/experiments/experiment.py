"""The one shape of an experiment: settings and data in, named tidy tables out.

Exports, replay, the commands and the page are written against this shape. To add an experiment,
write a module with an `EXPERIMENT` and name it in `_MODULES`.
"""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from adaptation_core.base.errors import InputError
from adaptation_core.base.identifiers import config_id
from adaptation_core.base.settings import Settings
from adaptation_core.base.steps import Steps
from adaptation_core.base.tables.table import Table
from adaptation_core.base.wording import quote, suggest
from adaptation_core.charts.chart import Chart
from adaptation_core.datasets.tasks import Dataset

if TYPE_CHECKING:
    from adaptation_core.evidence.ledger.ledger import Ledger

Backend = Literal["numpy", "jax"]

MOST_RUNS = 64
"""How many configurations one comparison may hold."""

_MODULES = {
    "curves": "experiments.curves.experiment:LESSON_CURVES",
    "calibration": "experiments.curves.experiment:FILE_CURVES",
    "family-study": "studies.comparison:FAMILY_STUDY",
    "file-study": "studies.comparison:FILE_STUDY",
    "phase": "experiments.drift.phase.experiment:EXPERIMENT",
    "trajectory": "experiments.drift.trajectory.experiment:EXPERIMENT",
    "stream": "experiments.stream.experiment:EXPERIMENT",
    "deep": "experiments.deep_linear.experiment:EXPERIMENT",
}


def check_backend(name: object) -> None:
    """Refuse what is not the name of a backend."""
    if name not in get_args(Backend):
        raise InputError(f"backend must be numpy or jax, not {quote(name)}.")


@dataclass(frozen=True)
class Request:
    """What to compute. The backend changes the speed and never, beyond rounding, a number.

    `cache` keeps finished pieces of long work, under keys that the experiment chooses, so that
    an interrupted run resumes. Replay passes an empty one.
    """

    experiment: str
    settings: Any
    data: Dataset = field(default_factory=Dataset)
    backend: Backend = "numpy"
    label: str = ""
    cache: Any = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        check_backend(self.backend)

    @cached_property
    def config_id(self) -> str:
        """The identifier of the settings and the data."""
        return config_id(self.experiment, self.settings.values(), self.data.fingerprint)


class Findings(NamedTuple):
    """What an experiment returns. The first table is the main one.

    `claim` is one sentence on what the tables support. Where the data has tasks, the gate adds
    what only the ledger knows.

    Data can be in any units, so `sizes` gives, by column, the size of the terms that its numbers
    were summed from, which is what their rounding grows with. Without it that size is at least 1.
    `is_unstable` says that the settings amplify rounding, so that backends need not agree.
    """

    tables: Mapping[str, Table]
    claim: str
    notices: tuple[str, ...] = ()
    sizes: Mapping[str, Any] | None = None
    is_unstable: bool = False


class Experiment(NamedTuple):
    """`compute` is a pure function of its request; `charts` draws what it returned.

    Replay accepts a number within `tolerance` times itself plus `floor` times its column's size.
    `shown` names the main table's columns that a terminal has room for. `choice` is what the gate
    records before it opens a task, and `review` qualifies the findings by what the ledger holds.
    `tables` names the tables, so that a wrong name can be refused before a task is spent.
    """

    title: str
    settings: type[Settings]
    compute: Callable[[Request], Steps[Findings]]
    charts: Callable[[Request, Mapping[str, Table]], list[Chart]]
    shown: tuple[str, ...]
    tolerance: float = 1e-8
    floor: float = 1e-12
    choice: Callable[[Findings], dict[str, Any]] | None = None
    review: "Callable[[Request, Findings, Ledger], Findings] | None" = None
    tables: tuple[str, ...] = ()


def experiment_names() -> list[str]:
    """The name of every experiment."""
    return list(_MODULES)


def find_experiment(name: str) -> Experiment:
    """The experiment of that name, imported only now."""
    if name not in _MODULES:
        raise InputError(f"Unknown experiment {quote(name)}. {suggest(name, experiment_names())}")
    module, attribute = _MODULES[name].split(":")
    return getattr(importlib.import_module(f"adaptation_core.{module}"), attribute)
