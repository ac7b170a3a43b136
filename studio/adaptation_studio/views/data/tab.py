"""The Your data tab: choose a file, check how it was read, then use the same views."""

from dataclasses import replace
from functools import partial
from typing import Any

import panel as pn

from adaptation_core.base import plural, select
from adaptation_core.base.tables.markup import table_html
from adaptation_core.datasets.examples import example_stream, example_tasks
from adaptation_core.datasets.loaders import Source
from adaptation_core.datasets.measured import SplitSettings
from adaptation_core.datasets.readers.columns import PURPOSES, Columns, guess_columns
from adaptation_core.datasets.readers.limits import MAX_BYTES
from adaptation_core.datasets.readers.reader import read_sheet, read_sheet_in_steps
from adaptation_core.datasets.readers.sheet import Sheet
from adaptation_core.experiments.stream.experiment import STREAM
from adaptation_studio.state.curves import DataState
from adaptation_studio.state.jobs import Job
from adaptation_studio.state.page import Page
from adaptation_studio.views.components import markup
from adaptation_studio.views.components.controls import Fold, controls, on_entry
from adaptation_studio.views.components.curves.view import Curves
from adaptation_studio.views.components.frame import introduction
from adaptation_studio.views.components.widgets import Html, Upload, View, box, look, reveal
from adaptation_studio.views.data.stream import StreamView

_KINDS = {"calibration": "Many sensors", "stream": "One sensor over time"}
_EXAMPLES = {"calibration": example_tasks, "stream": example_stream}
_PURPOSES = {
    "task": "Task (sensor)",
    "x": "x (reading)",
    "y": "y (reference)",
    "time": "Time",
    "group": "Group",
    "split": "Split",
    "role": "Role",
}
_SPELLINGS = {
    "decimal": ("Decimal mark", ["auto", "point", "comma"]),
    "dates": ("Date order", ["auto", "day-first", "month-first"]),
}
_DOWNLOAD = "Download as a template"
_INTRODUCTION = (
    "Bring a table with one measurement in each row. With many sensors, see how many readings and "
    "updates a new one needs. With one sensor's long record, see how much history to keep."
)


