"""Serial ports that may be a nose, and how to know one again after it was unplugged."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
from serial.tools.list_ports import comports

BY_ID = Path("/dev/serial/by-id")
"""Where Linux keeps a link to each USB serial port, named after the board."""
VENDORS = {
    0x0403: "FTDI serial adapter",
    0x067B: "Prolific serial adapter",
    0x10C4: "Silicon Labs serial adapter (many ESP32 boards)",
    0x16C0: "Teensy",
    0x1A86: "WCH serial adapter (many Arduino clones and ESP boards)",
    0x2341: "Arduino",
    0x239A: "Adafruit",
    0x2886: "Seeed",
    0x2A03: "Arduino",
    0x2E8A: "Raspberry Pi Pico",
    0x303A: "Espressif",
    0x0483: "STM32",
}


class Port(msgspec.Struct, frozen=True):
    device: str
    description: str = ""
    usb_id: str | None = None
    """`vendor:product`, and `:serial` where the board has a serial number."""
    location: str | None = None
    """Which USB socket it is in."""
    board: str | None = None
    """What its USB vendor usually means."""


def list_ports() -> list[Port]:
    """List every serial port, likely boards first. None is opened, since that resets many boards."""
    ports = []
    for found in comports():
        usb_id = None
        if found.vid is not None:
            usb_id = ":".join(filter(None, (f"{found.vid:04x}", f"{found.pid:04x}", found.serial_number)))
        description = "" if found.description == "n/a" else found.description
        ports.append(Port(found.device, description, usb_id, found.location, VENDORS.get(found.vid or 0)))
    return sorted(ports, key=lambda port: (port.board is None, port.usb_id is None, port.device))


def port_named(name: str, ports: Sequence[Port]) -> Port | None:
    """Return the port that a name, or a link to it, stands for."""
    return next((port for port in ports if port.device in (name, os.path.realpath(name))), None)


def lasting_name(port: Path) -> Path:
    """Return the link that will still name this port after a reboot, if it has one. A link is kept as it is."""
    links = [] if port.is_symlink() else sorted(BY_ID.glob("*"))
    return next((link for link in links if link.resolve() == port.resolve()), port)


def find_again(known: Port, neighbours: Sequence[Port], ports: Sequence[Port]) -> Port | None:
    """Return the port that `known` has become, or None rather than a guess.

    Serial numbers can be missing or shared, so a look-alike in the socket of one of its old `neighbours` is not it.
    """
    taken = {port.location or port.device for port in neighbours if port.usb_id == known.usb_id}
    alike = [port for port in ports if port.usb_id == known.usb_id and (port.location or port.device) not in taken]
    in_place = [port for port in alike if port.location == known.location]
    return next((found[0] for found in (in_place, alike) if len(found) == 1), None)
