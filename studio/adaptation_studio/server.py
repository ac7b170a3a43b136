"""Serving the page on loopback, with every script and style from this process."""

import contextlib
import socket
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import panel as pn
from bokeh.document import Document
from panel.io.server import get_server
from panel.io.state import set_curdoc

from adaptation_core.base import InputError
from adaptation_core.evidence.ledger.file_store import FileStore
from adaptation_studio import links
from adaptation_studio.app import build_app
from adaptation_studio.course import Course
from adaptation_studio.state.host import Host, ImmediateStore
from adaptation_studio.state.page import Page

DEFAULT_PORT = 5006
_ADDRESS = "127.0.0.1"
_LARGEST_MESSAGE = 140_000_000  # The largest upload, once it is base64.
_ASSETS = Path(__file__).parent / "assets"


def run_server(store: FileStore, course: Course, port: int | None, open_browser: bool) -> None:
    """Serve until interrupted."""
    port = _free_port(port)
    _send_every_queued_update()

    def session() -> Any:
        document = pn.state.curdoc
        query = {
            key: values[-1].decode(errors="replace")
            for key, values in pn.state.session_args.items()
        }
        host = Host(
            ImmediateStore(store.transact, store.recover),
            lambda action, seconds: _schedule(document, action, seconds),
            links.write_link(query),
            course,
        )
        shell = pn.Template((_ASSETS / "served.html").read_text(encoding="utf-8"))
        shell.add_panel("app", build_app(Page(host)))
        return shell

    server = get_server(
        {"/": session},
        port=port,
        address=_ADDRESS,
        websocket_origin=[f"{name}:{port}" for name in (_ADDRESS, "localhost")],
        websocket_max_message_size=_LARGEST_MESSAGE,
        http_server_kwargs={"max_buffer_size": _LARGEST_MESSAGE},
        static_dirs={"assets": str(_ASSETS)},
        title=course.title,
        location=False,
        start=False,
        show=False,
    )
    server.start()
    address = f"http://{_ADDRESS}:{port}/"
    click.echo(f"Adaptation Studio is at {address} (Ctrl+C stops it).")
    click.echo(f"The ledger is {store.path}.", err=True)
    if open_browser:
        server.io_loop.run_in_executor(None, webbrowser.open, address)
    with contextlib.suppress(KeyboardInterrupt):
        server.io_loop.start()


def _schedule(document: Document, action: Callable[[], None], seconds: float) -> None:
    """Call back with the document locked, and send all that changed as one message."""

    def call() -> None:
        with set_curdoc(document), pn.io.hold(document):
            action()

    if seconds:
        document.add_timeout_callback(call, int(1000 * seconds))
    else:
        document.add_next_tick_callback(call)


def _send_every_queued_update() -> None:
    """Work around a race in Panel 1.9 that leaves a finished job showing as still running.

    A write that ends clears the flag that says updates are queued, even if one was queued while it
    wrote. That update then waits for the next, and a job's last update has no next.
    """
    with contextlib.suppress(ImportError):  # The names are private, so a later Panel may drop them.
        from panel.io.document import _WRITE_BLOCK, _WRITE_MSGS, _dispatch_msgs

        async def dispatch(document: Document) -> None:
            if document in _WRITE_MSGS:
                _WRITE_BLOCK[document] = True
            await _dispatch_msgs(document)

        pn.io.document._dispatch_msgs = dispatch


def _free_port(wanted: int | None) -> int:
    """The port asked for; or else the default, or any, whichever is free."""
    for port in (DEFAULT_PORT, 0) if wanted is None else (wanted,):
        try:
            with socket.create_server((_ADDRESS, port)) as probe:
                return probe.getsockname()[1]
        except OSError as error:
            cause = error.strerror
    raise InputError(f"Cannot serve on port {port}: {cause}. Choose another, or leave --port out.")
