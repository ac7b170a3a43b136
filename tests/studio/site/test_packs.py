"""The packs, which Python writes and the site's own scripts read."""

import lzma
import random

import pytest

from adaptation_studio.site import packs, tools
from adaptation_studio.site.base import Base
from adaptation_studio.site.contents import make_packs
from adaptation_studio.site.libraries import PACKAGES
from adaptation_studio.site.shorten import shortened
from adaptation_studio.site.snapshot import Reads


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(tools.CACHE_VARIABLE, str(tmp_path))


def unpack(content, description):
    """Read each block alone, as the browser does."""
    files = {}
    for block in description["blocks"]:
        data, content = lzma.decompress(content[: block["size"]]), content[block["size"] :]
        assert len(data) == block["unpacked"]
        for path, size in block["files"]:
            files[path], data = data[:size], data[size:]
    return files


def test_each_block_of_a_split_pack_can_be_read_alone(monkeypatch):
    monkeypatch.setattr(packs, "BLOCK_BYTES", 1000)
    files = {f"file-{size}": random.Random(size).randbytes(size) for size in range(0, 900, 100)}
    content, description = packs.join([packs.compress(group) for group in packs.split(files)])
    assert len(description["blocks"]) == 3
    assert unpack(content, description) == files


def test_each_module_is_in_one_pack_and_is_source_only_where_it_is_unlikely_to_be_imported():
    modules = ["restored", "opened", "later", "never", "warm", f"{PACKAGES}numpy/ma"]
    python = {f"{name}.pyc": b"bytecode" for name in modules} | {"data.json": b"{}"}
    sources = {f"{name}.py": b"source" for name in modules} | {"data.json": b"{}"}
    base = Base(python, sources, {}, {}, b"wasm", b"memory", {}, {}, ["warm.pyc"])
    own = {"tab.pyc": b"bytecode", "export.pyc": b"bytecode"}
    reads = Reads({"restored.pyc"}, {"opened.pyc", "tab.pyc"}, {"later.pyc"})
    found = {name: unpack(*pack) for name, pack in make_packs(base, own, reads, {}).items()}
    assert found["linked.bin"] == {"/restored.pyc": b"bytecode"}
    assert found["studio.bin"] == {"/opened.pyc": b"bytecode", "/tab.pyc": b"bytecode"}
    assert found["imported.bin"] == {"/warm.py": b"source"}
    assert found["rest.bin"] == {
        **dict.fromkeys(["/later.pyc", "/export.pyc", f"/{PACKAGES}numpy/ma.pyc"], b"bytecode"),
        "/never.py": b"source",
        "/data.json": b"{}",
    }


def test_shortened_source_runs_as_the_original_does_without_docstrings():
    source = '''# coding: latin-1
"""The module."""
from __future__ import annotations
class Empty:
    """Nothing else."""
def greet(name: Unknown):
    """Greets."""
    return f"é {name!r}"  # A comment.
'''
    short, names = shortened(source.encode("latin-1")), {}
    exec(short, names)
    assert names["greet"]("a") == "é 'a'"
    assert [word for word in (b"module", b"Nothing", b"Greets", b"comment") if word in short] == []
