"""The rules of exposure: which tasks a request spends, and which it may not.

Nothing here writes. An `Admission` works out the events that must be stored before outcomes go.
"""

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from adaptation_core.base import InputError, plural, shortlist
from adaptation_core.datasets.lesson import LESSON
from adaptation_core.datasets.tasks import Dataset, Evidence, Task, formula_fingerprint
from adaptation_core.evidence.ledger.events import draft
from adaptation_core.evidence.ledger.ledger import Entry, Ledger, TaskIndex
from adaptation_core.evidence.ledger.sketches import (
    Hashes,
    Overlap,
    RowIndex,
    cache_hashes,
    hashes_both_ways,
    sketch,
    unpack,
)
from adaptation_core.experiments.history import Event

OPENED, TRAINED_ON = "it was opened", "it was trained on"
_NEARLY_ALL = 0.9

# The lesson's training tasks are public, so showing them needs no write. Its others start sealed.
_LESSON = {formula_fingerprint(one.coefficients): one for one in LESSON}
PUBLIC = frozenset(key for key, one in _LESSON.items() if one.split == "train")


class SealedTasksError(InputError):
    """A split would train on sealed tasks.

    Opening the tasks in `names` lets it go ahead, and `remedy` says that in a few words.
    """

    def __init__(self, names: list[str], message: str = "", remedy: str = "") -> None:
        which = names[0] if len(names) == 1 else f"these {len(names):,} tasks"
        self.names, self.remedy = names, remedy or f"Open {which}"
        super().__init__(
            message
            or f"This split would train on {shortlist(names)}, which the ledger knows as sealed, "
            "by the same rows if not the same name. Training would spend that for good. Keep the "
            "earlier split, or open each by name first (--open NAME)."
        )


