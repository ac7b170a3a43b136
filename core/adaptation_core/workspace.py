"""The Python API: the commands' experiments, through the same gate and the same ledger."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from adaptation_core.base.arrays import Backend
from adaptation_core.base.errors import InputError
from adaptation_core.base.files import check_writable, read_within, save
from adaptation_core.base.steps import Steps
from adaptation_core.base.tables.table import Table
from adaptation_core.base.wording import quote, suggest
from adaptation_core.catalog import find_experiment
from adaptation_core.datasets.loaders import Source
from adaptation_core.datasets.readers.columns import Columns
from adaptation_core.datasets.readers.reader import read_file, read_sheet
from adaptation_core.driver import Driver
from adaptation_core.evidence import gate
from adaptation_core.evidence.bundles.archive import MAX_BUNDLE_BYTES
from adaptation_core.evidence.bundles.export import export_bundle, record_export
from adaptation_core.evidence.result import Result
from adaptation_core.experiments.curves.experiment import curves_for
from adaptation_core.experiments.experiment import Request
from adaptation_core.experiments.sweeps import sweep_requests
from adaptation_core.replay import Replay, replay
from adaptation_core.studies import running as studies
from adaptation_core.studies.designs.design import ReadSheet

File = str | os.PathLike[str]
Values = Mapping[str, Any] | None


class Workspace:
    """A ledger, and the experiments that answer to it. The page and the commands share it.

    `settings` maps setting names to values. `data` is a file of measurements, and `columns` says
    what its columns mean: `task`, `x`, `y`, `time`, `group`, `split`, `role`, `missing`,
    `decimal` and `dates`. `sweep` maps setting names to lists of values.

    >>> workspace = Workspace()
    >>> result = workspace.curves(open=["linear-near"])
    >>> row = result.table.where(task="linear-near", initialization="maml", updates=0)
    >>> round(float(row["query_mse"][0]), 4)
    0.0706
    """

    def __init__(self, folder: File | None = None) -> None:
        self._driver = Driver(folder)

    def tasks(
        self, settings: Values = None, *, data: File | None = None, columns: Values = None
    ) -> Table:
        """The tasks and their evidence status. It opens nothing."""
        return gate.statuses(_curves_request(settings, data, columns).data, self._driver.ledger())

    def curves(
        self,
        settings: Values = None,
        *,
        data: File | None = None,
        columns: Values = None,
        open: Iterable[str] = (),
        open_all: bool = False,
        sweep: Values = None,
        backend: Backend = "numpy",
    ) -> Result:
        """Adaptation curves of the training tasks and the opened ones. Opening is for good."""
        source = file_source(data, columns)
        requests = sweep_requests(curves_for(source), source, settings, sweep, backend)
        return self._evaluate(requests, open, open_all)

    def stream(
        self,
        data: File,
        settings: Values = None,
        *,
        columns: Values = None,
        open: Iterable[str] = (),
        open_all: bool = False,
    ) -> Result:
        """Error against window for one sensor's record. Its last part is sealed until opened."""
        requests = sweep_requests(find_experiment("stream"), file_source(data, columns), settings)
        return self._evaluate(requests, open, open_all)

    def phase(self, settings: Values = None, *, backend: Backend = "jax") -> Result:
        """A phase diagram; the settings `diagram` and `engine` choose which, and how."""
        return self._run("phase", settings, backend)

    def trajectory(self, settings: Values = None, *, backend: Backend = "jax") -> Result:
        """The agents' error over time, for one cell of a phase diagram."""
        return self._run("trajectory", settings, backend)

    def deep(self, settings: Values = None, *, backend: Backend = "jax") -> Result:
        """The rate sweep on deep linear networks."""
        return self._run("deep", settings, backend)

    def freeze(
        self, settings: Values = None, *, data: File | None = None, columns: Values = None
    ) -> str:
        """Record these settings as final, and return their `config_id`. It seals nothing."""
        request = _curves_request(settings, data, columns)
        self._driver.run(gate.record(gate.freeze(request)))
        return request.config_id

    def declare_study(
        self, settings: Values = None, *, data: File | None = None, columns: Values = None
    ) -> str:
        """Declare a study of a generated family, or of a file's sealed tasks. Returns its name."""
        return self._driver.run(studies.declare(file_source(data, columns), settings or {}))

    def run_study(
        self, name: str = "", *, data: File | None = None, backend: Backend = "numpy"
    ) -> Result:
        """Run a study (by default the latest) once. Every later call gives the same result."""
        return self._result(studies.run_study(name, sheet_reader(data), backend))

    def replay(self, bundle: File, *, backend: Backend | None = None) -> Replay:
        """Compute a bundle again and compare. That exposes its tasks in this ledger."""
        return self._driver.run(replay(read_within(Path(bundle), MAX_BUNDLE_BYTES), backend))

    def _evaluate(
        self, requests: Sequence[Request], opening: Iterable[str] = (), open_all: bool = False
    ) -> Result:
        names = [opening] if isinstance(opening, str) else [str(name) for name in opening]
        return self._result(self._driver.evaluate(requests, names, open_all))

    def _run(self, name: str, settings: Values, backend: Backend) -> Result:
        return self._evaluate(
            sweep_requests(find_experiment(name), Source(), settings, backend=backend)
        )

    def _result(self, steps: Steps[Result]) -> Result:
        return replace(self._driver.run(steps), writer=self._save)

    def _save(self, result: Result, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".zip"):
            raise InputError(f"{path} must end in .csv (a table) or .zip (a bundle).")
        check_writable(path)
        if path.suffix.lower() == ".zip":
            save(path, self._driver.run(export_bundle(result)))
        else:
            self._driver.run(record_export(result, "table"))
            save(path, result.table.to_csv().encode())


def file_source(data: File | None, columns: Values) -> Source:
    """The tasks of a file, or with no file the lesson's."""
    given, known = dict(columns or {}), [field.name for field in fields(Columns)]
    for key in sorted(set(given) - set(known)):
        raise InputError(f"Unknown column option {quote(key)}. {suggest(key, known)}")
    if data is None:
        if given:
            raise InputError(
                f"The option {next(iter(given))} describes a data file, and none was given."
            )
        return Source()
    options = Columns(**given)
    return Source(sheet=read_sheet(read_file(data), options.encoding), columns=options)


def sheet_reader(data: File | None) -> ReadSheet:
    """Reads a study's file, once the ledger has said with which options."""
    return None if data is None else lambda columns: read_sheet(read_file(data), columns.encoding)


def _curves_request(settings: Values, data: File | None, columns: Values) -> Request:
    source = file_source(data, columns)
    return sweep_requests(curves_for(source), source, settings)[0]
