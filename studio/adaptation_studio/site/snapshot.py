"""Running the site's Python in Node: to save its memory, and to see what the first screen reads."""

import json
import tempfile
from pathlib import Path
from typing import Any

from adaptation_studio.site.archives import pack
from adaptation_studio.site.browser.port import HERE, Opening
from adaptation_studio.site.tools import Files, run, write_tree

# A module in the snapshot starts at once, but takes some three times its bytecode to download. No
# JavaScript object can be in it, so Panel's own link to the page, which we do not use, gets none.
_WARM_UP = f"""
import gc, json, os, sys, types
os.environ["PANEL_CDN_ROOT"] = "{HERE}panel/"
sys.modules["js"] = types.SimpleNamespace(JSON=None, XMLHttpRequest=None, eval=str)
import numpy, panel.reactive, panel.custom
import panel.pane.plot, panel.widgets.input, panel.widgets.select
del sys.modules["js"]
gc.collect()
json.dumps(sorted(str(getattr(one, "__file__", "")) for one in list(sys.modules.values())))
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

    def snapshot(self, python: Files) -> tuple[bytes, bytes, set[str]]:
        """Memory with the libraries imported, the layout that it fits, and the libraries' files."""
        report, memory = self._run("snapshot", python, b"", script=_WARM_UP)
        spent = {path[1:] for path in report["imported"] if path.endswith((".py", ".pyc"))}
        return memory, json.dumps(report["fit"]).encode(), spent

    def rehearse(self, python: Files, memory: bytes, fit: bytes, course_file: bytes) -> set[str]:
        """Start the studio as a browser will, and give the files that it read."""
        opening = Opening(HERE, course_file.decode("latin-1"))
        used, _ = self._run(
            "rehearse", python, memory, opening=opening._asdict(), fit=json.loads(fit)
        )
        return {path[1:] for path in used}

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
