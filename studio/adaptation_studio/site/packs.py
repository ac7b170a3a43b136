"""The site's `.bin` files. Each is one or more blocks: some files in one xz stream."""

import base64
import hashlib
import lzma
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from adaptation_studio.site.tools import Files, cached, fingerprint

BLOCK_BYTES = 2_000_000
"""Roughly what the browser decompresses to read one file of a pack that is split."""

_LARGEST_DICTIONARY, _SMALLEST_DICTIONARY = 2**23, 2**12


class Block(NamedTuple):
    """`files` has each file's path and size, in the order in which they lie."""

    compressed: bytes
    files: list[tuple[str, int]]


def compress(files: Files, is_lasting: bool = True) -> Block:
    """One block. One that is lasting will recur in later builds, so it is kept in the cache."""
    content = b"".join(files.values())
    sizes = [(path, len(data)) for path, data in files.items()]
    if not is_lasting:
        return Block(_xz(content), sizes)
    name = f"xz-{fingerprint({'': content})}"
    folder = cached(name, lambda folder: (folder / "block.xz").write_bytes(_xz(content)))
    return Block((folder / "block.xz").read_bytes(), sizes)


def split(files: Files) -> Iterator[Files]:
    """The files in groups of about `BLOCK_BYTES`, with a package's files side by side."""
    group, size = {}, 0
    for path, content in sorted(files.items()):
        group[path] = content
        size += len(content)
        if size >= BLOCK_BYTES:
            yield group
            group, size = {}, 0
    if group:
        yield group


def join(blocks: Sequence[Block]) -> tuple[bytes, dict[str, Any]]:
    """A pack, and what the browser has to know to check it and find a file in it."""
    content = b"".join(block.compressed for block in blocks)
    return content, {
        "size": len(content),
        "sha256": base64.b64encode(hashlib.sha256(content).digest()).decode(),
        "blocks": [
            {"size": len(compressed), "unpacked": sum(size for _, size in files), "files": files}
            for compressed, files in blocks
        ],
    }


def _xz(content: bytes) -> bytes:
    # The browser allocates the whole dictionary, and its decoder takes no filter but LZMA2.
    dictionary = min(max(len(content), _SMALLEST_DICTIONARY), _LARGEST_DICTIONARY)
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": dictionary}]
    return lzma.compress(content, check=lzma.CHECK_CRC32, filters=filters)
