"""What the site takes from the pinned packages: Python's files, the browser's, and the licences."""

import json
import re
from collections.abc import Mapping
from email.parser import BytesHeaderParser
from typing import NamedTuple

from adaptation_studio.site.archives import untar, unzip
from adaptation_studio.site.downloads import Pin
from adaptation_studio.site.lazy import lazy_panel
from adaptation_studio.site.tools import Files

STANDARD_LIBRARY = "lib/python3.14/"
PACKAGES = f"{STANDARD_LIBRARY}site-packages/"

# Only what can never run in a browser is left out, so that no later import can miss a module.
_UNUSED = re.compile(
    r"""(^|/)tests?/ | _tests\.cpython | linux-gnu\.so$ | \.(pyi|pxd|pyx|h|c|a|ts|tsx|map|less)$
    | ^[^/]+\.data/ | ^typings/ | \.dist-info/(?!METADATA$)
    | ^numpy/(f2py|_pyinstaller|random/_examples|_core/include|_core/lib)/
    | ^bokeh/(server/static|sampledata)/ | ^pyviz_comms/labextension/static/
    | ^panel/dist/(?!css/|assets/|bundled/(theme|reactiveesm)/) | ^panel/package-lock\.json""",
    re.VERBOSE,
)
_PANEL_FILES = re.compile(r"panel/(dist/(css|assets|bundled/theme|bundled/reactiveesm)/.*)")
_LICENCE = re.compile(r"\.dist-info/.*(LICEN[CS]E|COPYING|NOTICE|AUTHORS)|^LICENSE$", re.IGNORECASE)
_VENDORED = {
    "pyodide.js": ("pyodide", "pyodide.mjs"),
    "pyodide-asm.js": ("pyodide", "pyodide.asm.mjs"),
    "fflate.js": ("fflate", "esm/browser.js"),
    "bokeh.js": ("bokeh", "bokeh/server/static/js/bokeh.min.js"),
    "bokeh-widgets.js": ("bokeh", "bokeh/server/static/js/bokeh-widgets.min.js"),
    "panel.js": ("panel", "panel/dist/panel.min.js"),
}
SCRIPTS = ("vendor/bokeh.js", "vendor/bokeh-widgets.js", "vendor/panel.js")
"""What the page loads to draw the app, in order."""


class Libraries(NamedTuple):
    """`python` is the worker's file system, `web` goes in the build's folder as it is."""

    python: Files
    web: Files
    interpreter: bytes
    lock: bytes
    licences: bytes


def gather(pins: Mapping[str, Pin], licences: Files) -> Libraries:
    """Sort the downloaded packages' files. `licences` are the texts that no package carries."""
    packages = {
        name: (untar if pin.kind == "npm" else unzip)(pin.path.read_bytes())
        for name, pin in pins.items()
    }
    packages["panel"] |= lazy_panel(packages["panel"])
    runtime = packages["pyodide"]
    python = {STANDARD_LIBRARY + k: v for k, v in unzip(runtime["python_stdlib.zip"]).items()}
    for name, files in packages.items():
        if pins[name].kind == "wheels":
            python |= {
                # Pyodide reads every package's METADATA as it starts, and needs no description.
                PACKAGES + path: data.partition(b"\n\n")[0] if path.endswith("/METADATA") else data
                for path, data in files.items()
                if not _UNUSED.search(path)
            }
    web = {f"vendor/{name}": packages[owner][path] for name, (owner, path) in _VENDORED.items()}
    for path, content in packages["panel"].items():
        if found := _PANEL_FILES.fullmatch(path):
            web[f"panel/{pins['panel'].version}/{found[1]}"] = content
    lock = {"info": json.loads(runtime["pyodide-lock.json"])["info"], "packages": {}}
    notices = _notices(pins, packages, licences).encode()
    return Libraries(python, web, runtime["pyodide.asm.wasm"], json.dumps(lock).encode(), notices)


def _notices(pins: Mapping[str, Pin], packages: Mapping[str, Files], others: Files) -> str:
    sections = {name.removesuffix(".txt"): [text] for name, text in others.items()}
    for name, files in packages.items():
        texts = [text for path, text in files.items() if _LICENCE.search(path)]
        sections[f"{name} {pins[name].version}"] = [_origin(files).encode(), *texts]
    for path, text in packages["panel"].items():
        if path.startswith("panel/dist/bundled/licenses/es-module-shims"):
            sections["es-module-shims"] = [text]
    rule = "=" * 79
    return "This site is made of the following software, each under its own licence.\n" + "".join(
        f"\n{rule}\n{title}\n{rule}\n\n" + b"\n\n".join(texts).decode(errors="replace")
        for title, texts in sections.items()
    )


def _origin(files: Files) -> str:
    """The licence's name and where the source is, as the package itself gives them."""
    if "package.json" in files:
        about = json.loads(files["package.json"])
        source = about["repository"]
        licence, links = about["license"], [source["url"] if isinstance(source, dict) else source]
    else:
        (path,) = (path for path in files if re.fullmatch(r"[^/]+\.dist-info/METADATA", path))
        fields = BytesHeaderParser().parsebytes(files[path])
        licence = str(fields["License-Expression"] or fields["License"] or "see below")
        links = fields.get_all("Project-URL") or fields.get_all("Home-page") or []
    return "\n".join([f"Licence: {licence.splitlines()[0]}", *map(str, links)])
