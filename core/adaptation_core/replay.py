"""Replay: compute a bundle again from its settings and data, and name the first difference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from adaptation_core.base import Backend, Commit, Steps, check_backend, plural, source_id
from adaptation_core.base.tables.tidy import column_type
from adaptation_core.catalog import find_experiment
from adaptation_core.classroom.submissions import check_submission
from adaptation_core.evidence.bundles.reader import (
    Bundle,
    MismatchError,
    open_bundle,
    read_requests,
)
from adaptation_core.evidence.bundles.recompute import by_todays_rules, confirm, recompute
from adaptation_core.evidence.exposure import Admission
from adaptation_core.evidence.gate import READ, announce, configurations, expose_shown
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_core.evidence.result import Result
from adaptation_core.experiments.experiment import Resources, Run

_REPLAYED = "it was in a bundle that was replayed"


@dataclass(frozen=True)
class Replay:
    """The verdict of a replay.

    Attributes:
        matches: Whether the bundle's files are intact and its numbers were computed again.
        message: A sentence that says so, or names the first difference.
        notices: The bundle's claim, and anything that qualifies the verdict.
    """

    matches: bool
    message: str
    notices: tuple[str, ...] = ()


def replay(
    content: bytes, backend: Backend | None = None, resources: Resources | None = None
) -> Steps[Replay]:
    """Replay a bundle, on the backend that made it unless one is named. It exposes its tasks."""
    check_backend(backend or "numpy")
    bundle, spent = open_bundle(content), []
    try:
        requests = read_requests(bundle, find_experiment, backend)
        requests = [replace(one, resources=resources or one.resources) for one in requests]
        check_submission(bundle, requests[0].data)
        runs = yield from recompute(bundle, requests)
        admission = _admission((yield READ), runs)
        yield from announce(admission)
        yield Commit(lambda ledger: _exposures(ledger, runs))
        spent = [f"Replaying it spent {admission.spent} in your ledger."] if admission.spent else []
        result = yield from confirm(bundle, runs)
    except MismatchError as mismatch:
        return Replay(False, f"The bundle does not replay: {mismatch}{mismatch.values}.", (*spent,))
    columns = [column for table in result.tables.values() for column in table.columns.values()]
    numbers = sum(len(column) for column in columns if column_type(column) in ("number", "integer"))
    tolerance = result.request.experiment.relative_tolerance
    message = (
        f"The bundle replays: its hashes and its ledger are intact, and {numbers:,} numbers agree "
        f"within {tolerance:g} ({result.config_id}, {runs[0].source_id})."
    )
    return Replay(True, message, tuple(_notices(bundle, result, runs[0].request.backend)))


def _notices(bundle: Bundle, result: Result, asked: Backend) -> list[str]:
    request, stated = result.request, result.runs[0].source_id
    claim, correction = by_todays_rules(bundle, result)
    notices = [f"Its claim: {claim}", *filter(None, [correction])]
    notices += dict.fromkeys(run.remark for run in result.runs if run.remark)
    if request.backend != asked:
        notices.append(
            f"It does not agree under {asked}, because its unstable rates amplify rounding. "
            f"It was checked under {request.backend}, which made it."
        )
    if stated != source_id():
        notices.append(
            f"The bundle's source_id is {stated}, and this one is {source_id()}. Its numbers were "
            "compared and its wording was not, so the claim above is this version's."
        )
    if not bundle.ledger.remembers:
        notices.append("It was made where nothing could be stored, so its history is unknown.")
    if opened := sum(task.evidence == "development" for task in request.data):
        notices.append(f"Your ledger now has its {plural(opened, 'opened task')} as exposed.")
    return notices


def _admission(ledger: Ledger, runs: Sequence[Run]) -> Admission:
    admission, request = Admission(ledger), runs[0].request
    drawn = request.experiment.drawn_tasks(request)
    admission.open(request.data, drawn, _REPLAYED, request.config_id)
    expose_shown(admission, runs, _REPLAYED)
    return admission


def _exposures(ledger: Ledger, runs: Sequence[Run]) -> list[str]:
    return ledger.compose([*_admission(ledger, runs).drafts, *configurations(ledger, runs)])
