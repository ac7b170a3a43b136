"""The pinned packages. pip and npm fetch them, from wherever the user has set those to look."""

import hashlib
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from adaptation_core.base.files import write_whole
from adaptation_studio.site.archives import untar, unzip
from adaptation_studio.site.tools import BuildError, Files, Say, cache_folder, module, run

# MarkupSafe and PyYAML have no pure wheel. Theirs for Linux run with the compiled part left out.
_TARGET = (
    *("--python-version", "3.14", "--implementation", "cp", "--abi", "cp314"),
    *("--platform", "pyemscripten_2026_0_wasm32", "--platform", "manylinux2014_x86_64"),
)


class Pin(NamedTuple):
    """One file of a package. `kind` is "npm" or "wheels"."""

    kind: str
    name: str
    version: str
    sha256: str

    @property
    def path(self) -> Path:
        """Its place in the cache."""
        return cache_folder() / f"{self.name}-{self.version}-{self.sha256[:12]}.download"

    def unpack(self) -> Files:
        """Its files, once it has been fetched."""
        return (untar if self.kind == "npm" else unzip)(self.path.read_bytes())

    def matches(self, path: Path) -> bool:
        """Whether a file is this one."""
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def read_pins(path: Path) -> dict[str, Pin]:
    """The pins by name."""
    kinds = tomllib.loads(path.read_text(encoding="utf-8"))
    return {name: Pin(kind, name, *pin) for kind in kinds for name, pin in kinds[kind].items()}


def fetch(pins: Sequence[Pin], say: Say) -> None:
    """Bring into the cache those that it lacks or holds damaged."""
    for kind, download in (("npm", _from_npm), ("wheels", _from_pip)):
        if wanted := [pin for pin in pins if pin.kind == kind and not pin.matches(pin.path)]:
            say(f"Downloading {', '.join(pin.name for pin in wanted)}")
            with tempfile.TemporaryDirectory() as scratch:
                download(wanted, Path(scratch))
                for pin in wanted:
                    _keep(pin, Path(scratch))


def _keep(pin: Pin, folder: Path) -> None:
    for path in folder.glob(f"*-{pin.version}[-.]*"):
        if pin.matches(path):
            write_whole(pin.path, path.read_bytes())
            return
    raise BuildError(f"The download of {pin.name} {pin.version} does not have its pinned SHA-256.")


def _from_npm(pins: Sequence[Pin], folder: Path) -> None:
    run(["npm", "pack", "--ignore-scripts", *(f"{pin.name}@{pin.version}" for pin in pins)], folder)


def _from_pip(pins: Sequence[Pin], folder: Path) -> None:
    lines = [f"{pin.name}=={pin.version} --hash=sha256:{pin.sha256}\n" for pin in pins]
    (folder / "pins.txt").write_text("".join(lines), encoding="utf-8")
    options = ["--no-deps", "--only-binary=:all:", "--require-hashes", "-r", "pins.txt"]
    run([*module("pip"), "download", *_TARGET, *options], folder)
