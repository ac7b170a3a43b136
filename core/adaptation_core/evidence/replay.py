"""Replay: compute a bundle again from its settings and data, and name the first difference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adaptation_core.evidence.bundle import LEDGER, MANIFEST, REPORT, ROWS, TASKS
from adaptation_core.evidence.bundle_reader import (
    Bundle,
    MismatchError,
    check_history,
    open_bundle,
    read_requests,
    reading,
)
from adaptation_core.evidence.exposure import Admission
from adaptation_core.evidence.gate import configurations
from adaptation_core.evidence.ledger import Ledger
from adaptation_core.evidence.outcome import Run, assemble
from adaptation_core.evidence.report import report_html, without_figures
from adaptation_core.experiment import Backend, Experiment, Request, find_experiment
from adaptation_core.identifiers import source_id
from adaptation_core.steps import Commit, Steps
from adaptation_core.tables.table import Table, kind
from adaptation_core.tables.tidy import Cells, cells
from adaptation_core.wording import plural, quote


@dataclass(frozen=True)
class Replay:
    """Whether a bundle replays, and a sentence that says so or names the first difference."""

    matches: bool
    message: str
    notices: tuple[str, ...] = ()


def replay(content: bytes, backend: Backend | None = None) -> Steps[Replay]:
    """Replay a bundle, on the backend that made it unless one is named. It exposes its tasks."""
    bundle = open_bundle(content)
    try:
        runs = yield from recompute(bundle, read_requests(bundle, backend))
        yield Commit(lambda ledger: _exposures(ledger, runs))
        numbers = compare(bundle, runs)
    except MismatchError as mismatch:
        return Replay(False, f"The bundle does not replay: {mismatch}{mismatch.values}.")
    request, stated = runs[0].request, runs[0].source_id
    notices = [f"Its claim: {bundle.manifest.get('claim')}"]
    if stated != source_id():
        notices.append(f"The bundle's source_id is {stated}, and this one is {source_id()}.")
    if not bundle.ledger.remembers:
        notices.append("It was made where nothing could be stored, so its history is unknown.")
    if opened := sum(task.evidence == "development" for task in request.data):
        notices.append(f"Your ledger now has its {plural(opened, 'opened task')} as exposed.")
    tolerance = find_experiment(request.experiment).tolerance
    message = (
        f"The bundle replays: its hashes and its ledger are intact, and {numbers:,} numbers agree "
        f"within {tolerance:g} ({request.config_id}, {stated})."
    )
    return Replay(True, message, tuple(notices))


def recompute(bundle: Bundle, requests: Sequence[Request]) -> Steps[list[Run]]:
    """Run the bundle's requests. No ledger is involved, so the caller must reveal nothing."""
    runs = []
    for request in requests:
        with reading(MANIFEST):
            findings = yield from find_experiment(request.experiment).compute(request)
            runs.append(Run(request, findings, str(bundle.manifest["source_id"])))
    return runs


def compare(bundle: Bundle, runs: Sequence[Run]) -> int:
    """How many numbers agree with the bundle's. Raises `MismatchError` at a difference."""
    with reading(LEDGER):
        outcome = assemble(runs, bundle.ledger)
    experiment = find_experiment(outcome.request.experiment)
    paths = {f"{name}.csv" for name in outcome.tables} | {TASKS, ROWS}
    for path in sorted(
        path for path in bundle.files if path.endswith(".csv") and path not in paths
    ):
        raise MismatchError(f"{path} is not one of this experiment's tables")
    stored = {
        name: _agreed(f"{name}.csv", bundle.cells(f"{name}.csv"), table, experiment)
        for name, table in outcome.tables.items()
    }
    check_history(bundle, [run.request for run in runs])
    if runs[0].source_id == source_id():  # Another source may word things differently.
        with reading(REPORT):
            expected = report_html(outcome._replace(tables=stored), bundle.manifest, False)
            if without_figures(bundle.files[REPORT].decode()) != expected:
                raise MismatchError(f"{REPORT} does not say what the tables say")
    columns = [column for table in stored.values() for column in table.columns.values()]
    return sum(len(column) for column in columns if kind(column) in ("number", "integer"))


def _agreed(path: str, stored: Cells, table: Table, experiment: Experiment) -> Table:
    """The table with the bundle's own numbers in it, if they agree with it."""
    if list(stored) != list(table.columns):
        raise MismatchError(f"{path} does not have the expected columns")
    if (rows := len(next(iter(stored.values())))) != len(table):
        raise MismatchError(f"{path} has {plural(rows, 'row')}, where replay gives {len(table):,}")
    columns, faults = dict(table.columns), []
    for name, column in table.columns.items():
        if kind(column) == "number":
            columns[name] = theirs = np.array([_number(cell) for cell in stored[name]])
            ours = np.where(np.isfinite(column), column, np.nan)
            typical = np.median(np.abs(ours[~np.isnan(ours)])) if not np.isnan(ours).all() else 0
            slack = experiment.tolerance * np.abs(ours) + experiment.floor * max(1, typical)
            agrees = (np.abs(ours - theirs) <= slack) | (np.isnan(ours) & np.isnan(theirs))
        else:
            agrees = np.array(stored[name], dtype=object) == np.array(cells(column), dtype=object)
        if not agrees.all():
            faults.append((int(agrees.argmin()), name))
    if faults:
        row, name = min(faults, key=lambda fault: fault[0])
        ours_written = cells(table[name][row : row + 1])[0]
        raise MismatchError(
            f"{path} differs at line {row + 2:,}, column {name}",
            f" (it has {quote(stored[name][row])}, and replay gives {quote(ours_written)})",
        )
    return Table(columns)


def _number(cell: str) -> float:
    """A cell's number: NaN if it is empty, and for text infinity, which agrees with nothing."""
    try:
        return float(cell) if cell else np.nan
    except ValueError:
        return np.inf


def _exposures(ledger: Ledger, runs: Sequence[Run]) -> list[str]:
    admission = Admission(ledger)
    for request, _, _ in runs:
        shown = [task for task in request.data if task.is_visible]
        admission.expose(shown, "it was in a bundle that was replayed", request.config_id)
    return ledger.compose([*admission.drafts, *configurations(ledger, runs)])
