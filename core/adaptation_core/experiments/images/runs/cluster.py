"""Handing runs to a Dask scheduler, which gives a lost worker's runs to the others."""

import contextlib
import functools
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from adaptation_core.base import Floats, InputError, StudioError, finish, plural, quote, source_id
from adaptation_core.experiments.images.data.image_set import ImageSet
from adaptation_core.experiments.images.runs.local import Finished, Underway, run_here
from adaptation_core.experiments.images.settings import ImageSettings, Trial

_CONNECTING_SECONDS = 10
_POLLING_SECONDS = 0.2
_OPENING = threading.Lock()
_KEPT = "The finished runs are kept, and the same command goes on from them."


def run_on_cluster(
    address: str, data: Path | None, settings: ImageSettings, trials: Sequence[Trial]
) -> Iterator[Underway | Finished]:
    """Have the workers do the runs, the longest first. Each reads the images at `data` itself."""
    from distributed import KilledWorker

    shared = settings.values(), data and str(data.absolute()), source_id()
    with _connected(address) as client:
        waiting = {
            client.submit(work, *shared, tuple(trial), priority=trial.duration, pure=False): trial
            for trial in trials
        }
        try:
            while waiting:
                yield Underway(0, plural(len(client.nthreads()), "worker"))
                time.sleep(_POLLING_SECONDS)
                for future in [one for one in waiting if one.done()]:
                    if (counts := _gathered(future)) is not None:
                        yield Finished(waiting.pop(future), counts)
        except KilledWorker as error:
            raise StudioError(
                f"Several workers died on one run, perhaps for lack of memory. {_KEPT}"
            ) from error
        except (CancelledError, OSError) as error:
            raise StudioError(f"The scheduler at {address} was lost. {_KEPT}") from error


def work(values: dict[str, Any], data: str | None, source: str, trial: tuple[Any, ...]) -> Floats:
    """One run on a worker, which must have the client's code and the client's images."""
    if source != source_id():
        raise InputError(
            f"A worker has the source {source_id()}, and this is {source}. Install the same "
            "version of Adaptation Studio on every worker."
        )
    settings = ImageSettings(**values)
    with _OPENING:
        which = settings.benchmark, settings.tasks, settings.side, settings.classes
        images = _opened(data, *which, settings.checksum)
    reports = run_here(images, settings, [Trial(*trial)])
    return next(report.counts for report in reports if isinstance(report, Finished))


@functools.lru_cache(maxsize=1)
def _opened(
    data: str | None, benchmark: str, tasks: int, side: int, classes: int, checksum: str
) -> ImageSet:
    from adaptation_core.experiments.images.data.opening import open_images

    settings = ImageSettings(
        benchmark=benchmark, tasks=tasks, side=side, classes=classes, patch=0, seeds=1
    )
    advice = "Every worker needs the same images at the same path."
    try:
        images = finish(open_images(Path(data) if data else None, settings, lambda words: None))
    except InputError as error:
        raise InputError(f"On a worker: {error} {advice}") from error
    if images.checksum != checksum:
        raise InputError(f"A worker's images at {data} are not {checksum}. {advice}")
    return images


def _gathered(future: Any) -> Floats | None:
    """A run's counts, or None if its worker died with them, so that it is being done again."""
    try:
        return future.result(timeout=1)
    except TimeoutError:
        return None
    except ImportError as error:
        raise InputError(
            f"A worker lacks {error.name}. Install the studio with its extra images on each."
        ) from error


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {quote(address, 80)}. Start one with `dask scheduler`, "
            "and give its address, such as tcp://HOST:8786."
        ) from error
    with client:
        yield client
