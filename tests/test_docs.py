"""The docs' examples run as written: every `sh` and `python` block, a page at a time."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import adaptation_core
from adaptation_studio.course import read_course
from adaptation_studio.reference import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, program in (("sh", ["bash", "-euc"]), ("python", [sys.executable, "-c"])):
        script = "\n".join(blocks(page, language))
        run = subprocess.run(
            [*program, script],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stderr


def test_the_course_examples_are_valid():
    courses = [
        read_course(block.encode()) for block in blocks(ROOT / "docs/course-file.md", "toml")
    ]
    assert [bool(course.lessons) for course in courses].count(True) == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_of_settings_is_current():
    assert (ROOT / "docs/settings.md").read_text("utf-8") == reference()


def test_the_whole_public_api_is_documented():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    classes = (adaptation_core.Workspace, adaptation_core.Result, adaptation_core.Table)
    names = [name for kind in classes for name in vars(kind) if not name.startswith("_")]
    assert [name for name in [*adaptation_core.__all__, *names] if f"`{name}" not in page] == []
