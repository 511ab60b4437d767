"""Checksums in the manner of NMEA: `$text*HEX` covers what lies between the `$` and the `*`."""

import operator
import zlib
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Literal

Kind = Literal["crc32", "xor"]

_SUMS: dict[Kind, tuple[Callable[[bytes], int], bytes]] = {
    "crc32": (zlib.crc32, b"*%08X"),
    "xor": (lambda data: reduce(operator.xor, data, 0), b"*%02X"),
}


def append_checksum(body: bytes, kind: Kind) -> bytes:
    total, spelling = _SUMS[kind]
    return body + spelling % total(body.removeprefix(b"$"))


def strip_checksum(text: str, kind: Kind) -> str | None:
    """The text without its checksum, if that is right."""
    body, star, digits = text.rpartition("*")
    return body if star and append_checksum(body.encode(), kind) == f"{body}*{digits.upper()}".encode() else None


def strip_checksums(block: bytes, kind: Kind) -> bytes | None:
    """`strip_checksum` for a run of LF-ended lines; None unless all are right."""
    total, spelling = _SUMS[kind]
    cut = -len(spelling % 0)
    lines = block.splitlines()
    bodies = [line[:cut] for line in lines]
    if [spelling % total(body.removeprefix(b"$")) for body in bodies] != [line[cut:] for line in lines]:
        return None
    return b"\n".join(bodies) + b"\n"


def find_checksum(texts: Sequence[str]) -> Kind | None:
    starred = [text for text in texts if "*" in text[-9:] and text[-1].isalnum()]
    for kind in _SUMS:
        if 2 * sum(strip_checksum(text, kind) is not None for text in starred) > len(starred):
            return kind
    return None
