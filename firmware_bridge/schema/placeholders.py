"""Names for columns that have none. Such columns are matched by position, whichever spelling they have."""

import re
from collections import Counter
from collections.abc import Iterable

_PLACEHOLDER = re.compile(r"(?!(?i:.*pm ?\d+\.))(?:ch|column_|step|text|.*\.|)\d+")


def channel_placeholders(count: int) -> tuple[str, ...]:
    """Name the readings of a frame, without its clock and counter: `ch0`, `ch1`, ..."""
    return tuple(f"ch{index}" for index in range(count))


def column_placeholder(index: int) -> str:
    """Name a column of a table as a spreadsheet and the options number it: `column_1` for index 0."""
    return f"column_{index + 1}"


def distinct_names(header: Iterable[str]) -> tuple[str, ...]:
    """Return a header's names, with repeats numbered: `MQ3`, `MQ3_2`."""
    repeats: Counter[str] = Counter()
    names: dict[str, None] = {}
    for given in header:
        name = given
        while name in names:
            repeats[given] += 1
            name = f"{given}_{repeats[given] + 1}"
        names[name] = None
    return tuple(names)


def is_placeholder(name: str) -> bool:
    """Whether a name gives only a position: `ch0`, `column_1` or `sensors.0`, but not `PM2.5`."""
    return bool(_PLACEHOLDER.fullmatch(name))
