"""`name:value` or `name=value` pairs, a whole frame to a line."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from firmware_bridge.formats.cells import DATE, NUMBER, UNIT, Cell, Row, is_number, parse_cell
from firmware_bridge.formats.family import Family, Skip, ignore_skip
from firmware_bridge.formats.lines import Line
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names

_BREAK = r"[\s,;|&{}]"
_GLUED_UNIT = r"(?:[^\W\dxX_]|[/°]){1,8}"
_PAIR = re.compile(
    rf"""
    [\s,;|&{{}}>*/-]*+ (?P<key> [^\s\d,;|&{{}}:="] [^,;|&{{}}:="\t]{{0,63}}+ | \w{{1,8}}+ ) \t*+ [:=]
    (?: \s*+ (?P<date> {DATE} )
      | \s*+ (?P<number> {NUMBER} | (?i: -?nan | -?inf | ovf ) )
        (?: [ ]?+ (?P<unit> {UNIT} | (?<! [ ] ) {_GLUED_UNIT} ) (?= {_BREAK} | $ ) (?! \s*+ [:=] ) )?
        (?: [ ]++ \( [^()]{{0,32}}+ \) | [ ]++ [^\d,;|&:=\t] [^,;|&:=\t]{{0,31}}+ (?! [:=] ) (?= [,;|&\t] | $ ) )?
      | \s*+ (?P<word> [^\s,;|&{{}}:=]++ (?: (?: [ ] [^\s,;|&{{}}:=]++ ){{1,4}} (?= [,;|&\t] | $ ) )? ) (?! \s*+ [:=] )
      |
    ) (?= {_BREAK} | $ )
    """,
    re.VERBOSE,
)
_LEAD = re.compile(
    r"[^:=,;|\t]{1,32}[,;|\t]|(?:[\d.]{1,32}|\d\d:\d\d:[\d.]{2,12})\s|\[[^]:=]{1,32}\] ?|[\w-]{1,32} (?=\w+=\S+ \w+=)"
)
_SENTENCE = re.compile(
    rf"([^\W\d][^,;|\t]{{0,63}}?)[,;|\s]++(?:-+>? )?({NUMBER}|(?i:-?nan|-?inf|ovf|null|none|err))"
    rf"(?: ?({UNIT})(?![,;|\s]++[-+.]?\d))?(?:[,;|\s]++|$)"
)
_ESPHOME_LOG = re.compile(
    rf"\[[A-Z]{{1,2}}\]\[sensor:?\d*\](?:\[\w+\])?: '([^']{{1,64}})'"
    rf"(?: >>|: Sending state) ({NUMBER}|(?i:-?nan))(?: (\S*))?(?: with \d|$)"
)
_COMMA_NUMBER = re.compile(rf"([^\s:=]{{0,16}} ?[:=][ \t]*+-?\d++),(\d++)(?![,.]\d)(?=( ?{UNIT}\b| ?%)?)")
_COMMA_AFTER_KEY = re.compile(r"[:=][ \t]*+-?\d++,\d")
"""Much quicker to search for than `_COMMA_NUMBER`, which holds it."""
_BRACKETED = re.compile(rf"(?<=\w)\[({NUMBER})\]")
_POINT_NUMBER = re.compile(r"[:=][ \t]*+-?\d++\.\d")
_FULL_WIDTH = str.maketrans("：，；", ":,;")  # noqa: RUF001
_TRAILING = " \t,;|&{}"


class Pair(NamedTuple):
    key: str
    value: Cell
    unit: str = ""


def read_pairs(text: str, decimal: str = ".") -> tuple[str, list[Pair]]:
    """Return a line's heading, as in `MQ2: raw=1 ppm=2`, and its pairs; no pairs unless it is all made of them."""
    text = text if text.isascii() else text.translate(_FULL_WIDTH)
    text = text if decimal == "." else _COMMA_NUMBER.sub(r"\1.\2", text)
    text = text.replace("=>", "=")
    if ":" not in text and "=" not in text:
        return "", _sentences(_BRACKETED.sub(r" \1", text).strip(_TRAILING)) or _sentences(text.strip(_TRAILING))
    if logged := _ESPHOME_LOG.match(text):
        return "", [Pair(logged[1], parse_cell(logged[2]), logged[3] or "")]
    heading, index, end = "", 0, len(text.rstrip(_TRAILING))
    if lead := _LEAD.match(text):
        heading, index = lead[0].strip(_TRAILING + "[]"), lead.end()
    pairs: list[Pair] = []
    while index < end:
        if not (found := _PAIR.match(text, index)):
            return "", []
        key, written = found["key"].rstrip(), found["number"] or found["date"] or found["word"]
        if not written and not index and text[found.end() : end].lstrip()[:1].isalpha():
            heading = key
        else:
            pairs.append(Pair(key, parse_cell(written or ""), found["unit"] or ""))
        index = found.end()
    return ("", []) if len(pairs) == 1 and pairs[0].key[0].isdigit() else (heading, pairs)


