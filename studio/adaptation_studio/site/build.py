"""The build, from the pinned packages and our own to the site's files."""

import base64
import gzip
import hashlib
import json
from pathlib import Path

import adaptation_core
import adaptation_studio
from adaptation_core.base.identifiers import STAMP, source_id
from adaptation_studio.site import bytecode
from adaptation_studio.site.archives import gzipped, pack
from adaptation_studio.site.base import build_base
from adaptation_studio.site.first_paint import index_page
from adaptation_studio.site.libraries import PACKAGES, SCRIPTS
from adaptation_studio.site.output import COURSE
from adaptation_studio.site.precomputed import precomputed
from adaptation_studio.site.snapshot import Stage
from adaptation_studio.site.tools import Files, Say, check_tools, fingerprint, read_tree

_CORE, _STUDIO = f"{PACKAGES}adaptation_core/", f"{PACKAGES}adaptation_studio/"
_SLOWER = (
    f"No CPython {bytecode.VERSION} could be found or fetched, so this site has no bytecode and "
    f"starts more slowly. Put python{bytecode.VERSION} on the PATH and build again."
)


def build_site(static: Path, course_file: bytes, say: Say) -> Files:
    """The site's files. `static` is the folder of the page's shell and the pins."""
    check_tools()
    compiler = bytecode.find_compiler(static / "compiler.lock", say)
    scripts = read_tree(static / "app")
    tools = scripts | {"prepare.js": (static / "prepare.js").read_bytes()}
    base = build_base(static, tools, compiler, say)
    own = _own_files(say)
    say("Compiling the studio")
    python = base.python | bytecode.compiled(own, compiler, keep_docstrings=True)

    say("Starting it once, to see what the first screen needs")
    unpacked = {name: gzip.decompress(base.web[name]) for name in ("python.bin", "memory.bin")}
    stage = Stage(tools | base.web, unpacked["python.bin"], base.lock)
    used = stage.rehearse(python, unpacked["memory.bin"], base.fit, course_file)

    say("Packing")
    first, first_places = pack({name: python[name] for name in used})
    rest, rest_places = pack({name: python[name] for name in python.keys() - used}, deflate=True)
    unpacked |= {"first.bin": first, "rest.bin": rest}
    assets = read_tree(Path(adaptation_studio.__file__).parent / "assets", "assets/")
    app = scripts | base.web | assets | {"first.bin": gzipped(first), "rest.bin": rest}
    facts = {
        "sizes": {name: len(app[name]) for name in unpacked},
        "unpacked": {name: len(content) for name, content in unpacked.items()},
        "first": first_places,
        "rest": rest_places,
        "lock": json.loads(base.lock),
        "fit": json.loads(base.fit),
    }
    app["build.js"] = f"export default JSON.parse({json.dumps(json.dumps(facts))});\n".encode()
    if compiler is None:
        say(_SLOWER)
    return _with_shell(static, app, course_file) | {"licences.txt": base.licences}


def _with_shell(static: Path, app: Files, course_file: bytes) -> Files:
    folder = f"app-{fingerprint(app)}"
    page = index_page(static, course_file, app["assets/studio.css"].decode(), folder, SCRIPTS)
    hashes = {
        name: f"sha256-{base64.b64encode(hashlib.sha256(content).digest()).decode()}"
        for name, content in sorted(app.items())
        if name.endswith(".bin")
    }
    listing = {"folder": folder, "files": sorted(app), "hashes": hashes}
    keeper = (static / "service-worker.js").read_text(encoding="utf-8")
    keeper += f"// A new page makes this a new service worker: {fingerprint({'': page})}\n"
    return {f"{folder}/{name}": content for name, content in app.items()} | {
        "index.html": page,
        "service-worker.js": keeper.replace("$built", json.dumps(listing)).encode(),
        COURSE: course_file,
    }


def _own_files(say: Say) -> Files:
    files = read_tree(Path(adaptation_core.__file__).parent, _CORE)
    files |= read_tree(Path(adaptation_studio.__file__).parent, _STUDIO)
    files[_CORE + STAMP] = source_id().encode()
    return files | {f"{_STUDIO}site/precomputed/{k}": v for k, v in precomputed(say).items()}
