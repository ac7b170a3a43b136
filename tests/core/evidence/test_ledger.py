import errno
import itertools
import json
import os
import subprocess
import sys
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptation_core import LedgerError, Workspace
from adaptation_core.adaptation.settings import LessonSettings
from adaptation_core.evidence import file_store, gate
from adaptation_core.evidence.events import split_lines
from adaptation_core.evidence.file_store import FileStore
from adaptation_core.evidence.ledger import Ledger
from adaptation_core.evidence.memory_store import MemoryStore
from adaptation_core.evidence.timeline import timeline
from adaptation_core.evidence.transfer import read_ledger, recovered, restore_plan
from adaptation_core.evidence.verdict import list_studies
from adaptation_core.requests import Source
from adaptation_core.steps import Commit, finish
from core.support import (
    HELD_OUT,
    chained,
    ledger_events,
    refused,
    sensors,
    sets,
    statuses,
    studio,
    write_tasks,
)

POSIX = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")
WRITER = """
import sys
from adaptation_core.adaptation.lesson import LESSON, Formula
from adaptation_core.adaptation.settings import LessonSettings
from adaptation_core.driver import Driver
from adaptation_core.requests import Source

driver, writer = Driver(), int(sys.argv[1])
print(flush=True)
sys.stdin.readline()
for number in range(int(sys.argv[2])):
    task = Formula(f"{writer}-{number}", "held-out", (writer, number, 9))
    request = Source([*LESSON[:3], task]).request("curves", LessonSettings(outer_updates=1))
    driver.run(driver.evaluate([request], open_all=True))
    print(task.name, flush=True)
"""


@pytest.fixture
def ledger_file(workspace):
    """A ledger in which two tasks were opened, one after the other."""
    studio("curves", "--open", "linear-near")
    studio("curves", "--open", "curved-mild")
    return workspace / "ledger.jsonl"


def held_out_statuses(*arguments):
    return [statuses(*arguments)[name] for name in HELD_OUT]


def start_writers(count, tasks):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", WRITER]
    writers = [subprocess.Popen([*command, str(n), str(tasks)], **pipes) for n in range(count)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    return writers


def exposed_names(workspace):
    ledger = FileStore(workspace).transact(gate.READ.plan)
    assert not ledger.damage
    return {entry.name for entry in ledger.exposed.entries.values()}


def test_events_are_chained_and_carry_time_and_identifiers(ledger_file, workspace):
    events = ledger_events(workspace)
    assert [event["type"] for event in events] == ["start", *["exposure", "configuration"] * 2]
    for before, event in itertools.pairwise(events):
        assert (event["format"], event["previous"]) == (1, before["hash"])
        assert datetime.fromisoformat(event["time"]).utcoffset() == timedelta(0)
        assert (event["config_id"][:4], event["source_id"][:4]) == ("cfg-", "src-")


def test_an_opened_task_stays_open_through_a_freeze_and_other_settings(ledger_file):
    before = ledger_file.read_bytes()
    studio("ledger", "freeze", *sets(inner_rate=0.1))
    assert held_out_statuses(*sets(support="0,2", query="1")) == ["development", "sealed"] * 2
    assert ledger_file.read_bytes().startswith(before)


def test_looking_writes_nothing(workspace):
    for command in (["tasks"], ["curves"], ["ledger", "show"], ["ledger", "verify"]):
        studio(*command)
    assert not workspace.exists()


def test_the_ledger_holds_no_measurement(tmp_path, workspace):
    tasks = sensors()
    studio("curves", "--data", write_tasks(tmp_path / "tasks.csv", tasks), "--open-all")
    text = (workspace / "ledger.jsonl").read_text()
    assert not [y for rows in tasks.values() for _, y in rows if len(str(y)) > 6 and str(y) in text]


def test_configurations_count_once_each_and_slider_ticks_not_at_all():
    store = MemoryStore()
    for rate, settled in [(0.4, True), (0.45, False), (0.5, True), (0.4, True)]:
        request = Source().request("curves", LessonSettings(inner_rate=rate))
        outcome = finish(gate.evaluate([request], ["linear-far"], settled=settled), store.transact)
    assert outcome.claim.startswith("After at least 2 configurations")
    assert set(outcome.table["history"]) == {"unknown"}


def test_a_ledger_that_is_swapped_during_the_work_still_gets_the_exposure():
    first, second = MemoryStore(), MemoryStore()
    request = Source().request("curves", LessonSettings())
    finish(gate.evaluate([request], ["linear-far"]), first.transact)
    stores = iter([first, second])
    finish(gate.evaluate([request]), lambda plan: next(stores).transact(plan))
    assert request.data.tasks[4].fingerprint in second.transact(gate.READ.plan).exposed


def test_cancelled_work_spends_nothing():
    store = MemoryStore()
    steps = gate.evaluate([Source().request("curves", LessonSettings())], open_all=True)
    assert not isinstance(steps.send(store.transact(next(steps).plan)), Commit)
    steps.close()
    assert not store.transact(gate.READ.plan).lines


def test_parallel_writers_lose_no_exposure(workspace):
    shown = [name for one in start_writers(4, 12) for name in one.communicate()[0].split()]
    assert len(shown) == 48
    assert exposed_names(workspace) == set(shown)


@POSIX
def test_a_killed_writer_loses_nothing_that_it_showed(workspace):
    shown = set()
    for count, writer in enumerate(start_writers(2, 100_000), 5):
        shown |= {writer.stdout.readline().strip() for _ in range(count)}
        writer.kill()
        shown |= set(writer.communicate()[0].split())
    assert len(shown) >= 11
    assert exposed_names(workspace) >= shown
    studio("curves", "--open-all")


def test_a_write_that_is_cut_at_any_byte_leaves_a_ledger_that_works(ledger_file, workspace):
    head = workspace / "ledger.head"
    before, old_head = ledger_file.read_bytes(), head.read_bytes()
    studio("curves", "--open", "linear-far")
    added = ledger_file.read_bytes()[len(before) :]
    line_end = added.index(b"\n")
    for cut in [*range(1, len(added), 61), line_end, line_end + 1, len(added) - 1]:
        ledger_file.write_bytes(before + added[:cut])
        head.write_bytes(old_head)
        result = Workspace().curves(open=["curved-strong"])
        is_torn = not added[:cut].rstrip().endswith(b'"}') or added[:cut].endswith(b'opened"}')
        assert any("torn" in notice for notice in result.notices) == is_torn
        expected = {"linear-near", "curved-mild", "curved-strong"}
        assert exposed_names(workspace) == expected | ({"linear-far"} if cut >= line_end else set())
    assert added[:62] in [path.read_bytes() for path in workspace.glob("ledger-torn-*")]


def test_a_last_line_that_was_whole_once_comes_back(ledger_file):
    whole = ledger_file.read_bytes()
    ledger_file.write_bytes(whole[:-30])
    assert "torn" in studio("ledger", "verify").err
    assert ledger_file.read_bytes() == whole


@POSIX
@pytest.mark.parametrize("room", [0, 100])
def test_a_full_disk_reveals_nothing_and_harms_nothing(ledger_file, room):
    import resource

    before, limits = ledger_file.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + room, limits[1]))
    try:
        reply = studio("curves", "--open", "linear-far", "--out", "-", code=None)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (reply.code, reply.out) == (1, "")
    assert "cannot be written" in reply.err
    assert ledger_file.read_bytes() == before
    studio("curves", "--open", "linear-far")


