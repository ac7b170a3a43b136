"""No learning: the start that the others have to beat."""

from adaptation_core.adaptation.learners.shape import Learner, free, origin
from adaptation_core.charts.chart import ORANGE, Style

LEARNER = Learner(
    name="zero",
    meaning="starts from the flat line at zero",
    style=Style(ORANGE, "dashed", "square"),
    first=origin,
    cost=free,
)
