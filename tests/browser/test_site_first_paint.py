"""What the site does while Python is still on its way."""

import re

import pytest
from playwright.sync_api import expect

from adaptation_studio.site.first_paint import index_page
from browser.hosting import ROOT


@pytest.fixture
def waiting(static_host, new_tab):
    """A host that holds the snapshot back, and a tab that has not been there yet."""
    server = static_host()
    server.hold("memory.bin")
    return server, new_tab(server.address, color_scheme="dark")


def frame_at(studio, query=""):
    """The first plot's words, or None where the first paint shows no frame."""
    studio.page.goto(f"{studio.address}?{query}")
    studio.sees("It runs in your browser")
    captions = studio.page.locator("figcaption").all_inner_texts()
    assert studio.button("Play").is_visible() == bool(captions)
    return captions[0] if captions else None


def test_play_step_and_the_task_work_at_once_and_carry_over(waiting):
    server, studio = waiting
    page = studio.page
    assert frame_at(studio).startswith("After 1 update:")
    studio.sees(re.compile(r"Downloading Python: [1-9][\d.]* of [\d.]+ MB"))
    ink = page.locator("#plots text").first.evaluate("text => getComputedStyle(text).fill")
    assert min(map(int, re.findall(r"\d+", ink))) > 200
    studio.click("Play")
    studio.sees("After 10 updates")
    expect(studio.button("Play")).to_be_visible()
    studio.click("train-1")
    for _ in range(3):
        studio.click("Step")
    expect(page.get_by_role("img", name=re.compile("Error on train-1.*After 2 up"))).to_be_visible()
    summaries = page.locator("figcaption").all_inner_texts()
    before = [studio.box(studio.text("The line on train-1")), studio.box(studio.button("Play"))]

    server.hold("memory.bin").set()
    expect(studio.ready().page.locator("#first-paint")).to_have_count(0)
    expect(page.locator(".summary")).to_have_text(summaries)
    assert page.url.endswith("?task=train-1&updates=2")
    after = [studio.box(studio.text("The line on train-1")), studio.box(studio.button("Play"))]
    for old, new in zip(before, after, strict=True):
        assert abs(old["x"] - new["x"]) + abs(old["y"] - new["y"]) < 10
    page.keyboard.press("Enter")  # Step still has the focus.
    studio.sees("After 5 updates")


def test_no_frame_shows_that_a_link_or_an_edit_would_contradict(waiting):
    server, studio = waiting
    assert frame_at(studio, "task=train-2&updates=7&drift.rate=1").startswith("After 5 updates")
    studio.sees("The line on train-2")
    for query in ("task=linear-far", "updates=x", "tab=drift", "lesson=any", "inner_rate=0.9"):
        assert frame_at(studio, query) is None, query
    studio.sees("The plots and the Play button come when it is ready")

    server.extra_headers["Cache-Control"] = "no-store"  # The edits come within one second.
    course = server.folder / "course.toml"
    harmless = (
        'title = "Week <3>"  # ours\nintroduction = """\nRead this."""\n[drift]\nrate = 0.2\n'
    )
    course.write_text(harmless)
    assert frame_at(studio)
    expect(studio.page.get_by_role("heading")).to_have_text("Week <3>")
    expect(studio.page.locator("#introduction")).to_have_text("Read this.")
    for edit in (
        harmless + "[settings]\ninner_rate = 0.9",
        '[[tasks]]\nname = "a"\nsplit = "train"',
        'tabs = ["drift", "adapt"]',
        "settings.budgets = [4]",
    ):
        course.write_text(edit)
        assert frame_at(studio) is None, edit
    expect(studio.page.get_by_role("heading")).to_have_text("Adaptation Studio")


def test_a_student_who_may_have_frozen_other_settings_gets_no_frame(waiting):
    server, studio = waiting
    course = (ROOT / "docs" / "example-course.toml").read_bytes()
    (folder,) = server.folder.glob("app-*")
    (server.folder / "index.html").write_bytes(index_page(ROOT / "static", course, folder.name))
    (server.folder / "course.toml").write_bytes(course)
    assert frame_at(studio)
    studio.sees("Choose an update size on the training tasks")
    while not studio.page.evaluate("indexedDB.databases().then((all) => all.length)"):
        studio.page.wait_for_timeout(50)
    assert frame_at(studio) is None