class Admission:
    """A ledger together with the events that the requests so far would add to it."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.drafts: list[Event] = []
        self._exposed, self._sealed = TaskIndex(), TaskIndex()

    def admit(self, data: Dataset, config_id: str, opening: Collection[str]) -> None:
        """Train on the data's training tasks, and open those named. Raises `SealedTasksError`."""
        training = [task for task in data if task.split == "train" and not self.has(task)]
        if training and training[0].period is not None:
            if not opening:
                self._check_cut(*data)
        elif spent := [one.name for one in self._would_spend(training) if one.name not in opening]:
            raise SealedTasksError(spent)
        self.expose(training, TRAINED_ON, config_id)
        held_out = [task for task in data if task.split == "held-out"]
        self.expose_overlapping(held_out, config_id)
        if opened := [task for task in held_out if task.name in opening]:
            self.expose(opened, OPENED, config_id)
            self.expose_overlapping(held_out, config_id)
        unseen = [
            task
            for task in held_out
            if not (self.has(task) or task.fingerprint in _LESSON)
            and not any(task.fingerprint in known for known in (self.ledger.sealed, self._sealed))
        ]
        self._record("seal", self._sealed, [(task, {}) for task in unseen], config_id)

    def expose(self, tasks: Sequence[Task], reason: str, config_id: str) -> None:
        """Expose those of the tasks that are not exposed yet."""
        new = [(task, {"reason": reason}) for task in tasks if not self.has(task)]
        self._record("exposure", self._exposed, new, config_id)

    def expose_overlapping(self, tasks: Sequence[Task], config_id: str) -> None:
        """Expose those of the tasks that share half or more of their rows with exposed ones."""
        found, unexposed = [], [task for task in tasks if not self.has(task)]
        cache_hashes(unexposed)
        for task in unexposed:
            if overlap := self._overlap(hashes_both_ways(task)):
                reason = (
                    f"it shares {overlap.shared:,} of its {len(task.x):,} rows with the exposed "
                    f"task {self._entry(overlap.fingerprint).name}"
                )
                found.append((task, {"reason": reason, "like": overlap.fingerprint}))
        self._record("exposure", self._exposed, found, config_id)

    def has(self, task: Task) -> bool:
        """Whether the task is exposed."""
        return self._is_exposed(task.fingerprint)

    def evidence(self, task: Task) -> Evidence:
        """The task's status."""
        if task.split == "train":
            return "training"
        if self.has(task):
            return "development"
        return "sealed" if self.ledger.can_vouch else "unknown"

    def reason(self, task: Task) -> str:
        """Why a held-out task is development evidence; empty for any other."""
        if self.evidence(task) != "development":
            return ""
        entry = self._entry(task.fingerprint)
        return entry.reason + (f" (as {entry.name})" if entry.name != task.name else "")

    def gated(self, data: Dataset) -> Dataset:
        """The data with each task's status, and with no content for a task that is not exposed."""
        return replace(data, tasks=tuple(task.marked(self.evidence(task)) for task in data))

    def _is_exposed(self, key: str) -> bool:
        return key in PUBLIC or key in self.ledger.exposed or key in self._exposed

    def _entry(self, key: str) -> Entry:
        entry = self.ledger.exposed.entries.get(key) or self._exposed.entries.get(key)
        return entry or Entry(_LESSON[key].name, TRAINED_ON)

    def _overlap(self, readings: Iterable[Hashes]) -> Overlap | None:
        return _find(readings, self.ledger.exposed, self._exposed)

    def _record(
        self, kind: str, known: TaskIndex, tasks: list[tuple[Task, dict[str, str]]], config_id: str
    ) -> None:
        listed, sketches = [], []
        cache_hashes([task for task, _ in tasks])
        for task, notes in tasks:
            listed.append({"name": task.name, "fingerprint": task.fingerprint, **notes})
            sketches.append(sketch(task))
            known.add(task.fingerprint, Entry(task.name, notes.get("reason", "")), sketches[-1])
        if listed:
            self.drafts.append(draft(kind, config_id, tasks=listed, sketches=" ".join(sketches)))

    def _still_sealed(self) -> TaskIndex:
        sealed = TaskIndex()
        for known in (self.ledger.sealed, self._sealed):
            for key, entry in known.entries.items():
                stored = known.sketches.get(key, "")
                if not self._is_exposed(key) and not self._overlap([unpack(stored)]):
                    sealed.add(key, entry, stored)
        return sealed

    def _check_cut(self, development: Task, held_out: Task) -> None:
        """A stream's cut moves with its period and its length, and must not pass a sealed row.

        A few equal rows can be chance, so they count only where the sealed task is of this record:
        nearly all of it is in the record, or nearly all of the new held-out part is in it.
        """
        sealed = self._still_sealed().sketches
        if not sealed:
            return
        before, after = (RowIndex({"": sketch(part)}) for part in (development, held_out))
        taken = 0
        for rows in map(unpack, sealed.values()):
            is_before, is_after = before.holds(rows), after.holds(rows)
            if max((is_before | is_after).mean(), is_after.sum() / after.size) >= _NEARLY_ALL:
                taken = max(taken, int((is_before & ~self.ledger.exposed.index.holds(rows)).sum()))
        if taken or self._would_spend([development]):
            rows_taken = plural(taken, "row") if taken else "rows"
            raise SealedTasksError(
                [development.name],
                f"The development part would now take in {rows_taken}"
                " that the ledger knows as sealed, because the cut at 70% moves with the period "
                "and with the record's length. Keep the earlier period and record, or open "
                f"{development.name} (--open {development.name}): that spends those rows alone.",
                "Spend those rows",
            )

    def _would_spend(self, training: list[Task]) -> list[Task]:
        """The new training tasks that are, are cut from, or swallow a task that is still sealed."""
        if not training:
            return []
        sealed, new = self._still_sealed(), TaskIndex()
        cache_hashes(training)
        spending = {
            task.fingerprint
            for task in training
            if task.fingerprint in sealed
            or task.fingerprint in _LESSON
            or (_find(hashes_both_ways(task), sealed) and not self._overlap(hashes_both_ways(task)))
        }
        for task in training if sealed.sketches else []:
            new.add(task.fingerprint, Entry(task.name), sketch(task))
        for rows in map(unpack, sealed.sketches.values()):
            newly_shown = new.index.holds(rows) & ~self.ledger.exposed.index.holds(rows)
            if 2 * newly_shown.sum() >= len(rows) or new.index.overlap(rows):
                spending.add(new.index.closest(rows))
        return [task for task in training if task.fingerprint in spending]


def _find(readings: Iterable[Hashes], *sets: TaskIndex) -> Overlap | None:
    for rows, known in itertools.product(readings, sets):
        if len(rows) and known.sketches and (overlap := known.index.overlap(rows)):
            return overlap
    return None
