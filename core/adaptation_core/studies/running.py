"""Predeclared studies: declare a plan, run it once with a seed drawn then, and report it."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from adaptation_core.base.errors import InputError, LedgerError
from adaptation_core.base.identifiers import digest
from adaptation_core.base.settings import as_text
from adaptation_core.base.steps import Commit, Steps
from adaptation_core.base.wording import plural, quote, suggest
from adaptation_core.datasets.lesson import Formula, lesson_tasks
from adaptation_core.datasets.measured import tasks_from_sheet
from adaptation_core.datasets.readers.columns import Columns
from adaptation_core.datasets.readers.sheet import Sheet
from adaptation_core.datasets.tasks import Dataset
from adaptation_core.evidence.exposure import Admission
from adaptation_core.evidence.gate import READ, configurations, freeze
from adaptation_core.evidence.ledger.events import Event, draft
from adaptation_core.evidence.ledger.ledger import Ledger, Study, damage_notice
from adaptation_core.evidence.result import Outcome, Run, assemble
from adaptation_core.experiments.experiment import Backend, Request, find_experiment
from adaptation_core.experiments.sweeps import Source
from adaptation_core.learning.scale import training_scale
from adaptation_core.studies.comparison import check_study, compute
from adaptation_core.studies.designs import study_tasks
from adaptation_core.studies.plans import FamilyPlan, FilePlan
from adaptation_core.studies.verdict import UNKNOWN_HISTORY


def declare(source: Source, values: Mapping[str, Any]) -> Steps[str]:
    """Declare a study of a file's still sealed tasks, or else of a family. Returns its name."""
    if source.sheet is None or source.columns is None:
        return _declare_family(FamilyPlan(**values), source.formulas)
    return _declare_file(FilePlan(**values), source.sheet, source.columns)


def run_study(
    name: str = "", sheet: Sheet | None = None, backend: Backend = "numpy", may_start: bool = True
) -> Steps[Outcome]:
    """Run the study, or resume it, or compute its result again: always with its first seed.

    With no name it is the latest study. Without `may_start` it is the latest that has started.
    """
    ledger = yield READ
    if ledger.damage:  # The plan or the seed may be what was edited.
        raise LedgerError(damage_notice(ledger))
    name = _choose(ledger, name, may_start)
    try:
        planned = replace(_planned(ledger.studies[name].declared, sheet), backend=backend)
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
    runs = [Run(request, (yield from compute(request)))]

    def finish(ledger: Ledger) -> list[str]:
        if _study(ledger, name).finished:
            return []
        finished = draft("study-finished", request.config_id, study=name)
        return ledger.compose([*configurations(ledger, runs), finished])

    return assemble(runs, (yield Commit(finish)))


def _study(ledger: Ledger, name: str) -> Study:
    if name not in ledger.studies:
        raise InputError(f"There is no study {quote(name)}. {suggest(name, list(ledger.studies))}")
    return ledger.studies[name]


def _declare_family(plan: FamilyPlan, formulas: Sequence[Formula]) -> Steps[str]:
    training = [formula for formula in formulas if formula.split == "train"]
    request = Request("family-study", plan, lesson_tasks(plan, training))
    ranges = ", ".join(
        f"{key} {' to '.join(map(as_text, getattr(plan, key)))}"
        for key in ("slope", "intercept", "curvature")
    )
    tasks = f"{plural(plan.tasks, 'synthetic task')} ({ranges}, noise {plan.noise:g})"
    return (yield from _declare(request, tasks, training=training))


def _declare_file(plan: FilePlan, sheet: Sheet, columns: Columns) -> Steps[str]:
    data = tasks_from_sheet(sheet, columns, plan)
    training_scale(data, plan)
    admission = Admission((yield READ))
    admission.admit(data, "", ())
    sealed = [task.fingerprint for task in data if admission.evidence(task) == "sealed"]
    if not sealed:
        raise InputError("This file has no task that is still sealed, so there is none to study.")
    request = Request("file-study", plan, _only(data, sealed))
    tasks = f"{plural(len(sealed), 'sealed task')} of a file"
    return (yield from _declare(request, tasks, tasks=sealed, columns=asdict(columns)))


def _declare(request: Request, tasks_told: str, **details: object) -> Steps[str]:
    check_study(request)
    name, plan = _name(request), request.settings
    summary = (
        f"{plan.first} against {plan.second} after {plural(plan.budget, 'update')}, on "
        f"{tasks_told}, {plural(plan.repeats, 'repeat')} each"
    )
    declared = draft(
        "study-declared",
        request.config_id,
        study=name,
        experiment=request.experiment,
        summary=summary,
        plan=plan.values(),
        **details,
    )

    def lines(ledger: Ledger) -> list[str]:
        if name in ledger.studies:
            return []
        admission = Admission(ledger)
        admission.admit(request.data, request.config_id, ())
        return ledger.compose([*admission.drafts, freeze(request), declared])

    yield Commit(lines)
    return name


def _name(request: Request) -> str:
    """The same plan on the same tasks is the same study, so declaring it again draws no seed."""
    groups = sorted((task.fingerprint, task.group) for task in request.data)
    return "study-" + digest(request.config_id, groups)[:10]


def _only(data: Dataset, held_out: Sequence[str]) -> Dataset:
    kept = set(held_out)
    return replace(
        data, tasks=tuple(t for t in data if t.split == "train" or t.fingerprint in kept)
    )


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


def _planned(declared: Event, sheet: Sheet | None) -> Request:
    if declared["experiment"] == "family-study":
        plan = FamilyPlan(**declared["plan"])
        training = [Formula(name, "train", tuple(row)) for name, _, row in declared["training"]]
        return Request("family-study", plan, lesson_tasks(plan, training))
    if sheet is None:
        raise InputError(
            f"{declared['study']} is about a file's tasks, and the ledger holds no measurements. "
            "Give that file again (--data FILE, or the Your data tab)."
        )
    plan = FilePlan(**declared["plan"])
    columns = Columns(**declared["columns"])
    return Request(
        "file-study", plan, _only(tasks_from_sheet(sheet, columns, plan), declared["tasks"])
    )


def _seeded(planned: Request, seed: int) -> Request:
    settings = find_experiment(planned.experiment).settings
    return replace(planned, settings=settings(**planned.settings.values(), study_seed=seed))


def _start(ledger: Ledger, name: str, planned: Request) -> list[Event]:
    """The seed and the exposures, in one commit. A study that has started keeps its seed."""
    starts, admission = _study(ledger, name).starts, Admission(ledger)
    request = _seeded(planned, starts[0]["seed"] if starts else secrets.randbits(32))
    tasks = study_tasks(request)
    admission.admit(request.data, request.config_id, ())
    spent = sum(admission.has(t) or t.fingerprint in ledger.opened_elsewhere for t in tasks)
    doubts = [f"{spent:,} of its tasks had been opened before it ran"] * bool(spent)
    if not (ledger.can_vouch and ledger.remembers):
        doubts.append(UNKNOWN_HISTORY)
    seed = request.settings.study_seed
    started = draft("study-started", request.config_id, study=name, seed=seed, doubts=doubts)
    admission.expose(tasks, f"it was part of {name}", request.config_id)
    return [started] * (not starts) + admission.drafts
