"""A user's own tasks: from the rows of a file to a split, and to each task's support and query."""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import param
from numpy.typing import NDArray

from adaptation_core.base import (
    Flags,
    InputError,
    Integers,
    ListSetting,
    Settings,
    digest,
    plural,
    quote,
    shortlist,
)
from adaptation_core.datasets.draw import draw_held_out
from adaptation_core.datasets.readers.cells import as_name
from adaptation_core.datasets.readers.columns import Columns, Purpose, absent, find_column
from adaptation_core.datasets.readers.limits import MAX_TASKS
from adaptation_core.datasets.readers.measurements import (
    Measurements,
    check_x_varies,
    read_measurements,
)
from adaptation_core.datasets.readers.sheet import Sheet
from adaptation_core.datasets.tasks import Dataset, Task, row_keys

_LARGEST_SEED = 2**31 - 1
_WORDS: dict[Purpose, dict[str, bool]] = {
    "split": {"train": False, "training": False, "heldout": True, "holdout": True, "test": True},
    "role": {"support": True, "query": False},
}
_EXPECTED = {"split": "train nor held-out", "role": "support nor query"}
_TRY_STREAM = (
    "Meta-learning needs at least two tasks. For one sensor's record over time, "
    "use the stream command, or One sensor over time on the page; that needs a time column."
)


class SplitSettings(Settings):
    """Which tasks of a file are held out, and which rows of each are support."""

    held_out = ListSetting(
        each=param.String(),
        length=(0, MAX_TASKS),
        label="Held-out tasks",
        doc="Names of the tasks to hold out; with none, a quarter of the tasks is drawn.",
    )
    split_seed = param.Integer(
        0,
        bounds=(0, _LARGEST_SEED),
        label="Split seed",
        doc="Seed that draws the held-out tasks from their names.",
    )
    shots = param.Integer(
        2,
        bounds=(1, 100_000),
        softbounds=(1, 20),
        step=1,
        label="Support rows",
        doc="Rows of each task that updates see; the rest measure its error.",
    )
    support_rule = param.Selector(
        default="auto",
        objects=["auto", "spread", "first", "random"],
        label="Support rule",
        doc="How support rows are picked; auto is first with a time column, else spread.",
    )
    seed = param.Integer(
        0, bounds=(0, _LARGEST_SEED), label="Support seed", doc="Seed of the random support rule."
    )


class _Placed(NamedTuple):
    """One task's rows, sorted by x and y, and which of them are support."""

    rows: Integers
    is_support: Flags


def tasks_from_sheet(
    sheet: Sheet, columns: Columns, settings: SplitSettings, drawn_before: Collection[str] = ()
) -> Dataset:
    """A file's tasks in its own units, in the natural order of their names.

    The order of the file's rows matters only to the rule `first` without a time column.
    `drawn_before` is as for `Source`.
    """
    if find_column(sheet, columns, "task") is None and len(sheet.headers) > 1:
        raise InputError(f"{absent(sheet, 'task', 'task')} {_TRY_STREAM}")
    has_roles = find_column(sheet, columns, "role") is not None
    optional: list[Purpose] = ["group", "split", "role"]
    if columns.time or (not has_roles and settings.support_rule in ("auto", "first")):
        optional.append("time")
    measured = read_measurements(sheet, columns, ["task"], optional)

    placed, support_notice = _place_rows(measured, settings)
    usable = {
        name: task for name, task in placed.items() if 0 < task.is_support.sum() < len(task.rows)
    }
    small = [quote(name) for name in measured.names["task"].names if name not in usable]
    too_few = f"too few rows for both support and query: {shortlist(small)}."
    if len(placed) == 1:
        raise InputError(f"The file has only the task {quote(next(iter(placed)))}. {_TRY_STREAM}")
    if len(usable) < 2:
        raise InputError(
            f"Meta-learning needs at least two tasks, and {len(small):,} of the file's have "
            f"{too_few} {support_notice}"
        )

    groups = _group_of_each(measured, placed)
    every = {
        name: measured.task(name, "train", rows, is_support=is_support, group=groups.get(name, ""))
        for name, (rows, is_support) in placed.items()
    }
    short = [task for name, task in every.items() if name not in usable]
    # Whether a task is drawn must not depend on shots. With roles, or one row, it never is usable.
    eligible = [
        task
        for name, task in every.items()
        if name in usable or (len(task.y) > 1 and not has_roles)
    ]
    held_out, split_notice = _split(measured, usable, eligible, settings, drawn_before)
    training = [task.rows for name, task in usable.items() if name not in held_out]
    check_x_varies(measured, np.concatenate(training), "of the training tasks")
    tasks = tuple(
        replace(every[name], split="held-out") if name in held_out else every[name]
        for name in usable
    )
    left_out = [f"Left out {plural(len(small), 'task')} with {too_few}"] if small else []
    notices = (*_look_alikes(placed), *left_out, split_notice, support_notice)
    return measured.dataset(tasks, notices, short)


def _look_alikes(names: Iterable[str]) -> list[str]:
    """A notice where two names may be one task typed in two ways."""
    seen: dict[str, str] = {}
    for name in names:
        other = seen.setdefault(re.sub(r"^0+|\s|\.0+$", "", name.casefold()), name)
        if other != name:
            return [f"Names are text, so {quote(other)} and {quote(name)} are two tasks."]
    return []


