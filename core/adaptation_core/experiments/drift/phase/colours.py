"""The one colour scale of transfer efficiency. It is fixed, so that any two panels compare.

Orange is a loss and blue a gain, which the common colour blindnesses keep apart. Both darken with
the logarithm of the size. The middle is a grey that is neither theme's paper.
"""

import numpy as np

from adaptation_core.base import Floats
from adaptation_core.charts.chart import ColourScale

SMALLEST, LARGEST = 1e-5, 10.0
STATEMENT = (
    "Blue is a gain and orange a loss, on one logarithmic scale for all panels: "
    "from ±0.00001, the palest, to ±10, the darkest."
)

_SHADES = 18
_MIDDLE = "#dddddd"
_LOSS = ((248, 226, 200), (240, 158, 76), (166, 66, 6))
_GAIN = ((208, 227, 244), (112, 172, 218), (22, 90, 164))


def _ramp(stops: tuple[tuple[int, int, int], ...]) -> list[str]:
    places, known = np.linspace(0, 1, _SHADES), np.linspace(0, 1, len(stops))
    channels = [np.interp(places, known, channel) for channel in zip(*stops, strict=True)]
    return ["#" + bytes(map(round, shade)).hex() for shade in zip(*channels, strict=True)]


SCALE = ColourScale(
    "Average error saved by keeping (transfer efficiency)",
    (*reversed(_ramp(_LOSS)), _MIDDLE, *_ramp(_GAIN)),
    ("−10", "−0.01", "0", "+0.01", "+10"),
)


def colour(values: Floats) -> list[str]:
    """Each value's colour. Only 0 is grey: the smallest gain or loss still shows its sign."""
    size = np.log(np.maximum(np.abs(values), SMALLEST) / SMALLEST) / np.log(LARGEST / SMALLEST)
    shade = np.clip(np.ceil(size * _SHADES), 1, _SHADES) * np.sign(values)
    return [SCALE.colours[index] for index in (_SHADES + shade).astype(np.int64).tolist()]


def count_clipped(values: Floats) -> int:
    """How many values lie past the darkest colours."""
    return int((np.abs(values) > LARGEST).sum())
