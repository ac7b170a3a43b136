"""Predeclared studies: declare a plan, run it once with a seed drawn then, and report it."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from adaptation_core.base import (
    Backend,
    Commit,
    InputError,
    LedgerError,
    Steps,
    digest,
    plural,
    quote,
    suggest,
)
from adaptation_core.datasets.loaders import Source
from adaptation_core.evidence.exposure import Admission
from adaptation_core.evidence.gate import READ, configurations, freeze
from adaptation_core.evidence.ledger.events import draft
from adaptation_core.evidence.ledger.ledger import Ledger, damage_notice
from adaptation_core.evidence.result import Result, assemble
from adaptation_core.experiments.experiment import Request
from adaptation_core.experiments.history import Event, StudyRecord
from adaptation_core.studies.comparison import check_study
from adaptation_core.studies.designs.design import ReadSheet
from adaptation_core.studies.experiments import DESIGNS, FAMILY_STUDY, FILE_STUDY
from adaptation_core.studies.verdict import UNKNOWN_HISTORY


def declare(source: Source, values: Mapping[str, Any]) -> Steps[str]:
    """Declare a study of a file's still sealed tasks, or else of a family. Returns its name."""
    experiment = FAMILY_STUDY if source.sheet is None else FILE_STUDY
    design = DESIGNS[experiment.name]
    plan = design.plan(**values)
    data, description, recorded = yield from design.declare(plan, source)
    request = Request(experiment, plan, data)
    check_study(design, request)
    name = _name(request)
    summary = (
        f"{plan.first} against {plan.second} after {plural(plan.budget, 'update')}, on "
        f"{description}, {plural(plan.repeats, 'repeat')} each"
    )
    details = {"study": name, "experiment": experiment.name, "summary": summary}
    declared = draft("study-declared", request.config_id, **details, plan=plan.values(), **recorded)

    def transaction(ledger: Ledger) -> list[str]:
        if name in ledger.studies:
            return []
        admission = Admission(ledger)
        admission.admit(data, request.config_id, ())
        return ledger.compose([*admission.drafts, freeze(request), declared])

    yield Commit(transaction)
    return name


def run_study(
    name: str = "", read_sheet: ReadSheet = None, backend: Backend = "numpy", may_start: bool = True
) -> Steps[Result]:
    """Run the study, or resume it, or compute its result again: always with its first seed.

    With no name it is the latest study. Without `may_start` it is the latest that has started.
    """
    ledger = yield READ
    if ledger.damage:  # The plan or the seed may be what was edited.
        raise LedgerError(damage_notice(ledger))
    name = _choose(ledger, name, may_start)
    try:
        planned = replace(_planned(ledger.studies[name].declared, read_sheet), backend=backend)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise LedgerError(f"The ledger's plan of {name} cannot be read.") from error
    if _name(planned) != name:
        raise InputError(
            f"These are not the tasks that {name} was declared on. Give the same file."
        )
    ledger = yield Commit(lambda ledger: ledger.compose(_start(ledger, name, planned)))
    request = _seeded(planned, ledger.studies[name].starts[0]["seed"])
    request = replace(request, data=Admission(ledger).gated(request.data))
    runs = [(yield from request.experiment.compute(request))]

    def finish(ledger: Ledger) -> list[str]:
        if _study(ledger, name).finished:
            return []
        finished = draft("study-finished", request.config_id, study=name)
        return ledger.compose([*configurations(ledger, runs), finished])

    return assemble(runs, (yield Commit(finish)))


def _study(ledger: Ledger, name: str) -> StudyRecord:
    if name not in ledger.studies:
        raise InputError(f"There is no study {quote(name)}. {suggest(name, list(ledger.studies))}")
    return ledger.studies[name]


def _name(request: Request) -> str:
    """A study's name: a hash of its plan and tasks, so that declaring it again draws no seed."""
    groups = sorted((task.fingerprint, task.group) for task in request.data)
    return "study-" + digest(request.config_id, groups)[:10]


def _choose(ledger: Ledger, name: str, may_start: bool) -> str:
    if not ledger.studies:
        raise InputError("No study has been declared. Declare one first.")
    if name:
        _study(ledger, name)
    able = [key for key, study in ledger.studies.items() if may_start or study.starts]
    name = name or (able or list(ledger.studies))[-1]
    if name not in able:
        raise InputError(f"{name} has been declared and not run, so it has no result to report.")
    return name


def _planned(declared: Event, read_sheet: ReadSheet) -> Request:
    experiment = {one.name: one for one in (FAMILY_STUDY, FILE_STUDY)}[declared["experiment"]]
    design = DESIGNS[experiment.name]
    plan = design.plan.restore(declared["plan"])
    return Request(experiment, plan, design.reload(plan, declared, read_sheet))


def _seeded(planned: Request, seed: int) -> Request:
    settings = planned.experiment.settings
    return replace(planned, settings=settings(**planned.settings.values(), study_seed=seed))


def _start(ledger: Ledger, name: str, planned: Request) -> list[Event]:
    """The seed and the exposures, in one commit. A study that has started keeps its seed."""
    starts, admission = _study(ledger, name).starts, Admission(ledger)
    request = _seeded(planned, starts[0]["seed"] if starts else secrets.randbits(32))
    tasks = DESIGNS[request.experiment.name].tasks(request)
    admission.admit(request.data, request.config_id, ())
    spent = sum(admission.has(t) or t.fingerprint in ledger.opened_elsewhere for t in tasks)
    doubts = [f"{spent:,} of its tasks had been opened before it ran"] if spent else []
    if not (ledger.can_vouch and ledger.remembers):
        doubts.append(UNKNOWN_HISTORY)
    seed = request.settings.study_seed
    started = draft("study-started", request.config_id, study=name, seed=seed, doubts=doubts)
    admission.expose(tasks, f"it was part of {name}", request.config_id)
    return admission.drafts if starts else [started, *admission.drafts]
