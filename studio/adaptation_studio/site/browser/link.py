"""The worker's Bokeh document, whose changes travel to and from the page as JSON.

Panel's own link sends each change alone, and drops those made before the page has drawn.
"""

import json
from typing import Any

from bokeh.core.serialization import Serializer
from bokeh.document import Document

from adaptation_studio.site.browser.port import HERE

_PAGE = "page"


class Link:
    """The document has no session, so Panel applies every change at once."""

    def __init__(self, app: Any, folder: str) -> None:
        self._folder = folder
        self._document = document = Document()
        document.add_root(app.get_root(document))
        self._events: list[Any] = []
        document.on_change(self._collect)

    def whole(self) -> str:
        """The document, for the page to draw."""
        return self._text(self._document.to_json(deferred=False))

    def apply(self, patch: str) -> None:
        """Take in what the user changed."""
        self._document.apply_json_patch(json.loads(patch), setter=_PAGE)

    def changes(self) -> str:
        """One patch with all that has changed here since the last; empty where nothing has."""
        events, self._events = self._events, []
        if not events:
            return ""
        models = self._document.models
        serializer = Serializer(references=models.synced_references, deferred=False)
        patch = {"events": serializer.encode(events)}
        models.flush_synced(lambda model: not serializer.has_ref(model))
        return self._text(patch)

    def _collect(self, event: Any) -> None:
        is_echo = getattr(event, "setter", None) == _PAGE
        if not is_echo and not any(old.combine(event) for old in reversed(self._events)):
            self._events.append(event)

    def _text(self, value: Any) -> str:
        # All that is left for `default` is the buffers of arrays.
        text = json.dumps(value, separators=(",", ":"), default=lambda buffer: buffer.to_base64())
        return text.replace(HERE, self._folder)
