"""Building the static site and hosting it, for the browser tests and the benchmarks."""

import contextlib
import functools
import shutil
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).parents[2]
SUB_PATH = "courses/week 3/studio"


def build(out, *options):
    """Run the build as a user does."""
    subprocess.run([sys.executable, ROOT / "build_wasm.py", "--out", out, *options], check=True)
    return out


class Handler(SimpleHTTPRequestHandler):
    """Plain `http.server`, except that it notes each request and can be told to misbehave."""

    def send_head(self):
        path = self.path.partition("?")[0]
        self.server.requests.append(path)
        if any(path.endswith(name) for name in self.server.missing):
            return self.send_error(404)
        for name, gate in self.server.held.items():
            if path.endswith(name):
                gate.wait()
        return super().send_head()

    def guess_type(self, path):
        return self.server.types.get(Path(path).suffix) or super().guess_type(path)

    def end_headers(self):
        for name, value in self.server.extra_headers.items():
            self.send_header(name, value)
        super().end_headers()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Serves a folder on a free loopback port, which is an origin with nothing stored."""

    request_queue_size = 64

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=root))
        self.root, self.origin = Path(root), f"http://127.0.0.1:{self.server_port}"
        self.requests, self.missing = [], set()
        self.held, self.types, self.extra_headers = {}, {}, {}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def hold(self, name):
        """Keep a file from arriving until the event that this returns is set."""
        return self.held.setdefault(name, threading.Event())

    def handle_error(self, *_):
        """A browser that closes drops its downloads."""

    def stop(self):
        for gate in self.held.values():
            gate.set()
        self.shutdown()
        self.server_close()


@contextlib.contextmanager
def hosted(site, root, course=None):
    """Copy a built site to a sub-path, as an instructor does, and edit its course file there."""
    server = Server(root)
    server.folder = shutil.copytree(site, Path(root) / SUB_PATH)
    server.address = f"{server.origin}/{SUB_PATH.replace(' ', '%20')}/"
    if course is not None:
        (server.folder / "course.toml").write_text(course, encoding="utf-8")
    try:
        yield server
    finally:
        server.stop()
        shutil.rmtree(server.folder)


def embed(new_tab, cleanup, folder, frame):
    """Open a course page, on another origin, with this iframe. The tab's view is the frame."""
    (folder / "course.html").write_text(f"<meta charset=utf-8>{frame}", encoding="utf-8")
    server = Server(folder)
    cleanup.callback(server.stop)
    studio = new_tab(f"{server.origin}/course.html")
    studio.page.on("framenavigated", lambda one: one.parent_frame and setattr(studio, "view", one))
    studio.page.goto(studio.address)
    return studio


def saved_for_offline(studio):
    studio.view.wait_for_selector("html[data-offline=ready]", state="attached")
    return studio
