"""A result that was computed ahead of time, with the identifiers of what computed it."""

import json
import math
from importlib import resources

from adaptation_core.base.tables.table import Table
from adaptation_core.evidence.result import Run
from adaptation_core.experiments.experiment import Findings, Request, find_experiment


def stored_bytes(run: Run) -> bytes:
    """A run that has no tasks as JSON, at full precision."""
    stored = {
        "experiment": run.request.experiment,
        "config_id": run.request.config_id,
        "source_id": run.source_id,
        "backend": run.request.backend,
        "settings": run.request.settings.values(),
        "claim": run.findings.claim,
        "notices": run.findings.notices,
        "tables": {
            name: {
                key: [value if value == value else None for value in column.tolist()]
                for key, column in table.columns.items()
            }
            for name, table in run.findings.tables.items()
        },
    }
    return json.dumps(stored, separators=(",", ":")).encode() + b"\n"


def stored_run(content: bytes) -> Run:
    """The inverse of `stored_bytes`."""
    stored = json.loads(content)
    settings = find_experiment(stored["experiment"]).settings(**stored["settings"])
    tables = {
        name: Table(
            {
                key: [math.nan if value is None else value for value in values]
                for key, values in columns.items()
            }
        )
        for name, columns in stored["tables"].items()
    }
    request = Request(stored["experiment"], settings, backend=stored["backend"])
    findings = Findings(tables, stored["claim"], tuple(stored["notices"]))
    return Run(request, findings, stored["source_id"])


def stored_deep_sweep() -> Run:
    """The full sweep on deep linear networks, which `deep --store` wrote into the package."""
    return stored_run(
        (resources.files("adaptation_core.experiments.deep_linear") / "sweep.json").read_bytes()
    )
