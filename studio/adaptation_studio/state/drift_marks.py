"""What the page shows beside a phase diagram: the other diagram, and critical task durations."""

import contextlib
from collections.abc import Mapping
from typing import NamedTuple

from adaptation_core.base import InputError, Steps
from adaptation_core.evidence import gate
from adaptation_core.evidence.result import Result
from adaptation_core.experiments.drift.critical import Critical, critical_duration
from adaptation_core.experiments.drift.phase.experiment import PHASE
from adaptation_core.experiments.drift.settings import BASELINES, PhaseSettings, TrajectorySettings


class Marks(NamedTuple):
    """The other diagram of the same model, and by baseline the critical durations at a cell."""

    other_diagram: Result | None
    critical: Mapping[str, list[Critical]]


def find_marks(diagram: PhaseSettings, cell: TrajectorySettings) -> Steps[Marks]:
    """Both come from the closed form, so stored rows and very large models have neither."""
    other, critical = None, {}
    with contextlib.suppress(InputError):
        is_by_window = diagram.diagram == "duration"
        settings = diagram.changed(
            engine="exact",
            diagram="window" if is_by_window else "duration",
            durations=[cell.duration] if is_by_window else [],
            windows=diagram.windows if is_by_window else [],
        )
        other = yield from gate.evaluate([PHASE.request(settings)])
        exact = cell.changed(engine="exact")
        for baseline in BASELINES:
            found = []
            for window in {cell.tasks, cell.used_window()}:
                found.append((yield from critical_duration(exact, window, baseline)))
            critical[baseline] = found
    return Marks(other, critical)
