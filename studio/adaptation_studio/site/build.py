"""The build, from the pinned packages and our own to the site's files."""

import gzip
import json
from pathlib import Path

import adaptation_core
import adaptation_studio
from adaptation_core.identifiers import STAMP, source_id
from adaptation_studio.site import bytecode
from adaptation_studio.site.archives import gzipped, pack
from adaptation_studio.site.base import build_base
from adaptation_studio.site.browser.port import Opening
from adaptation_studio.site.first_paint import index_page
from adaptation_studio.site.libraries import PACKAGES, SCRIPTS
from adaptation_studio.site.output import COURSE
from adaptation_studio.site.precomputed import precomputed
from adaptation_studio.site.snapshot import Stage
from adaptation_studio.site.tools import (
    Files,
    Say,
    check_tools,
    fingerprint,
    read_tree,
)

_STUDIO = Path(adaptation_studio.__file__).parent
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
    interpreter, memory = (gzip.decompress(base.web[n]) for n in ("python.bin", "memory.bin"))
    stage = Stage(tools | base.web, interpreter, base.lock)
    used, _ = stage.rehearse(
        python, memory, Opening("http://localhost/", course_file.decode("latin-1"))
    )

    say("Packing")
    first, first_places = pack({name: python[name] for name in used})
    rest, rest_places = pack({name: python[name] for name in python.keys() - used}, deflate=True)
    app = scripts | base.web | read_tree(_STUDIO / "assets", "assets/")
    app |= {"first.bin": gzipped(first), "rest.bin": rest}
    unpacked = {
        "python.bin": interpreter,
        "memory.bin": memory,
        "first.bin": first,
        "rest.bin": rest,
    }
    facts = {
        "sizes": {name: len(app[name]) for name in unpacked},
        "unpacked": {name: len(content) for name, content in unpacked.items()},
        "first": first_places,
        "rest": rest_places,
        "lock": json.loads(base.lock),
    }
    app["build.js"] = f"export default JSON.parse({json.dumps(json.dumps(facts))});\n".encode()
    if compiler is None:
        say(_SLOWER)
    return _with_shell(static, app, course_file) | {"licences.txt": base.licences}


def _with_shell(static: Path, app: Files, course_file: bytes) -> Files:
    folder = f"app-{fingerprint(app)}"
    page = index_page(static, course_file, app["assets/studio.css"].decode(), folder, SCRIPTS)
    # The page's hash makes the service worker a new one whenever the page is.
    listing = {"folder": folder, "files": sorted(app), "page": fingerprint({"page": page})}
    keeper = (static / "service-worker.js").read_text(encoding="utf-8")
    return {f"{folder}/{name}": content for name, content in app.items()} | {
        "index.html": page,
        "service-worker.js": keeper.replace("$built", json.dumps(listing)).encode(),
        COURSE: course_file,
    }


def _own_files(say: Say) -> Files:
    core, studio = f"{PACKAGES}adaptation_core/", f"{PACKAGES}adaptation_studio/"
    files = read_tree(Path(adaptation_core.__file__).parent, core) | read_tree(_STUDIO, studio)
    files[core + STAMP] = source_id().encode()
    return files | {f"{studio}site/precomputed/{k}": v for k, v in precomputed(say).items()}
