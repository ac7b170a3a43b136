"""The part of the site that depends only on the pins. It is made once, and then cached."""

import json
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from adaptation_studio.site import bytecode, lazy, libraries, shorten, snapshot
from adaptation_studio.site.archives import unzip, zipped
from adaptation_studio.site.downloads import Pin
from adaptation_studio.site.snapshot import Stage
from adaptation_studio.site.tools import Files, Say, cached, fingerprint, read_tree, write_tree

_TREES = ("python", "sources", "modules", "page")


class Base(NamedTuple):
    """The pinned packages, made ready for the browser."""

    python: Files
    """Python's file system, with bytecode for each source."""
    sources: Files
    """The same, with shortened sources."""
    modules: Files
    """What our own scripts import."""
    page: Files
    """The scripts, in their order, and the stylesheets that draw the app."""
    interpreter: bytes
    memory: bytes
    """The snapshot."""
    lock: dict[str, Any]
    """Pyodide's lock file, with no packages."""
    fit: dict[str, Any]
    """The layout of the table of functions that the snapshot needs."""
    imported: list[str]
    """The modules that the snapshot holds, as paths in `python`."""


def build_base(
    static: Path, pins: Mapping[str, Pin], tools: Files, compiler: Path | None, say: Say
) -> Base:
    """`tools` are the scripts that Node runs."""

    def make(folder: Path) -> None:
        found = libraries.gather(pins)
        say("Compiling the libraries")
        with ThreadPoolExecutor() as pool:
            sources = pool.submit(bytecode.shortened, found.python, compiler)
            python = bytecode.compiled(found.python, compiler, keep_docstrings=False)
            say("Importing them, for a snapshot of Python's memory")
            stage = Stage(tools | found.modules, found.interpreter, found.lock)
            memory, fit, imported = stage.snapshot(python)
        trees = zip(_TREES, (python, sources.result(), found.modules, found.page), strict=True)
        write_tree(folder, {name: zipped(files, zipfile.ZIP_STORED) for name, files in trees})
        facts = json.dumps({"lock": found.lock, "fit": fit, "imported": imported}).encode()
        write_tree(folder, {"interpreter": found.interpreter, "memory": memory, "facts": facts})

    makers = [
        static / name for name in ("pins.toml", "prepare.js", "app/runtime.js", "app/table.js")
    ]
    makers += [Path(str(one.__file__)) for one in (bytecode, lazy, libraries, shorten, snapshot)]
    key = fingerprint({path.name: path.read_bytes() for path in [*makers, Path(__file__)]})
    kept: dict[str, Any] = read_tree(cached(f"{'bytecode' if compiler else 'sources'}-{key}", make))
    kept |= {name: unzip(kept[name]) for name in _TREES} | json.loads(kept.pop("facts"))
    return Base(**kept)
