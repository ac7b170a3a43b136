"""Users' files: read within a limit, and written whole or not at all."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

from adaptation_core.base.errors import InputError


@contextlib.contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn a failure of the file system into a message: "Cannot read a.csv: …"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {action} {path}: {error.strerror}.") from error


def read_within(path: Path, limit: int) -> bytes:
    """A file's bytes, or a message that says why not. It never reads past `limit`."""
    with explained("read", path), path.open("rb") as file:
        is_known_too_large = os.fstat(file.fileno()).st_size > limit
        content = b"" if is_known_too_large else file.read(limit + 1)
    if is_known_too_large or len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit / 10**6:g} MB.")
    return content


def check_writable(path: Path) -> None:
    """Refuse a path that cannot be written, before a task is spent on what would go there."""
    with explained("write", path):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if not path.exists() or path.is_file():
            tempfile.TemporaryFile(dir=path.resolve().parent).close()


def save(path: Path, content: bytes) -> None:
    """`write_whole`, with a message where it fails."""
    with explained("write", path):
        write_whole(path, content)


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one step, once the new content is on disk."""
    if path.exists() and not path.is_file() and not path.is_dir():
        path.write_bytes(content)  # A device or a pipe is written to, never replaced.
        return
    path = path.resolve()
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def sync_folder(folder: Path) -> None:
    """Make a new file's name last through a power cut, where the system lets us ask."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
