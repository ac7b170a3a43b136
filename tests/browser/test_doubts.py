"""A file that comes back in other units, from the upload to the claim. The data is synthetic."""

import re

from playwright.sync_api import expect

from adaptation_core import Workspace
from browser.driving import on_both_hosts
from core.support import sensors, write_tasks


@on_both_hosts
def test_opened_sensors_in_other_units_are_in_doubt_until_a_statement(studio, tmp_path):
    tasks = sensors(80, 12)
    Workspace(tmp_path / "other").curves(data=write_tasks(tmp_path / "a.csv", tasks), open_all=True)
    converted = {name: [(1000 * x, 1.8 * y) for x, y in rows] for name, rows in tasks.items()}
    studio.visit("tab=evidence&data.inner_rate=0.1")
    ledger = (tmp_path / "other" / "ledger.jsonl").read_bytes()
    studio.upload(re.compile("Import a ledger|Restore"), "ledger.jsonl", ledger)
    studio.sees(re.compile("Exposed s"))
    studio.tab("Your data")
    content = write_tasks(tmp_path / "b.csv", converted).read_bytes()
    studio.upload("Choose or drop files", "b.csv", content)
    studio.sees("20 sealed · 0 opened · 20 in doubt")
    studio.click("Use this split")
    studio.click("Test it on the sealed sensors")
    studio.sees("Sealed, but in doubt: its outcomes match")

    studio.tab("Evidence")
    studio.click("Declare it for my file's sealed tasks")
    studio.sees("will be descriptive: it has 20 tasks in doubt")
    studio.enter("If you know the doubt", "<b>Another</b> batch")
    studio.click("Record my statement")
    expect(studio.button("Record my statement")).to_be_hidden()
    studio.click(re.compile("Run it, once"))
    studio.sees(re.compile("This confirmatory result.*“<b>Another</b> batch”"))
    assert (
        Workspace(tmp_path / "third")
        .replay(studio.download("Download bundle of the study", tmp_path))
        .matches
    )


def test_a_shared_link_names_no_sensor(studio):
    studio.visit("tab=data&data.held_out=private-sensor&data.shots=3").click("Share")
    studio.sees("The names of your held-out tasks are left out")
    links = [
        box.input_value() for box in studio.page.get_by_role("dialog").get_by_role("textbox").all()
    ]
    assert links
    assert all("data.shots=3" in link and "private" not in link for link in links)
