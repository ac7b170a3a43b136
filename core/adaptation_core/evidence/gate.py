"""The evidence gate, which records a held-out task's exposure before it reveals any outcome.

An experiment gets no content of a task that stays sealed, so it cannot leak any. Its run
stays in here until the store has the exposure, so a run that fails or is cancelled spends nothing.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from adaptation_core.base import Commit, InputError, Steps, Table, from_rows, plural, quote, suggest
from adaptation_core.datasets.tasks import Dataset
from adaptation_core.evidence.exposure import OPENED, Admission
from adaptation_core.evidence.ledger.events import draft
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_core.evidence.result import Result, assemble
from adaptation_core.experiments.experiment import Request, Run
from adaptation_core.experiments.history import Event

READ = Commit(lambda ledger: [])
"""The step that gets the ledger as it is stored now."""

_SHOWN = "it was shown"
_MOST_REASONS = 5
_MOST_STACKED_ROWS = 2_000_000


def record(*drafts: Event) -> Steps[Ledger]:
    """Append these events."""
    return (yield Commit(lambda ledger: ledger.compose(drafts)))


def evaluate(
    requests: Sequence[Request],
    opening: Collection[str] = (),
    *,
    open_all: bool = False,
    settled: bool = True,
) -> Steps[Result]:
    """Run requests of one experiment, opening the named tasks or else all the held-out ones.

    `settled` is False while a slider is still moving: the configuration is then not counted.
    """
    if not any(request.data.tasks for request in requests):
        return assemble((yield from _compute(requests)), Ledger())
    _check_names(requests, opening)
    ledger = yield READ
    known, admission = (ledger.head, ledger.damage), _admit(ledger, requests, opening, open_all)
    ledger.compose(admission.drafts[:1])  # A damaged ledger refuses now, not after the work.
    runs = yield from _compute([replace(one, data=admission.gated(one.data)) for one in requests])

    def transaction(ledger: Ledger) -> list[str]:
        latest = admission
        if (ledger.head, ledger.damage) != known:
            latest = _admit(ledger, requests, opening, open_all)
            _expose_shown(latest, runs, _SHOWN)  # It may be a ledger that never opened them.
        tried = configurations(ledger, runs) if settled else []
        return ledger.compose([*_choices(latest, runs), *latest.drafts, *tried])

    return assemble(runs, (yield Commit(transaction)), _reasons(admission, requests[0].data))


def training_only(request: Request, ledger: Ledger) -> Steps[Result]:
    """The request's training tasks alone, for a page whose ledger cannot be written."""
    admission = Admission(ledger)
    if not all(admission.has(task) for task in request.data if task.split == "train"):
        raise InputError("Training on these tasks has to be recorded first.")
    tasks = [
        task.marked("training" if task.split == "train" else "unknown") for task in request.data
    ]
    gated = replace(request, data=replace(request.data, tasks=tuple(tasks)))
    return assemble((yield from _compute([gated])), ledger)


def statuses(data: Dataset, ledger: Ledger) -> Table:
    """Each task's place and status, and nothing of its outcomes. It records nothing."""
    admission = Admission(ledger)
    admission.expose_overlapping([task for task in data if task.split == "held-out"], "")
    rows = [
        {
            "task": task.name,
            "split": task.split,
            "evidence": admission.evidence(task),
            "reason": admission.reason(task),
            "family": _family(task.coefficients),
            "rows": len(task.x),
            "fingerprint": task.fingerprint,
        }
        for task in data
    ]
    return from_rows(rows)


def freeze(request: Request) -> Event:
    """The event that records a request's settings as final. An opened task stays opened."""
    settings = request.settings.values()
    return draft("freeze", request.config_id, experiment=request.experiment.name, settings=settings)


def _family(coefficients: tuple[float, float, float] | None) -> str:
    if coefficients is None:
        return "measured"
    return "curved" if coefficients[2] else "linear"


def _compute(requests: Sequence[Request]) -> Steps[list[Run]]:
    runs = []
    for request in requests:
        run = yield from request.experiment.compute(request)
        rows = max(map(len, run.tables.values())) * len(requests)
        if len(requests) > 1 and rows > _MOST_STACKED_ROWS:
            raise InputError(
                f"This comparison is too large: about {rows:,} result rows, where the limit is "
                f"{_MOST_STACKED_ROWS:,}. Compare fewer configurations at once."
            )
        runs.append(run)
    return runs


def _check_names(requests: Sequence[Request], opening: Collection[str]) -> None:
    tasks = [task for request in requests for task in request.data]
    for name in sorted(set(opening) - {task.name for task in tasks}):
        held_out = list(dict.fromkeys(task.name for task in tasks if task.split == "held-out"))
        raise InputError(f"There is no task {quote(name)}. {suggest(name, held_out)}")


def _admit(
    ledger: Ledger, requests: Sequence[Request], opening: Collection[str], open_all: bool
) -> Admission:
    admission = Admission(ledger)
    for request in requests:
        held_out = {task.name for task in request.data if open_all and task.split == "held-out"}
        admission.admit(request.data, request.config_id, held_out.union(opening))
    return admission


def _opened(run: Run) -> list[str]:
    return [task.fingerprint for task in run.request.data if task.evidence == "development"]


def _choices(admission: Admission, runs: Sequence[Run]) -> list[Event]:
    """What was chosen on development data, for each task that is being opened now."""
    request = runs[0].request
    if not (choose := request.experiment.choice):
        return []
    opened = [
        task.fingerprint
        for task in request.data
        if task.fingerprint not in admission.ledger.exposed and admission.reason(task) == OPENED
    ]
    details = {"data": request.data.fingerprint, "chosen": choose(runs[0])}
    return [draft("choice", request.config_id, task=key, **details) for key in opened]


def configurations(ledger: Ledger, runs: Sequence[Run]) -> list[Event]:
    """The events for those of the runs that were not yet tried on their opened tasks."""
    drafts = {}
    for run in runs:
        config_id, settings = run.request.config_id, run.request.settings
        if new := [key for key in _opened(run) if config_id not in ledger.tried.get(key, ())]:
            changes = settings.differences(type(settings)())
            drafts[config_id] = draft("configuration", config_id, changes=changes, tasks=new)
    return list(drafts.values())


def shown_events(ledger: Ledger, runs: Sequence[Run], reason: str) -> list[Event]:
    """The exposures and configurations that this ledger lacks for runs computed under another."""
    admission = Admission(ledger)
    _expose_shown(admission, runs, reason)
    return [*admission.drafts, *configurations(ledger, runs)]


def _expose_shown(admission: Admission, runs: Sequence[Run], reason: str) -> None:
    for request in (run.request for run in runs):
        shown = [task for task in request.data if task.is_visible]
        admission.expose(shown, reason, request.config_id)


def _reasons(admission: Admission, data: Dataset) -> list[str]:
    """Notices that say why a task is development evidence, where it was not opened by name."""
    told = [
        f"{task.name} is development evidence: {reason}."
        for task in data
        if (reason := admission.reason(task)) not in ("", OPENED)
    ]
    if len(told) > _MOST_REASONS:
        rest = plural(len(told) - _MOST_REASONS, "more task")
        told[_MOST_REASONS:] = [f"The list of tasks gives the reason for {rest}."]
    return told
