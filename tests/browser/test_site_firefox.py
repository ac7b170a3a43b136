"""The main flow in a second engine, which has to accept a snapshot that Node has made."""

import contextlib
import os
import shutil
import socket
import subprocess
import time

import pytest
from marionette_driver.errors import StaleElementException
from marionette_driver.marionette import Marionette
from mozprofile import FirefoxProfile

from adaptation_core import Workspace

# The first visible element, in any shadow root, whose whole text is the one given.
FIND = """const find = (root) => {
  for (const node of root.querySelectorAll("*")) {
    const found = node.shadowRoot ? find(node.shadowRoot)
      : !node.children.length && node.textContent == arguments[0] && node.checkVisibility() && node;
    if (found) return found;
  }
};
return document.documentElement.dataset.studio && find(document);"""


def eventually(look):
    deadline = time.monotonic() + 90
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@pytest.fixture
def firefox(tmp_path, cleanup):
    program = shutil.which("firefox") or shutil.which("firefox-esr")
    if not program:
        assert not os.environ.get("CI"), "there is no Firefox here"
        pytest.skip("there is no Firefox here")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    preferences = {
        "marionette.port": port,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
    }
    profile = FirefoxProfile(str(tmp_path / "profile"), preferences=preferences, restore=False)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile.profile]
    browser = cleanup.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    cleanup.callback(browser.terminate)
    driver = Marionette("127.0.0.1", port=port)
    driver.start_session()
    cleanup.callback(driver.delete_session)
    return driver


def test_open_reload_offline_and_export_in_firefox(static_host, firefox, tmp_path):
    def find(text):
        return eventually(lambda: firefox.execute_script(FIND, [text]))

    def click(text):
        def attempt():
            with contextlib.suppress(StaleElementException):  # It was redrawn since it was found.
                find(text).click()
                return True

        eventually(attempt)

    server = static_host()
    firefox.navigate(server.address)
    click("Open linear-far")
    find("Error on linear-far")
    eventually(lambda: firefox.execute_script("return document.documentElement.dataset.offline"))
    assert firefox.execute_script("return document.documentElement.dataset.start") == "snapshot"
    server.stop()
    firefox.navigate(server.address)  # Its `refresh` is a forced one, past the service worker.
    find("3 sealed · 1 opened")
    click("Download bundle")
    (bundle,) = eventually(lambda: [path for path in tmp_path.glob("*.zip") if path.stat().st_size])
    click("Drift")
    find("Keep everything, or nothing?")
    assert Workspace().replay(bundle).matches
