"""A command never destroys a user's file, and stops plainly where its process is disturbed."""

import gc
import os
import signal
import stat
import sys

import pytest

from adaptation_core import InputError, Workspace
from adaptation_core.base import files
from adaptation_core.learning import training
from adaptation_studio import cli
from core.support import ledger_events, refused, sensors, studio, write_tasks


@pytest.fixture
def mine(tmp_path):
    return write_tasks(tmp_path / "mine.csv", sensors())


def test_a_ledger_is_exported_only_over_its_own_earlier_export(mine, tmp_path):
    content, copy = mine.read_bytes(), tmp_path / "copy.jsonl"
    for name in ("linear-near", "linear-far"):
        studio("curves", "--open", name)
        studio("ledger", "export", copy)
    assert "no earlier export" in refused("ledger", "export", mine)
    assert "no earlier export" in refused("ledger", "export", copy, "--workspace", tmp_path / "b")
    assert mine.read_bytes() == content


def test_out_never_replaces_an_input_or_a_ledger(mine, tmp_path):
    os.link(mine, tmp_path / "same.csv")
    assert "input file" in refused("curves", "--data", mine, "--out", tmp_path / "same.csv")
    (config := tmp_path / "config.csv").write_text("inner_rate = 0.2")
    assert "input file" in refused("curves", "--config", config, "--out", config)
    with pytest.raises(InputError, match="input file"):
        Workspace().curves(data=mine).save(mine)
    studio("ledger", "export", tmp_path / "ledger.csv")
    assert "is a ledger" in refused("curves", "--out", tmp_path / "ledger.csv")


def test_out_keeps_to_a_files_permissions(mine, workspace):
    mine.chmod(0o444)
    assert "read-only" in refused("curves", "--open-all", "--out", mine)
    assert not ledger_events(workspace)
    mine.chmod(0o600)
    studio("curves", "--out", mine)
    assert stat.S_IMODE(mine.stat().st_mode) == 0o600


def test_a_closed_output_is_one_message_and_spends_nothing(workspace, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert cli.main(["curves", "--open-all"]) == 1
    assert capsys.readouterr().err == "Error: The output: standard output is closed.\n"
    assert not ledger_events(workspace)


def test_ctrl_c_inside_a_garbage_collection_still_stops_the_command(workspace, monkeypatch):
    def press(phase, info):
        signal.raise_signal(signal.SIGINT)

    def start_backend(*arguments, real=training._gradient_descent):
        gc.callbacks.append(press)
        gc.collect(0)
        gc.callbacks.remove(press)
        return real(*arguments)

    monkeypatch.setattr(training, "_gradient_descent", start_backend)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert "Interrupted" in studio("curves", "--open-all", code=130).err
    finally:
        signal.signal(signal.SIGINT, before)
    assert not ledger_events(workspace)


def test_macos_is_asked_to_flush_the_drives_cache(workspace, monkeypatch):
    fcntl, flushed = pytest.importorskip("fcntl"), []
    monkeypatch.setattr(files, "sys", type("sys", (), {"platform": "darwin"}))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda file, what: flushed.append((os.fstat(file).st_ino, what))
    )
    studio("curves", "--open", "linear-far")
    assert ((workspace / "ledger.jsonl").stat().st_ino, 51) in flushed
