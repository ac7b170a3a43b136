"""What was stored outlasts new settings, columns and tables."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from adaptation_core import Workspace
from adaptation_core.catalog import find_experiment
from adaptation_core.evidence.bundles import formats
from core.evidence.bundles.bundling import exported, replaced, replayed
from core.support import FIRST_KINDS, FIXTURES, resealed, unzipped

HERE = Path(__file__).parent


def test_every_stored_file_opens_in_a_release_with_more_settings_columns_and_tables():
    tests = [HERE / "test_formats.py", __file__, "-o", "python_functions=test_* in_a_later_*"]
    command = [sys.executable, HERE / "later_release.py", *tests, "-k", "not stored_file_opens"]
    done = subprocess.run([*command, "-rp"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    passed = done.stdout.partition("short test summary info")[2]
    assert passed.count("::in_a_later_release") == 2
    assert passed.count("::test_a_bundle_replays") >= len(FIRST_KINDS)


def in_a_later_release_only_a_new_value_changes_an_identifier():
    assert Workspace().curves({"model": "line"}).config_id == "cfg-96121e38de2ec3e0"
    assert Workspace().curves({"model": "network"}).config_id != "cfg-96121e38de2ec3e0"
    studies = [Workspace().declare_study(plan) for plan in ({}, {"shape": "wave"})]
    assert len(set(studies)) == 2


def in_a_later_release_a_new_bundle_has_the_additions_and_needs_them(tmp_path):
    files = exported(tmp_path, "curves", "--set", "model=network")
    assert json.loads(files["settings.json"])["format"] == formats.ADDITIONS[-1].since
    assert b",model," in files["curves.csv"] and b",inputs," in files["data/tasks.csv"]
    assert replayed(files).matches
    assert not replayed(resealed(replaced(files, b",network,", b",line,", "curves.csv"))).matches
    del files["sizes.csv"]
    assert "sizes.csv is missing" in replayed(resealed(files)).message


@pytest.mark.parametrize("kind", FIRST_KINDS)
def test_every_setting_that_format_1_lacks_has_a_legacy_value(kind):
    files = unzipped((FIXTURES / "formats" / "1" / f"{kind}.zip").read_bytes())
    manifest = json.loads(files["settings.json"])
    settings = find_experiment(manifest["experiment"]).settings
    later = settings.declared().keys() - manifest["runs"][0]["settings"].keys()
    assert later == settings.legacy_values().keys()
