"""A set of labelled images, each read by its number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adaptation_core.base import Floats, Integers

Pixels = NDArray[np.uint8]
"""Images as (images, channels, side, side)."""

MOST_HELD_BYTES = 200_000_000
"""The pixels that are kept in memory. CIFAR-10 has 184 MB; a larger set is read in batches."""

_SAMPLED_VALUES = 8_000_000


class Split(NamedTuple):
    """The numbers of one folder's training images and test images."""

    train: Integers
    test: Integers


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Images, with their labels and their places.

    Attributes:
        read: Gives the images of these numbers.
        held: All the images, if they are few enough to keep in memory.
        shape: One image's (channels, side, side).
        labels: Each image's class, from 0, as (images,).
        splits: One for each task of `folders`, and otherwise just one.
        checksum: Names the images, their labels and their places, wherever they are stored.
        repeated: How many training images were left out because they are test images too.
    """

    read: Callable[[Integers], Pixels]
    held: Pixels | None
    shape: tuple[int, int, int]
    labels: Integers
    splits: Sequence[Split]
    checksum: str
    repeated: int

    @property
    def classes(self) -> int:
        """The number of classes."""
        return int(self.labels.max()) + 1

    @cached_property
    def statistics(self) -> tuple[Floats, Floats]:
        """Each channel's mean and standard deviation in [0, 1], over first training images."""
        sample = self.read(
            spaced(self.splits[0].train, _SAMPLED_VALUES // int(np.prod(self.shape)))
        )
        mean, spread = sample.mean(axis=(0, 2, 3)), sample.std(axis=(0, 2, 3))
        return mean / 255, np.maximum(spread, 1) / 255


def spaced(numbers: Integers, most: int) -> Integers:
    """Up to `most` of the numbers, evenly spaced. With 0, all of them."""
    count = min(most or len(numbers), len(numbers))
    return numbers[np.arange(count) * len(numbers) // count]
