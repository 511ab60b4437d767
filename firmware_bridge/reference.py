"""The reference firmware: its source, and both sides of its wire format.

$ENOSE,{"version":1,"channels":[{"name":"MQ3","unit":"counts","circuit":{...}}]}*CRC32
$N,sequence,milliseconds,reading,...*CRC32
"""

import math
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from firmware_bridge.errors import BridgeError, LayoutError
from firmware_bridge.formats.checksum import append_checksum
from firmware_bridge.layout import Layout
from firmware_bridge.schema.placeholders import channel_placeholders, is_placeholder

TAG = "$N,"
HEADER_PERIOD_S = 5.0
_HEADER_TAG = "$ENOSE,"
_VERSION = 1
_CIRCUIT = ("load_ohm", "supply_v", "adc_bits", "adc_reference_v", "divider")
_BOOKKEEPING = ("sequence", "clock")


class Board(NamedTuple):
    pins: tuple[str, ...]
    divider: float
    max_rate_hz: float


BOARDS = {
    "uno": Board(("A0", "A1", "A2", "A3", "A4", "A5"), 1.0, 10.0),
    "esp32": Board(("36", "39", "34", "35", "32", "33"), 0.5, 10.0),  # ADC1, which Wi-Fi leaves free
}


class _Channel(msgspec.Struct, omit_defaults=True):
    name: str
    role: str | None = None
    unit: str | None = None
    part: str | None = None
    circuit: dict[str, int | float] | None = None


class _Header(msgspec.Struct):
    version: int
    channels: list[_Channel]


def sketch(sensors: Sequence[str], *, board: str = "uno", load_ohm: float = 10_000, rate_hz: float = 2.0) -> str:
    """The Arduino source for these sensors, one to a pin in the board's order."""
    if board not in BOARDS:
        raise BridgeError(f"the board is {board!r}, which is none of {', '.join(BOARDS)}")
    pins, divider, max_rate_hz = BOARDS[board]
    if not 0 < len(sensors) <= len(pins):
        raise BridgeError(
            f"give 1 to {len(pins)} sensors for this board, not {len(sensors)}; for more, edit the sketch"
        )
    for name in sensors:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,23}", name) or name in _BOOKKEEPING:
            raise BridgeError(f"{name!r} cannot name a sensor. Use a letter, then up to 23 letters, digits or _ . -")
    if len({name.casefold() for name in sensors}) < len(sensors):
        raise BridgeError("two sensors have the same name. Tell twins apart, as in MQ3_a and MQ3_b.")
    if not 1 <= load_ohm <= 1e9:
        raise BridgeError(f"the load resistor is given in ohms, from 1 to 1e9, not {load_ohm}")
    if not 0.001 <= rate_hz <= max_rate_hz:
        raise BridgeError(f"the rate must be from 0.001 to {max_rate_hz:g} Hz, not {rate_hz}")
    rows = "".join(
        f'  {{"{name}", {pin}, {float(load_ohm)}, {divider}}},\n' for name, pin in zip(sensors, pins, strict=False)
    )
    source = (files("firmware_bridge") / "firmware" / "nose.ino").read_text(encoding="utf-8")
    source = re.sub(r"(?s)(?<=SENSORS\[\] = \{\n).*?(?=\};)", rows, source, count=1)
    return re.sub(r"(?<=PERIOD_MS = )\d+", str(round(1000 / rate_hz)), source, count=1)


def header_line(channels: Sequence[Mapping[str, Any]]) -> bytes:
    """Each channel has a name, and may have a role, unit, part and the fields of a circuit."""
    listed = [
        _Channel(
            c["name"], c.get("role"), c.get("unit"), c.get("part"), {k: c[k] for k in _CIRCUIT if c.get(k)} or None
        )
        for c in channels
    ]
    return append_checksum(_HEADER_TAG.encode() + msgspec.json.encode(_Header(_VERSION, listed)), "crc32") + b"\r\n"


def data_line(sequence: int, clock_ms: int, values: Sequence[float]) -> bytes:
    readings = ",".join(f"{value:.9g}" if math.isfinite(value) else "nan" for value in values)
    return append_checksum(f"{TAG}{sequence % 2**32},{clock_ms % 2**32},{readings}".encode(), "crc32") + b"\r\n"


def read_header(text: str) -> list[dict[str, Any]] | None:
    """The channels of a header line whose checksum has been checked and removed."""
    if not text.startswith(_HEADER_TAG):
        return None
    try:
        header = msgspec.json.decode(text.removeprefix(_HEADER_TAG), type=_Header)
    except (msgspec.DecodeError, RecursionError):
        return None
    if header.version != _VERSION:
        raise LayoutError(f"the firmware's header has version {header.version}, and this enose reads {_VERSION}")
    return msgspec.to_builtins(header.channels)


def name_columns(layout: Layout, channels: list[dict[str, Any]] | None) -> Layout:
    count = len(layout.columns) - len(_BOOKKEEPING)
    if count < 1:
        raise LayoutError(f"a {TAG} line needs a sequence number, a clock and at least one reading")
    readings = (
        [channel["name"] for channel in channels]
        if channels and len(channels) == count
        else channel_placeholders(count)
    )
    columns = (*_BOOKKEEPING, *readings)
    return replace(layout, columns=columns, sequence="sequence", clock="clock", clock_unit="ms")


def describe(layout: Layout, channels: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The header's channels by name, once it is clear that they are the layout's."""
    sent, expected = [channel["name"] for channel in channels], list(layout.columns[len(_BOOKKEEPING) :])
    if sent != expected and not (len(sent) == len(expected) and all(map(is_placeholder, expected))):
        raise LayoutError(
            f"the firmware now sends {', '.join(sent)}, not {', '.join(expected)}. Probe it again for a new profile."
        )
    return {name: channel | {"name": name} for name, channel in zip(expected, channels, strict=True)}
