"""The fast path of the delimited family."""

from collections.abc import Sequence
from types import GenericAlias

import msgspec

from firmware_bridge.formats.cells import Row
from firmware_bridge.layout import Layout

_A = ord("a")
"""Of `nan`. Searching for one byte by its number is several times faster than for a `bytes`."""


class PlainRows:
    """Reads many rows of nothing but numbers in one call, by respelling them as JSON."""

    def __init__(self, layout: Layout) -> None:
        marks = b"\n" + layout.tag.encode(), layout.ending.encode() + b"\n"
        self.marks = [mark for mark in marks if len(mark) > 1]
        self.blanks = layout.separator == " "
        separators = b" \t" if self.blanks else layout.separator.encode()
        kept = b"0123456789-+.eEnaN\n\t "
        # Any other byte becomes "!", which no JSON array holds.
        table = bytearray(byte if byte in kept else ord("!") for byte in range(256))
        table[ord(layout.decimal)] = ord(".")
        for byte in separators:
            table[byte] = ord(",")
        self.table = bytes(table)
        row = GenericAlias(tuple, (float,) * len(layout.columns))
        self.decode = msgspec.json.Decoder(GenericAlias(list, (row,)), strict=False).decode

    @staticmethod
    def suits(layout: Layout) -> bool:
        simple = layout.separator == " " or (layout.separator.isascii() and " " not in layout.separator)
        return simple and len(layout.columns) > 1 and not layout.units and layout.clock_unit != "date"

    def read(self, block: bytes) -> Sequence[Row] | None:
        block = b"\n" + block
        for mark in self.marks:
            if block.count(mark) != block.count(b"\n") - 1:
                return None
            block = block.replace(mark, b"\n")
        block = block.translate(self.table)
        if self.blanks:
            while b",," in block:
                block = block.replace(b",,", b",")
            block = block.replace(b"\n,", b"\n").replace(b",\n", b"\n")
        if _A in block:
            block = block.replace(b"nan", b'"nan"').replace(b"NaN", b'"nan"')
        try:
            return self.decode(b"[[%b]]" % block[1:-1].replace(b"\n", b"],["))
        except msgspec.DecodeError:
            return None