def _sentences(text: str) -> list[Pair]:
    """Read names and values with only a separator between them: `MQ2,311,MQ3,455` or `The CO level is 12 ppm`."""
    pairs, index = [], 0
    while index < len(text):
        found = _SENTENCE.match(text, index)
        has_number = found and any(is_number(parse_cell(word)) for word in found[1].split())
        if not found or has_number or isinstance(parse_cell(found[1]), float):
            return []
        pairs.append(Pair(found[1], parse_cell(found[2]), found[3] or ""))
        index = found.end()
    return pairs


def has_decimal_commas(lines: Sequence[Line]) -> bool:
    """Whether several keys have values such as `1,25`, and next to none a point. `GAS:311,455` is two values."""
    found = (
        match for line in lines if _COMMA_AFTER_KEY.search(line.text) for match in _COMMA_NUMBER.finditer(line.text)
    )
    keys = [match[1].rstrip("0123456789- \t") for match in found if len(match[2]) < 3 or match[3]]
    keys = [key for key in keys if not names.is_numbered_device(key)]
    return len(set(keys)) > 1 and len(keys) > 2 + 4 * sum(bool(_POINT_NUMBER.search(line.text)) for line in lines)


def usual_units(pairs: Iterable[tuple[str, Pair]], columns: Sequence[str]) -> dict[str, str]:
    """The commonest unit of each named column that has one."""
    counts = Counter((name, pair.unit) for name, pair in pairs if is_number(pair.value))
    units = {name: unit for (name, unit), _ in reversed(counts.most_common())}
    return {name: units[name] for name in columns if units.get(name)}


def pair_pattern(layout: Layout, name: str) -> str:
    """Return a regular expression for a column's pair in its usual form."""
    unit = f" ?{re.escape(layout.units[name])}" if name in layout.units else ""
    return rf"{re.escape(name)} ?[:=][ \t]*+(-?[0-9]{{1,20}}+(?:\.[0-9]++)?+){unit}"


def unit_fits(layout: Layout, name: str, pair: Pair) -> bool:
    """Whether a value has its usual unit. If not, it was cut short or is on another scale."""
    return layout.units.get(name, "") == pair.unit or not is_number(pair.value)


class Pairs(Family):
    def __init__(self, layout: Layout, skip: Skip = ignore_skip) -> None:
        super().__init__(layout, skip)
        usual = (pair_pattern(layout, name) for name in layout.columns)
        self._usual_line = re.compile(("^" + "[ \t,;|]++".join(usual) + "[ \t,;|]*+$").encode(), re.MULTILINE)
        example = " ".join(f"{name}:1{layout.units.get(name, '')}" for name in layout.columns)
        self._unambiguous = tuple(pair.key for pair in read_pairs(example)[1]) == layout.columns

    def read_many(self, block: bytes) -> Sequence[Row] | None:
        if len(self.indices) < 2 or not self._unambiguous or not self._usual_line.match(block):
            return None
        found = self._usual_line.findall(block)
        if len(found) != block.count(b"\n"):
            return None
        self.parts.repeats = 0
        return [tuple(map(float, numbers)) for numbers in found]

    def read(self, line: Line) -> list[Row] | None:
        heading, pairs = read_pairs(line.text, self.layout.decimal)
        if heading in self.indices:
            pairs.insert(0, Pair(heading, math.nan))
        first = self.layout.columns[0]
        known = [pair for pair in pairs if pair.key in self.indices]
        if not known:
            return self.damaged() if not pairs and re.search(rf"\b{re.escape(first)} ?[:=]", line.text) else None
        cells = {self.indices[pair.key]: pair.value for pair in known}
        # A line that was cut inside a name and ran into the next shows the first name with a stump before it.
        merged = len(cells) < len(known) or any(p.key.endswith(first) and p.key not in self.indices for p in pairs)
        if merged or not all(unit_fits(self.layout, pair.key, pair) for pair in known):
            return self.damaged()
        self.note_keys(pair[:2] for pair in pairs)
        self.parts.cells = cells
        return self.parts.close()

    @staticmethod
    def guess(lines: Sequence[Line], given: Layout) -> Layout | None:
        decimal = "," if has_decimal_commas(lines) else given.decimal
        read = [read_pairs(line.text, decimal)[1] for line in lines]
        weights: Counter[frozenset[str]] = Counter()
        for pairs in read:
            if len(keys := frozenset(pair.key for pair in pairs)) == len(pairs):
                weights[keys] += sum(isinstance(pair.value, float) for pair in pairs)
        if not +weights:
            return None
        keys = weights.most_common(1)[0][0]
        fitting = [pairs for pairs in read if len(pairs) == len(keys) and keys == {pair.key for pair in pairs}]
        columns = given.columns or tuple(pair.key for pair in fitting[0])
        units = usual_units(((pair.key, pair) for pairs in fitting for pair in pairs), columns)
        return Layout(family="pairs", columns=columns, units=units, decimal=decimal)
