"""How many frames a second follow a drag on the static site, beside a slider's redraw.

    python benchmarks/site_drag.py [--site DIR]

A frame counts when Python has answered a move, and the charts have been drawn anew and painted.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from harness import Figures
from page import redraw
from site_start import site_option

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser.driving import Studio, launch
from browser.hosting import build, hosted, saved_for_offline

SECONDS, REPEATS = 3, 3

# With the mouse button held, the pointer swings to and fro, and moves in each animation frame.
DRAG = """async (handle, seconds) => {
  const race = [...handle.getRootNode().querySelectorAll(".drawing")].at(-1);
  const { x, y, width, height } = handle.getBoundingClientRect();
  let [frames, isNew] = [0, false];
  const watcher = new MutationObserver(() => (isNew = true));
  watcher.observe(race, { childList: true });
  const start = performance.now();
  for (let turn = 0; performance.now() - start < 1000 * seconds; turn += 0.13) {
    const phase = (turn % 2) - 1;
    const swing = 120 * (Math.abs(phase) - 0.5);
    const at = { clientX: x + width / 2 + swing, clientY: y + height / 2 + swing, pointerId: 1 };
    handle.dispatchEvent(new PointerEvent("pointermove", at));
    await new Promise(requestAnimationFrame);
    [frames, isNew] = [frames + isNew, false];
  }
  watcher.disconnect();
  return frames / seconds;
}"""


def frames_a_second(studio: Studio, name: str) -> float:
    handle = studio.page.get_by_role("slider", name=name, exact=True)
    handle.hover()
    studio.page.mouse.down()
    rate = handle.evaluate(DRAG, SECONDS)
    studio.page.mouse.up()
    studio.page.wait_for_timeout(500)
    studio.click("Put everything back")
    studio.page.wait_for_timeout(500)
    return rate


def main() -> None:
    options = site_option(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        site = options.site or build(Path(scratch) / "site")
        with hosted(site, Path(scratch) / "host") as server:
            page = launch(playwright).new_page(viewport={"width": 1280, "height": 800})
            studio, figures = saved_for_offline(Studio(page, server.address).visit()), Figures()
            slider = redraw(studio, "Update size", "Error on", 2, [0.1, 0.3, 0.5, 0.7, 0.9])
            figures.add("the first screen's update-size slider", 1000 / slider, "frames/s")
            studio.click("Try it by hand")
            for name in ("Your start", "Support point 1", "The task's middle point"):
                rate = statistics.median(frames_a_second(studio, name) for _ in range(REPEATS))
                figures.add(f"dragging “{name}”", rate, "frames/s", at_least=30)
    figures.finish()


if __name__ == "__main__":
    main()
