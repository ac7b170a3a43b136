"""Real SGD over many seeds. Memory is that of two short blocks, however long the run."""

from collections.abc import Iterator

import numpy as np

from adaptation_core.base import Backend, Floats, InputError, Integers
from adaptation_core.experiments.drift.model import DriftModel, Sampling
from adaptation_core.experiments.drift.simulation.draws import draw_blocks, draw_world
from adaptation_core.experiments.drift.simulation.numpy_backend import NumpyAgents
from adaptation_core.experiments.drift.simulation.sgd import Agents, Position, Weights

# NumPy's blocks are about 50 ms of work in a browser.
_NUMBERS_IN_A_BLOCK = {"numpy": 2_000_000, "jax": 12_000_000}
_LONGEST_BLOCK = 128
_DIVERGED = 1e100


def numbers_in_an_update(model: DriftModel, seeds: int, agents: int) -> int:
    """A measure of one update's work. Drawing a batch counts as three agents."""
    return seeds * model.batch * (model.dim + 2) * (agents + 3)


def simulate(
    model: DriftModel, sampling: Sampling, duration: int, windows: Integers, backend: Backend
) -> Iterator[tuple[Integers, Floats]]:
    """Run SGD for every agent and seed, a block of updates at a time. Backends agree to rounding.

    Args:
        duration: The updates in each task.
        windows: The tasks that each continuing agent keeps, as (agents - 1,). Agent 0 restarts.

    Yields:
        The block's update numbers (updates,), and the error just before each of them, as (seeds,
        updates, agents, terms).

    Raises:
        InputError: SGD diverged.
    """
    agents = _agents(model, sampling, np.append(1, windows), backend)
    work = numbers_in_an_update(model, sampling.seeds, len(windows) + 1)
    length = min(max(1, _NUMBERS_IN_A_BLOCK[backend] // work), _LONGEST_BLOCK)
    total = model.tasks * duration
    blocks = draw_blocks(model, sampling, length)
    draws = next(blocks)
    for start in range(0, total, length):
        # The last block runs past the end, so that JAX compiles one shape.
        updates = start + np.arange(length, dtype=np.int64)
        task = np.minimum(updates // duration, model.tasks - 1).astype(np.int32)
        pending = agents.advance(draws, Position(task, updates % duration == 0))
        draws = next(blocks)  # while JAX works
        errors = np.asarray(pending)[: sampling.seeds, : total - start]
        if not errors.max() < _DIVERGED:
            raise InputError(
                f"SGD diverged at a rate of {model.rate:g}, on the rows that it drew. Few stored "
                "rows need a lower rate than fresh ones: lower rate, or raise rows."
            )
        yield updates[: total - start], errors


def _agents(model: DriftModel, sampling: Sampling, windows: Integers, backend: Backend) -> Agents:
    fixed_agents = len(windows) if sampling.rows else 2
    shapes = ((sampling.seeds, agents, model.dim) for agents in (fixed_agents, len(windows)))
    given = (model, windows, draw_world(model, sampling), Weights(*map(np.zeros, shapes)))
    if backend == "numpy":
        return NumpyAgents(*given)
    from adaptation_core.experiments.drift.simulation.jax_backend import JaxAgents

    return JaxAgents(*given)
