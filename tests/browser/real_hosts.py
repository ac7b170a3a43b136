"""Hosts that behave as real ones do, for the browser tests and the benchmarks."""

import functools
import gzip
import threading
import time
from pathlib import Path

from browser.hosting import Handler


def behave_as(server, handler, **options):
    """Make a `hosting.Server` answer with another handler."""
    server.RequestHandlerClass = functools.partial(handler, directory=server.root, **options)
    return server


class Redirecting(Handler):
    """A course system's file store: it serves the page, and sends all else to another origin."""

    def __init__(self, *given, elsewhere, **options):
        self.elsewhere = elsewhere
        super().__init__(*given, **options)

    def send_head(self):
        if self.path.partition("?")[0].endswith(("/", ".html")):
            return super().send_head()
        self.send_response(302)
        self.send_header("Location", f"{self.elsewhere}{self.path}?signature=abc")
        self.send_header("Content-Length", "0")
        return self.end_headers()


class Line:
    """A connection that all requests share. `sent` has each chunk's time, file and size."""

    def __init__(self, bits_per_second=float("inf"), round_trip=0.0):
        self.bits_per_second, self.round_trip = bits_per_second, round_trip
        self.sent, self._free_at, self._lock = [], 0.0, threading.Lock()

    def carry(self, name, chunk):
        """Wait for as long as the chunk takes, after those that are ahead of it."""
        with self._lock:
            # A thread that wakes a little late has not left the line idle.
            start = max(self._free_at, time.monotonic() - 0.01)
            self._free_at = done = start + 8 * len(chunk) / self.bits_per_second
        time.sleep(max(done - time.monotonic(), 0))
        self.sent.append((time.monotonic(), name, len(chunk)))

    def total(self, name):
        return sum(size for _, one, size in self.sent if one == name)


class Pages(Handler):
    """A host like GitHub Pages, over a `Line`: it gzips text, sends ETags, and honours ranges."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    CHUNK = 16_384

    def __init__(self, *given, line, **options):
        self.line = line
        time.sleep(line.round_trip)  # A new connection takes one.
        super().__init__(*given, **options)

    def do_GET(self):
        time.sleep(self.line.round_trip)
        path = Path(self.translate_path(self.path))
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            return self.send_error(404)
        status, body, headers = self.answer(path)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        for start in range(0, len(body), self.CHUNK):
            chunk = body[start : start + self.CHUNK]
            self.line.carry(path.name, chunk)
            self.wfile.write(chunk)
        return None

    def answer(self, path):
        body, tag = path.read_bytes(), f'"{path.stat().st_mtime_ns}"'
        headers = {"Content-Type": self.guess_type(path), "ETag": tag}
        headers["Cache-Control"] = "max-age=600"
        if self.headers["If-None-Match"] == tag:
            return 304, b"", headers
        if wanted := self.headers["Range"]:
            start = int(wanted.removeprefix("bytes=").partition("-")[0])
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            return 206, body[start:], headers
        if path.suffix != ".bin":
            headers["Content-Encoding"] = "gzip"
        return 200, self.encoded(path), headers

    @staticmethod
    def encoded(path):
        """A whole file, as it is sent."""
        return path.read_bytes() if path.suffix == ".bin" else _gzipped(path.read_bytes())


@functools.cache
def _gzipped(content):
    return gzip.compress(content, 6)
