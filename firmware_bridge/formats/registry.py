"""The wire families. Where two read a stream equally well, the earlier one wins."""

from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.block import Block
from firmware_bridge.formats.delimited import Delimited
from firmware_bridge.formats.family import Family
from firmware_bridge.formats.json_objects import JsonObjects
from firmware_bridge.formats.pairs import Pairs
from firmware_bridge.formats.pattern import Pattern
from firmware_bridge.formats.topics import Topics

FAMILIES: dict[str, type[Family]] = {
    "regex": Pattern,
    "json": JsonObjects,
    "topics": Topics,
    "pairs": Pairs,
    "block": Block,
    "delimited": Delimited,
}


def family_named(name: str) -> type[Family]:
    if name not in FAMILIES:
        raise LayoutError(f"the layout's family is {name!r}, which is none of {', '.join(FAMILIES)}")
    return FAMILIES[name]
