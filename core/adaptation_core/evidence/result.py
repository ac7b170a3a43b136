"""What leaves the gate: the runs' tables, stacked and stamped with their identifiers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from adaptation_core.base.identifiers import source_id
from adaptation_core.base.settings import as_text
from adaptation_core.base.tables.table import Table, stack
from adaptation_core.base.wording import plural, shortlist
from adaptation_core.evidence.ledger.ledger import Ledger, ledger_notices
from adaptation_core.experiments.experiment import Findings, Request, find_experiment

ELSEWHERE = "opened before on this device"


class Run(NamedTuple):
    """A request, with its data as the gate let it through, and what was found.

    `stored_by` is the source that computed a stored result, where that is not this one.
    """

    request: Request
    findings: Findings
    stored_by: str = ""

    @property
    def source_id(self) -> str:
        """The identifier of the source that computed the findings."""
        return self.stored_by or source_id()


class Outcome(NamedTuple):
    """One run, or several of one experiment side by side. The first table is the main one.

    `reviewed` has each run's findings as the ledger qualifies them: draw from those or `tables`.
    """

    runs: tuple[Run, ...]
    tables: dict[str, Table]
    claim: str
    notices: tuple[str, ...]
    reviewed: tuple[Findings, ...]

    @property
    def request(self) -> Request:
        """The first run's request."""
        return self.runs[0].request

    @property
    def table(self) -> Table:
        """The main table."""
        return next(iter(self.tables.values()))


def assemble(runs: Sequence[Run], ledger: Ledger, notices: Sequence[str] = ()) -> Outcome:
    """Qualify each run by the ledger, and stack them. Replay does this again, to compare."""
    requests = [run.request for run in runs]
    review = find_experiment(requests[0].experiment).review
    reviewed = [
        review(run.request, run.findings, ledger) if review else run.findings for run in runs
    ]
    extras, flagged = _comparison(requests) if len(runs) > 1 else ([{}], [])
    names = dict.fromkeys(name for findings in reviewed for name in findings.tables)
    tables = {
        name: stack(
            [
                _stamp(findings.tables[name], run, extra, ledger)
                for run, findings, extra in zip(runs, reviewed, extras, strict=True)
                if name in findings.tables
            ]
        )
        for name in names
    }
    told = [*ledger_notices(ledger), *notices, *flagged]
    for request, findings in zip(requests, reviewed, strict=True):
        told += [*request.data.notices, *findings.notices]
    if earlier := [t.name for t in requests[0].data if t.fingerprint in ledger.opened_elsewhere]:
        told.append(f"Already opened on this device, in another notebook: {shortlist(earlier)}.")
    claim = _claim(requests, reviewed, ledger)
    return Outcome(tuple(runs), tables, claim, tuple(dict.fromkeys(told)), tuple(reviewed))


def _claim(requests: Sequence[Request], reviewed: Sequence[Findings], ledger: Ledger) -> str:
    claim = reviewed[0].claim
    tasks = [task for request in requests for task in request.data]
    if requests[0].experiment.endswith("study"):
        return claim
    if count := ledger.configurations(t.fingerprint for t in tasks if t.evidence == "development"):
        at_least = "" if ledger.can_vouch and ledger.remembers else "at least "
        opening = f"After {at_least}{plural(count, 'configuration')} tried on opened data"
    elif len(requests) > 1:
        opening = f"In each of {plural(len(requests), 'configuration')}"
    else:
        return claim
    is_word = claim[1:2].islower() or claim[1:2] == " "
    return f"{opening}, {claim[0].lower() if is_word else claim[0]}{claim[1:]}"


def _stamp(table: Table, run: Run, extra: dict[str, Any], ledger: Ledger) -> Table:
    request = run.request
    columns: dict[str, Any] = dict(table.columns)
    columns |= {key: value for key, value in extra.items() if key not in columns}
    if request.data.tasks:
        columns["history"] = "recorded" if ledger.can_vouch and ledger.remembers else "unknown"
        earlier = {t.name for t in request.data if t.fingerprint in ledger.opened_elsewhere}
        which = columns.get("task", columns.get("part"))
        if earlier and which is not None:
            is_earlier = np.array([name in earlier for name in which], dtype=bool)
            columns["history"] = np.where(is_earlier, ELSEWHERE, columns["history"])
    return Table({**columns, "config_id": request.config_id, "source_id": run.source_id})


def _comparison(requests: Sequence[Request]) -> tuple[list[dict[str, Any]], list[str]]:
    """Each run's extra columns, and the notices that go with a comparison."""
    values = [request.settings.values() for request in requests]
    varied = [key for key in values[0] if any(other[key] != values[0][key] for other in values)]
    grounds = [_grounds(request) for request in requests]
    extras = []
    differing: dict[str, None] = {}
    for request, own, ground in zip(requests, values, grounds, strict=True):
        differs = [key for key in ground if ground[key] != grounds[0][key]]
        differing |= dict.fromkeys(differs)
        settings = {k: as_text(own[k]) if isinstance(own[k], list) else own[k] for k in varied}
        flags = {"comparable": not differs, "differs_in": ", ".join(differs)}
        extras.append({**settings, **flags, "label": request.label})
    notices = [f"{plural(len(requests), 'configuration')} were tried in this comparison."]
    if differing:
        notices.append(
            f"Some errors are not comparable with the first configuration's, because of a "
            f"different {' and '.join(differing)}. The column comparable marks them."
        )
    return extras, notices


def _grounds(request: Request) -> dict[str, object]:
    """What has to be equal for two errors to mean the same."""
    settings, data = request.settings, request.data
    rows = {(task.fingerprint, task.arrangement) for task in data}
    return {
        "split": {(task.fingerprint, task.split) for task in data},
        "set of query rows": (rows, getattr(settings, "query", None)),
        "scale": getattr(settings, "scale", None),
    }
