"""MAML (Finn, Abbeel and Levine, 2017): descend the query loss through the support updates."""

import numpy as np

from adaptation_core.charts.chart import BLUE, Style
from adaptation_core.learning.metalearners.metalearner import (
    Learner,
    Start,
    Training,
    origin,
    query_gradient,
    query_gradient_cost,
)


def _direction(start: Start, training: Training) -> Start:
    return Start(query_gradient(start, training).line, np.zeros(2))


LEARNER = Learner(
    name="maml",
    meaning="starts from a line learned on the training tasks",
    style=Style(BLUE, "solid", "circle"),
    first=origin,
    cost=query_gradient_cost,
    direction=_direction,
)
