"""What the benchmarks share: timing, child processes, and one table of figures and targets."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Usage(NamedTuple):
    """What a whole process took."""

    seconds: float
    megabytes: float
    exit_code: int


def median_seconds(work: Callable[[], Any], repeats: int = 21) -> float:
    """The median time of `work`, after one call to warm it."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run_process(command: Sequence[str], **options: Any) -> Usage:
    """Run a command quietly, and measure its time and peak memory (Linux and macOS)."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen(command, **{**quiet, **options})
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Usage(time.perf_counter() - start, megabytes, child.returncode)


class Figures:
    """Prints each figure as a Markdown row, and remembers whether a target was missed."""

    def __init__(self) -> None:
        self.missed = False
        print("| measure | figure | target | |\n|---|---|---|---|", flush=True)

    def add(
        self,
        measure: str,
        value: float,
        unit: str,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        """One figure. With no target it is a baseline."""
        target = verdict = ""
        if at_most is not None:
            target, verdict = f"≤ {at_most:,g} {unit}", "met" if value <= at_most else "MISSED"
        if at_least is not None:
            target, verdict = f"≥ {at_least:,g} {unit}", "met" if value >= at_least else "MISSED"
        self.missed |= verdict == "MISSED"
        figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        print(f"| {measure} | {figure} {unit} | {target} | {verdict} |", flush=True)

    def finish(self) -> None:
        """Exit 1 if a target was missed."""
        sys.exit(self.missed)
