import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptation_core import InputError
from adaptation_core.adaptation.settings import LessonSettings
from adaptation_core.steps import Progress
from adaptation_studio.commands import output
from core.support import (
    HELD_OUT,
    ledger_events,
    record,
    refused,
    sensors,
    sets,
    statuses,
    studio,
    write_csv,
    write_stream,
    write_tasks,
)

COMMANDS = ["serve", "tasks", "curves", "phase", "trajectory", "stream", "deep", "study", "ledger"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config_id(*arguments):
    return studio("tasks", *arguments, "--out", "-").rows[0]["config_id"]


def test_help_imports_neither_panel_nor_jax():
    script = (
        "import sys\nfrom adaptation_studio.cli import main\n"
        "for command in [[], *([name] for name in sys.argv[1:])]:\n"
        "    assert main([*command, '--help']) == 0\n"
        "assert main(['curves']) == 0\n"
        "sys.exit(sorted({'panel', 'bokeh', 'jax'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script, *COMMANDS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(f"adaptation-studio {command} [OPTIONS]" in done.stdout for command in COMMANDS)


def test_a_group_with_no_command_shows_its_help():
    assert "\n  declare " in studio("study", code=2).err


@pytest.mark.parametrize(
    ("command", "columns"),
    [
        ("tasks", "task split evidence"),
        (
            "curves",
            "task evidence initialization updates query_mse query_mse_original clipped status "
            "measurements support_row_uses",
        ),
        (
            "phase window --set windows=2 --set drifts=0.1",
            "agent window duration drift ale ale_se baseline_ale transfer_efficiency",
        ),
        ("stream record.csv", "window part periods mse"),
        (
            "deep --backend numpy --set widths=8 --set seeds=1 --set rates=1 --set duration=50",
            "parametrization agent width rate loss",
        ),
    ],
)
def test_the_promised_columns_go_to_standard_output_or_a_file(tmp_path, command, columns):
    write_stream(tmp_path / "record.csv", record(10))
    reply = studio(*command.split(), "--out", "-")
    assert {*columns.split(), "config_id", "source_id"} <= set(reply.rows[0])
    assert studio(*command.split(), "--out", "table.csv").out == ""
    assert (tmp_path / "table.csv").read_text() == reply.out
    assert columns.split()[0] in studio(*command.split()).out


def test_only_opening_shows_a_held_out_task():
    assert {row["task"] for row in studio("curves", "--out", "-").rows}.isdisjoint(HELD_OUT)
    studio("curves", "--out", "bundle.zip", "--sweep", "inner_rate=0.1,0.2")
    assert [statuses()[name] for name in HELD_OUT] == ["sealed"] * 4
    studio("curves", "--open", "linear-far", "--open", "curved-mild")
    assert len(studio("curves", "--out", "-").rows) == 50


def test_the_workspace_option_comes_before_the_variable(tmp_path, workspace):
    studio("--workspace", "mine", "curves", "--open-all")
    assert statuses("--workspace", tmp_path / "mine")["linear-far"] == "development"
    assert not workspace.exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--set inner_rate=fast", "inner_rate must be a number above 0"),
        *((f"--set inner_rate={bad}", "inner_rate must") for bad in ("nan", "inf", "0", "", "0,4")),
        ("--set outer_updates=1.5", "whole number"),
        ("--set outer_updates=1e9", "10,000"),
        ("--set outer_updates=10000 --set meta_inner_updates=100", "too large"),
        ("--set budgets=" + ",".join(map(str, range(1, 102))), "1 to 101 values"),
        ("--set budgets=-1", "budgets"),
        ("--set support=", "support takes 1 to 200"),
        ("--set iner_rate=0.1", "Did you mean inner_rate?"),
        ("--set name=a", "Unknown setting"),
        ("--set inner_rate", "KEY=VALUE"),
        ("--set support=0.25,0.5", "overlap at 0.25"),
        ("--set initializations=mamel", "one of zero, maml"),
        ("--sweep inner_rate=0.1,x", "inner_rate must"),
        ("--sweep inner_rate=0.1 --sweep inner_rate=0.2", "one --sweep"),
        ("--sweep inner_rate=1,2,3,4,5,6,7,8,9 --sweep outer_rate=1,2,3,4,5,6,7,8", "limit is 64"),
        ("--sweep inner_rate=0.1,0.2 --label one", "--label"),
        ("--open linear-naer", "Did you mean linear-near?"),
        ("--table cost", "Did you mean costs?"),
        ("--backend torch", "--backend"),
        ("--x reading", "none was given"),
        ("--out table.xlsx", ".csv or .zip"),
        ("--out absent/table.csv", "Cannot write"),
        ("--out " + "a" * 300 + ".csv", "Cannot write"),
        ("--config absent.toml", "Cannot read"),
        ("--data absent.csv", "absent.csv"),
        ("--data tasks.csv --out tasks.csv", "overwrite"),
        ("--data tasks.csv --set held_out=s9", "no task of the file"),
        ("--data tasks.csv --set support=1", "Unknown setting"),
        ("--workspace tasks.csv", "has to be a folder"),
        ("--frobnicate", "No such option"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_input_gets_one_message_and_spends_nothing(tmp_path, workspace, arguments, words):
    write_tasks(tmp_path / "tasks.csv", sensors())
    assert words in refused("curves", "--open-all", *arguments.split())
    assert not ledger_events(workspace)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("stream record.csv --open-all --table line", "Did you mean lines?"),
        ("study run --table difference", "Did you mean differences?"),
        ("study run --out absent/study.zip", "Cannot write"),
        ("study run study-0", "no study"),
        ("study declare --set second=maml", "Compare two starts"),
        ("study declare --set slope=1 --set intercept=0", "same task"),
        ("study declare --set tasks=10000 --set repeats=1000", "too large"),
        ("replay record.csv --table result", "Did you mean results?"),
        ("phase", "duration, window"),
        ("curvse", "No such command"),
    ],
)
def test_the_other_commands_refuse_as_early(tmp_path, workspace, command, words):
    write_stream(tmp_path / "record.csv", record(10))
    studio("study", "declare")
    before = ledger_events(workspace)
    assert words in refused(*command.split())
    assert "\\n" not in refused(*command.split())
    assert ledger_events(workspace) == before


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("0123456789.,e-+ ٣a"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=1), inner),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.sampled_from(list(LessonSettings.declared())), JSON)
def test_any_value_is_taken_for_good_or_refused_by_name(key, value):
    try:
        values = LessonSettings(**{key: value}).values()
    except InputError as error:
        assert key in str(error)
    else:
        assert LessonSettings(**values).values() == values


