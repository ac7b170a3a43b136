"""Replay: compute a bundle again from its settings and data, and name the first difference."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass, replace

from adaptation_core.base.identifiers import source_id
from adaptation_core.base.steps import Commit, Steps
from adaptation_core.base.tables.table import kind
from adaptation_core.base.wording import plural
from adaptation_core.evidence.bundles.agreement import compare
from adaptation_core.evidence.bundles.export import MANIFEST
from adaptation_core.evidence.bundles.reader import (
    Bundle,
    MismatchError,
    open_bundle,
    read_requests,
    reading,
)
from adaptation_core.evidence.exposure import Admission
from adaptation_core.evidence.gate import shown_events
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_core.evidence.result import Outcome, Run
from adaptation_core.experiments.experiment import Backend, Request, check_backend, find_experiment
from adaptation_core.studies.designs import study_tasks

_REPLAYED = "it was in a bundle that was replayed"


@dataclass(frozen=True)
class Replay:
    """Whether a bundle replays, and a sentence that says so or names the first difference."""

    matches: bool
    message: str
    notices: tuple[str, ...] = ()


def replay(content: bytes, backend: Backend | None = None) -> Steps[Replay]:
    """Replay a bundle, on the backend that made it unless one is named. It exposes its tasks."""
    check_backend(backend or "numpy")
    bundle = open_bundle(content)
    try:
        runs = yield from recompute(bundle, read_requests(bundle, backend))
        yield Commit(lambda ledger: _exposures(ledger, runs))
        outcome = yield from confirm(bundle, runs)
    except MismatchError as mismatch:
        return Replay(False, f"The bundle does not replay: {mismatch}{mismatch.values}.")
    columns = [column for table in outcome.tables.values() for column in table.columns.values()]
    numbers = sum(len(column) for column in columns if kind(column) in ("number", "integer"))
    tolerance = find_experiment(outcome.request.experiment).tolerance
    message = (
        f"The bundle replays: its hashes and its ledger are intact, and {numbers:,} numbers agree "
        f"within {tolerance:g} ({outcome.request.config_id}, {runs[0].source_id})."
    )
    return Replay(True, message, tuple(_notices(bundle, outcome, runs[0].request.backend)))


def recompute(bundle: Bundle, requests: Sequence[Request]) -> Steps[list[Run]]:
    """Run the bundle's requests. No ledger is involved, so the caller must reveal nothing."""
    runs = []
    for request in requests:
        with reading(MANIFEST):
            findings = yield from find_experiment(request.experiment).compute(request)
            runs.append(Run(request, findings, str(bundle.manifest["source_id"])))
    return runs


def confirm(bundle: Bundle, runs: Sequence[Run]) -> Steps[Outcome]:
    """`compare`, but rates that amplify rounding get a second try on the bundle's own backend."""
    own = bundle.manifest["backend"]
    try:
        return compare(bundle, runs)
    except MismatchError:
        is_unstable = any(run.findings.is_unstable for run in runs)
        if not is_unstable or runs[0].request.backend == own or not importlib.util.find_spec(own):
            raise
    again = yield from recompute(bundle, [replace(run.request, backend=own) for run in runs])
    return compare(bundle, again)


def _notices(bundle: Bundle, outcome: Outcome, asked: Backend) -> list[str]:
    request, stated = outcome.request, outcome.runs[0].source_id
    notices = [f"Its claim: {outcome.claim}"]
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


def _exposures(ledger: Ledger, runs: Sequence[Run]) -> list[str]:
    drawn, request = Admission(ledger), runs[0].request
    if request.experiment == "family-study":
        drawn.expose(study_tasks(request), _REPLAYED, request.config_id)
    return ledger.compose([*drawn.drafts, *shown_events(ledger, runs, _REPLAYED)])
