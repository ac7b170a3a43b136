"""The static site as a student and an instructor use it."""

import csv
import io
import re
import subprocess
import sys
import zipfile
from urllib.parse import urlsplit

import openpyxl
from playwright.sync_api import expect

from adaptation_core import Workspace
from adaptation_core.base.identifiers import source_id
from browser.hosting import embed, saved_for_offline


def open_reload_export(studio, folder):
    studio.click("Open linear-far")
    studio.sees("Error on linear-far")
    studio.reload().sees("3 sealed · 1 opened")
    return studio.download("Download bundle", folder)


def test_a_bundle_from_a_sub_path_replays_on_the_command_line(static_host, new_tab, tmp_path):
    server = static_host()
    studio = new_tab(server.address).visit("inner_rate=0.3")
    bundle = open_reload_export(studio, tmp_path)
    saved_for_offline(studio)
    assert studio.origins == {urlsplit(server.address).netloc}
    assert all(path.startswith(urlsplit(server.address).path) for path in server.requests)

    native = Workspace(tmp_path / "native").curves({"inner_rate": 0.3}, open=["linear-far"])
    with zipfile.ZipFile(bundle) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("curves.csv"))
        rows = list(csv.DictReader(io.StringIO(archive.read(name).decode())))
    assert {(r["config_id"], r["source_id"]) for r in rows} == {(native.config_id, source_id())}
    for backend in ("numpy", "jax"):
        command = [sys.executable, "-m", "adaptation_studio", "replay", "--backend", backend]
        done = subprocess.run([*command, bundle], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "replays" in done.stdout


def test_the_shared_snippet_works_in_a_page_of_another_origin(publish, new_tab, cleanup, tmp_path):
    teacher = new_tab(publish()).visit("inner_rate=0.25")
    teacher.click("Share")
    snippet = teacher.page.get_by_role("textbox", name="Embed code").input_value()
    studio = embed(new_tab, cleanup, tmp_path, snippet).ready()
    expect(studio.view.get_by_role("textbox", name="Update size")).to_have_value("0.25")
    assert Workspace().replay(open_reload_export(studio, tmp_path)).matches
    assert studio.origins == {urlsplit(one.address).netloc for one in (teacher, studio)}


def test_every_tab_works_offline_after_one_visit(static_host, new_tab, tmp_path):
    server = static_host('title = "Kept offline"')
    studio = saved_for_offline(new_tab(server.address).visit())
    server.stop()
    studio.page.context.new_cdp_session(studio.page).send("Network.clearBrowserCache")
    studio.visit("tab=drift&preset=stored-rows").sees("Kept offline")
    studio.sees("Cells within two standard errors")
    studio.sees("Mean of each task: 100 updates, drift 0.01")

    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [("task", "x", "y"), *((t, x, x * ord(t)) for t in "abcd" for x in range(8))]:
        book.active.append(row)
    book.save(saved)
    studio.tab("Your data")
    studio.upload("Choose or drop files", "synthetic.xlsx", saved.getvalue())
    studio.click("Use this split")
    studio.sees("over 3 training sensors")
    studio.tab("Evidence")
    studio.click("Declare it for 50 new synthetic tasks")
    studio.click(re.compile("Run it, once"))
    assert Workspace().replay(studio.download("Download bundle of the study", tmp_path)).matches


def test_an_export_works_after_the_background_download_has_failed(static_host, new_tab, tmp_path):
    server = static_host()
    server.missing.add("rest.bin")
    studio = new_tab(server.address).visit()
    studio.click("Open linear-far")
    studio.sees("Error on linear-far")
    studio.sees("could not be saved for use offline: rest.bin did not load")
    server.missing.clear()
    assert Workspace().replay(studio.download("Download bundle", tmp_path)).matches


def test_the_course_file_is_read_anew_and_a_mistake_names_its_key(static_host, new_tab):
    server = static_host("[settings]\ninner_rat = 0.2")
    studio = new_tab(server.address).visit()
    studio.sees(re.compile("settings.*inner_rat.*inner_rate"))
    studio.sees("Error on train-3")
    saved_for_offline(studio)
    course = 'title = "Capteurs é"\ntabs = ["adapt"]\n[[tasks]]\nname = "humid"\nslope = 1.2'
    (server.folder / "course.toml").write_text(course, encoding="utf-16")
    studio.reload().sees("Capteurs é")
    expect(studio.page.get_by_role("tab")).to_have_text(["Adapt"])
    studio.click("Open humid")
    studio.sees("Error on humid")
    (server.folder / "course.toml").unlink()
    studio.reload().sees("The server did not give course.toml (404)")
