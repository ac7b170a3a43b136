"""The served page gets the last update of any work, however many turns the work takes."""

import sys

from playwright.sync_api import expect

from browser.driving import served

# The `adaptation-studio` command, with a page that counts down by one a turn from a typed number.
COUNTDOWN = """
import sys
import panel as pn
from adaptation_studio import cli, server

def countdown(page):
    turns, shown = pn.widgets.TextInput(), pn.pane.HTML("idle")

    def count(left):
        shown.object = f"{left} of {turns.value} left"
        if left:
            page.later(lambda: count(left - 1))

    turns.param.watch(lambda event: page.later(lambda: count(int(event.new))), "value")
    return pn.Column(turns, shown)

server.build_app = countdown
sys.exit(cli.main())
"""


def test_the_last_update_arrives_after_any_number_of_turns(new_tab, workspace):
    with served(workspace, program=(sys.executable, "-c", COUNTDOWN)) as address:
        page = new_tab(address).page
        page.goto(address)
        for turns in range(12):
            page.get_by_role("textbox").fill(str(turns))
            page.keyboard.press("Enter")
            expect(page.get_by_text(f"0 of {turns} left", exact=True)).to_be_attached()
