"""Logs that are no table, such as `MQ2:512 MQ3:208` or a JSON object a line, saved from a serial monitor."""

import re
from dataclasses import replace

import numpy as np

from enose.errors import InputError
from enose.io.tables.scans import scan_channels
from enose.io.tables.table import Column, Table, make_table
from firmware_bridge.errors import BridgeError
from firmware_bridge.frames import Frame

_BYTES_JUDGED, _LINES_JUDGED, _LINE_BYTES_JUDGED = 2**15, 20, 1000
_CHECKSUMMED = re.compile(rb"\$.*\*[0-9A-Fa-f]{2,8}$")
_NAMED_VALUE = re.compile(rb'[A-Za-z][\w.()\-]*"? ?[:=] ?"?-?\d')


def is_device_log(data: bytes) -> bool:
    """Whether most of the lines past any preamble name their own values or carry a checksum."""
    lines = data[:_BYTES_JUDGED].split(b"\n")
    later = [line for line in lines[len(lines) // 2 :][-_LINES_JUDGED:] if line.strip() and not line.startswith(b"#")]
    return 2 * sum(bool(_CHECKSUMMED.match(line)) or _names_its_values(line) for line in later) > len(later)


def _names_its_values(line: bytes) -> bool:
    """Whether most fields are like `MQ2:512`. One remark such as `fan=1`, or a time of day, does not count."""
    if (b":" not in line and b"=" not in line) or b'"{""' in line:
        return False
    line = re.sub(rb"T?\d\d:\d\d[\d:.]*", b"", line[:_LINE_BYTES_JUDGED])
    return 2 * len(_NAMED_VALUE.findall(line)) > line.count(b",") + line.count(b";") + line.count(b"\t")


def read_device_log(source: str, data: bytes) -> Table:
    """Decode a log as if it came from the live device."""
    from firmware_bridge.decoder import Decoder

    decoder = Decoder()
    try:
        frames = [event for event in (*decoder.feed(data + b"\n"), *decoder.finish()) if type(event) is Frame]
    except BridgeError as error:
        raise InputError(f"{source}: {error}") from None
    if not frames:
        raise InputError(f"{source} is neither a table nor a log of frames. `enose probe` shows what it holds.")
    values = np.array([frame.values for frame in frames]).T
    columns = [
        Column(name, own, unit=decoder.units.get(name, "")) for name, own in zip(decoder.channels, values, strict=True)
    ]
    if decoder.time_base == "clock":
        columns.insert(0, Column("time_s", np.array([frame.time_s for frame in frames])))
    table = make_table(source, columns, ["The lines were decoded as a device's frames"])
    return replace(table, scan_channels=scan_channels(source, (frame.scan for frame in frames)))
