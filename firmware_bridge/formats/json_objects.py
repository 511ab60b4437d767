"""JSON: flat, nested or with arrays, on one line or indented, alone or after text. Paths are joined with dots."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from firmware_bridge.formats.cells import Cell, Row, parse_cell
from firmware_bridge.formats.family import Family, Skip, ignore_skip
from firmware_bridge.formats.lines import Line
from firmware_bridge.formats.plain_json import PlainJson
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_JSON_DEPTH, MAX_LINE_BYTES
from firmware_bridge.schema import names

_START = re.compile(r'[^{}"]*?(?=\{|\[\s*\{)')
# Hand-built JSON and MicroPython's print(dict) break the rules in a few known ways.
_IRREGULAR = re.compile(
    r'"(?:[^"\\]|\\.)*+"?|(?P<missing>[-+]?\b(?i:nan|inf(?:inity)?|ovf|none)\b|(?<=:)(?=\s*+[,}]))'
    r"|(?P<flag>\b(?:True|False)\b)|(?P<comma>,(?=\s*+[]}]))"
)
_decode = msgspec.json.Decoder().decode


class TooDeep(ValueError):
    pass


def read_json(text: str) -> dict[str, Cell]:
    """Return every value by its path. Raises ValueError."""
    try:
        document = decode_json(text)
    except RecursionError:
        raise TooDeep from None
    except msgspec.DecodeError as error:
        raise ValueError(error) from None
    cells: dict[str, Cell] = {}
    if isinstance(document, dict | list):
        _flatten(document, "", cells, 1)
    return cells


def decode_json(text: str) -> Any:
    """Decode JSON, also as devices write it by hand: with `nan`, `True`, single quotes or a trailing comma."""
    try:
        return _decode(text)
    except msgspec.DecodeError:
        return _decode(_IRREGULAR.sub(_repair, text if '"' in text else text.replace("'", '"')))


def _repair(found: re.Match[str]) -> str:
    return {"missing": "null", "flag": found[0].lower(), "comma": ""}.get(found.lastgroup or "", found[0])


def _flatten(node: dict[str, Any] | list[Any], path: str, cells: dict[str, Cell], depth: int) -> None:
    if depth > MAX_JSON_DEPTH:
        raise TooDeep
    for key, value in node.items() if isinstance(node, dict) else zip(_item_names(node), node, strict=True):
        kind = type(value)
        if kind is float:
            cells[path + key] = value
        elif kind is int:
            cells[path + key] = float(value) if value.bit_length() < 1000 else math.nan
        elif kind is dict or kind is list:
            _flatten(value, f"{path}{key}."[-256:], cells, depth + 1)
        else:
            cells[path + key] = parse_cell(str(value))


def _item_names(items: list[Any]) -> list[str]:
    """Name a list's items by their sensors if they give those, so that their order does not matter; else by place."""
    if items and isinstance(items[0], dict):
        for key in filter(names.is_sensor_key, items[0]):
            given = [item.get(key) if isinstance(item, dict) else None for item in items]
            if all(isinstance(name, str) for name in given) and len(set(given)) == len(given):
                return [str(name) for name in given]
    return [str(index) for index in range(len(items))]


class _Documents:
    """Finds the JSON in lines, and joins the lines of an indented document."""

    def __init__(self, skip: Skip) -> None:
        self.skip = skip
        self.pending: list[str] = []
        self._depth = self._size = 0

    def read(self, text: str) -> dict[str, Cell] | None:
        """Return the values, once a document ends; empty until then or if it is damaged; None for other text."""
        if text.startswith("{") and self.pending and not self.pending[-1].endswith(("},", "[", ":")):
            self.drop()
        if self.pending or text == "{":
            self.pending.append(text)
            self._depth += text.count("{") - text.count("}")
            self._size += len(text) + 1
            if self._size > MAX_LINE_BYTES:
                self.drop()
            if self._depth > 0 or not self.pending:
                return {}
            text, self.pending, self._depth, self._size = " ".join(self.pending), [], 0, 0
        if start := _START.match(text):
            try:
                return read_json(text[start.end() : text.rfind("]" if text[start.end()] == "[" else "}") + 1])
            except TooDeep:
                self.skip("too deep")
                return {}
            except ValueError:
                pass
        elif '":' not in text and not text.endswith("}"):
            return None
        self.skip("damaged")
        return {}

    def drop(self) -> None:
        if self.pending:
            self.pending, self._depth, self._size = [], 0, 0
            self.skip("incomplete")


class JsonObjects(Family):
    def __init__(self, layout: Layout, skip: Skip = ignore_skip) -> None:
        super().__init__(layout, skip)
        self._documents = _Documents(skip)
        self._measured = set(layout.measured)
        self._plain = PlainJson(layout) if PlainJson.suits(layout) else None

    def read_many(self, block: bytes) -> Sequence[Row] | None:
        return self._plain.read(block) if self._plain and not self.holding else None

    def read(self, line: Line) -> list[Row] | None:
        cells = self._documents.read(line.text)
        if not cells:
            return None if cells is None else []
        try:
            row = [cells[name] for name in self.layout.columns]
        except KeyError:
            # A document that parses was not cut, so an absent key is a missing value, unless it is another message.
            present = self._measured.intersection(cells)
            if 2 * sum(isinstance(cells[name], float) for name in present) < len(self._measured) and (
                not present or not cells.keys() <= self.indices.keys()
            ):
                return None
            row = [cells.get(name, math.nan) for name in self.layout.columns]
        if not cells.keys() <= self.indices.keys():
            self.note_keys(cells.items())
        return [row]

    def reset(self) -> None:
        self._documents.drop()

    @property
    def holding(self) -> bool:
        return bool(self._documents.pending)

    @staticmethod
    def guess(lines: Sequence[Line], given: Layout) -> Layout | None:
        documents = _Documents(ignore_skip)
        weights: Counter[tuple[str, ...]] = Counter()
        for line in lines:
            if cells := documents.read(line.text):
                weights[tuple(cells)] += sum(isinstance(value, float) for value in cells.values())
        if not +weights:
            return None
        usual = weights.most_common(1)[0][0]
        readings = {name for name in usual if not names.is_bookkeeping(name)}
        akin = [keys for keys in weights if 2 * len(readings.intersection(keys)) > len(readings)]
        fullest = max(akin, key=len, default=usual)
        columns = dict.fromkeys(name for keys in (fullest, *akin) for name in keys)
        return Layout(family="json", columns=given.columns or tuple(columns))
