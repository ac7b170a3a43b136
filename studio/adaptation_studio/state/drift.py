"""The Drift tab's state: a diagram, the trajectories of one of its cells, and the deep sweep."""

from collections.abc import Mapping
from typing import Any

from adaptation_core.base import FASTEST, Backend, as_text, quote
from adaptation_core.experiments.drift.phase.experiment import PHASE
from adaptation_core.experiments.drift.presets import BROWSER_SIZES, PRESETS, Preset
from adaptation_core.experiments.drift.settings import (
    DriftSettings,
    PhaseSettings,
    TrajectorySettings,
)
from adaptation_core.experiments.drift.trajectory.experiment import TRAJECTORY
from adaptation_studio import links
from adaptation_studio.state.experiment import ExperimentState
from adaptation_studio.state.shared import SharedState

CELL_KEYS = ("duration", "drift", "window")


class DriftState(ExperimentState):
    """A diagram or a trajectory, whose simulations wait until a slider has stopped."""

    @property
    def backend(self) -> Backend:
        return "numpy" if self.settings.engine == "exact" else FASTEST

    def run(self, settled: bool = True) -> None:
        if settled or self.settings.engine == "exact":
            super().run(settled)


class DeepState(ExperimentState):
    """A live sweep on deep linear networks."""

    @property
    def backend(self) -> Backend:
        return FASTEST


class CellState(DriftState):
    """One cell. All but its duration, drift and window come from the diagram."""

    def __init__(self, page: SharedState, diagram: ExperimentState) -> None:
        self._diagram = diagram
        super().__init__(page, TRAJECTORY, "cell")
        diagram.param.watch(lambda event: self._follow(), "ran")

    def read_link(self) -> None:
        self.base = TrajectorySettings(**self._shared())
        super().read_link()
        self.settings = self.settings.changed(**self._shared())

    def linked(self) -> dict[str, str]:
        return {key: text for key, text in super().linked().items() if key in CELL_KEYS}

    def _shared(self) -> dict[str, Any]:
        return {key: getattr(self._diagram.settings, key) for key in DriftSettings.declared()}

    def _follow(self) -> None:
        self.settings = self.settings.changed(**self._shared())
        if self._diagram.result is None:
            self.show(None)
        elif self._diagram.is_settled:  # While a slider moves, the diagram alone follows it.
            self.run()


class DiagramState(DriftState):
    """The phase diagram. A link may name a preset, which its other keys then change."""

    def __init__(self, page: SharedState) -> None:
        super().__init__(page, PHASE, "drift", PhaseSettings(**page.course.drift))
        self.cell = CellState(page, self)

    @property
    def preset(self) -> Preset | None:
        """The preset that the diagram and the cell are at, if any."""
        cell = self.cell.settings
        shown = self.settings.values(), cell.values()
        for preset in (one for one in PRESETS if one.cell[:2] == (cell.duration, cell.drift)):
            if shown == (preset.settings().values(), preset.trajectory().values()):
                return preset
        return None

    def activate(self) -> None:
        self.cell.is_active = True
        super().activate()

    def read_link(self) -> None:
        if (key := self.page.link.get("preset")) is not None:
            self.page.set_link({"preset": None})
            if preset := next((preset for preset in PRESETS if preset.key == key), None):
                self.page.set_link({**self._keys(preset), **self.page.link})
            else:
                self.page.complain(f"There is no preset {quote(key)}.")
        super().read_link()

    def choose_preset(self, key: str) -> None:
        """Go to a named regime."""
        dropped = tuple(f"{prefix}." for prefix in ("drift", "cell"))
        kept = {name: text for name, text in self.page.link.items() if not name.startswith(dropped)}
        self.page.visit(links.write_link({**kept, "preset": key}))

    def choose(self, values: Mapping[str, Any]) -> None:
        """Change the diagram or the engine, with the grid that suits it where this runs."""
        wanted = {"diagram": self.settings.diagram, "engine": self.settings.engine, **values}
        keys = ("durations", "windows", "tasks", "seeds", "teachers")
        sizes = {key: getattr(self.base, key) for key in keys}
        if wanted["engine"] == "exact":
            sizes["rows"] = 0
        elif self.page.host.is_static:
            sizes |= BROWSER_SIZES[wanted["diagram"]]
        self.change({**sizes, **wanted})

    def pick(self, row: Mapping[str, Any]) -> None:
        """Follow one row of the diagram's table through time."""
        window = row["window"] if self.settings.diagram == "window" else 0
        self.cell.change({"duration": row["duration"], "drift": row["drift"], "window": window})

    def _keys(self, preset: Preset) -> dict[str, str]:
        cell = preset.trajectory()
        keys = {
            f"drift.{key}": text for key, text in preset.settings().differences(self.base).items()
        }
        return keys | {f"cell.{key}": as_text(getattr(cell, key)) for key in CELL_KEYS}