@pytest.mark.parametrize(
    "content",
    [
        b"inner_rate = 0.1\nbudgets = [3]",
        b'\xef\xbb\xbf# mine\r\nformat = 1\r\nbudgets = "0, 3"\r\ninner_rate = "0.10"\r\n',
        'format = "1"\n\u00a0inner_rate\u00a0=\u00a00.1\nbudgets = 3'.encode(),
        '{"budgets": 3, "inner_rate": 1e-1}'.encode("utf-16"),
    ],
)
def test_a_config_file_is_the_same_as_set_and_yields_to_it(tmp_path, content):
    (tmp_path / "config").write_bytes(content)
    assert config_id("--config", "config") == config_id(*sets(inner_rate=0.1, budgets=3))
    assert config_id("--config", "config", *sets(inner_rate=0.4)) == config_id(*sets(budgets=3))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("open = ['linear-far']", "Unknown setting 'open'"),
        ("inner_rate = 0,4", "not valid TOML"),
        ("initializations = “maml”", "straight quotes"),
        ('{"inner_rate": 1, "inner_rate": 2}', "given twice"),
        ('{"inner_rate": true}', "inner_rate must"),
        ("```toml\ninner_rate = 1\n```", "Markdown fence"),
        ('// mine\n{"inner_rate": 1}', "JSON has no comments"),
        ("format = 2", "format '2'"),
    ],
)
def test_a_bad_config_file_says_why(tmp_path, content, words):
    (tmp_path / "config").write_text(content, encoding="utf-8")
    assert words in refused("curves", "--config", "config")


