"""The web application that every page shares: its files, its JSON routes, and who may use them.

A change needs the secret key, in a header that no other site's form can set, and must not come from another origin.
"""

import ipaddress
import secrets
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import bottle
import msgspec

from enose.errors import InputError
from enose.web.forms import FieldError, Form
from enose.web.key import KEY_VARIABLE, choose_key
from firmware_bridge.errors import BridgeError

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
"""Stated here because Windows takes them from a registry that is often wrong, and browsers then refuse a module."""
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

Handler = Callable[[Form], object]


class App:
    """Routes whose handlers take a `Form` and return what goes into JSON. If `private`, reading needs the key too."""

    def __init__(self, *, private: bool) -> None:
        self.key = choose_key()
        if private and not self.key.known:
            raise InputError(f"a service must not write the page's key to its journal. Give it one in {KEY_VARIABLE}.")
        self.loopback = True
        """Whether it is served to this machine alone."""
        self.wsgi, self._private = bottle.Bottle(), private
        self.wsgi.add_hook("before_request", self._check_host)
        self.wsgi.get(["/", "/static/<name:path>"], callback=_static_file)

    def get(self, path: str, handler: Handler) -> None:
        def respond() -> object:
            if self._private:
                self._check_key()
            return _respond(handler, lambda: Form(parse_qsl(bottle.request.query_string)))

        self.wsgi.get(path, callback=respond)

    def post(self, path: str, handler: Handler) -> None:
        def respond() -> object:
            self._check_origin()
            self._check_key()
            return _respond(handler, _posted_form)

        self.wsgi.post(path, callback=respond)

    def has_key(self) -> bool:
        """Return whether the present request carries the key. A link to a file has it in its query."""
        request = bottle.request
        given = _header("X_ENOSE_KEY") or (request.query.get("key") if request.method == "GET" else None)
        return secrets.compare_digest((given or "").encode(), self.key.secret.encode())

    def _check_key(self) -> None:
        if not self.has_key():
            message = "Open the whole link that the enose command printed. It is new each time that enose starts."
            if not self.key.printable:
                message = f"Add #key= and the value of {KEY_VARIABLE} to the end of this page's address."
            raise _json({"error": message, "field": "key"}, 403)

    def _check_origin(self) -> None:
        origin, host = _header("ORIGIN"), _header("HOST")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            raise _json({"error": "A page from another address may not change anything here."}, 403)

    def _check_host(self) -> None:
        # Any web site can point its own name at 127.0.0.1, and so read a page that was meant for this machine alone.
        if self.loopback and not _names_this_machine(_header("HOST") or ""):
            raise _json({"error": "This page answers only as localhost. Use --web-address to share it."}, 403)


def _header(name: str) -> str | None:
    """Return a header as it came. Bottle's own look-up raises an error on one that is not UTF-8."""
    return bottle.request.environ.get(f"HTTP_{name}")


def _static_file(name: str = "index.html") -> object:
    media_type = _MEDIA_TYPES.get(Path(name).suffix, "text/plain")
    return bottle.static_file(name, str(_STATIC), mimetype=media_type, headers=dict(HEADERS))


def _posted_form() -> Form:
    try:
        return Form(msgspec.json.decode(bottle.request.body.read(), type=dict[str, object]))
    except (ValueError, RecursionError):
        raise InputError("the request is not a JSON object.") from None


def _respond(handler: Handler, read_form: Callable[[], Form]) -> object:
    try:
        result = handler(read_form())
    except (InputError, BridgeError, OSError) as error:
        message, field = str(error), error.field if isinstance(error, FieldError) else None
        return _json({"error": message[:1].upper() + message[1:], "field": field}, 400)
    return result if isinstance(result, bottle.HTTPResponse) else _json(result or {})


def _json(body: object, status: int = 200) -> bottle.HTTPResponse:
    return bottle.HTTPResponse(msgspec.json.encode(body), status, HEADERS | {"Content-Type": "application/json"})


def _names_this_machine(host_header: str) -> bool:
    try:
        host = urlsplit(f"//{host_header}").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
