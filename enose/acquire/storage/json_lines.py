"""Reads the logs that hold a JSON object on each line."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

Line = TypeVar("Line")


def read_json_lines(path: Path, kind: type[Line]) -> list[Line]:
    """Read a file of JSON lines, if there is one. A line that was cut short by a loss of power is skipped."""
    lines = []
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(msgspec.DecodeError):
            lines.append(msgspec.json.decode(line, type=kind))
    return lines
