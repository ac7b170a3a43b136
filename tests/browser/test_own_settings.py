"""What the user has set is theirs, and what is on screen matches it."""

import re

from playwright.sync_api import expect

from browser.driving import on_both_hosts
from browser.holding import work_held


def pin(studio, label):
    studio.enter("Label (optional)", label)
    studio.click("Pin this run")


@on_both_hosts
def test_pins_outlast_a_reload_and_keep_their_own_names_and_budgets(studio, tmp_path):
    studio.visit("updates=5").click("Compare configurations")
    pin(studio, "plain")
    pinned = studio.page.get_by_role("region", name="Pinned runs")
    expect(pinned).to_contain_text("plain")
    studio.visit("updates=3&budgets=0,3&show=pins")
    pin(studio, "plain")
    expect(studio.page.get_by_role("alert")).to_contain_text("already called 'plain'")
    pin(studio, "short")
    expect(pinned.get_by_role("row")).to_have_count(5)
    expect(
        studio.reload().page.get_by_role("region", name="Pinned runs").get_by_role("row")
    ).to_have_count(5)
    assert "comparison-" in studio.download("Download table of the comparison", tmp_path).name
    studio.click("Clear pins")
    expect(pinned).to_be_hidden()
    studio.reload().sees("Pin a run")
    expect(pinned).to_be_hidden()


def test_frozen_settings_are_shown_restored_and_frozen_once(studio):
    studio.visit("inner_rate=0.85").button("Freeze these settings").dblclick()
    studio.sees(re.compile("· frozen"))
    studio.visit("tab=evidence")
    expect(studio.page.get_by_role("region", name="Timeline").get_by_text("Froze")).to_have_count(1)
    expect(studio.page.get_by_role("definition").filter(has_text="0.85")).to_be_visible()
    studio.click(re.compile("^Restore these settings"))
    expect(studio.page.get_by_role("textbox", name="Update size")).to_have_value("0.85")


@on_both_hosts
def test_the_engine_and_the_diagram_keep_what_was_typed(studio):
    typed = "drift.tasks=7&drift.seeds=3&drift.durations=4,9"
    studio.visit(f"tab=drift&{typed}")
    for name, method in (
        ("Simulated", "7 tasks, simulated, 3 seeds"),
        ("Window", "Tasks of 9 updates"),
        ("Exact", "7 tasks, exact"),
    ):
        studio.click(name)
        expect(studio.button(name)).to_have_attribute("aria-pressed", "true")
        studio.sees(method)
        for part in typed.split("&"):
            expect(studio.page).to_have_url(re.compile(part))


def test_old_results_cannot_be_saved_while_new_ones_are_computed(studio):
    studio.visit("tab=drift&drift.durations=40000").sees("Mean of each task")
    studio.click("Simulated")
    expect(studio.button("Cancel")).to_be_visible()
    for name in ("Download table of the diagram", "Download bundle of the trajectories"):
        studio.button(name).press("Enter")
        expect(studio.page.get_by_role("alert")).to_contain_text("earlier settings")
    expect(studio.page.locator(".superseded").first).to_be_visible()
    studio.click("Cancel")
    expect(studio.button("Download table of the diagram")).to_be_hidden()


def test_the_deep_sweep_follows_the_last_choice(studio, workspace):
    studio.visit("tab=drift&show=deep&deep.tasks=100&deep.duration=5000")
    with work_held(studio, workspace):
        studio.click("Run small widths now")
        expect(studio.button("Cancel")).to_be_visible()
        studio.click("The stored full sweep")
        expect(studio.button("Cancel")).to_be_hidden()
        studio.sees("NTP at width 1,024")
        studio.click("Run small widths now")
        studio.click("Cancel")
        expect(studio.button("Try again")).to_be_visible()
    studio.click("Settings of a live run")
    for label, text in (("Widths", "8"), ("Tasks", "2"), ("Duration", "20")):
        studio.page.get_by_role("textbox", name=re.compile(f"^{label}")).last.fill(text)
        studio.page.keyboard.press("Tab")
    studio.sees("NTP at width 8")


def test_back_in_a_lesson_keeps_the_plots_whole(studio):
    studio.visit("lesson=window&step=2").click("It depends on the drift")
    studio.sees("20 stored rows a task")
    studio.click("Back")
    studio.sees("Keep everything, or nothing?")
    assert studio.plot("Mean of each task", "plot.inner_width") > 100


def test_what_is_asked_for_comes_into_view(serve, new_tab):
    studio = new_tab(serve(), 390, reduced_motion="reduce").visit()
    studio.click("Equations")
    expect(studio.page.locator("dl.equations")).to_be_in_viewport()
    studio.button("Open linear-near").press("Enter")
    expect(studio.button("linear-near")).to_be_focused()
    expect(studio.button("linear-near")).to_be_in_viewport()
    studio.enter("Meta-training steps, exact value", "500")
    studio.sees("Past the slider's end of 100")


def test_play_goes_on_after_a_pause(studio):
    studio.visit("budgets=0,1,2,3,4,5,6,7,8,9,10&updates=0").click("Play")
    studio.sees("After 2 updates: zero is at")
    studio.click("Pause")
    expect(studio.button("Play")).to_be_visible()
    updates = studio.page.get_by_role("textbox", name="Updates, exact value")
    paused = int(updates.input_value())
    studio.click("Play")
    expect(studio.button("Pause")).to_be_visible()
    assert int(updates.input_value()) > paused


def test_a_studys_report_fits_its_width(studio):
    studio.visit("tab=evidence").click("Declare it for 50 new synthetic tasks")
    studio.click(re.compile("Run it, once"))
    report = studio.page.get_by_role("region", name="The study's result")
    assert report.evaluate("one => one.scrollWidth <= one.clientWidth")
