"""Running the site's Python in Node: to save its memory, and to see what the first screen reads."""

import json
import tempfile
from pathlib import Path
from typing import Any

from adaptation_studio.site.archives import pack
from adaptation_studio.site.browser.port import Opening
from adaptation_studio.site.tools import Files, run, write_tree

# A module in the snapshot starts at once, but takes about four times its bytecode to download.
# Panel stays out: it would not fit, and it needs to know the site's address as it is imported.
_WARM_UP = """
import gc, json, sys
import numpy, param, bokeh.models, bokeh.document
gc.collect()
json.dumps(sorted({str(getattr(one, "__file__", "")) for one in list(sys.modules.values())}))
"""


class Stage:
    """The scripts and the interpreter, as Node needs them."""

    def __init__(self, scripts: Files, interpreter: bytes, lock: bytes) -> None:
        self._lock = json.loads(lock)
        self._files = scripts | {
            "package.json": b'{"type": "module"}',
            "pyodide.asm.wasm": interpreter,
            "python_stdlib.zip": b"",
        }

    def snapshot(self, python: Files) -> tuple[bytes, set[str]]:
        """Memory with the libraries imported, and their files, which it needs no more."""
        imported, memory = self._run("snapshot", python, b"", script=_WARM_UP)
        return memory, {path[1:] for path in imported if path.endswith((".py", ".pyc"))}

    def rehearse(self, python: Files, memory: bytes, opening: Opening) -> tuple[set[str], str]:
        """Start the studio as a browser will. Gives the files that it read, and its document."""
        report, _ = self._run("rehearse", python, memory, opening=opening._asdict())
        return {path[1:] for path in report["used"]}, report["document"]

    def _run(self, step: str, python: Files, memory: bytes, **job: Any) -> tuple[Any, bytes]:
        content, places = pack(python)
        order = json.dumps({**job, "files": places, "lock": self._lock}).encode()
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            given = {"files.raw": content, "memory.raw": memory, "job.json": order}
            write_tree(folder, self._files | given)
            run(["node", "prepare.js", step], folder, {"TZ": "UTC"})
            report = json.loads((folder / f"{step}.json").read_bytes())
            return report, (folder / "memory.raw").read_bytes()
