"""licences.txt: the licence of everything that the site contains."""

import json
import re
from collections.abc import Mapping
from email.parser import BytesHeaderParser
from pathlib import Path

from adaptation_studio.site.downloads import Pin
from adaptation_studio.site.tools import Files, read_tree

_LICENCE = re.compile(r"\.dist-info/.*(LICEN[CS]E|COPYING|NOTICE|AUTHORS)|^LICENSE$", re.IGNORECASE)


def notices(static: Path, pins: Mapping[str, Pin]) -> bytes:
    """The file. Its byte-order mark tells a browser the encoding, which a host may not."""
    sections = {"Adaptation Studio": [(static.parent / "LICENSE").read_bytes()]}
    others = read_tree(static / "licences")
    sections |= {name.removesuffix(".txt"): [text] for name, text in others.items()}
    for name, pin in pins.items():
        files = pin.unpack()
        texts = [text for path, text in files.items() if _LICENCE.search(path)]
        sections[f"{name} {pin.version}"] = [_origin(files).encode(), *texts]
        for path, text in files.items():
            if path.startswith("panel/dist/bundled/licenses/es-module-shims"):
                sections["es-module-shims"] = [text]
    rule = "=" * 79
    body = "".join(
        f"\n{rule}\n{title}\n{rule}\n\n" + b"\n\n".join(texts).decode(errors="replace")
        for title, texts in sections.items()
    )
    lead = "This site is made of the following software, each under its own licence.\n"
    return (lead + body).encode("utf-8-sig")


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
