"""The fast path of the JSON family."""

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec

from firmware_bridge.formats.cells import Row
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_JSON_DEPTH

# msgspec refuses field names that need escaping.
_SIMPLE_PATH = re.compile(r"[\w .()%/-]{1,256}")

Tree = dict[str, "Tree | str"]
"""Keys down to the name of a column."""


class PlainJson:
    """Reads documents that have exactly the layout's keys, with a decoder compiled for that shape."""

    def __init__(self, layout: Layout) -> None:
        texts = {layout.device_key, layout.pivot_index, layout.scan_step, *layout.select}
        self._types: dict[str, Any] = dict.fromkeys(layout.ignore, float | str | bool | None)
        self._types |= dict.fromkeys(texts, float | str) | ({layout.clock: str} if layout.clock_unit == "date" else {})
        self._attributes: dict[str, str] = {}
        tree: Tree = {}
        for column in layout.columns:
            *parents, key = column.split(".")
            node: Any = tree
            for parent in parents:
                node = node.setdefault(parent, {})
            node[key] = column
        self._decode = msgspec.json.Decoder(self._struct(tree, "")).decode
        self._flatten = attrgetter(*(self._attributes[column] for column in layout.columns))

    @staticmethod
    def suits(layout: Layout) -> bool:
        columns = set(layout.columns)
        if len(columns) < 2 or not all(_SIMPLE_PATH.fullmatch(c) and c.count(".") < MAX_JSON_DEPTH for c in columns):
            return False
        return not any(column[: dot.start()] in columns for column in columns for dot in re.finditer(r"\.", column))

    def read(self, block: bytes) -> Sequence[Row] | None:
        try:
            return list(map(self._flatten, map(self._decode, block.splitlines())))
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None

    def _struct(self, tree: Tree, path: str) -> type[msgspec.Struct]:
        keys = {f"_{index}": key for index, key in enumerate(tree)}
        fields = []
        for field, node in zip(keys, tree.values(), strict=True):
            if isinstance(node, str):
                self._attributes[node] = path + field
                fields.append((field, self._types.get(node, float)))
            else:
                fields.append((field, self._struct(node, f"{path}{field}.")))
        is_array = bool(path) and all(field == f"_{key}" for field, key in keys.items())
        return msgspec.defstruct("Node", fields, rename=keys, array_like=is_array, forbid_unknown_fields=True)
