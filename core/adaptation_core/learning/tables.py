"""Learned starts as columns and tables, with the magnitudes that replay compares them at."""

import numpy as np

from adaptation_core.base import Floats, Table, finite, from_rows
from adaptation_core.learning.episodes import Episodes, join_batches
from adaptation_core.learning.metalearners import STARTS
from adaptation_core.learning.models.model import LinearModel
from adaptation_core.learning.training import Learned


def parameter_columns(model: LinearModel, values: Floats, pattern: str = "{}") -> dict[str, Floats]:
    """A column for each parameter of `values` (..., P), with its name put into `pattern`."""
    names = map(pattern.format, model.parameter_names)
    return dict(zip(names, finite(values).reshape(-1, values.shape[-1]).T, strict=True))


def start_tables(learned: Learned) -> dict[str, Table]:
    """`starts`: each one in the data's units, and as learned. `costs`: what each took to learn."""
    training, names = learned.training, list(learned.starts)
    scaled, rates = map(np.array, zip(*learned.starts.values(), strict=True))
    with np.errstate(all="ignore"):
        unscaled = training.model.unscaled(scaled, training.scale)
    columns = _start_columns(training.model, unscaled, scaled, rates)
    costs = [{"initialization": n, **STARTS[n].cost(training)._asdict()} for n in names]
    return {"starts": Table({"initialization": names, **columns}), "costs": from_rows(costs)}


def y_magnitude(learned: Learned, tasks: Episodes) -> float:
    """The largest root mean square of the scaled y, in these tasks or the training tasks."""
    model, batch = learned.training.model, join_batches([*tasks, *learned.training.tasks])
    with np.errstate(all="ignore"):
        return float(np.sqrt(model.error(np.zeros_like(model.initial()), batch).max()))


def parameter_magnitudes(learned: Learned, y_size: float) -> dict[str, Floats]:
    """The natural size of each column of parameters or rates, where y has that size."""
    model, _, tasks, scale, schedule = learned.training
    with np.errstate(all="ignore"):
        scaled, unscaled = model.magnitudes(join_batches(tasks), y_size, scale)
    return _start_columns(model, unscaled, scaled, np.full(len(scaled), schedule.inner_rate))


def _start_columns(
    model: LinearModel, unscaled: Floats, scaled: Floats, rates: Floats
) -> dict[str, Floats]:
    return (
        parameter_columns(model, unscaled)
        | parameter_columns(model, scaled, "scaled_{}")
        | parameter_columns(model, rates, "{}_rate")
    )
