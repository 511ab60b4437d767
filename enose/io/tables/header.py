"""Finding the column names and the first row of data among titles, notes and units."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from enose.io.tables.numbers import match_number
from enose.io.text import keyword, tidy
from firmware_bridge.schema.missing import is_missing
from firmware_bridge.schema.units import is_unit

Row = Sequence[str]
_DATE_CLOCK_OR_FILE = re.compile(r"(?i)\s*\d+[-/.:]\d+[-/.:]\d+|.*\w\.(csv|tsv|txt|dat|log|xlsx)\s*$")
_LAST_ROWS = 5
"""So many rows, well past any titles, show which columns hold numbers."""
_FEWEST_NAMES = 2
_FEWEST_NUMBERED = 3
"""Fewer columns headed 1, 2, 3 may as well be a row of readings."""
_MOST_DIGITS = 8


@dataclass(frozen=True)
class Header:
    """Positions among the rows that were looked at."""

    first_data: int
    names: int | None = None
    units: int | None = None


@lru_cache(maxsize=4096)
def _is_value(cell: str) -> bool:
    return bool(match_number(cell) or _DATE_CLOCK_OR_FILE.match(cell))


def n_filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells in the later rows, which are past any titles."""
    widths = Counter(len(row) for row in rows[len(rows) // 2 :])
    return max(widths, key=lambda width: (widths[width], width))


def find_header(rows: Sequence[Row], expected: Collection[str] = ()) -> Header:
    """Where the table starts in its first rows, none of them empty.

    The first row that holds one of the `expected` keywords, if any does, is the header. Otherwise the data starts where
    numbers take over the columns that hold them further down, and the header is the nearest full row above.
    """
    for index, row in enumerate(rows if expected else ()):
        if n_filled(row) > 1 and any(keyword(cell) in expected for cell in row):
            if index + 2 < len(rows) and _is_units(rows[index + 1]):
                return Header(index + 2, index, index + 1)
            return Header(index + 1, index)
    width = usual_width(rows)
    later = [row for row in rows[len(rows) // 2 :] if len(row) == width][-_LAST_ROWS:]
    numeric = [
        i for i in range(width) if 2 * sum(_is_value(r[i]) for r in later) > sum(not is_missing(r[i]) for r in later)
    ]
    if not numeric:
        names = max(range(len(rows)), key=lambda index: n_filled(rows[index]))
        return Header(names + 1, names)
    first = next((index for index, row in enumerate(rows) if _is_data(row, numeric)), len(rows))
    if first + 1 < len(rows) and _numbers_the_columns(rows[first], rows[first + 1], numeric):
        return Header(first + 1, first)
    if expected and first + 1 < len(rows) and not rows[first][0].strip() and 0 not in numeric:
        return Header(first + 1, first)  # a matrix with an empty corner, whose columns are named by numbers
    full = [index for index in range(first) if _could_name(rows[index], numeric)]
    if len(full) > 1 and _is_units(rows[full[-1]]):
        return Header(first, full[-2], full[-1])
    if not full:
        above = rows[first - 1] if first else ()
        short = n_filled(above) >= max(width / 2, _FEWEST_NAMES) and not any(map(_is_value, above))
        return Header(first, first - 1 if short else None)
    return Header(first, full[-1], first - 1 if first - 1 > full[-1] and _is_units(rows[first - 1]) else None)


def _is_data(row: Row, numeric: list[int]) -> bool:
    """Whether numbers outweigh words in the `numeric` columns, and fill most of them or start the row."""
    if len(row) <= numeric[-1]:
        return False
    values = sum(_is_value(row[i]) for i in numeric)
    words = sum(not is_missing(row[i]) for i in numeric) - values
    return (values > words or (values == words == 1 and _is_value(row[0]))) and (
        2 * values > len(numeric) or all(row[i].strip() for i in numeric) or _is_value(row[0])
    )


def _could_name(row: Row, numeric: list[int]) -> bool:
    """Whether a row has words over at least half of the `numeric` columns."""
    words = sum(1 for i in numeric if i < len(row) and row[i].strip() and not _is_value(row[i]))
    return (
        len(row) >= numeric[-1] and 2 * words >= len(numeric) and n_filled(row) >= min(_FEWEST_NAMES, numeric[-1] + 1)
    )


def _is_units(row: Row) -> bool:
    """Whether a row has no numbers, and is mostly units or a few words repeated."""
    cells = [tidy(cell) for cell in row if cell.strip()]
    words = [cell for cell in cells if not _is_value(cell)]
    return len(words) == len(cells) and (2 * sum(map(is_unit, cells)) > len(cells) or 2 * len(set(cells)) <= len(cells))


def _numbers_the_columns(row: Row, below: Row, numeric: list[int]) -> bool:
    """Whether a row is a header of numbers, such as `time,1,2,3`, or `0,1,2,3` above fractions."""
    counted = [int(cell) for cell in row if cell.strip().isdecimal() and len(cell) <= _MOST_DIGITS]
    if len(counted) < _FEWEST_NUMBERED or counted not in ([*range(len(counted))], [*range(1, len(counted) + 1)]):
        return False
    has_word = any(not _is_value(row[i]) for i in numeric)
    return has_word or (counted[0] == 0 and len(counted) >= len(numeric) - 1 and sum("." in cell for cell in below) > 1)
