"""The sliding window: least squares on the last few periods, and nothing of those before."""

from collections.abc import Sequence

import numpy as np

from adaptation_core.base import Floats
from adaptation_core.learning.forgetting.least_squares import least_squares
from adaptation_core.learning.forgetting.periods import Period


class Window:
    """Least squares on the rows of the last `window` periods that had any.

    Cut into blocks of `window` periods, a window is the end of the last whole block and the start
    of the next. Both are running sums, so a period costs the same whatever the window, and nothing
    is subtracted: a spike that has left the window leaves no rounding behind.

    Args:
        features: How many features the model has.
        window: The windows to run side by side.
    """

    def __init__(self, features: int, window: Sequence[int]) -> None:
        self._windows = list(window)
        self._history: list[Floats] = []
        self._starts = np.zeros((len(window), features + 1, features + 1))
        self._ends = [np.zeros((0, features + 1, features + 1))] * len(window)

    def observe(self, period: Period) -> None:
        """Learn from the next period."""
        self._history.append(period.moments)
        self._starts += self._history[-1]
        for place, window in enumerate(self._windows):
            if len(self._history) % window == 0:
                self._ends[place] = np.cumsum(self._history[: -window - 1 : -1], axis=0)[::-1]
                self._starts[place] = 0

    def predict(self, gap: int) -> Floats:
        """The coefficients for any later period, as (windows, features)."""
        moments = self._starts.copy()
        for place, (window, ends) in enumerate(zip(self._windows, self._ends, strict=True)):
            if len(ends):
                moments[place] += ends[len(self._history) % window]
        return least_squares(moments)[0]
