"""The sets that come as arrays: scikit-learn's digits, and CIFAR-10's binary batches."""

from typing import NamedTuple

import numpy as np

from adaptation_core.base import Flags, InputError, Integers
from adaptation_core.experiments.images.data.files import Entry
from adaptation_core.experiments.images.data.image_set import Pixels

_BATCHES = (*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin")
_RECORD = 1 + 3 * 32 * 32


class Arrays(NamedTuple):
    """Images, each one's label, and whether it is a test image."""

    pixels: Pixels
    labels: Integers
    is_test: Flags


def digits() -> Arrays:
    """The 1,797 handwritten digits of 8 × 8 pixels. Every fifth of each class is for testing."""
    from sklearn.datasets import load_digits

    loaded = load_digits()
    labels, is_test = loaded.target.astype(np.int64), np.zeros(len(loaded.target), dtype=bool)
    for label in range(10):
        is_test[np.flatnonzero(labels == label)[4::5]] = True
    return Arrays((15 * loaded.images[:, None]).astype(np.uint8), labels, is_test)


def is_cifar(folder: Entry) -> bool:
    """Whether a folder has any of CIFAR-10's batches. Its pickled version is refused."""
    names = folder.entries()
    if "data_batch_1" in names:
        raise InputError(
            f"{folder.path} is CIFAR-10's Python version, whose pickles can run code. Use its "
            "binary version, cifar-10-binary.tar.gz."
        )
    return any(name in names for name in _BATCHES)


def cifar(folder: Entry) -> Arrays:
    """The six batches. A record is a label byte, then the red, green and blue planes."""
    batches = []
    for name in _BATCHES:
        if (file := folder.entries().get(name)) is None:
            raise InputError(f"{folder.path / name} is missing.")
        content = np.frombuffer(file.read(), np.uint8)
        if not len(content) or len(content) % _RECORD:
            raise InputError(
                f"{file.path} is cut short: its {len(content):,} bytes are no whole number of "
                f"records of {_RECORD:,}."
            )
        batches.append(records := content.reshape(-1, _RECORD))
        if records[:, 0].max() > 9:
            worst = int(records[:, 0].argmax())
            raise InputError(
                f"Record {worst + 1:,} of {file.path} has the label {records[worst, 0]}, where "
                "CIFAR-10's are 0 to 9."
            )
    labels = np.concatenate([one[:, 0] for one in batches]).astype(np.int64)
    pixels = np.concatenate([one[:, 1:] for one in batches]).reshape(-1, 3, 32, 32)
    return Arrays(pixels, labels, np.arange(len(labels)) >= len(labels) - len(batches[-1]))
