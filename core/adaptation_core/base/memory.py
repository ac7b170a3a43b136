"""Whether there is memory for a piece of work, asked before the work begins."""

import contextlib
from pathlib import Path

import numpy as np

_GROUP = Path("/sys/fs/cgroup")


def has_memory_for(size: int) -> bool:
    """Whether `size` more bytes fit under this process's limits, and in what Linux says is free."""
    try:
        np.empty(size, np.uint8)  # It is never touched, so it costs nothing.
    except (MemoryError, ValueError, OverflowError):
        return False
    with contextlib.suppress(OSError, ValueError, KeyError):
        if size > 1024 * _figures(Path("/proc/meminfo"))["MemAvailable:"]:
            return False
        return (
            size
            <= int((_GROUP / "memory.max").read_text()) - _figures(_GROUP / "memory.stat")["anon"]
        )
    return True


def _figures(path: Path) -> dict[str, int]:
    return {words[0]: int(words[1]) for words in map(str.split, path.read_text().splitlines())}
