"""Driving the page in WebKit, the engine of Safari, for its test and the memory benchmark."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    StaleElementReferenceException,
)
from selenium.webdriver.common.utils import is_connectable
from selenium.webdriver.remote.client_config import ClientConfig
from selenium.webdriver.remote.remote_connection import RemoteConnection
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE_SECONDS = 90

# Once the studio responds: the first visible element, in any shadow root, with just that text.
_FIND = """const text = arguments[0];
const within = (root) => [...root.querySelectorAll("*")].flatMap(
  (node) => (node.shadowRoot ? within(node.shadowRoot) : node.children.length ? [] : [node]));
const { studio, failure } = document.documentElement.dataset;
if (failure) throw new Error(document.getElementById("failure").innerText);
return studio && within(document).find((one) => one.textContent == text && one.checkVisibility());
"""


def find_browser():
    """WebKitGTK's MiniBrowser, or None if it, its driver or the virtual screen is missing."""
    if not (shutil.which("WebKitWebDriver") and shutil.which("xvfb-run")):
        return None
    places = ("lib/*/webkit2gtk-*/MiniBrowser", "libexec/webkit2gtk-*/MiniBrowser")
    return next((path for place in places for path in Path("/usr").glob(place)), None)


class WebKit:
    """One window. `process` is the ancestor of all the browser's processes."""

    def __init__(self, driver, process):
        self.driver, self.process = driver, process

    def until(self, condition):
        redrawn = [StaleElementReferenceException, ElementClickInterceptedException]
        wait = WebDriverWait(self.driver, PATIENCE_SECONDS, 0.1, redrawn)
        return wait.until(lambda _: condition())

    def value(self, expression):
        """Wait until some JavaScript has a true value, and give it."""
        return self.until(lambda: self.driver.execute_script(f"return {expression}"))

    def find(self, text):
        return self.until(lambda: self.driver.execute_script(_FIND, text))

    def click(self, text):
        def attempt():
            element = self.find(text)
            self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
            element.click()
            return True

        self.until(attempt)


@contextlib.contextmanager
def launch_webkit():
    """A new browser with nothing stored, on a virtual screen."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = webdriver.WebKitGTKOptions()
    options.binary_location = str(find_browser())
    options.add_argument("--automation")
    config = ClientConfig(f"http://127.0.0.1:{port}", timeout=PATIENCE_SECONDS)
    command = ["xvfb-run", "-a", "WebKitWebDriver", f"--port={port}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            WebDriverWait(port, PATIENCE_SECONDS, 0.1).until(is_connectable)
            with webdriver.Remote(
                RemoteConnection(client_config=config), options=options
            ) as driver:
                driver.set_window_size(1280, 800)
                yield WebKit(driver, process)
        finally:
            os.killpg(process.pid, signal.SIGTERM)
