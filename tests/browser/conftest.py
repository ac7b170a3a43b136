"""Browsers and hosts. Each test process shares one Chromium, one server and one started site."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from playwright.sync_api import Error, sync_playwright

from browser.driving import Studio, launch, served
from browser.holding import HOLDABLE
from browser.hosting import build, hosted


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        try:
            browser = launch(playwright)
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("there is no Chromium here; python3 tests/run.py installs one")
        yield browser
        browser.close()


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def new_tab(chromium, cleanup):
    """Open an address in a browser with nothing stored. A script error fails the test."""
    tabs = []

    def open_tab(address, width=1280, **options):
        context = chromium.new_context(viewport={"width": width, "height": 800}, **options)
        cleanup.callback(context.close)
        tabs.append(Studio(context.new_page(), address))
        return tabs[-1]

    yield open_tab
    assert [error for tab in tabs for error in tab.errors] == []


@pytest.fixture(scope="session")
def shared_workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("served") / "workspace"


@pytest.fixture(autouse=True)
def workspace(shared_workspace, monkeypatch):
    """The shared server's workspace, emptied for each test."""
    shutil.rmtree(shared_workspace, ignore_errors=True)
    monkeypatch.setenv("ADAPTATION_STUDIO_WORKSPACE", str(shared_workspace))
    return shared_workspace


@pytest.fixture(scope="session")
def shared_server(shared_workspace):
    with served(shared_workspace, program=HOLDABLE) as address:
        yield address


@pytest.fixture
def serve(request, workspace, tmp_path, cleanup):
    """The address of the served app. With a course file's text, it is a server of its own."""

    def start(course=None):
        if course is None:
            return request.getfixturevalue("shared_server")
        (tmp_path / "course.toml").write_text(course, encoding="utf-8")
        return cleanup.enter_context(served(workspace, "--course", tmp_path / "course.toml"))

    return start


@pytest.fixture(scope="session")
def built_site(tmp_path_factory):
    """The static site, built once for all processes, or the one in ADAPTATION_STUDIO_SITE."""
    if given := os.environ.get("ADAPTATION_STUDIO_SITE"):
        return Path(given)
    own = tmp_path_factory.getbasetemp()
    site = (own.parent if os.environ.get("PYTEST_XDIST_WORKER") else own) / "site"
    with FileLock(site.with_suffix(".lock")):
        return site if (site / "index.html").exists() else build(site)


@pytest.fixture
def static_host(built_site, tmp_path_factory, cleanup):
    """Host a copy of the static site on a sub-path, and return the server."""

    def start(course=None):
        return cleanup.enter_context(hosted(built_site, tmp_path_factory.mktemp("host"), course))

    return start


@pytest.fixture
def publish(static_host):
    """Host the static site, with a course file's text if one is given, and return its address."""
    return lambda course=None: static_host(course).address


@pytest.fixture
def host(request):
    """Starts the app and gives its address: served, unless `on_both_hosts` asks for the site."""
    return request.getfixturevalue(getattr(request, "param", "serve"))


@pytest.fixture(scope="session")
def started_site(chromium, built_site, tmp_path_factory):
    with (
        hosted(built_site, tmp_path_factory.mktemp("started")) as server,
        chromium.new_context(viewport={"width": 1280, "height": 800}) as context,
    ):
        yield Studio(context.new_page(), server.address).visit()


@pytest.fixture(params=["served", "static"])
def started(request, new_tab):
    """A page that is already up, on each host. The test must record nothing in its ledger."""
    if request.param == "served":
        yield new_tab(request.getfixturevalue("shared_server")).visit()
    else:
        studio = request.getfixturevalue("started_site")
        studio.errors.clear()
        studio.tab("Adapt")
        yield studio
        assert studio.errors == []


@pytest.fixture
def studio(host, new_tab):
    return new_tab(host())
