"""Doing runs on this machine, one after another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from adaptation_core.base import Floats
from adaptation_core.experiments.images.data.image_set import ImageSet
from adaptation_core.experiments.images.settings import ImageSettings, Trial


class Underway(NamedTuple):
    """Unfinished work: the updates a task that it is worth so far, and a few words on it."""

    updates: float
    words: str


class Finished(NamedTuple):
    """A run, and the counts that `Trainer.run` returned for it."""

    trial: Trial
    counts: Floats


def run_here(
    images: ImageSet, settings: ImageSettings, trials: Sequence[Trial]
) -> Iterator[Underway | Finished]:
    """Do the runs, reporting often."""
    from adaptation_core.experiments.images.jax_backend.training import Trainer

    trainer = Trainer(images, settings)
    for trial in trials:
        steps, words = trainer.run(trial), f"{trial.agent}, {trial.duration:,} updates a task"
        try:
            while True:
                yield Underway(next(steps) * trial.duration, words)
        except StopIteration as stop:
            yield Finished(trial, stop.value)
