"""Least-squares lines through a sliding window of periods, and their error on the next period.

A window costs the same whatever its length. No sum is ever subtracted from a running total, and
every sum is measured from a row inside its own window, so neither x in the millions nor a spike
that has left the window costs any digits.
"""

from typing import NamedTuple

import numpy as np

from adaptation_core.base import Flags, Floats, Integers


class Lines(NamedTuple):
    """Least-squares lines, one for each period or window.

    A line's centre is `anchor + offset`, where the anchor is one of its rows. `spread` is the sum
    of squares of x about that centre: 0, as is the slope, with fewer than two distinct x.
    """

    rows: Floats
    anchor_x: Floats
    anchor_y: Floats
    offset_x: Floats
    offset_y: Floats
    spread: Floats
    slope: Floats

    @property
    def intercept(self) -> Floats:
        """Each line's value at x = 0."""
        return (self.anchor_y + self.offset_y) - self.slope * (self.anchor_x + self.offset_x)

    @property
    def is_mean_only(self) -> Flags:
        """Where the line is only the mean y."""
        return self.spread == 0

    def part(self, start: int | None, stop: int | None = None) -> "Lines":
        """A slice of the lines."""
        return Lines(*(values[start:stop] for values in self))


class Periods(NamedTuple):
    """All that predictions need of each period: its own line, and its MSE about that line."""

    lines: Lines
    own_mse: Floats


def summarize(x: Floats, y: Floats, starts: Integers) -> Periods:
    """Fit a least-squares line to each period alone.

    Args:
        x, y: The record's rows (rows,), in the order of their periods.
        starts: The position of each period's first row, as (periods,).
    """
    first = starts.astype(np.intp)
    rows = np.diff(first, append=len(x))

    def centred(values: Floats) -> tuple[Floats, Floats]:
        from_anchor = values - np.repeat(values[first], rows)
        offset = np.add.reduceat(from_anchor, first) / rows
        return offset, from_anchor - np.repeat(offset, rows)

    (offset_x, dx), (offset_y, dy) = centred(x), centred(y)
    spread = np.add.reduceat(dx * dx, first)
    slope = _slope(np.add.reduceat(dx * dy, first), spread)
    own_mse = np.add.reduceat((dy - np.repeat(slope, rows) * dx) ** 2, first) / rows
    lines = Lines(rows.astype(np.float64), x[first], y[first], offset_x, offset_y, spread, slope)
    return Periods(lines, own_mse)


def window_lines(periods: Lines, window: int) -> Lines:
    """For each period, the line through it and the up to `window` - 1 periods before it.

    Cut into blocks of `window` periods, a window is the end of one block and the start of the
    next. Both are cumulative sums, measured from the first row of that next block.

    Args:
        periods: Each period's own line, from `summarize`.
        window: How many periods a line is fitted to, at most.

    Returns:
        One line for each period, which is its window's last.
    """
    count = len(periods.rows)
    window = min(window, count)
    blocks = Lines(*(_in_blocks(values, window) for values in periods))
    anchor_x, anchor_y = blocks.anchor_x[:, :1], blocks.anchor_y[:, :1]
    sums = np.cumsum(_sums(blocks, anchor_x, anchor_y), axis=2)
    before = Lines(*(values[:-1, :0:-1] for values in blocks))
    sums[:, 1:, :-1] += np.cumsum(_sums(before, anchor_x[1:], anchor_y[1:]), axis=2)[:, :, ::-1]

    rows, sum_x, sum_y, sum_xx, sum_xy = sums.reshape(5, -1)[:, :count]
    offset_x, offset_y = sum_x / rows, sum_y / rows
    spread = np.maximum(sum_xx - sum_x * offset_x, 0)
    slope = _slope(sum_xy - sum_x * offset_y, spread)
    anchor_x, anchor_y = (np.repeat(anchor, window)[:count] for anchor in (anchor_x, anchor_y))
    return Lines(rows, anchor_x, anchor_y, offset_x, offset_y, spread, slope)


def next_period_mse(periods: Periods, fitted: Lines) -> Floats:
    """The MSE of each period after the first, under the line `fitted` for the period before it.

    It is a sum of three squares: the period's own error, the tilt and the shift between the lines.

    Args:
        fitted: One line for each period, from `window_lines`.

    Returns:
        The errors, as (periods - 1,).
    """
    own, used = periods.lines.part(1), fitted.part(0, -1)
    gap_x = (own.anchor_x - used.anchor_x) + (own.offset_x - used.offset_x)
    gap_y = (own.anchor_y - used.anchor_y) + (own.offset_y - used.offset_y)
    tilt = own.spread / own.rows * (own.slope - used.slope) ** 2
    return periods.own_mse[1:] + tilt + (gap_y - used.slope * gap_x) ** 2


def _in_blocks(values: Floats, window: int) -> Floats:
    return np.concatenate([values, np.zeros(-len(values) % window)]).reshape(-1, window)


def _sums(periods: Lines, anchor_x: Floats, anchor_y: Floats) -> Floats:
    """Each period's sums of 1, x, y, x² and xy, measured from an anchor."""
    dx = (periods.anchor_x - anchor_x) + periods.offset_x
    dy = (periods.anchor_y - anchor_y) + periods.offset_y
    sum_x, spread = periods.rows * dx, periods.spread
    sum_xx, sum_xy = spread + sum_x * dx, spread * periods.slope + sum_x * dy
    return np.stack([periods.rows, sum_x, periods.rows * dy, sum_xx, sum_xy])


def _slope(cross: Floats, spread: Floats) -> Floats:
    return np.divide(cross, spread, out=np.zeros_like(cross), where=spread > 0)
