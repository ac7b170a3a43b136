"""licences.txt: the licence of everything that the site contains.

Most packages carry their own texts. `static/licences/PACKAGE.txt` has those that one lacks: of what
is compiled or bundled into it. There, a line `>>> NAME` starts each text.
"""

import json
import re
from collections.abc import Mapping
from email.parser import BytesHeaderParser
from pathlib import Path

from adaptation_studio.site.downloads import Pin
from adaptation_studio.site.tools import BuildError, Files, read_tree

_LICENCE = re.compile(r"\.dist-info/.*(LICEN[CS]E|COPYING|NOTICE|AUTHORS)|^LICENSE$", re.IGNORECASE)
_HEADING = re.compile(r"^>>> (.+)$", re.MULTILINE)
# The readable form of each script in the site has a comment that names every module in it.
_BUNDLE = re.compile(r"/(bokeh|bokeh-widgets|panel)\.js$")
_MODULE = re.compile(rb"/\* (?:\S*node_modules/)?((?:@[\w.-]+/)?[\w.-]+)/\S+ \*/ function _\(")
_OWN_FOLDERS = {"api", "client", "core", "document", "embed", "models", "protocol", "styles"}
_RULE = "=" * 79


def notices(static: Path, pins: Mapping[str, Pin]) -> bytes:
    """The file. Its byte-order mark tells a browser the encoding, which a host may not."""
    sections = {"Adaptation Studio": (static.parent / "LICENSE").read_text(encoding="utf-8")}
    supplements = read_tree(static / "licences")
    for name, pin in pins.items():
        sections |= package_notices(pin, pin.unpack(), supplements.get(f"{name}.txt", b"").decode())
    body = "".join(
        f"\n{_RULE}\n{title}\n{_RULE}\n\n{text.strip()}\n" for title, text in sections.items()
    )
    lead = "This site is made of the following software, each under its own licence.\n"
    return (lead + body).encode("utf-8-sig")


def package_notices(pin: Pin, files: Files, supplement: str) -> dict[str, str]:
    """The texts for one package, by title. It is an error if any that it needs is missing."""
    own = [text.decode(errors="replace") for path, text in files.items() if _LICENCE.search(path)]
    _, *pieces = _HEADING.split(supplement)
    parts = dict(zip(map(str.strip, pieces[::2]), pieces[1::2], strict=True))
    own += [parts.pop(name).strip() for name in list(parts) if name.lower() == pin.name]
    scripts = (text for path, text in files.items() if _BUNDLE.search(path))
    bundled = {name.decode() for text in scripts for name in _MODULE.findall(text)}
    lacking = sorted(bundled - _OWN_FOLDERS - parts.keys()) if own else [pin.name]
    if lacking:
        raise BuildError(
            f"Add the licence of {', '.join(lacking)} to static/licences/{pin.name}.txt."
        )
    sections = {f"{pin.name} {pin.version}": "\n\n".join([_origin(files), *own])}
    return sections | {f"{name} (in {pin.name})": text for name, text in parts.items()}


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
