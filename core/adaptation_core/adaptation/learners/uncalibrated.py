"""The reading taken as it is, y = x. It never updates, so it is a level line on every plot."""

import numpy as np

from adaptation_core.adaptation.learners.shape import Learner, Start, free
from adaptation_core.charts.chart import GREY, Style

LEARNER = Learner(
    name="uncalibrated",
    meaning="takes the reading as it is (y = x) and never updates",
    style=Style(GREY, "dotted", "square", hollow=True),
    first=lambda training: Start(training.reading, np.zeros(2)),
    cost=free,
)
