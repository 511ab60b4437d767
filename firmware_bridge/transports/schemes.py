"""The table of URL schemes, which turns an address into a source. Each transport is imported on first use."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name

from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.contract import Source
from firmware_bridge.transports.iterable import standard_input
from firmware_bridge.transports.replay import ReplaySource
from firmware_bridge.transports.settings import Link

SourceFactory = Callable[[str, Link], Source]

_KINDS = (
    "Give a serial port, a file, mqtt://host/topic (mqtts:// for TLS), socket://host:port for lines over TCP, "
    "iio:, sim: or -."
)


def _imported_late(name: str) -> SourceFactory:
    return lambda address, link: resolve_name(f"{__package__}.{name}")(address, link)


_serial = _imported_late("serial_port:SerialSource")
SCHEMES = {
    **dict.fromkeys(("mqtt", "mqtts"), _imported_late("mqtt:MqttSource")),
    "iio": _imported_late("iio:IioSource"),
    **dict.fromkeys(("socket", "rfc2217", "loop", "spy", "hwgrep", "alt", "cp2110"), _serial),  # pyserial's handlers
}


def scheme_of(address: str) -> str:
    """Return an address's scheme in lower case. It is empty for a path, with or without a Windows drive letter."""
    found = re.match(r"([A-Za-z][\w+.-]+):", address)
    return found[1].lower() if found else ""


def is_mqtt(address: str) -> bool:
    return scheme_of(address) in ("mqtt", "mqtts")


def without_login(address: str) -> str:
    """Return an address without the `user:password@` before its host. An @ in the topic stays."""
    return re.sub(r"://[^/]*@", "://", address, count=1)


def is_file(address: str) -> bool:
    return address != "-" and os.path.exists(address) and (Path(address).is_file() or Path(address).is_fifo())  # noqa: PTH110


def make_source(address: str, link: Link, schemes: Mapping[str, SourceFactory] = SCHEMES) -> Source:
    """Make the source, not yet opened, for a file, a URL, `-` or the name of a serial port.

    An address that may be a mistyped URL is never quoted back, since it may hold a password.
    """
    scheme = scheme_of(address)
    if address == "-":
        return standard_input()
    if is_file(address):
        return ReplaySource(Path(address))
    if os.path.exists(address) and not scheme:  # noqa: PTH110 - `Path.exists` raises, and quotes, a name that is too long
        return _serial(address, link)
    if "@" in address and scheme not in ("mqtt", "mqtts", "iio"):
        raise BridgeError(
            "the source seems to hold a login, which only an MQTT address can: mqtt://user:password@host/topic. "
            "Better, leave it out, and set ENOSE_MQTT_USER and ENOSE_MQTT_PASSWORD."
        )
    if scheme in schemes:
        return schemes[scheme](address, link)
    if address.lower().startswith(f"{scheme}://"):
        websocket = " MQTT is read from a broker's plain port, not its WebSocket one." * (scheme in ("ws", "wss"))
        raise BridgeError(f"{scheme}:// is no kind of source.{websocket} {_KINDS}")
    if ":" in address[2:] and not address.startswith("/dev/"):
        raise BridgeError(f"the source is no file, and its address is of no known kind. {_KINDS}")
    return _serial(address, link)
