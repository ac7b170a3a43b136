"""The reading taken as it is, y = x. It never updates, so it is a level line on every plot."""

import numpy as np

from adaptation_core.charts.chart import GREY, Style
from adaptation_core.learning.metalearners.metalearner import Learner, Start, free

LEARNER = Learner(
    name="uncalibrated",
    meaning="takes the reading as it is (y = x) and never updates",
    style=Style(GREY, "dotted", "square", hollow=True),
    first=lambda training: Start(training.reading, np.zeros(2)),
    cost=free,
)
