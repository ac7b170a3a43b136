"""Meta-SGD (Li, Zhou, Chen and Li, 2017): MAML that also learns one rate for each parameter."""

from adaptation_core.charts.chart import OCHRE, Style
from adaptation_core.learning.metalearners.metalearner import (
    Learner,
    origin,
    query_gradient,
    query_gradient_cost,
)

LEARNER = Learner(
    name="meta-sgd",
    meaning="learns a start, and one rate each for slope and intercept",
    style=Style(OCHRE, "dashdot", "hex"),
    first=origin,
    cost=query_gradient_cost,
    direction=query_gradient,
)
