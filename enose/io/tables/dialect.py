"""How delimited text is written: its separator and its decimal mark."""

import csv
import re
from collections.abc import Sequence

from enose.errors import InputError
from enose.io.tables.numbers import decimal_mark, match_number

WHITESPACE = r"\s+"
_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
"""A comma comes late, because it is also a decimal mark."""
COMMENT = re.compile(r"[ \t]*(?:#+(?:\s|$)|//|```|%\s|sep=.$|#(?:group|datatype|default),)")
HAS_CONTENT = re.compile(r'[^\s,;|"]')
"""Found in a line that is more than separators."""
_VOTERS = 9
"""So many lines vote on the separator, and are the first to be searched for a decimal mark."""


def split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        line, separator = re.sub(r"[ \t]+", " ", line.strip(" \t")), " "
    if '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line.replace("\n", " ")], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def find_separator(lines: Sequence[str]) -> str:
    """The first separator that splits most of the later lines. In `1,5 2,5` it is the blank."""
    later = lines[len(lines) // 2 :][-_VOTERS:]
    for separator in _SEPARATORS:
        if 2 * sum(len(split(line, separator)) > 1 for line in later) > len(later):
            spaced = (split(line, WHITESPACE) for line in later)
            if separator == "," and all(len(row) > 1 and all(map(_is_bare_number, row)) for row in spaced):
                return WHITESPACE
            return separator
    return ","


def _is_bare_number(cell: str) -> bool:
    return cell[-1:].isdigit() and match_number(cell) is not None


def find_decimal(source: str, rows: Sequence[Sequence[str]], separator: str) -> str:
    """The decimal mark. If no number proves it, as with `1,234`, it is refused where it could mark thousands."""
    if separator != ";" and not any("," in "".join(row) for row in rows):
        return "."
    some = (match_number(cell) for row in rows[:: len(rows) // _VOTERS + 1] for cell in row)
    if mark := decimal_mark(match["digits"] for match in some if match):
        return mark
    numbers = [
        (index, match["digits"]) for row in rows for index, cell in enumerate(row) if (match := match_number(cell))
    ]
    if mark := decimal_mark(digits for _, digits in numbers):
        return mark
    marked = [(index, digits) for index, digits in numbers if "," in digits or (separator == ";" and "." in digits)]
    if not marked:
        return "."
    mark, other = ",." if "," in marked[0][1] else ".,"
    if any(digits.count(mark) > 1 for _, digits in marked):
        return other
    hundreds = {index for index, digits in numbers if digits.isdigit() and len(digits) == 3}
    doubtful = [digits for index, digits in marked if separator == "," or index in hundreds]
    if doubtful:
        raise InputError(
            f"{source}: the {mark!r} in {doubtful[0]!r} could be a decimal mark or mark thousands. "
            "Save the numbers with no thousands separator, and fractions with a point."
        )
    return mark
