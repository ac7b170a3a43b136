"""Driving steps against a workspace folder, for the commands and the Python API."""

import contextlib
import io
import os
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import platformdirs

from adaptation_core.base import Floats, InputError, Progress, Steps, T, finish, source_id
from adaptation_core.base.files import write_whole
from adaptation_core.evidence import gate
from adaptation_core.evidence.ledger.file_store import FileStore
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_core.evidence.result import Result
from adaptation_core.experiments.experiment import Request

WORKSPACE_VARIABLE = "ADAPTATION_STUDIO_WORKSPACE"


class Driver:
    """Runs steps against the ledger in a workspace folder.

    The folder is the one given, else the environment's, else the user's data folder.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        default = platformdirs.user_data_dir("adaptation-studio", appauthor=False)
        self.folder = Path(folder or os.environ.get(WORKSPACE_VARIABLE) or default).expanduser()
        if os.path.isfile(self.folder):  # noqa: PTH113 (it never raises)
            raise InputError(f"The workspace {self.folder} is a file, and has to be a folder.")
        self.store = FileStore(self.folder.absolute())

    def run(self, steps: Steps[T], progress: Callable[[Progress], None] | None = None) -> T:
        """Drive steps to their end."""
        return finish(steps, self.store.transact, progress)

    def ledger(self) -> Ledger:
        """The ledger as it is stored now."""
        return self.store.transact(gate.READ.transaction)

    def evaluate(
        self, requests: Sequence[Request], opening: Collection[str] = (), open_all: bool = False
    ) -> Steps[Result]:
        """Pass requests through the gate. Work that was interrupted goes on where it stopped."""
        caches = [DiskCache(self.folder / "unfinished", request) for request in requests]
        resumable = [replace(one, cache=kept) for one, kept in zip(requests, caches, strict=True)]
        result = yield from gate.evaluate(resumable, opening, open_all=open_all)
        for cache in caches:
            shutil.rmtree(cache.folder, ignore_errors=True)
        return result


class DiskCache(dict[str, Floats]):
    """Finished pieces of one request, each also in a file. Losing a file only costs time."""

    def __init__(self, root: Path, request: Request) -> None:
        self.folder = root / f"{request.config_id}-{source_id()}"
        with contextlib.suppress(OSError):
            for path in self.folder.glob("*.npy"):
                with contextlib.suppress(OSError, ValueError, EOFError):
                    super().__setitem__(path.stem, np.load(path))

    def __setitem__(self, key: str, array: Floats) -> None:
        super().__setitem__(key, array)
        np.save(buffer := io.BytesIO(), array)
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            write_whole(self.folder / f"{key}.npy", buffer.getvalue())
