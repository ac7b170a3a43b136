"""First-order MAML: the query gradient at the adapted line, with each sensitivity taken as I."""

import numpy as np

from adaptation_core.charts.chart import VIOLET, Style
from adaptation_core.learning.metalearners.metalearner import (
    Learner,
    Start,
    Training,
    origin,
    query_gradient,
    query_gradient_cost,
)


def _direction(start: Start, training: Training) -> Start:
    return Start(query_gradient(start, training, first_order=True).line, np.zeros(2))


LEARNER = Learner(
    name="fomaml",
    meaning="learns like maml, but ignores how the update depends on the start",
    style=Style(VIOLET, "dotted", "diamond"),
    first=origin,
    cost=query_gradient_cost,
    direction=_direction,
)
