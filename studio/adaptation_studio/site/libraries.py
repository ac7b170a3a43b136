"""What the site takes from the pinned packages: Python's files, and the browser's."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from adaptation_studio.site.archives import unzip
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
_PANEL_STYLES = re.compile(r"panel/(dist/(css|bundled/theme)/.*\.css)")
_MODULES = {"pyodide.js": "pyodide.mjs", "pyodide-asm.js": "pyodide.asm.mjs"}
_SHIMS = "es-module-shims@^1.10.0/dist/es-module-shims.min.js"
_PAGE_SCRIPTS = {
    "bokeh.js": ("bokeh", "bokeh/server/static/js/bokeh.min.js"),
    "bokeh-widgets.js": ("bokeh", "bokeh/server/static/js/bokeh-widgets.min.js"),
    "es-module-shims.js": ("panel", f"panel/dist/bundled/reactiveesm/{_SHIMS}"),
    "panel.js": ("panel", "panel/dist/panel.min.js"),
}


class Libraries(NamedTuple):
    """The fields are those of `base.Base`, with Python's files still as they came."""

    python: Files
    modules: Files
    page: Files
    interpreter: bytes
    lock: dict[str, Any]


def gather(pins: Mapping[str, Pin]) -> Libraries:
    """Sort the downloaded packages' files."""
    packages = {name: pin.unpack() for name, pin in pins.items()}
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
    modules = {name: runtime[path] for name, path in _MODULES.items()}
    wrapper = packages["xz-decompress"]["dist/package/xz-decompress.js"]
    (decoder,) = re.findall(rb'"data:application/wasm;base64,([^"]+)"', wrapper)
    modules["xz-wasm.js"] = b'export default "%s";' % decoder
    page = {name: packages[owner][path] for name, (owner, path) in _PAGE_SCRIPTS.items()}
    for path, content in packages["panel"].items():
        if found := _PANEL_STYLES.fullmatch(path):
            page[f"panel/{pins['panel'].version}/{found[1]}"] = content
    lock = {"info": json.loads(runtime["pyodide-lock.json"])["info"], "packages": {}}
    return Libraries(python, modules, page, runtime["pyodide.asm.wasm"], lock)
