"""The table of URL schemes, which turns an address into a source. Each transport is imported on first use."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.contract import Source
from firmware_bridge.transports.replay import ReplaySource
from firmware_bridge.transports.settings import Link

SourceFactory = Callable[[str, Link], Source]


def _serial(address: str, link: Link) -> Source:
    from firmware_bridge.transports.serial_port import SerialSource

    return SerialSource(address, link)


def _mqtt(address: str, link: Link) -> Source:
    from firmware_bridge.transports.broker import Broker
    from firmware_bridge.transports.mqtt import MqttSource

    return MqttSource(Broker.parse(address), link)


SCHEMES: dict[str, SourceFactory] = {
    "mqtt": _mqtt,
    "mqtts": _mqtt,
    # pyserial's URL handlers
    **dict.fromkeys(("socket", "rfc2217", "loop", "spy", "hwgrep", "alt", "cp2110"), _serial),
}


def scheme_of(address: str) -> str:
    """An address's scheme in lower case. It is empty for a path, with or without a Windows drive letter."""
    found = re.match(r"([A-Za-z][\w+.-]+):", address)
    return found[1].lower() if found else ""


def is_mqtt(address: str) -> bool:
    return scheme_of(address) in ("mqtt", "mqtts")


def is_file(address: str) -> bool:
    return "://" not in address and (Path(address).is_file() or Path(address).is_fifo())


def make_source(address: str, link: Link, schemes: Mapping[str, SourceFactory] = SCHEMES) -> Source:
    """The source, not yet opened, for a file, a URL or the name of a serial port."""
    if is_file(address):
        return ReplaySource(Path(address))
    if factory := schemes.get(scheme_of(address)):
        return factory(address, link)
    if "://" in address:
        raise BridgeError(
            f"{scheme_of(address)}:// is no kind of source. Give a serial port, a file, mqtt://host/topic "
            "(mqtts:// for TLS), or socket://host:port for lines over TCP."
        )
    return _serial(address, link)
