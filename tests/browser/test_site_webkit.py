"""The main flow in WebKit, which fills its table of functions differently from the others."""

import os

import pytest

from adaptation_core import Workspace
from browser.webkit import find_browser, launch_webkit

# Under automation WebKit saves no download, so the file is read as the page hands it over.
KEEP_DOWNLOAD = """const makeAddress = URL.createObjectURL;
URL.createObjectURL = (blob) => {
  blob.bytes().then((bytes) => (window.downloaded = bytes.toHex()));
  return makeAddress(blob);
};"""


@pytest.fixture
def webkit():
    if not find_browser():
        assert not os.environ.get("CI"), "there is no WebKitGTK here"
        pytest.skip("there is no WebKitGTK here")
    with launch_webkit() as browser:
        yield browser


def test_open_reload_offline_and_export_in_webkit(static_host, webkit, tmp_path):
    server = static_host()
    webkit.driver.get(server.address)
    webkit.click("Open linear-far")
    webkit.find("Error on linear-far")
    assert webkit.value("document.documentElement.dataset.start") == "snapshot"
    assert webkit.value("document.documentElement.dataset.offline") == "ready"
    server.stop()
    webkit.driver.get(server.address)
    webkit.find("3 sealed · 1 opened")
    webkit.driver.execute_script(KEEP_DOWNLOAD)
    webkit.click("Download bundle")
    bundle = tmp_path / "bundle.zip"
    bundle.write_bytes(bytes.fromhex(webkit.value("window.downloaded")))
    webkit.click("Drift")
    webkit.find("Keep everything, or nothing?")
    assert Workspace().replay(bundle).matches
