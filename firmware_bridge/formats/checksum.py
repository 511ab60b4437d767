"""Checksums in the manner of NMEA: `$text*HEX` covers what lies between the `$` and the `*`."""

import operator
import zlib
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Literal

from firmware_bridge.formats.lines import Line

Kind = Literal["crc32", "xor"]

_SUMS: dict[Kind, tuple[Callable[[bytes], int], bytes]] = {
    "crc32": (zlib.crc32, b"*%08X"),
    "xor": (lambda data: reduce(operator.xor, data, 0), b"*%02X"),
}


def append_checksum(body: bytes, kind: Kind) -> bytes:
    total, spelling = _SUMS[kind]
    return body + spelling % total(body.removeprefix(b"$"))


def strip_checksum(line: Line, kind: Kind | None) -> Line | None:
    """Return the line without its checksum, or None if that is wrong. With no `kind`, the line as it is."""
    if not kind:
        return line
    body, star, digits = line.text.rpartition("*")
    if not star or append_checksum(body.encode(), kind) != f"{body}*{digits.upper()}".encode():
        return None
    return Line(body, line.arrival_s, line.topic, line.prefix)


def strip_checksums(block: bytes, kind: Kind) -> bytes | None:
    """Return a run of LF-ended lines without their checksums, or None unless all are right."""
    total, spelling = _SUMS[kind]
    cut = -len(spelling % 0)
    lines = block.splitlines()
    bodies = [line[:cut] for line in lines]
    if [spelling % total(body.removeprefix(b"$")) for body in bodies] != [line[cut:] for line in lines]:
        return None
    return b"\n".join(bodies) + b"\n"


def find_checksum(lines: Sequence[Line]) -> Kind | None:
    starred = [line for line in lines if "*" in line.text[-9:] and line.text[-1].isalnum()]
    for kind in _SUMS:
        if 2 * sum(strip_checksum(line, kind) is not None for line in starred) > len(starred):
            return kind
    return None
