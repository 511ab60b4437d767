"""Serves a page from background threads."""

import ipaddress
import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import waitress
from waitress import wasyncore

from enose.errors import InputError
from enose.web.app import App
from enose.web.live import LiveView
from firmware_bridge.errors import BridgeError

DEFAULT_ADDRESS = "127.0.0.1:8080"
MAX_REQUEST_BYTES = 2**20
THREADS = 4
LAST_WORD_S = 2.0
"""After an error, how long an open page is given to fetch the reason."""


@contextmanager
def serve_live(view: LiveView, mode: str, address: str | None = None) -> Iterator[str]:
    """Serve the page of `enose watch` or `enose run`, which needs no key to be read, and give its link."""
    app = App(private=False)
    app.get("/state.json", lambda query: view.state(query) | {"mode": mode, "can_change": app.has_key()})
    app.post("/api/clean-air", view.mark_clean_air)
    app.post("/api/label", view.label)
    with serve(app, address) as link:
        try:
            yield link
        except (InputError, BridgeError) as error:
            view.stopped = str(error)
            if time.monotonic() - view.asked_s < LAST_WORD_S:
                time.sleep(LAST_WORD_S)
            raise


@contextmanager
def serve(app: App, address: str | None = None) -> Iterator[str]:
    """Serve at `PORT` or `HOST:PORT` until the block ends, and give the link, with its key. Port 0 picks a free one."""
    with _listen(address or DEFAULT_ADDRESS) as listener:
        host, port = listener.getsockname()[:2]
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits its turn
        app.loopback, channels = ipaddress.ip_address(host).is_loopback, dict[int, Any]()
        server = waitress.create_server(
            app.wsgi, map=channels, sockets=[listener], threads=THREADS, max_request_body_size=MAX_REQUEST_BYTES
        )
        thread = threading.Thread(target=server.run, name="web", daemon=True)
        thread.start()
        if ipaddress.ip_address(host).is_unspecified:  # no address to type on a phone
            host = socket.gethostname()
        try:
            # After the #, the key is not sent with the request for the page, so no proxy logs it.
            fragment = f"#key={app.key.secret}" if app.key.printable else ""
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}/{fragment}"
        finally:
            server.task_dispatcher.shutdown()
            # The server's loop ends when it has no socket left, and only its own thread may close them.
            server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
            thread.join()


def parse_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (port.isdecimal() and len(port) <= 5 and int(port) <= 65535):
        raise InputError(f"--web-address is PORT or HOST:PORT, such as 8080 or 0.0.0.0:8080, not {address!r}.")
    return host.strip("[]") or "127.0.0.1", int(port)


def _listen(address: str) -> socket.socket:
    host, port = parse_address(address)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(
            f"cannot serve the page at {address}: {error.strerror}. Choose another --web-address."
        ) from None