class Tab(View):
    """The file chooser, the columns and the results. The preview shows no measured value."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self._page, self._kind, self._name = page, "calibration", ""
        self._sheet: Sheet | None = None
        self._reading: Job | None = None
        self._columns = Columns()
        self._states = {"calibration": page.data, "stream": DataState(page, STREAM, "stream")}
        self._results = {kind: box("stack hidden") for kind in _KINDS}
        self._splits = {
            "calibration": Fold(page, "Split and support", self._split_controls),
            "stream": controls(page, self._states["stream"], ["period", "windows"]),
        }
        self._file = Html(page, actions={"job": self._switch_kind}, live=True)
        self._preview = Html(page, actions={"compute": self._compute})
        self._mapping = box("fields narrow")
        self._setters = self._column_controls()
        self._split_boxes = {kind: box("stack", part) for kind, part in self._splits.items()}
        parts = self._file, self._mapping, *self._split_boxes.values(), self._preview
        self._check = box("stack panel hidden", *parts)
        for state in self._states.values():
            state.param.watch(lambda event: self._draw_preview(), "ran")
        self._layout = box("stack", *self._opening(), self._check, *self._results.values())
        # Figures are slow to build in a browser, so that happens while the user looks for a file.
        page.later(lambda: self._prepare("calibration"), 0.1)
        self._example = ""
        page.param.watch(lambda event: page.later(self._follow_link), "visited")
        page.later(self._follow_link)

    def _follow_link(self) -> None:
        """Load the example that a link or a lesson names."""
        if (kind := self._page.link.get("example")) in _EXAMPLES and kind != self._example:
            # Training exposes tasks, so another split than the example's own waits for a click.
            split = SplitSettings.declared().keys() & self._page.data.linked()
            self._load_example(kind, may_train=not split)

    def _opening(self) -> list[Any]:
        page = self._page
        place = "Your file never leaves this browser: all the computing happens on this device."
        if not page.host.is_static:
            place = "Your file goes to the studio on this computer, and no further."
        upload = Upload(
            page, self._read, title="Choose or drop a file: CSV, TSV or xlsx", limit=MAX_BYTES
        )
        examples = markup.heading("Or a synthetic example", level=3)
        for kind, title in _KINDS.items():
            label = f"{_DOWNLOAD}: {title.lower()}"
            download = markup.button(_DOWNLOAD, "template", kind, "quiet", label=label)
            examples += markup.row(markup.button(f"Try {title.lower()}", "example", kind), download)
        actions = {"example": self._load_example, "template": self._download_example}
        own = box("stack", upload, Html(page, markup.paragraphs(f"{place} Up to 50 MB.", "small")))
        choice = box("columns", own, Html(page, examples, actions))
        return [introduction(page, "data", _INTRODUCTION), choice]

    def _column_controls(self) -> dict[str, Any]:
        widgets = {
            key: pn.widgets.Select(label=label, **look()) for key, label in _PURPOSES.items()
        }
        for key, (label, options) in _SPELLINGS.items():
            widgets[key] = pn.widgets.Select(label=label, options=options, **look())
        widgets["missing"] = pn.widgets.TextInput(
            label="Missing marker", placeholder="such as -200", **look()
        )
        self._mapping.objects, self._widgets = list(widgets.values()), widgets
        return {
            key: on_entry(self._page, widget, partial(self._map, key))
            for key, widget in widgets.items()
        }

    def _split_controls(self) -> Any:
        return controls(self._page, self._page.data, list(SplitSettings.declared()))

    def _load_example(self, kind: str, may_train: bool = True) -> None:
        self._stop_reading()
        self._load(
            f"The synthetic example of {_KINDS[kind].lower()}", read_sheet(_EXAMPLES[kind]())
        )
        self._example = kind
        self._page.set_link({"example": kind})
        if may_train:
            self._compute()

    def _download_example(self, kind: str) -> None:
        from adaptation_studio.state.exports import download

        download(self._page, f"synthetic-{kind}.csv", _EXAMPLES[kind]())

    def _read(self, name: str, content: bytes) -> None:
        self._stop_reading()
        self._reading = self._page.start(read_sheet_in_steps(content), partial(self._load, name))

    def _stop_reading(self) -> None:
        if self._reading:
            self._reading.drop()

    def _load(self, name: str, sheet: Sheet) -> None:
        self._example = ""
        self._page.set_link({"example": None})
        if self._sheet is not None and self._sheet.headers != sheet.headers:
            self._page.data.settings = self._page.data.settings.changed(held_out=[])
            self._page.data.write_link()
        if self._sheet is None or self._sheet.headers != sheet.headers:
            # What the controls show is what is used, whatever a column is named.
            self._columns = replace(guess_columns(sheet), ignore=PURPOSES)
            is_stream = self._columns.time and not self._columns.task
            self._kind = "stream" if is_stream else "calibration"
        self._sheet, self._name = sheet, name
        self._preview.text = markup.notes(["Checking the columns…"], "small")
        options = {"(none)": "", **{header: header for header in sheet.headers}}
        for key, show in self._setters.items():
            value = getattr(self._columns, key)
            if key in _PURPOSES:
                show(value, options=options)
            else:
                show(" ".join(value) if key == "missing" else value)
        self._choose_kind(self._kind)

    def _map(self, key: str, text: str) -> None:
        value: Any = tuple(text.split()) if key == "missing" else text
        self._columns = replace(self._columns, **{key: value})
        self._choose_kind(self._kind)

    def _switch_kind(self, kind: str) -> None:
        if kind != self._kind:
            self._choose_kind(kind)

    def _choose_kind(self, kind: str) -> None:
        self._kind, rows = kind, len(self._sheet or ())
        self._file.text = markup.heading(
            "Check how the file was read",
            f"{self._name} has {plural(rows, 'row')}. The columns are a guess.",
        ) + markup.choices("It holds", "job", _KINDS, kind)
        for key in ("task", "group", "split", "role"):
            reveal(self._widgets[key], kind == "calibration")
        self._page.watched = self._states[kind]
        for key, state in self._states.items():
            reveal(self._split_boxes[key], key == kind)
            reveal(self._results[key], False)
            state.load(
                Source(sheet=self._sheet, columns=self._columns) if key == kind else Source()
            )
        reveal(self._check, True)

    def _draw_preview(self) -> None:
        state = self._states[self._kind]
        text = markup.notes(state.request.data.notices if state.request else (), "fact")
        if state.failure and not state.is_active:
            text = markup.alert(state.failure)
        elif not state.is_active and (statuses := state.statuses()):
            shown = select(statuses, "task", "split", "evidence", "rows", "reason")
            text += table_html(shown, "The split", 100) + markup.row(
                markup.button("Use this split", "compute", kind="primary"),
                '<span class="small">Learning from the training part exposes it for good. '
                "The held-out part stays sealed.</span>",
            )
        self._preview.text = text

    def _prepare(self, kind: str) -> None:
        state, results = self._states[kind], self._results[kind]
        if not results.objects:
            keys = [key for key in state.settings.declared() if key not in SplitSettings.declared()]
            results.objects = [
                StreamView(state) if kind == "stream" else Curves(state, keys, has_many=True)
            ]

    def _compute(self, _: str = "") -> None:
        state, results = self._states[self._kind], self._results[self._kind]
        self._prepare(self._kind)
        reveal(results, True)
        state.activate()
        self._preview.reveals += 1
