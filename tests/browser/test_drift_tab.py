import csv
import math
import re

import pytest
from playwright.sync_api import expect

from adaptation_core import Workspace
from browser.driving import on_both_hosts
from browser.holding import work_held

EDGES = "['left', 'top'].map((edge) => [...plot.renderers[0].data_source.data[edge]])"


def point_at(studio, title, drift, upward):
    """Where on the screen a place in a diagram is."""
    return studio.plot(
        title,
        f"""(view => {{
          view.el.scrollIntoView({{block: "center"}});
          const box = view.el.getBoundingClientRect();
          return [box.x + view.frame.x_scale.compute({math.log10(drift)}),
                  box.y + view.frame.y_scale.compute({math.log10(upward)})];
        }})(Bokeh.index.find_one(plot))""",
    )


def test_cells_sit_where_they_belong_and_a_click_shows_their_trajectories(studio, tmp_path):
    studio.visit("tab=drift&drift.durations=10,100,1000&drift.drifts=0.0001,0.01,1")
    title = "Keep everything, or nothing?"
    left, top = studio.plot(title, EDGES)
    assert sorted(set(left)) == pytest.approx([-5, -3, -1])
    assert sorted(set(top)) == pytest.approx([1.5, 2.5, 3.5])
    studio.sees("The last 3 tasks")
    x, y = point_at(studio, title, 0.01, 1000)
    studio.page.mouse.move(x, y)
    studio.sees("1,000 updates, keeping 100 tasks, drift 0.01: loses by 0.0786")
    studio.page.mouse.click(x, y)
    studio.sees("Mean of each task: 1,000 updates, drift 0.01")
    expect(studio.page).to_have_url(re.compile("cell.duration=1000&cell.drift=0.01"))
    for subject in ("diagram", "trajectories"):
        bundle = studio.download(f"Download bundle of the {subject}", tmp_path)
        assert Workspace().replay(bundle).matches


@on_both_hosts
def test_presets_reach_the_window_views_and_the_stored_rows(studio):
    studio.visit("tab=drift").click("Long windows go stale")
    for title in ("Tasks of 500 updates", "(W*) and the best one", "The cost of a window"):
        studio.sees(title)
    studio.sees("A window of 10 tasks beats restarting")
    studio.reload().sees("A window of 10 tasks beats restarting")
    studio.click("Scarce data: a window wins")
    expect(studio.text("Mean of each task: 100 updates, drift 0.01")).to_be_visible(timeout=120_000)
    studio.sees("Cells within two standard errors")


def test_a_plot_that_loses_its_bands_is_still_drawn(studio):
    small = "drift.diagram=window&drift.seeds=4&drift.tasks=5&drift.durations=3&cell.duration=3"
    studio.visit(f"tab=drift&drift.engine=simulate&{small}").sees("Bands are two standard errors")
    # A change of layout that arrives with the new data paints at once. This does so every time.
    studio.plot(
        "Mean of each task",
        """void plot.renderers[1].data_source.properties.data.change.connect(() => {
          try { Bokeh.index.find_one(plot).paint(); window.painted = "whole" }
          catch (error) { window.painted = error.message }
        })""",
    )
    studio.click("The formula and the best window")
    assert studio.page.wait_for_function("window.painted").json_value() == "whole"
    bands = "plot.renderers[1].data_source.data.x.map((band) => band.length)"
    assert not any(studio.plot("Mean of each task: 10 updates", bands))


def test_on_a_phone_the_chosen_regime_is_in_sight(serve, new_tab):
    studio = new_tab(serve(), 390).visit("tab=drift&preset=stored-rows")
    chosen = studio.page.get_by_role("group", name="Regimes").get_by_role("button", pressed=True)
    expect(chosen).to_be_in_viewport(ratio=1)


@on_both_hosts
def test_an_unstable_rate_and_a_huge_grid_get_messages(studio):
    studio.visit("tab=drift").enter("Learning rate", "1.6")
    expect(studio.page.get_by_role("alert")).to_contain_text("1.488")
    studio.visit("tab=drift&drift.engine=simulate&drift.durations=100000000")
    expect(studio.page.get_by_role("alert")).to_contain_text("limit")


@on_both_hosts
def test_a_simulation_shows_progress_and_can_be_cancelled(studio, workspace, tmp_path):
    small = "drift.seeds=8&drift.tasks=30&drift.durations=3&cell.duration=3"
    studio.visit(f"tab=drift&drift.engine=simulate&{small}").sees("Mean of each task: 3 updates")
    studio.click("More drift settings")
    with work_held(studio, workspace):
        studio.enter("Durations", "5000" if studio.is_static else "40000")
        expect(studio.page.get_by_role("progressbar")).to_be_visible()
        studio.click("Cancel")
        expect(studio.page.get_by_role("alert")).to_contain_text("Cancelled")
        expect(studio.page.get_by_role("progressbar")).to_have_count(0)
    studio.enter("Durations", "5")
    studio.sees("Keep everything, or nothing?")
    bundle = studio.download("Download bundle of the diagram", tmp_path)
    assert Workspace().replay(bundle, backend="numpy" if studio.is_static else "jax").matches
    assert Workspace().replay(bundle, backend="jax" if studio.is_static else "numpy").matches


def test_the_deep_sweep_shows_stored_and_runs_live(started, tmp_path):
    studio = started
    studio.tab("Drift")
    studio.click("Show the sweep over widths and rates")
    studio.sees("NTP at width 1,024, best rates")
    studio.click("128")
    studio.sees("μP at width 128, best rates")
    with studio.download("Download table of the deep sweep", tmp_path).open() as file:
        assert len(list(csv.DictReader(file))) == 2 * 2 * 6 * 15
    studio.click("Run small widths now")
    studio.sees("NTP at width 64, best rates")
    assert (
        Workspace().replay(studio.download("Download bundle of the deep sweep", tmp_path)).matches
    )
