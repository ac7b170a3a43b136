"""A picture of our own drawing, to show what a permuted task does to an image."""

import numpy as np

from adaptation_core.base import Integers
from adaptation_core.experiments.images.tasks import permutations

SIDE = 32
_COLOURS = ("#bfe0f5", "#f6c945", "#2a6fa8", "#8a3b1f", "#ffffff", "#d8452f")


def boat() -> Integers:
    """A sailing boat under the sun, as each pixel's place among the colours, (SIDE, SIDE)."""
    y, x = np.indices((SIDE, SIDE))
    hull = (y >= 21) & (y <= 25) & (abs(x - 15.5) <= 32 - y)
    sail = (y <= 19) & (x >= 16) & (x - 16 <= (y - 4) * 0.65)
    jib = (y <= 19) & (x <= 14) & (14 - x <= (y - 8) * 0.7)
    mast = (x == 15) & (y >= 4) & (y <= 20)
    sun = (x - 26) ** 2 + (y - 5) ** 2 <= 11
    return np.select([hull | mast, sail, jib, sun, y >= 24], [3, 4, 5, 1, 2], 0)


def as_tasks(patch: int, count: int) -> list[Integers]:
    """The boat as each of `count` permuted tasks shows it."""
    orders = permutations(np.random.default_rng(0), SIDE, patch, count)
    return list(boat().ravel()[orders].reshape(count, SIDE, SIDE))


def picture_svg(pixels: Integers) -> str:
    """The pixels as SVG, with a path for each colour."""
    squares = (
        "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(pixels == place).tolist())
        for place in range(len(_COLOURS))
    )
    paths = (f'<path fill="{fill}" d="{d}"/>' for fill, d in zip(_COLOURS, squares, strict=True))
    return (
        f'<svg viewBox="0 0 {SIDE} {SIDE}" shape-rendering="crispEdges" aria-hidden="true">'
        f"{''.join(paths)}</svg>"
    )
