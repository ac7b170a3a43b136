"""Exports: a table, or a bundle with all that someone else needs to compute it again."""

import hashlib
import platform
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from adaptation_core.base.steps import Commit, Steps
from adaptation_core.base.tables.table import Table
from adaptation_core.classroom.assignments import Assignment, submission
from adaptation_core.datasets.tasks import Dataset
from adaptation_core.evidence.bundles import archive
from adaptation_core.evidence.bundles.data import row_table, task_table
from adaptation_core.evidence.bundles.report import report_html
from adaptation_core.evidence.gate import shown_events
from adaptation_core.evidence.ledger.events import Event, draft, without_sketches
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_core.evidence.result import Outcome, assemble

FORMAT = 1
MANIFEST, LEDGER, REPORT = "settings.json", "ledger.jsonl", "report.html"
VERSIONS = "versions.json"
TASKS, ROWS = "data/tasks.csv", "data/rows.csv"


def record_export(outcome: Outcome, form: str) -> Steps[None]:
    """Note an export that shows held-out outcomes. Others need no ledger, so need no write."""
    request = outcome.request
    shown = (task.evidence == "development" for run in outcome.runs for task in run.request.data)
    if any(shown) or request.experiment.endswith("study"):
        event = draft("export", request.config_id, form=form, experiment=request.experiment)
        yield Commit(lambda ledger: ledger.compose([*_unrecorded(ledger, outcome), event]))


def export_bundle(outcome: Outcome, assignment: Assignment | None = None) -> Steps[bytes]:
    """The bundle. Its ledger ends with this export, which binds the settings and the answers."""
    datasets: list[Dataset] = []
    places = [_place(datasets, run.request.data) for run in outcome.runs]
    made: dict[str, Any] = {}

    def plan(ledger: Ledger) -> list[str]:
        current = assemble(outcome.runs, ledger)
        manifest = _manifest(current, datasets, places, ledger)
        if assignment:
            manifest["submission"] = submission(ledger, assignment)
        data = {TASKS: task_table(datasets, ledger)} if datasets[0].tasks else {}
        texts = {
            MANIFEST: archive.json_bytes(manifest),
            VERSIONS: archive.json_bytes(_versions(outcome)),
            REPORT: report_html(current, manifest).encode(errors="replace"),
        }
        content = seal(texts | {path: table.to_csv().encode() for path, table in data.items()})
        details = {"form": "bundle", "experiment": manifest["experiment"], "content": content}
        lines = ledger.compose([draft("export", outcome.request.config_id, **details)])
        made.update(outcome=current, data=data, texts=texts, lines=ledger.lines + lines)
        return lines

    yield Commit(lambda ledger: ledger.compose(_unrecorded(ledger, outcome)))
    yield Commit(plan)
    contents: dict[str, Table | bytes] = {
        **{f"{name}.csv": table for name, table in made["outcome"].tables.items()},
        **made["data"],
        **made["texts"],
        LEDGER: "".join(without_sketches(line) + "\n" for line in made["lines"]).encode(),
    }
    if rows := row_table(datasets):
        contents[ROWS] = rows
    return archive.pack(made["outcome"].claim, contents)


def seal(files: Mapping[str, bytes]) -> str:
    """The hash by which the export event binds the files that replay cannot compute again."""
    hashes = (hashlib.sha256(files.get(path, b"")) for path in (MANIFEST, TASKS, VERSIONS, REPORT))
    return hashlib.sha256(b"".join(one.digest() for one in hashes)).hexdigest()


def _unrecorded(ledger: Ledger, outcome: Outcome) -> list[Event]:
    """The outcome may be older than this ledger, and an export is a route like any other."""
    return shown_events(ledger, outcome.runs, "it was exported")


def _place(datasets: list[Dataset], data: Dataset) -> int:
    """The data's number among the distinct datasets, to which it is added if it is new."""

    def key(one: Dataset) -> object:
        tasks = [(task.name, task.group, task.is_visible) for task in one]
        return one.fingerprint, one.x_label, one.y_label, one.notices, tasks

    for number, known in enumerate(datasets):
        if key(known) == key(data):
            return number
    datasets.append(data)
    return len(datasets) - 1


def _manifest(
    outcome: Outcome, datasets: Sequence[Dataset], places: Sequence[int], ledger: Ledger
) -> dict[str, Any]:
    fingerprints = {task.fingerprint for data in datasets for task in data}
    return {
        "format": FORMAT,
        "experiment": outcome.request.experiment,
        "source_id": outcome.runs[0].source_id,
        "backend": outcome.request.backend,
        "claim": outcome.claim,
        "notices": [notice for notice in outcome.notices if notice not in ledger.notices],
        "notebook": ledger.notebook,
        "history": "recorded" if ledger.remembers else "unknown",
        "opened_on_this_device": sorted(fingerprints & ledger.opened_elsewhere),
        "runs": [
            {
                "config_id": run.request.config_id,
                "label": run.request.label,
                "dataset": place,
                "settings": run.request.settings.values(),
            }
            for run, place in zip(outcome.runs, places, strict=True)
        ],
        "datasets": [
            {"x_label": data.x_label, "y_label": data.y_label, "notices": list(data.notices)}
            for data in datasets
        ],
    }


def _versions(outcome: Outcome) -> dict[str, str]:
    libraries = ["adaptation_core", "numpy", "param"] + ["jax"] * (outcome.request.backend == "jax")
    return {
        "backend": outcome.request.backend,
        "python": platform.python_version(),
        "platform": sys.platform,
        **{name: sys.modules[name].__version__ for name in libraries if name in sys.modules},
    }
