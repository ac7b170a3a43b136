"""The part of the site that depends only on the pins. It is made once, and then cached."""

import zipfile
from pathlib import Path
from typing import NamedTuple

from adaptation_studio.site import bytecode, downloads, lazy, libraries, snapshot
from adaptation_studio.site.archives import gzipped, unzip, zipped
from adaptation_studio.site.snapshot import Stage
from adaptation_studio.site.tools import Files, Say, cached, fingerprint, read_tree, write_tree


class Base(NamedTuple):
    """`web` has the interpreter and the snapshot, gzipped."""

    python: Files
    web: Files
    lock: bytes
    fit: bytes
    licences: bytes


def build_base(static: Path, tools: Files, compiler: Path | None, say: Say) -> Base:
    """`tools` are the scripts that Node runs."""
    licences = read_tree(static / "licences")
    licences["Adaptation Studio"] = (static.parent / "LICENSE").read_bytes()

    def make(folder: Path) -> None:
        pins = downloads.read_pins(static / "pins.toml")
        downloads.fetch(list(pins.values()), say)
        found = libraries.gather(pins, licences)
        say("Compiling the libraries")
        python = bytecode.compiled(found.python, compiler, keep_docstrings=False)
        say("Importing them, for a snapshot of Python's memory")
        stage = Stage(tools | found.web, found.interpreter, found.lock)
        memory, fit, spent = stage.snapshot(python)
        web = found.web | {"python.bin": gzipped(found.interpreter), "memory.bin": gzipped(memory)}
        needed = {name: python[name] for name in python.keys() - spent}
        stored = {"python": needed, "web": web}
        write_tree(folder, {k: zipped(v, zipfile.ZIP_STORED) for k, v in stored.items()})
        write_tree(folder, {"lock": found.lock, "fit": fit, "licences": found.licences})

    makers = [
        static / "pins.toml",
        static / "prepare.js",
        static / "app" / "runtime.js",
        static / "app" / "table.js",
    ]
    makers += [Path(str(one.__file__)) for one in (bytecode, lazy, libraries, snapshot)] + [
        Path(__file__)
    ]
    key = fingerprint({path.name: path.read_bytes() for path in makers} | licences)
    kept = read_tree(cached(f"{'bytecode' if compiler else 'sources'}-{key}", make))
    return Base(
        unzip(kept["python"]), unzip(kept["web"]), kept["lock"], kept["fit"], kept["licences"]
    )
