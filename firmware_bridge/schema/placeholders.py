"""Names for columns that have none. Such columns are matched by position, whichever spelling they have."""

import re

_PLACEHOLDER = re.compile(r"(?!(?i:.*pm ?\d+\.))(?:ch|column_|step|text|.*\.|)\d+")


def channel_placeholders(count: int) -> tuple[str, ...]:
    """`ch0`, `ch1`, ...: the readings of a frame, without its clock and counter."""
    return tuple(f"ch{index}" for index in range(count))


def column_placeholder(index: int) -> str:
    """`column_1` for index 0: a column of a table, numbered as in a spreadsheet and as options number it."""
    return f"column_{index + 1}"


def is_placeholder(name: str) -> bool:
    """Whether a name gives only a position: `ch0`, `column_1` or `sensors.0`, but not `PM2.5`."""
    return bool(_PLACEHOLDER.fullmatch(name))
