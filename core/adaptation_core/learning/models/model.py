"""The interface of a model, and the wider one of a model that is linear in its parameters.

Parameters are an array whose last axis has the model's P numbers. The axis before it, if there is
one, has an entry for each task of a batch.
"""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

from adaptation_core.base import Floats, Integers
from adaptation_core.learning.scale import Scale


class Batch(Protocol):
    """One set of rows for each of several tasks, in the form that a model computes on.

    It is a named tuple of arrays, each with the tasks on its first axis.
    """

    @property
    def rows(self) -> Integers:
        """Each task's number of rows."""

    def __iter__(self) -> Iterator[Any]: ...


B = TypeVar("B", bound=Batch)


class Model(Protocol[B]):
    """A predictor with a squared-error loss. It is hashable, so that JAX can compile for it."""

    def initial(self) -> Floats:
        """The parameters (P,) from which learning begins."""

    def batch(self, x: Floats, y: Floats, counts: Integers) -> B:
        """The batch of rows that lie end to end, `counts[t]` of them for task t, and none 0."""

    def predict(self, parameters: Floats, x: Floats) -> Floats:
        """The predictions (..., rows) of parameters (..., P) at x, (rows,) or (rows, inputs)."""

    def error(self, parameters: Floats, batch: B) -> Floats:
        """Each task's mean squared error (..., tasks). JAX must be able to trace it."""

    def gradient(self, parameters: Floats, batch: B) -> Floats:
        """The gradient (tasks, P) of each task's loss, which is half its `error`."""

    def hessian_product(self, parameters: Floats, batch: B, vectors: Floats) -> Floats:
        """The Hessian of each task's loss times that task's vector, as (tasks, P)."""


class LinearModel(Model[B], Protocol[B]):
    """A model whose loss is quadratic, so that its best fit and its stability have closed forms."""

    @property
    def parameter_names(self) -> tuple[str, ...]:
        """The names of the columns that hold its parameters."""

    def hessian(self, batch: B) -> Floats:
        """H = XᵀX/n for each task, as (tasks, P, P)."""

    def top_eigenvalue(self, batch: B, rates: Floats) -> Floats:
        """Each task's largest eigenvalue of diag(rates)·H. Updates converge where it is below 2."""

    def floor(self, batch: B) -> Floats:
        """The least error that any parameters have on each task."""

    def least_squares(self, batch: B) -> Floats:
        """The parameters (P,) that best fit all the batch's rows together."""

    def with_zero_targets(self, batch: B) -> B:
        """The batch with every y at zero."""

    def identity(self, scale: Scale) -> Floats:
        """The scaled parameters (P,) that predict y = x in the data's own units."""

    def unscaled(self, parameters: Floats, scale: Scale) -> Floats:
        """Scaled parameters (..., P) in the data's own units."""

    def magnitudes(self, batch: B, y_size: float, scale: Scale) -> tuple[Floats, Floats]:
        """The natural size (P,) of the parameters where y has that size: scaled, then unscaled."""
