"""The Python API: the commands' experiments, through the same gate and the same ledger."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from adaptation_core.base.errors import InputError
from adaptation_core.base.files import check_writable, read_within, save
from adaptation_core.base.tables.table import Table
from adaptation_core.base.wording import quote, suggest
from adaptation_core.datasets.readers.columns import Columns
from adaptation_core.datasets.readers.reader import read_file, read_sheet
from adaptation_core.driver import Driver
from adaptation_core.evidence import gate
from adaptation_core.evidence.bundles.archive import MAX_BUNDLE_BYTES
from adaptation_core.evidence.bundles.export import export_bundle, record_export
from adaptation_core.evidence.bundles.replay import Replay, replay
from adaptation_core.evidence.result import Outcome
from adaptation_core.experiments.experiment import Backend, Request
from adaptation_core.experiments.sweeps import Source, swept
from adaptation_core.studies import running as studies

File = str | os.PathLike[str]
Values = Mapping[str, Any] | None


class Result:
    """An experiment's tables, by name, with the sentence that says what they support.

    `table` is the main one. After a sweep, `config_id` is the first configuration's.
    """

    def __init__(self, outcome: Outcome, driver: Driver) -> None:
        self._outcome, self._driver = outcome, driver
        self.tables: dict[str, Table] = outcome.tables
        self.table: Table = outcome.table
        self.claim: str = outcome.claim
        self.notices: tuple[str, ...] = outcome.notices
        self.config_id: str = outcome.request.config_id
        self.source_id: str = outcome.runs[0].source_id

    def __repr__(self) -> str:
        return f"<Result {self.config_id}: {', '.join(self.tables)}>"

    def save(self, path: File) -> None:
        """Write the main table to a `.csv`, or a bundle that replays elsewhere to a `.zip`."""
        path = Path(path)
        if path.suffix.lower() not in (".csv", ".zip"):
            raise InputError(f"{path} must end in .csv (a table) or .zip (a bundle).")
        check_writable(path)
        if path.suffix.lower() == ".zip":
            save(path, self._driver.run(export_bundle(self._outcome)))
        else:
            self._driver.run(record_export(self._outcome, "table"))
            save(path, self.table.to_csv().encode())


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
        return self._run(source, source.curves, settings, sweep, backend, open, open_all)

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
        source = file_source(data, columns)
        return self._run(source, "stream", settings, None, "numpy", open, open_all)

    def phase(self, settings: Values = None, *, backend: Backend = "jax") -> Result:
        """A phase diagram; the settings `diagram` and `engine` choose which, and how."""
        return self._run(Source(), "phase", settings, None, backend)

    def trajectory(self, settings: Values = None, *, backend: Backend = "jax") -> Result:
        """The agents' error over time, for one cell of a phase diagram."""
        return self._run(Source(), "trajectory", settings, None, backend)

    def deep(self, settings: Values = None, *, backend: Backend = "jax") -> Result:
        """The rate sweep on deep linear networks."""
        return self._run(Source(), "deep", settings, None, backend)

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
        steps = studies.run_study(name, file_source(data, None).sheet, backend)
        return Result(self._driver.run(steps), self._driver)

    def replay(self, bundle: File, *, backend: Backend | None = None) -> Replay:
        """Compute a bundle again and compare. That exposes its tasks in this ledger."""
        return self._driver.run(replay(read_within(Path(bundle), MAX_BUNDLE_BYTES), backend))

    def _run(
        self,
        source: Source,
        experiment: str,
        settings: Values,
        sweep: Values,
        backend: Backend,
        opening: Iterable[str] = (),
        open_all: bool = False,
    ) -> Result:
        requests = source.requests(experiment, swept(experiment, settings or {}, sweep), backend)
        names = [opening] if isinstance(opening, str) else [str(name) for name in opening]
        steps = self._driver.evaluate(requests, names, open_all)
        return Result(self._driver.run(steps), self._driver)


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
    return Source(sheet=read_sheet(read_file(Path(data))), columns=Columns(**given))


def _curves_request(settings: Values, data: File | None, columns: Values) -> Request:
    source = file_source(data, columns)
    return source.request(source.curves, swept(source.curves, settings or {})[0])
