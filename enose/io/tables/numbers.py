"""Numbers as people and spreadsheets spell them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from enose.io.text import tidy

_UNIT = (
    r"%|°?[CF]|(?i:% ?RH|[km]?ohms?|[hk]?Pa|m?bar|pp[mb]|lux|lx)|[kKM]?Ω|m?[VW]|[mμun]A|[mμu]g/m3|m?s|sec|min|h|k?g"
    r"|counts?|[$€£¥]|USD|EUR|GBP"
)
_NUMBER = re.compile(
    rf"[$€£¥]? ?(?P<digits>[-+]?(?:\d{{1,3}}(?:[ ',.]\d{{3}})+|\d+|(?=[.,]\d))(?:[.,]\d*)?(?:[eE][-+]?\d+)?)"
    rf" ?(?P<unit>{_UNIT})?",
    re.ASCII,
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,.]\d{3})+")


def match_number(cell: str) -> re.Match[str] | None:
    """The `digits` and `unit` of a cell that is a number."""
    if not cell.isascii() or not cell.isprintable():
        cell = unicodedata.normalize("NFKC", tidy(cell)).replace("\N{MINUS SIGN}", "-")
    return _NUMBER.fullmatch(cell.strip()) if len(cell) < 400 else None


def decimal_mark(numbers: Iterable[str]) -> str | None:
    """The mark that most of these numbers prove to be the decimal one; `1,234` proves nothing."""
    marks = [
        "," if digits.rfind(",") > digits.rfind(".") else "."
        for digits in numbers
        if ("," in digits and "." in digits) or (("," in digits or "." in digits) and not _THOUSANDS.fullmatch(digits))
    ]
    return max(".,", key=marks.count) if marks else None


def to_numbers(cells: Sequence[str], decimal: str) -> tuple[list[float], list[str]]:
    """One column's values, NaN where a cell is no number, and the unit beside each.

    `decimal` is the mark of the rest of the table, for a column that does not prove its own.
    """
    found = [match_number(cell) for cell in cells]
    decimal = decimal_mark(match["digits"] for match in found if match) or decimal
    values = [_value(match["digits"], decimal) if match else math.nan for match in found]
    return values, [match["unit"] or "" if match else "" for match in found]


def _value(digits: str, decimal: str) -> float:
    decimal = decimal_mark([digits]) or decimal
    plain = digits.translate({ord(mark): None for mark in " ',." if mark != decimal})
    return float(plain.replace(",", ".")) if plain.count(decimal) <= 1 else float(plain.replace(decimal, ""))