def _place_rows(measured: Measurements, settings: SplitSettings) -> tuple[dict[str, _Placed], str]:
    """Every task that has rows, and the notice that says how their support was picked."""
    names, codes = measured.names["task"]
    times, shots = measured.times, settings.shots
    rule = settings.support_rule.replace("auto", "first" if times else "spread")
    roles = _flags(measured, "role") if "role" in measured.names else None
    ends = np.cumsum(np.bincount(codes.astype(np.intp), minlength=len(names)))
    placed = {}
    for name, rows in zip(names, np.split(np.argsort(codes, kind="stable"), ends), strict=False):
        if not len(rows):
            continue
        rows = rows[np.lexsort(row_keys(measured.x[rows], measured.y[rows]))]
        is_support = np.zeros(len(rows), dtype=bool)
        if roles is not None:
            is_support = roles[rows]
        elif len(rows) <= shots:
            pass
        elif rule == "spread":
            is_support[(2 * np.arange(shots, dtype=np.int64) + 1) * len(rows) // (2 * shots)] = True
        else:
            keys: NDArray[Any] = times.values[rows] if times else rows
            if rule == "random":
                keys = _random_keys(settings.seed, name, len(rows))
            is_support[np.argsort(keys, kind="stable")[:shots]] = True
        placed[name] = _Placed(rows, is_support)

    if roles is not None:
        return placed, f"Support rows come from the column {quote(measured.header('role'))}."
    how = {"spread": "spread evenly over x", "random": f"drawn with seed {settings.seed}"}.get(rule)
    if how is None:
        by_time = (
            times and f"the earliest by {quote(measured.header('time'))} ({times.description})"
        )
        how = by_time or "the first in the file"
    return placed, f"Support rule {rule}: {plural(shots, 'row')} of each task, {how}."


def _random_keys(seed: int, name: str, count: int) -> Integers:
    """Random sort keys from a hash, which unlike a NumPy generator is fixed for good."""
    stream = hashlib.shake_128(digest("support", seed, name).encode())
    return np.frombuffer(stream.digest(8 * count), dtype="<i8")


def _flags(measured: Measurements, purpose: Purpose) -> Flags:
    """For each row, whether it is held out (the split column) or support (the role column)."""
    names, codes = measured.names[purpose]
    meanings = [_WORDS[purpose].get(re.sub(r"[\W_]", "", name.lower())) for name in names]
    unknown = np.flatnonzero(np.array([meaning is None for meaning in meanings])[codes])
    if len(unknown):
        complaint = (
            f"is neither {_EXPECTED[purpose]}. Correct it, or leave the column out: "
            f'"(none)" on the page, --ignore {purpose} on the command line.'
        )
        raise measured.problem(purpose, unknown[0], complaint)
    return np.array(meanings, dtype=bool)[codes]


def _value_of_each(
    measured: Measurements, tasks: dict[str, _Placed], purpose: Purpose, values: Integers | Flags
) -> dict[str, int]:
    """Each task's value in a column that must not change within a task."""
    result = {}
    for name, (rows, _) in tasks.items():
        result[name] = int(values[rows.min()])
        if len(others := rows[values[rows] != result[name]]):
            complaint = (
                f"differs from an earlier row of task {quote(name)}. A task has one {purpose}."
            )
            raise measured.problem(purpose, others.min(), complaint)
    return result


def _group_of_each(measured: Measurements, tasks: dict[str, _Placed]) -> dict[str, str]:
    if "group" not in measured.names:
        return {}
    names, codes = measured.names["group"]
    found = _value_of_each(measured, tasks, "group", codes)
    return {task: names[code] for task, code in found.items()}


def _split(
    measured: Measurements,
    tasks: dict[str, _Placed],
    eligible: list[Task],
    settings: SplitSettings,
    drawn_before: Collection[str],
) -> tuple[set[str], str]:
    """The names of the held-out tasks, and the notice that says how they were picked."""
    groups = {task.name: task.group for task in eligible if task.group and task.name in tasks}
    if "split" in measured.names:
        sides = _value_of_each(measured, tasks, "split", _flags(measured, "split"))
        held_out = {name for name, side in sides.items() if side}
        source = f"the column {quote(measured.header('split'))}"
        how = f"named by {source}" + (", which overrides held_out" if settings.held_out else "")
    elif settings.held_out:
        source, how = "held_out", "named by held_out"
        held_out = _named(settings.held_out, measured.names["task"].names) & tasks.keys()
    else:
        drawn = draw_held_out(eligible, settings.split_seed, drawn_before)
        if not (held_out := drawn & tasks.keys()):
            raise InputError(
                f"The draw holds out only {shortlist(sorted(map(quote, drawn)))}, with too few "
                f"rows for {plural(settings.shots, 'support row')} and a query. Lower shots, or "
                "name the tasks to hold out with held_out."
            )
        source, how = "the draw", f"drawn with split_seed {settings.split_seed}"
        how += " as whole groups" if groups else ""

    if len(held_out) in (0, len(tasks)):
        side = "train on" if held_out else "hold out"
        raise InputError(f"The split from {source} leaves no task to {side}. It needs one of each.")
    held_groups = {groups[name]: name for name in groups if name in held_out}
    for name, group in groups.items():
        if group in held_groups and name not in held_out:
            raise InputError(
                f"The split from {source} cuts the group {quote(group)}: "
                f"{quote(held_groups[group])} is held out and {quote(name)} is not. "
                "Put the whole group on one side."
            )
    return held_out, f"Held out {len(held_out):,} of {plural(len(tasks), 'task')}, {how}."


def _named(wanted: list[str], names: list[str]) -> set[str]:
    held_out = set(map(as_name, wanted))
    if unknown := sorted(held_out.difference(names)):
        raise InputError(
            f"held_out names {quote(unknown[0])}, which is no task of the file. "
            f"Choose from: {shortlist([quote(name) for name in names[:20]], 20)}"
            + (" and others." if len(names) > 20 else ".")
        )
    return held_out
