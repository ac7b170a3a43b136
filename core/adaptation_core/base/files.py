"""Users' files: read within a limit, and written whole or not at all."""

import contextlib
import os
import re
import secrets
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from adaptation_core.base.errors import InputError

_LEDGER_START = re.compile(rb'\W*format":\d+,"number":\d+,"time":')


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


def check_writable(path: Path, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse a path that must not be written, before a task is spent on what would go there.

    That is one that cannot be, a read-only file, a ledger, or one of the `inputs` by any name.
    """
    check_permitted(path)
    with explained("write", path):
        if not path.is_file():
            return
        for given in map(Path, inputs):
            if given.exists() and given.samefile(path):
                raise InputError(f"Writing {path} would overwrite the input file {given}.")
        with contextlib.suppress(PermissionError), path.open("rb") as file:
            if _LEDGER_START.match(file.read(100)):
                raise InputError(f"{path} is a ledger, which is never overwritten.")


def check_permitted(path: Path) -> None:
    """Refuse a path that cannot be written, or a file that is marked read-only."""
    with explained("write", path):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if path.is_file() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is read-only.")
        if not path.exists() or path.is_file():
            tempfile.TemporaryFile(dir=path.resolve().parent).close()


def save(path: Path, content: bytes) -> None:
    """`write_whole`, with a message where it fails."""
    with explained("write", path):
        write_whole(path, content)


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one step, once the new content is on disk. It keeps its permissions."""
    if path.exists() and not path.is_file() and not path.is_dir():
        path.write_bytes(content)  # A device or a pipe is written to, never replaced.
        return
    path = path.resolve()
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                partial.chmod(stat.S_IMODE(path.stat().st_mode))
            file.write(content)
            file.flush()
            sync(file.fileno())
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def sync(descriptor: int) -> None:
    """Wait until a file is on the disk itself. On macOS, fsync stops at the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with contextlib.suppress(OSError):  # Some file systems have only fsync.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make a new file's name last through a power cut, where the system lets us ask."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)
