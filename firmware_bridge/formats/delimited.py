"""Numbers with a separator between them: bare, under a header, or after a tag."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

from msgspec.structs import replace

from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.cells import WITH_UNIT, Cell, Row, is_number, parse_cell
from firmware_bridge.formats.family import Family, Skip, ignore_skip
from firmware_bridge.formats.header import column_names, find_header, split_fields
from firmware_bridge.formats.lines import Line
from firmware_bridge.formats.pairs import has_decimal_commas
from firmware_bridge.formats.plain_rows import PlainRows
from firmware_bridge.formats.shapes import Shape, Split, local_cell, split_best
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names
from firmware_bridge.schema.placeholders import channel_placeholders

_is_data_tag = names.matcher(r"[a-z]|data|start|sensors?|values?|readings?|meas\w*|(?:e ?)?nose|adc|mq|log")
_STARTS_WITH_NUMBER = re.compile(r"[\s,;]*[-+.]*[0-9]")

Groups = dict[Shape, list[tuple[int, Split]]]
"""The lines of each shape, with their indices."""


class Delimited(Family):
    def __init__(self, layout: Layout, skip: Skip = ignore_skip) -> None:
        super().__init__(layout, skip)
        self._units = [(self.indices[name], unit) for name, unit in layout.units.items() if name in self.indices]
        self._order: list[int] | None = None
        self._foreign_header = ""
        self._plain = PlainRows(layout) if PlainRows.suits(layout) else None

    def read(self, line: Line) -> list[Row] | None:
        layout = self.layout
        text = line.text if "\t" in layout.separator else line.text.strip()
        if not text.startswith(layout.tag):
            return self._not_a_row(text)
        fields = split_fields(text[len(layout.tag) :].removesuffix(layout.ending), layout.separator)
        if len(fields) == len(self.indices) and text.endswith(layout.ending):
            row = self._cells([fields[index] for index in self._order] if self._order else fields)
            if any(map(is_number, row)) or (text and str not in map(type, row)):
                if self._foreign_header:
                    raise LayoutError(
                        f"the header now names {self._foreign_header}, not {', '.join(layout.columns)}. "
                        "Probe the device again, or use the profile that belongs to it."
                    )
                return [row]
            if self._follow_header(column_names(fields)):
                return []
        return self._not_a_row(text)

    def read_many(self, block: bytes) -> Sequence[Row] | None:
        return self._plain.read(block) if self._plain and not (self._order or self._foreign_header) else None

    def _cells(self, fields: list[str]) -> list[Cell]:
        for index, unit in self._units:
            field = fields[index].strip()
            cut_short = not field.endswith(unit) and is_number(parse_cell(field))
            fields[index] = "cut" if cut_short else field.removesuffix(unit)
        return [local_cell(field, self.layout.decimal) for field in fields]

    def _follow_header(self, header: tuple[str, ...]) -> bool:
        """Reorder the columns as a new header names them. Return False for any other text."""
        exact = {name: index for index, name in enumerate(header)}
        folded = {name.casefold(): index for name, index in exact.items()}
        order = [exact.get(name, folded.get(name.casefold(), -1)) for name in self.indices]
        if len(set(order) - {-1}) == len(order):
            self._order, self._foreign_header = None if order == sorted(order) else order, ""
            return True
        mostly_ours = 2 * len(set(order) - {-1}) > len(order)
        if mostly_ours or all(2 * sum(map(names.is_known, each)) > len(each) for each in (header, self.layout.columns)):
            self._foreign_header = ", ".join(header)
        return False

    def _not_a_row(self, text: str) -> list[Row] | None:
        """Count a line as damaged if it starts like a row, or has one after a fragment. Anything else is text."""
        tag = self.layout.tag
        rest = text.rpartition(tag)[2] if len(tag) > 2 else text.removeprefix(tag)
        return self.damaged() if _STARTS_WITH_NUMBER.match(rest) else None

    @staticmethod
    def guess(lines: Sequence[Line], given: Layout) -> Layout | None:
        groups: Groups = defaultdict(list)
        for index, line in enumerate(lines):
            split = split_best(line.text, given)
            if split and len(given.columns) in (0, split.shape.width) and split.shape.tag.startswith(given.tag):
                groups[split.shape].append((index, split))
        if not groups:
            return None
        shape = max(groups, key=lambda shape: sum(split.numbers for _, split in groups[shape]))
        rows = groups[shape]
        if "," in shape.separator and not given.separator and has_decimal_commas([lines[index] for index, _ in rows]):
            return None  # these are pairs
        layout = Layout(
            family="delimited",
            separator=shape.separator,
            decimal="," if any(split.decimal_comma for _, split in rows) else given.decimal,
            tag=shape.tag,
            ending=shape.ending,
            columns=given.columns or channel_placeholders(shape.width),
        )
        if not given.columns:
            texts = [line.text for line in lines]
            layout = _name_columns(layout, texts, {index for index, _ in rows}, groups, free_tag=not given.tag)
        return replace(layout, units=_units(layout, [lines[index].text for index, _ in rows]))


def _name_columns(layout: Layout, texts: list[str], rows: set[int], groups: Groups, *, free_tag: bool) -> Layout:
    """Take names from a header, which also tells a tag or a trailing separator from a column."""
    width, separator, tag = len(layout.columns), layout.separator, layout.tag
    tag_fields = len(split_fields(tag + " 0", separator)) - 1 if free_tag and tag.strip("|") else 0
    if header := find_header(texts, rows, layout, width):
        return replace(layout, columns=header)
    if tag_fields and (header := find_header(texts, rows, layout, width + tag_fields)):
        if names.kind_of(header[0]) in ("device", "state") or names.is_sensor_key(header[0]):
            return replace(layout, tag="", columns=header)
        return replace(layout, columns=header[tag_fields:])
    if layout.ending == separator and (header := find_header(texts, rows, layout, width + 1)):
        return replace(layout, ending="", columns=header)
    if tag_fields == 1:
        stem, stems = re.sub(r"\d+", "", tag), [re.sub(r"\d+", "", each.tag) for each in groups if each.width == width]
        if stem != tag and (stems.count(stem) > 1 or names.is_numbered_device(stem)):
            return replace(layout, tag="", columns=("device", *layout.columns))
        if _tags_are_states(tag, separator, [groups[shape] for shape in groups if shape.width == width]):
            return replace(layout, tag="", columns=("state", *layout.columns))
    if separator == "\t" and all("\t\t" in texts[index] for index in rows):  # tabs that only align
        columns = channel_placeholders(max(len(texts[index].removeprefix(tag).split()) for index in rows))
        return replace(layout, separator=" ", tag=tag.strip(), ending=layout.ending.strip(), columns=columns)
    return layout


def _tags_are_states(tag: str, separator: str, groups: list[list[tuple[int, Split]]]) -> bool:
    """Whether the word before each row is a phase or a label, which holds for many rows, and no type of record."""
    word = tag.removesuffix(separator)
    is_word = word != tag and word.replace(" ", "").replace("_", "").isalpha()
    if not is_word or _is_data_tag(word) or names.is_known(word):
        return False
    tags = [split.shape.tag for _, split in sorted(chain.from_iterable(groups))]
    return 3 * sum(before != after for before, after in pairwise(tags)) < len(tags)


def _units(layout: Layout, texts: list[str]) -> dict[str, str]:
    counts: Counter[tuple[str, str]] = Counter()
    for text in texts:
        fields = split_fields(text.removeprefix(layout.tag).removesuffix(layout.ending), layout.separator)
        for name, field in zip(layout.columns, fields, strict=False):
            if not field.replace(".", "").isdecimal() and (found := WITH_UNIT.fullmatch(field.strip())):
                counts[name, found["unit"]] += 1
    return {name: unit for (name, unit), count in counts.items() if 2 * count > len(texts)}
