"""The simulation's random numbers, drawn in NumPy so that both backends see the same ones.

Every seed has its own generators, one for each purpose, and reads them in order. So a seed's
numbers depend neither on the other seeds and cells, nor on how the run is cut into blocks.
Only balanced teachers tie the seeds together.
"""

from collections.abc import Iterator

import numpy as np

from adaptation_core.base import Floats
from adaptation_core.experiments.drift.model import DriftModel, Sampling
from adaptation_core.experiments.drift.simulation.sgd import Draws, World

_TEACHERS, _ROWS, _CHOICES = range(3)


def draw_world(model: DriftModel, sampling: Sampling) -> World:
    """Each seed's teachers, and its stored rows with their labels."""
    shape = (model.tasks, model.dim)
    steps = np.stack([each.standard_normal(shape) for each in _generators(sampling, _TEACHERS)])
    if sampling.is_balanced:
        steps = _balanced(steps)
    steps /= np.sqrt(model.dim)
    first = model.teacher_norm * steps[:, 0]
    steps[:, 0] = 0
    walk = steps.cumsum(axis=1)
    if not sampling.rows:
        return World(first, walk, None)
    stored = np.empty((sampling.seeds, model.tasks, sampling.rows, model.dim + 2))
    for index, generator in enumerate(_generators(sampling, _ROWS)):
        normals = generator.standard_normal((model.tasks, sampling.rows, model.dim + 1))
        inputs = stored[index, ..., :-2] = normals[..., :-1]
        stored[index, ..., -2] = inputs @ first[index] + model.noise * normals[..., -1]
        stored[index, ..., -1] = np.einsum("krd,kd->kr", inputs, walk[index])
    return World(first, walk, stored.reshape(sampling.seeds, -1, model.dim + 2))


def draw_blocks(model: DriftModel, sampling: Sampling, updates: int) -> Iterator[Draws]:
    """The draws of `updates` updates at a time, without end."""
    choosers, measurers = _generators(sampling, _CHOICES), _generators(sampling, _ROWS)
    shape = (sampling.seeds, updates)
    while True:
        choices = np.empty((*shape, model.batch))
        normals = None if sampling.rows else np.empty((*shape, model.dim + 1, model.batch))
        for index in range(sampling.seeds):
            choosers[index].random(out=choices[index])
            if normals is not None:
                measurers[index].standard_normal(out=normals[index])
        yield Draws(choices, normals)


def _balanced(normals: Floats) -> Floats:
    """Standard normals (seeds, tasks, dim), changed so that over all seeds they are orthonormal.

    An agent's expected error is quadratic in the teachers' steps. With their sample covariance
    made exact, the mean over seeds keeps its expectation and loses that source of variance. Tasks
    are taken in blocks where there are more of them than seeds × dim.
    """
    seeds, tasks, dim = normals.shape
    columns, size = normals.transpose(0, 2, 1).reshape(-1, tasks), seeds * dim
    for start in range(0, tasks, size):
        basis, triangle = np.linalg.qr(columns[:, start : start + size])
        columns[:, start : start + size] = basis * np.sign(np.diag(triangle)) * np.sqrt(size)
    return np.ascontiguousarray(columns.reshape(seeds, dim, tasks).transpose(0, 2, 1))


def _generators(sampling: Sampling, purpose: int) -> list[np.random.Generator]:
    entropies = ([sampling.seed, index, purpose] for index in range(sampling.seeds))
    return [np.random.Generator(np.random.SFC64(entropy)) for entropy in entropies]
