"""Settings of a view, which are in the link and are no part of any configuration."""

from collections.abc import Mapping
from typing import Any

from adaptation_core.base import Settings
from adaptation_studio import links
from adaptation_studio.state.experiment import SettingsState
from adaptation_studio.state.shared import SharedState


class LinkedSettings(SettingsState):
    """The link holds the settings that differ from `base`, under `prefix`."""

    def __init__(self, page: SharedState, base: Settings, prefix: str) -> None:
        super().__init__(settings=base)
        self._page, self._base, self._prefix = page, base, prefix
        self._read_link()
        page.param.watch(lambda event: self._read_link(), "visited")

    def change(self, values: Mapping[str, Any], settled: bool = True) -> None:
        super().change(values)
        if settled:
            self._write_link()

    def _read_link(self) -> None:
        given = links.section(self._page.link, self._prefix)
        self.settings, problems = type(self._base).lenient(given, self._base)
        self._page.complain(*problems)
        self._write_link()

    def _write_link(self) -> None:
        stale = dict.fromkeys(links.section(self._page.link, self._prefix))
        values = stale | self.settings.differences(self._base)
        self._page.set_link({f"{self._prefix}.{key}": text for key, text in values.items()})
