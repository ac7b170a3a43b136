"""Reading and writing archives in memory."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Mapping

from adaptation_studio.site.tools import Files


def unzip(content: bytes) -> Files:
    """The files of a zip or a wheel."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def untar(content: bytes) -> Files:
    """The files of an npm package."""
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        members = ((member.name, archive.extractfile(member)) for member in archive)
        return {name.removeprefix("package/"): file.read() for name, file in members if file}


def zipped(files: Mapping[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    """A zip that any program can open."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
            archive.getinfo(name).external_attr = 0o100644 << 16
    return buffer.getvalue()


def gzipped(content: bytes) -> bytes:
    """The same bytes for the same content, whenever it is made."""
    return gzip.compress(content, compresslevel=8, mtime=0)
