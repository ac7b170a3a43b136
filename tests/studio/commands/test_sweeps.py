"""Comparing configurations with `--sweep`."""

import pytest

from core.support import sensors, sets, studio, write_tasks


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
