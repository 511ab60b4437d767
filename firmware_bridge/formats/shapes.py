"""The separator, tag and ending that one delimited line seems to have."""

import re
from typing import NamedTuple

from firmware_bridge.formats.cells import NUMBER, TIME_OF_DAY, WITH_UNIT, Cell, is_date, is_number, parse_cell
from firmware_bridge.formats.header import split_fields
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names

_TAG_IN_FIELD = re.compile(rf"(.*[:=>]|.*[A-Za-z] |[^\w\s.+-]+) *(?:{NUMBER}(?:,[0-9]+)?|nan|inf|ovf)")
_NUMBERED = re.compile(r"([A-Za-z]+)[ :=#]+[0-9]+\W*")
_CLOSING = re.compile(r"(?:[])>;$#!*]|[,;| \t](?i:end|eol|stop))$")
_MINUTES_AND_SECONDS = re.compile(r"\d\d?:[0-5]\d")
_QUOTED_NUMBER = re.compile(r"'-?\d|\d'")
_HASH_BETWEEN = re.compile(r"\d#-?\d")
_TIME_OF_DAY = re.compile(rf"(?<![0-9]){TIME_OF_DAY}(?![0-9:])")


class Shape(NamedTuple):
    separator: str
    tag: str
    ending: str
    width: int


class Split(NamedTuple):
    shape: Shape
    numbers: int
    texts: int
    decimal_comma: bool


def local_cell(field: str, decimal: str) -> Cell:
    """Parse a field whose decimal mark may be a comma."""
    if decimal == "," and "," in field and isinstance(value := parse_cell(field.replace(",", ".")), float):
        return value
    return parse_cell(field)


def split_best(text: str, given: Layout) -> Split | None:
    """Split a line at the first separator that leaves only numbers, or else at the one that leaves the least text."""
    inside = text.strip().removesuffix(";")
    if _MINUTES_AND_SECONDS.fullmatch(inside):
        return None
    present = [mark for mark in ";\t|, :/" if mark in inside]
    present += ["#"] * bool(_HASH_BETWEEN.search(inside))
    mixed = "".join(mark for mark in present if mark != "/" and not (mark == ":" and text.count(":") > 1))
    if _TIME_OF_DAY.search(text) and len(present) > 1:
        present.remove(":")
    splits = []
    for separator in [given.separator] if given.separator else [*present, *[mixed][: len(mixed) > 1], ","]:
        if split := _split(text, separator):
            if not split.texts and split.numbers > 1:
                return split
            splits.append(split)
    return min(splits, key=lambda split: (split.texts - 2 * split.numbers, len(split.shape.tag)), default=None)


def _split(text: str, separator: str) -> Split | None:
    text = text if "\t" in separator else text.strip()
    ending = closing[0] if (closing := _CLOSING.search(text[-5:])) else ""
    if not ending and text.endswith(tuple(separator)):
        ending = text[-1]
    body = text.removesuffix(ending)
    decimal = "." if "," in separator else ","
    tag = _tag(body, separator, decimal)
    if any(map(str.isdigit, tag)) and not any(map(str.isalpha, tag)):
        return None
    if (lead := _NUMBERED.fullmatch(tag)) and (names.may_be_counter(lead[1]) or names.kind_of(lead[1]) == "time"):
        return None  # in "Sample 12: 1,2,3" the number is a column
    fields = split_fields(body[len(tag) :], separator)
    cells = [local_cell(field, decimal) for field in fields]
    words = [value for value in cells if isinstance(value, str) and not WITH_UNIT.fullmatch(value)]
    numbers, texts = len(cells) - len(words), sum(not is_date(word) for word in words)
    has_number = any(WITH_UNIT.fullmatch(value) if isinstance(value, str) else is_number(value) for value in cells)
    if not has_number or texts > numbers or (separator == " " and texts == numbers):
        return None
    if any(map(_QUOTED_NUMBER.search, (tag, *words))):
        return None  # a reading must not be left out as text
    comma = decimal == "," and any("," in f and is_number(value) for f, value in zip(fields, cells, strict=True))
    if comma and "." in body[len(tag) :] and not words:
        return None
    return Split(Shape(separator, tag, ending, len(cells)), numbers, texts, comma)


def _tag(text: str, separator: str, decimal: str) -> str:
    """Return all that precedes the first value."""
    if '"' in text:
        return ""
    for field in re.finditer(f"[^{re.escape(separator)}]+", text):
        value = local_cell(field[0], decimal)
        if isinstance(value, float) or is_date(value) or WITH_UNIT.fullmatch(value):
            if not field[0].strip():
                continue
            tag = text[: field.start()]
            # Separators alone before the first value are missing values, but for the border of a table.
            return tag.rstrip(" ") if tag.strip(separator + " ") else tag[:1] * tag.startswith(("|", "#"))
        if inner := _TAG_IN_FIELD.fullmatch(field[0].rstrip()):
            return text[: field.start() + inner.end(1)].rstrip(" ")
    return ""
