import contextlib
import os
from pathlib import Path

import pytest
from playwright.sync_api import Error, sync_playwright

from browser.driving import Studio, launch, served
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


@pytest.fixture
def serve(workspace, tmp_path, cleanup):
    """Serve the app, with a course file's text if one is given, and return its address."""

    def start(course=None):
        options = []
        if course is not None:
            (tmp_path / "course.toml").write_text(course, encoding="utf-8")
            options = ["--course", tmp_path / "course.toml"]
        return cleanup.enter_context(served(workspace, *options))

    return start


@pytest.fixture(scope="session")
def built_site(tmp_path_factory):
    """The static site. Set ADAPTATION_STUDIO_SITE to test one that is already built."""
    given = os.environ.get("ADAPTATION_STUDIO_SITE")
    return Path(given) if given else build(tmp_path_factory.mktemp("built") / "site")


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


@pytest.fixture(params=["serve", "publish"])
def host(request):
    """Each way in which the page is delivered."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def studio(host, new_tab):
    return new_tab(host())