def test_a_sweep_stacks_its_runs_and_flags_what_is_not_comparable():
    sweep = ["--sweep", "query=0.1,0.2;0.3", "--sweep", "inner_rate=0.1,0.4"]
    labels = [part for label in "abcd" for part in ("--label", label)]
    reply = studio("curves", "--open", "linear-far", *sweep, *labels, "--out", "-")
    runs = {(r["label"], r["inner_rate"], r["query"], r["comparable"]): r for r in reply.rows}
    assert list(runs) == [
        ("a", "0.1", "0.1,0.2", "True"),
        ("b", "0.4", "0.1,0.2", "True"),
        ("c", "0.1", "0.3", "False"),
        ("d", "0.4", "0.3", "False"),
    ]
    assert "After 4 configurations" in reply.err
    alone = studio("curves", *sets(query=0.3), "--out", "-").rows[-1]
    assert alone.items() <= reply.rows[-1].items()


@pytest.mark.parametrize(
    ("sweep", "differs_in"),
    [
        ("inner_rate=0.1,0.2", ""),
        ("shots=2,3", "set of query rows"),
        ("scale=standard,none", "scale"),
    ],
)
def test_a_files_sweep_says_what_differs(tmp_path, sweep, differs_in):
    path = write_tasks(tmp_path / "tasks.csv", sensors())
    rows = studio("curves", "--data", path, "--sweep", sweep, "--out", "-").rows
    assert (rows[0]["differs_in"], rows[-1]["differs_in"]) == ("", differs_in)


@pytest.mark.parametrize(
    "command",
    [
        "phase duration --sweep diagram=duration,window --set windows=2",
        "phase window --sweep engine=exact,simulate --set windows=2",
        "phase duration --sweep baseline=restart,continue",
    ],
)
def test_a_sweep_over_what_changes_the_tables_still_replays(command):
    small = sets(tasks=3, drifts=0.1, durations=2, seeds=2)
    studio(*command.split(), *small, "--backend", "numpy", "--out", "sweep.zip")
    assert "replays" in studio("replay", "sweep.zip").out


def test_any_column_can_be_mapped(tmp_path):
    rows = [
        (name, x, y, "test" if name == "s1" else "train", "query" if place else "support")
        for name, part in sensors(3).items()
        for place, (x, y) in enumerate(part)
    ]
    write_csv(tmp_path / "tasks.csv", [("a", "b", "c", "d", "e"), *rows])
    command = "curves --data tasks.csv --task a --x b --y c --split d --role e --open-all --out -"
    opened = [row for row in studio(*command.split()).rows if row["evidence"] == "development"]
    assert {(row["task"], row["query_row_uses"]) for row in opened} == {("s1", "9")}


def test_names_cannot_carry_escapes_or_markup_to_the_terminal(tmp_path):
    names = ["\x1b[2Jwipe", "[bold]a[/bold]", "[/x]"]
    path = write_tasks(tmp_path / "tasks.csv", dict(zip(names, sensors(3).values(), strict=True)))
    reply = studio("curves", "--data", path, "--open-all")
    assert "\x1b" not in reply.out + reply.err
    assert "[bold]a[/bold]" in reply.out


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "table.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in refused("curves", "--out", "table.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("table.csv", "old")]


def test_output_that_is_taken_in_pieces_arrives_whole(monkeypatch):
    taken = []
    pipe = SimpleNamespace(write=lambda rest: taken.append(rest[:3]) or 3, flush=lambda: None)
    monkeypatch.setattr(sys, "stdout", SimpleNamespace(buffer=pipe, flush=pipe.flush))
    output.write(b"task,x,y", "-")
    assert b"".join(taken) == b"task,x,y"


@pytest.mark.parametrize(("pauses", "lines"), [([3, 2, 0.01, 0.01], 0), ([0.1] * 70, 2)])
def test_only_lasting_work_shows_progress(monkeypatch, capsys, pauses, lines):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(output, "time", clock)
    with output.progress_bar() as show:
        for done, pause in enumerate(pauses):
            clock.now += pause
            show(Progress(done, len(pauses), "Working"))
    assert capsys.readouterr().err.count("Working: ") == lines
