"""The reference firmware: both sides of its wire format.

$ENOSE,{"version":1,"channels":[{"name":"MQ3","unit":"counts","circuit":{...}}]}*CRC32
$N,sequence,milliseconds,reading,...*CRC32
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.checksum import append_checksum
from firmware_bridge.layout import Layout
from firmware_bridge.schema.placeholders import channel_placeholders, is_placeholder

TAG = "$N,"
HEADER_PERIOD_S = 5.0
_HEADER_TAG = "$ENOSE,"
_VERSION = 1
_CIRCUIT = ("load_ohm", "supply_v", "adc_bits", "adc_reference_v", "adc_floor_v", "divider")
BOOKKEEPING = ("sequence", "clock")
_ESP32_REFERENCE_V, _ESP32_FLOOR_V = 3.1, 0.15


class _Channel(msgspec.Struct, omit_defaults=True):
    name: str
    role: str | None = None
    unit: str | None = None
    part: str | None = None
    circuit: dict[str, int | float] | None = None


class _Header(msgspec.Struct):
    version: int
    channels: list[_Channel]


def header_line(channels: Sequence[Mapping[str, Any]]) -> bytes:
    """Write the header. Each channel has a name, and may have a role, unit, part and the fields of a circuit."""
    circuits = ({key: each[key] for key in _CIRCUIT if each.get(key) is not None} or None for each in channels)
    listed = [msgspec.convert({**each, "circuit": own}, _Channel) for each, own in zip(channels, circuits, strict=True)]
    return append_checksum(_HEADER_TAG.encode() + msgspec.json.encode(_Header(_VERSION, listed)), "crc32") + b"\r\n"


def data_line(sequence: int, clock_ms: int, values: Sequence[float]) -> bytes:
    readings = ",".join(f"{value:.9g}" if math.isfinite(value) else "nan" for value in values)
    return append_checksum(f"{TAG}{sequence % 2**32},{clock_ms % 2**32},{readings}".encode(), "crc32") + b"\r\n"


def read_header(text: str) -> list[dict[str, Any]] | None:
    """Return the channels of a header line whose checksum has been checked and removed."""
    if not text.startswith(_HEADER_TAG):
        return None
    try:
        header = msgspec.json.decode(text.removeprefix(_HEADER_TAG), type=_Header)
    except (msgspec.DecodeError, RecursionError):
        return None
    if header.version != _VERSION:
        raise LayoutError(f"the firmware's header has version {header.version}, and this enose reads {_VERSION}")
    for channel in header.channels:
        # Boards in the field run an ESP32 sketch that does not state its ADC's floor. This is how it shows itself.
        circuit = channel.circuit or {}
        if (channel.unit, circuit.get("adc_reference_v")) == ("millivolts", _ESP32_REFERENCE_V):
            circuit.setdefault("adc_floor_v", _ESP32_FLOOR_V)
    return msgspec.to_builtins(header.channels)


def name_columns(layout: Layout, channels: list[dict[str, Any]] | None) -> Layout:
    count = len(layout.columns) - len(BOOKKEEPING)
    if count < 1:
        raise LayoutError(f"a {TAG} line needs a sequence number, a clock and at least one reading")
    named = [channel["name"] for channel in channels or ()]
    columns = (*BOOKKEEPING, *(named if len(named) == count else channel_placeholders(count)))
    return replace(layout, columns=columns, sequence="sequence", clock="clock", clock_unit="ms")


def describe(layout: Layout, channels: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Return the header's channels by name, or raise if they are not the layout's."""
    sent, expected = [channel["name"] for channel in channels], list(layout.columns[len(BOOKKEEPING) :])
    if sent != expected and not (len(sent) == len(expected) and all(map(is_placeholder, expected))):
        raise LayoutError(
            f"the firmware now sends {', '.join(sent)}, not {', '.join(expected)}. Probe it again for a new profile."
        )
    return {name: channel | {"name": name} for name, channel in zip(expected, channels, strict=True)}