def failing(number):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_read_only_disk_shows_what_is_open_and_opens_nothing(ledger_file, monkeypatch):
    before = ledger_file.read_bytes()
    monkeypatch.setattr(file_store.FileLock, "acquire", failing(errno.EROFS))
    assert "linear-near" in studio("curves").out
    reply = studio("curves", "--open", "linear-far", code=1)
    assert (reply.out, "Read-only" in reply.err) == ("", True)
    ledger_file.write_bytes(before + b'{"form')
    assert held_out_statuses() == ["development", "sealed"] * 2
    assert ledger_file.read_bytes() == before + b'{"form'


def test_a_failed_flush_reveals_nothing_and_the_process_goes_on(ledger_file, monkeypatch):
    workspace = Workspace()
    with monkeypatch.context() as patch, pytest.raises(LedgerError):
        patch.setattr(os, "fsync", failing(errno.EIO))
        workspace.curves(open_all=True)
    assert "linear-far" not in workspace.curves().table["task"]


EDITS = {
    "a word": lambda lines: [line.replace("linear-near", "linear-nope") for line in lines],
    "a line removed": lambda lines: lines[:1] + lines[2:],
    "the first line removed": lambda lines: lines[1:],
    "two lines swapped": lambda lines: [lines[0], lines[2], lines[1], *lines[3:]],
    "a line repeated": lambda lines: [*lines, lines[-1]],
    "text in the middle": lambda lines: [*lines[:2], "note to self\n", *lines[2:]],
    "the end cut off": lambda lines: lines[:3],
    "the end cut inside a line": lambda lines: [*lines[:2], lines[2][:50]],
    "emptied": lambda lines: [],
    "a fresh chain": lambda lines: [chained(map(json.loads, lines[:3])).decode()],
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_ledger_is_caught_kept_and_seals_nothing(ledger_file, workspace, edit):
    running = Workspace()
    running.tasks()
    edited = "".join(EDITS[edit](ledger_file.read_text().splitlines(keepends=True)))
    ledger_file.write_text(edited)
    assert "damaged" in studio("ledger", "verify", code=1).err
    assert "sealed" not in [*held_out_statuses(), *running.tasks()["evidence"]]
    assert studio("curves", "--open-all", code=1).out == ""
    studio("ledger", "show")
    assert ledger_file.read_text() == edited

    studio("ledger", "recover")
    assert [path.read_text() for path in workspace.glob("ledger-damaged-*")] == [edited]
    studio("ledger", "verify")
    assert "sealed" not in held_out_statuses()
    rows = studio("curves", "--open", "linear-far", "--out", "-").rows
    assert {row["history"] for row in rows} == {"unknown"}


def test_recovery_keeps_every_exposure_that_can_be_read(ledger_file):
    ledger_file.write_text(ledger_file.read_text().replace('"start"', "lost"))
    studio("ledger", "recover")
    assert held_out_statuses() == ["development", "unknown"] * 2
    assert "intact" not in studio("ledger", "recover").out


def test_a_recovery_that_fails_does_not_hide_the_damage(ledger_file, monkeypatch):
    ledger_file.write_text("".join(ledger_file.read_text().splitlines(keepends=True)[:3]))
    write = file_store.write_whole
    with monkeypatch.context() as patch:
        patch.setattr(
            file_store,
            "write_whole",
            lambda path, content: (failing(errno.ENOSPC) if path == ledger_file else write)(
                path, content
            ),
        )
        studio("ledger", "recover", code=1)
    assert "sealed" not in held_out_statuses()


def test_a_deleted_ledger_is_damage(ledger_file):
    ledger_file.unlink()
    assert "sealed" not in held_out_statuses()


SAVED = {
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "bom": lambda content: b"\xef\xbb\xbf" + content,
    "blank lines": lambda content: content + b"\n \n",
    "no last line end": bytes.rstrip,
}


@pytest.mark.parametrize("form", SAVED)
def test_what_an_editor_does_on_saving_is_no_damage(ledger_file, form):
    ledger_file.write_bytes(SAVED[form](ledger_file.read_bytes()))
    studio("curves", "--open", "linear-far")
    studio("ledger", "verify")
    assert held_out_statuses() == ["development"] * 3 + ["sealed"]


def test_importing_adds_exposures_and_removes_none(ledger_file, tmp_path):
    other, copy = ["--workspace", tmp_path / "other"], tmp_path / "copy.jsonl"
    data = ["--data", write_tasks(tmp_path / "tasks.csv", sensors()), *sets(held_out="s1,s2")]
    studio("curves", "--open", "linear-far", *sets(inner_rate=0.1), *other)
    studio("curves", *data, "--open", "s1", *other)
    copy.write_text(studio("ledger", "export", *other).out, encoding="utf-16")
    assert "8 more tasks" in studio("ledger", "import", copy).out
    after = ledger_file.read_bytes()
    studio("ledger", "import", copy)
    assert ledger_file.read_bytes() == after
    assert held_out_statuses() == ["development"] * 3 + ["sealed"]
    assert "After 2 configurations" in studio("curves").err
    assert "s2" in refused("curves", *data, *sets(held_out="s1"))
    trimmed = {name: rows[:7] for name, rows in sensors().items()}
    write_tasks(tmp_path / "tasks.csv", trimmed)
    assert statuses(*data)["s1"] == "development"


def test_what_is_no_intact_ledger_is_not_imported(ledger_file, tmp_path):
    before, path = ledger_file.read_bytes(), tmp_path / "other.jsonl"
    start = json.loads(before.splitlines()[0])
    unreadable_study = chained([start, {**start, "type": "study-declared", "study": "a"}])
    for content in (before.replace(b"near", b"nope"), before[:-20], b"a,b\n", unreadable_study):
        path.write_bytes(content)
        assert "ledger" in refused("ledger", "import", path)
    assert "ledger itself" in refused("ledger", "export", ledger_file)
    assert ledger_file.read_bytes() == before


def test_a_saved_notebook_is_restored_line_for_line(ledger_file):
    saved = read_ledger(ledger_file.read_bytes())
    assert MemoryStore().transact(restore_plan(saved)).lines == saved.lines


@pytest.fixture(scope="module")
def varied_text(tmp_path_factory):
    folder = tmp_path_factory.mktemp("varied")
    workspace = Workspace(folder)
    workspace.curves(data=write_tasks(folder / "tasks.csv", sensors(4, 3)), open_all=True)
    workspace.declare_study({"tasks": 2})
    workspace.run_study()
    return (folder / "ledger.jsonl").read_text()


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.sampled_from('a0"{}[],:\\\n-é'))
def test_any_changed_character_is_damage_and_never_a_crash(varied_text, place, character):
    place %= len(varied_text) - 1
    edited = varied_text[:place] + character + varied_text[place + 1 :]
    ledger = Ledger(split_lines(edited))
    assert bool(ledger.damage) == (edited != varied_text)
    assert len(timeline(ledger.lines)) == len(ledger.lines)
    mended = Ledger(recovered(ledger))
    assert (mended.damage, len(list_studies(mended))) == ("", len(ledger.studies))
