"""A study's verdict and claim, from its summary table and the ledger's history."""

import math
from dataclasses import replace

from adaptation_core.base import InputError, Table, format_number, from_rows, plural, shortlist
from adaptation_core.experiments.experiment import Request, Run
from adaptation_core.experiments.history import Event, History, StudyRecord
from adaptation_core.studies.designs.design import Design

FEWEST_UNITS = 20
"""Below this a t interval is not to be trusted on errors, which are skewed."""
UNKNOWN_HISTORY = "the ledger's history is unknown"


def add_verdict(design: Design, run: Run, ledger: History) -> Run:
    """Add the verdict, the claim, and the list of all the ledger's studies."""
    name, study, start = _find(run.request, ledger)
    summary = run.tables["summary"]
    primary = next(summary.rows())
    units = plural(primary["units"], primary["unit"])
    doubts = [*start["doubts"], *study.doubts]
    if not ledger.can_vouch and UNKNOWN_HISTORY not in doubts:
        doubts.append(UNKNOWN_HISTORY)
    if len(study.starts) > 1:
        doubts.append("an imported ledger ran it with another seed")
    if primary["units"] < FEWEST_UNITS:
        doubts.append(f"it has {units}, and a confirmatory study needs {FEWEST_UNITS}")
    verdict = "descriptive" if doubts else "confirmatory"
    verdicts = [verdict] + ["exploratory"] * (len(summary) - 1)
    tables = {
        **run.tables,
        "summary": Table(
            {"study": name, "verdict": verdicts, **summary.columns, "evidence": verdicts}
        ),
        "studies": list_studies(ledger),
    }
    notices = [*run.notices, *(f"This study is descriptive: {doubt}." for doubt in doubts)]
    related = [
        key
        for key, other in ledger.studies.items()
        if key != name
        and other.starts
        and other.declared["experiment"] == study.declared["experiment"]
        and design.overlap(study.declared, other.declared)
    ]
    if related:
        notices.append(
            f"This family, or one that overlaps it, was studied before or since: "
            f"{shortlist(related)}. Read the results together."
        )
    ends = " to ".join(
        _format_difference(primary[key]) for key in ("interval_low", "interval_high")
    )
    interval = "no interval" if math.isnan(primary["interval_low"]) else f"95% interval {ends}"
    scope = "these tasks alone" if doubts else design.scope
    count = len(ledger.studies)
    plans = "the only declared plan" if count == 1 else f"one of {count:,} declared plans"
    claim = (
        f"This {verdict} result, from {plans}, is "
        f"that after {plural(primary['updates'], 'update')} the error of {primary['first']} minus "
        f"that of {primary['second']} is {_format_difference(primary['mean_difference'])} "
        f"({interval}, over {units}), for the frozen settings, this one training set and {scope}."
    )
    return replace(run, tables=tables, claim=claim, notices=tuple(notices))


def _format_difference(value: float) -> str:
    """A difference as text. Ties are exactly zero, so a tiny one is real and keeps its digits."""
    return f"{value:.3g}" if abs(value) < 1e-9 else format_number(value)


def list_studies(ledger: History) -> Table:
    """Every study in the ledger. One that was left unfinished for a later one is abandoned."""
    rows = []
    for place, (name, study) in enumerate(ledger.studies.items(), 1):
        status = "finished" if study.finished else "interrupted" if study.starts else "declared"
        if not study.finished and place < len(ledger.studies):
            status = "abandoned while running" if study.starts else "abandoned before running"
        plan = str(study.declared["summary"])
        rows.append(
            {"study": name, "status": status, "declared": study.declared["time"], "plan": plan}
        )
    return from_rows(rows, ("study", "status", "declared", "plan"))


def _find(request: Request, ledger: History) -> tuple[str, StudyRecord, Event]:
    for name, study in ledger.studies.items():
        for start in study.starts:
            if start["config_id"] == request.config_id:
                return name, study, start
    raise InputError("The ledger has no study that started with these settings and this seed.")
