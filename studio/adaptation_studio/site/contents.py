"""Which file goes in which pack, so that a visit downloads first what it needs first.

python.bin    the interpreter
linked.bin    what it reads as it starts, which is mostly NumPy's compiled modules
memory.bin    the snapshot
studio.bin    what the tabs read as they open
page.bin      the scripts and stylesheets that draw them
rest.bin      every other file, fetched in the background
imported.bin  the modules that the snapshot holds, fetched only for a start without it
"""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from adaptation_studio.site.base import Base
from adaptation_studio.site.libraries import PACKAGES
from adaptation_studio.site.packs import compress, join, split
from adaptation_studio.site.snapshot import Reads
from adaptation_studio.site.tools import Files


def make_packs(
    base: Base, own: Files, reads: Reads, page: Files
) -> dict[str, tuple[bytes, dict[str, Any]]]:
    """Each pack and its description. `own` has the studio's Python files, compiled."""
    python = base.python | own

    def compiled(paths: Collection[str]) -> Files:
        return {f"/{path}": python[path] for path in sorted(paths)}

    def as_source(paths: Collection[str]) -> Files:
        names = (path.removesuffix("c") if path.endswith(".pyc") else path for path in paths)
        return {f"/{name}": base.sources[name] for name in sorted(names)}

    # Source takes less than half the download of bytecode, and is compiled when it is imported. So
    # bytecode is for what the studio is known to import, and NumPy, which imports as it goes.
    unread = python.keys() - reads.restoring - reads.opening - set(base.imported)
    libraries = unread - own.keys()
    likely = {path for path in libraries if path in reads.later or f"{PACKAGES}numpy/" in path}
    lasting = {
        "memory.bin": [{"memory": base.memory}],
        "python.bin": [{"interpreter": base.interpreter}],
        "linked.bin": [compiled(reads.restoring)],
        "page.bin": [page],
        "rest.bin": [*split(compiled(likely)), *split(as_source(libraries - likely))],
        "imported.bin": [as_source(base.imported)],
    }
    changing = {"studio.bin": [compiled(reads.opening)], "rest.bin": [compiled(unread - libraries)]}
    with ThreadPoolExecutor() as pool:
        jobs = {
            name: [pool.submit(compress, files) for files in lasting.get(name, [])]
            + [pool.submit(compress, files, False) for files in changing.get(name, [])]
            for name in lasting | changing
        }
    return {name: join([job.result() for job in blocks]) for name, blocks in jobs.items()}
