"""Comparing a bundle with its recomputed runs: its numbers, its words, its data and its ledger."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from adaptation_core.base import Floats, Table, plural, quote, source_id
from adaptation_core.base.tables.tidy import cells, column_type
from adaptation_core.evidence.bundles.data import data_tables
from adaptation_core.evidence.bundles.descriptor import DESCRIPTOR, descriptor
from adaptation_core.evidence.bundles.export import content_hash
from adaptation_core.evidence.bundles.formats import LEDGER, MANIFEST, REPORT, TASKS, VERSIONS
from adaptation_core.evidence.bundles.reader import Bundle, MismatchError, as_mismatch
from adaptation_core.evidence.bundles.report import report_html, without_figures
from adaptation_core.evidence.exposure import Admission
from adaptation_core.evidence.result import Result, assemble
from adaptation_core.experiments.experiment import Request, Run


def compare(bundle: Bundle, runs: Sequence[Run]) -> Result:
    """The runs' result, if the bundle agrees with it. Raises `MismatchError` at a difference."""
    with as_mismatch(LEDGER):
        result = assemble(runs, bundle.ledger)
    result = replace(result, tables=bundle.in_its_format(result.tables))
    stored = {name: _agreed(bundle, result, name) for name in result.tables}
    tables = stored | _check_history(bundle, [run.request for run in runs])
    contents: dict[str, Table | bytes] = {f"{name}.csv": table for name, table in tables.items()}
    contents |= dict.fromkeys((MANIFEST, VERSIONS, REPORT, LEDGER), b"")
    for path in sorted(set(bundle.files).symmetric_difference([*contents, DESCRIPTOR])):
        raise MismatchError(f"{path} was added" if path in bundle.files else f"{path} is missing")
    if runs[0].source_id == source_id():  # Another source may word things differently.
        _check_words(bundle, replace(result, tables=stored))
    _check_descriptor(bundle, contents)
    _check_content_hash(bundle)
    return result


def _check_history(bundle: Bundle, requests: list[Request]) -> dict[str, Table]:
    """Check that the bundle's ledger bears out all that it shows. Gives its data as tables."""
    ledger, admission = bundle.ledger, Admission(bundle.ledger)
    for request in requests:
        for task in request.data:
            if task.is_visible and not admission.has(task):
                raise MismatchError(f"{LEDGER} does not record that {task.name} was exposed")
            tried = ledger.tried.get(task.fingerprint, ())
            if task.evidence == "development" and request.config_id not in tried:
                raise MismatchError(f"{LEDGER} does not record that {request.config_id} was tried")
    with as_mismatch(MANIFEST):
        places = [run["dataset"] for run in bundle.manifest["runs"]]
        datasets = [requests[places.index(number)].data for number in range(max(places) + 1)]
        tables = bundle.in_its_format(data_tables(datasets, ledger))
        for name, table in tables.items():
            if table.to_csv().encode() != bundle.files[f"{name}.csv"]:
                raise MismatchError(f"{name}.csv does not agree with the data and the ledger")
    return tables


def _check_content_hash(bundle: Bundle) -> None:
    """Check that the ledger ends with the export of these very files."""
    with as_mismatch(LEDGER):
        last = json.loads(bundle.ledger.lines[-1])
    if last.get("content") != content_hash(bundle.files):
        raise MismatchError(
            f"{MANIFEST}, {TASKS}, {VERSIONS} or {REPORT} is not what {LEDGER} records as exported"
        )


def _check_words(bundle: Bundle, result: Result) -> None:
    for key, ours in (("claim", result.claim), ("notices", list(result.notices))):
        if bundle.manifest.get(key) != ours:
            raise MismatchError(f"{MANIFEST} does not have the {key} that its results give")
    with as_mismatch(REPORT):
        expected = report_html(result, bundle.manifest, False).encode(errors="replace")
        if without_figures(bundle.files[REPORT].decode()).encode() != expected:
            raise MismatchError(f"{REPORT} does not say what the tables say")


def _check_descriptor(bundle: Bundle, contents: Mapping[str, Table | bytes]) -> None:
    with as_mismatch(DESCRIPTOR):
        stated = json.loads(bundle.files[DESCRIPTOR])
        expected = descriptor(
            bundle.manifest["claim"], bundle.files, contents, bundle.manifest["format"]
        )
        for package in (stated, expected):
            package["resources"].sort(key=lambda resource: resource["path"])
    if stated != expected:
        raise MismatchError(f"{DESCRIPTOR} does not describe these files and this claim")


def _agreed(bundle: Bundle, result: Result, name: str) -> Table:
    """The table with the bundle's own numbers in it, if they agree with it."""
    path, table = f"{name}.csv", result.tables[name]
    stored = bundle.cells(path)
    if list(stored) != list(table.columns):
        raise MismatchError(f"{path} does not have the expected columns")
    if (rows := len(next(iter(stored.values())))) != len(table):
        raise MismatchError(f"{path} has {plural(rows, 'row')}, where replay gives {len(table):,}")
    columns, faults = dict(table.columns), []
    for key, column in table.columns.items():
        if column_type(column) == "number":
            columns[key] = theirs = np.array([_number(cell) for cell in stored[key]])
            ours = np.where(np.isfinite(column), column, np.nan)
            with np.errstate(all="ignore"):
                is_near = np.abs(ours - theirs) <= _tolerance(result, name, key, ours)
            agrees = is_near | (np.isnan(ours) & np.isnan(theirs))
        else:
            agrees = np.array(stored[key], dtype=object) == np.array(cells(column), dtype=object)
        if not agrees.all():
            faults.append((int(agrees.argmin()), key))
    if faults:
        row, key = min(faults, key=lambda fault: fault[0])
        ours_written = cells(table[key][row : row + 1])[0]
        raise MismatchError(
            f"{path} differs at line {row + 2:,}, column {key}",
            f" (it has {quote(stored[key][row])}, and replay gives {quote(ours_written)})",
        )
    return Table(columns)


def _tolerance(result: Result, name: str, key: str, ours: Floats) -> Floats:
    """How far each number of one column may be from ours."""
    known = np.abs(ours[~np.isnan(ours)])
    ordinary = max(1.0, float(np.median(known))) if len(known) else 1.0
    magnitudes = [
        np.broadcast_to(
            ordinary if run.magnitudes is None else run.magnitudes.get(key, 0.0),
            len(run.tables[name]),
        )
        for run in result.reviewed
        if name in run.tables
    ]
    experiment = result.request.experiment
    size = np.nan_to_num(np.concatenate(magnitudes), posinf=0.0)
    return experiment.relative_tolerance * np.abs(ours) + experiment.absolute_tolerance * size


def _number(cell: str) -> float:
    """A cell's number: NaN if it is empty, and for text infinity, which agrees with nothing."""
    try:
        number = float(cell or "nan")
    except ValueError:
        return np.inf
    return np.inf if cell and number != number else number
