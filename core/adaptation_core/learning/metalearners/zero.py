"""No learning: the start that the others have to beat."""

from adaptation_core.charts.chart import ORANGE, Style
from adaptation_core.learning.metalearners.metalearner import Learner, free, origin

LEARNER = Learner(
    name="zero",
    meaning="starts from the flat line at zero",
    style=Style(ORANGE, "dashed", "square"),
    first=origin,
    cost=free,
)
