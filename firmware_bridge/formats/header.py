"""Splitting a delimited line, and telling the line that names the columns from a banner."""

import csv
import re

from firmware_bridge.formats.cells import UNIT, is_number, parse_cell
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names
from firmware_bridge.schema.placeholders import distinct_names

_LEAD_IN = re.compile(r"^(?:#+|//|(?i:header|columns|format|fields|labels?) ?:)\s*")
_UNIT = re.compile(rf"[(\[]?(?:{UNIT}|-)[)\]]?")
_TECHNICAL = re.compile(r"[0-9_(\[]|[A-Z].*[A-Z]|^[A-Z]$")


def split_fields(text: str, separator: str) -> list[str]:
    if separator == " ":
        return text.split() or [""]
    if len(separator) > 1:
        marks = rf" *[{re.escape(separator.replace(' ', '') or ' ')}] *"
        return re.split(marks + r"|\s+" if " " in separator else marks, " ".join(filter(None, text.split(" "))))
    if '"' in text and separator not in '"\r\n':
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return text.split(separator)


def find_header(texts: list[str], rows: set[int], layout: Layout, width: int) -> tuple[str, ...] | None:
    """Return the names on the nearest fitting line above the first row, or failing that on one further down."""
    first = min(rows)
    for index in (*reversed(range(first)), *range(first, len(texts))):
        if index in rows or (width == 1 and index != first - 1):
            continue
        text = _LEAD_IN.sub("", texts[index])
        if not layout.tag[:1].isalpha() or not layout.tag.endswith(layout.separator):
            text = text.removeprefix(layout.tag)
        for separator in dict.fromkeys((layout.separator, ",", "\t", ";")):
            fields = [field.strip() for field in split_fields(text.strip(" ").removesuffix(layout.ending), separator)]
            if len(fields) == width and _are_names(fields, separator, adjacent=index == first - 1):
                return column_names(fields)
    return None


def _are_names(fields: list[str], separator: str, *, adjacent: bool) -> bool:
    if adjacent and fields[0] == "time_s" and all(fields):
        return True
    named = fields if fields[0] or len(fields) == 1 else fields[1:]  # a saved index has no name
    if not all(any(map(str.isalpha, field)) and not field.endswith(("...", "!", ":")) for field in named):
        return False
    if any(is_number(parse_cell(re.split("[:=]", field)[-1])) for field in named):
        return False
    if all(_UNIT.fullmatch(field) for field in named):
        return False
    technical = sum(bool(_TECHNICAL.search(field)) or names.is_known(field) for field in named)
    if separator == " " or len(fields) == 1:
        return 2 * technical > len(named) and (len(fields) > 1 or " " not in fields[0])
    return bool(technical) or len(fields) > 3 or not any(" " in field for field in named)


def column_names(fields: list[str]) -> tuple[str, ...]:
    """Return a header's fields as distinct names."""
    header = [_LEAD_IN.sub("", fields[0].strip()) or "index", *map(str.strip, fields[1:])]
    header = [name.strip("-=* ") or name if name.startswith(("--", "==", "**")) else name for name in header]
    return distinct_names(header)
