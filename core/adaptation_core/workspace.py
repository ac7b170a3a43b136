"""The Python API: the commands' experiments, through the same gate and the same ledger."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from adaptation_core.base import FASTEST, Backend, InputError, Steps, Table, quote, suggest
from adaptation_core.base.files import check_writable, read_within, save
from adaptation_core.catalog import find_experiment
from adaptation_core.datasets.loaders import Source
from adaptation_core.datasets.readers.columns import Columns
from adaptation_core.datasets.readers.reader import read_file, read_sheet
from adaptation_core.driver import Driver
from adaptation_core.evidence import gate
from adaptation_core.evidence.bundles.archive import MAX_BUNDLE_BYTES
from adaptation_core.evidence.bundles.export import export_bundle, record_export
from adaptation_core.evidence.bundles.size import check_study_memory
from adaptation_core.evidence.result import Result
from adaptation_core.evidence.status import statuses
from adaptation_core.experiments.curves.experiment import curves_for
from adaptation_core.experiments.experiment import Request
from adaptation_core.experiments.sweeps import sweep_requests
from adaptation_core.replay import Replay, replay
from adaptation_core.studies import running as studies
from adaptation_core.studies.designs.design import ReadSheet

File = str | os.PathLike[str]
Values = Mapping[str, Any] | None


class Workspace:
    """A folder with a ledger, and the experiments that record in it.

    The page and the commands use the same ledger, so a task that is opened here is opened there.

    Args:
        folder: Where the ledger is kept. By default it is the folder that the environment variable
            ADAPTATION_STUDIO_WORKSPACE names, or else the user's data folder.

    Every method raises `InputError` for bad input, and `LedgerError` where the ledger is damaged
    or cannot be written. In neither case is a task spent.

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
        """List the tasks and their evidence status. It opens nothing.

        Args:
            settings, data, columns: As for `curves`.

        Returns:
            A row for each task: `task`, `split`, `evidence`, `reason`, `family`, `rows` and
            `fingerprint`.
        """
        return statuses(self._curves_request(settings, data, columns).data, self._driver.ledger())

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
        """Measure each start's query error after each budget of updates.

        Training tasks and opened tasks are shown. An opened task is development evidence for good.

        Args:
            settings: Values by setting name (docs/settings.md). Others keep their defaults.
            data: A CSV, TSV or xlsx file of measurements. With none, the lesson's tasks are used.
            columns: The file's header for `task`, `x`, `y`, `time`, `group`, `split` and `role`,
                and the options `ignore`, `missing`, `decimal`, `dates` and `encoding`.
            open: Names of held-out tasks to open.
            open_all: Whether to open every held-out task.
            sweep: Lists of values by setting name. Every combination is run, and they are stacked.
            backend: "numpy" or "jax". They agree to rounding.

        Returns:
            The tables `curves` (a row for each task, start and budget), `starts`, `costs` and
            `targets`.
        """
        source = self._source(data, columns)
        requests = sweep_requests(curves_for(source), source, settings, sweep, backend)
        return self._evaluate(requests, data, open, open_all)

    def stream(
        self,
        data: File,
        settings: Values = None,
        *,
        columns: Values = None,
        open: Iterable[str] = (),
        open_all: bool = False,
    ) -> Result:
        """Measure how the error of one sensor's calibration depends on the history that it keeps.

        The window is chosen on the first 70% of the periods. The rest is sealed until opened.

        Args:
            data: A file with one sensor's record, which needs a time column.
            settings: `period` and `windows`.
            columns: As for `curves`.
            open: ["held-out"] records the chosen window, then opens the last part for good.
            open_all: Whether to do the same.

        Returns:
            The tables `windows` (a row for each window and part) and `lines` (for each period).
        """
        requests = sweep_requests(find_experiment("stream"), file_source(data, columns), settings)
        return self._evaluate(requests, data, open, open_all)

    def phase(self, settings: Values = None, *, backend: Backend = FASTEST) -> Result:
        """Compute a phase diagram: where keeping old tasks beats learning from the current one.

        Args:
            settings: Values by setting name. `diagram` chooses duration or window against drift,
                and `engine` the closed form or a simulation.
            backend: What runs a simulation: "numpy", or by default "jax" where it is installed.

        Returns:
            The tables `cells` (a row for each duration, window and drift), `other_baseline` and
            `break_even`, and for a window diagram `best_window` and `window_cost`.
        """
        return self._run("phase", settings, backend)

    def trajectory(self, settings: Values = None, *, backend: Backend = FASTEST) -> Result:
        """Follow each agent's error through time, at one cell of a phase diagram.

        Args:
            settings: Values by setting name. `duration`, `drift` and `window` choose the cell.
            backend: What runs a simulation: "numpy", or by default "jax" where it is installed.

        Returns:
            The tables `task_means` (a row for each agent and task), `updates` and `agents`.
        """
        return self._run("trajectory", settings, backend)

    def deep(self, settings: Values = None, *, backend: Backend = FASTEST) -> Result:
        """Sweep the learning rate of deep linear networks, over widths and parametrizations.

        Args:
            settings: Values by setting name. The defaults are the full sweep.
            backend: What trains the networks: "numpy", or by default "jax" where it is installed.

        Returns:
            The tables `sweep` (a row for each network, agent and rate), `best` and `curves`.
        """
        return self._run("deep", settings, backend)

    def freeze(
        self, settings: Values = None, *, data: File | None = None, columns: Values = None
    ) -> str:
        """Record settings as final. A task that was opened stays development evidence.

        Args:
            settings, data, columns: As for `curves`.

        Returns:
            Their `config_id`.
        """
        request = self._curves_request(settings, data, columns)
        self._driver.run(gate.record(gate.freeze(request)))
        return request.config_id

    def declare_study(
        self,
        settings: Values = None,
        *,
        data: File | None = None,
        columns: Values = None,
        coincidence: str = "",
    ) -> str:
        """Record the plan of a study, before any of its tasks is seen.

        What would make it descriptive is logged as a warning, by the logger "adaptation_core".

        Args:
            settings: The plan, by setting name: `first`, `second`, `budget` and the rest.
            data: A file whose sealed tasks are studied. With none, tasks are drawn from a family.
            columns: As for `curves`.
            coincidence: Why the doubts on its tasks are a coincidence. The claim will quote it.

        Returns:
            The study's name. The same plan on the same tasks always has the same name.
        """
        steps = studies.declare(self._source(data, columns), settings or {}, coincidence)
        declared = self._driver.run(steps)
        for notice in declared.notices:
            logging.getLogger("adaptation_core").warning(notice)
        return declared.name

    def run_study(
        self, name: str = "", *, data: File | None = None, backend: Backend = "numpy"
    ) -> Result:
        """Run a declared study. Its seed is drawn once, so every later call gives the same result.

        Args:
            name: The study's name. By default it is the one that was declared last.
            data: The file that it was declared on, if any. The ledger holds no measurements.
            backend: "numpy" or "jax".

        Returns:
            The tables `summary` (a row for each budget, with the verdict), `differences`, `runs`,
            `starts`, `costs` and `studies`.
        """
        return self._result(
            studies.run_study(name, sheet_reader(data), backend, check=check_study_memory), data
        )

    def replay(self, bundle: File, *, backend: Backend | None = None) -> Replay:
        """Compute a bundle again and compare every number. That exposes its tasks in this ledger.

        Args:
            bundle: The path of a bundle, as a zip or as its text.
            backend: "numpy" or "jax". By default it is the one that made the bundle.

        Returns:
            Whether it replays, and else where it first differs.
        """
        return self._driver.run(replay(read_within(Path(bundle), MAX_BUNDLE_BYTES), backend))

    def _source(self, data: File | None, columns: Values) -> Source:
        return self._driver.source(file_source(data, columns))

    def _curves_request(self, settings: Values, data: File | None, columns: Values) -> Request:
        source = self._source(data, columns)
        return sweep_requests(curves_for(source), source, settings)[0]

    def _evaluate(
        self,
        requests: Sequence[Request],
        data: File | None = None,
        opening: Iterable[str] = (),
        open_all: bool = False,
    ) -> Result:
        names = [opening] if isinstance(opening, str) else [str(name) for name in opening]
        return self._result(self._driver.evaluate(requests, names, open_all), data)

    def _run(self, name: str, settings: Values, backend: Backend) -> Result:
        return self._evaluate(
            sweep_requests(find_experiment(name), Source(), settings, backend=backend)
        )

    def _result(self, steps: Steps[Result], data: File | None) -> Result:
        inputs = [] if data is None else [Path(data).absolute()]
        with self._driver.accounting():
            return replace(self._driver.run(steps), _writer=partial(self._save, inputs))

    def _save(self, inputs: list[Path], result: Result, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".zip"):
            raise InputError(f"{path} must end in .csv (a table) or .zip (a bundle).")
        check_writable(path, inputs)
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
