"""Finds rows that a reset in mid-line has spoilt, though they have the right number of fields.

The fragment `31` before the next line's `311,455` gives `31311,455`, and a boot message's newline after `311,4` ends
that line early. Such a value has the wrong number of digits, is made of those of the usual value, and is gone in the
next row. A step that lasts is kept, and so is a spike of other digits.
"""

from collections.abc import Sequence
from math import log10
from operator import itemgetter
from typing import Any

from firmware_bridge.decoding.timeline import StampedRow
from firmware_bridge.formats.family import Skip
from firmware_bridge.layout import Layout

_FACTOR = 5.0
"""A lost digit, or a fragment before a clock, changes a value by at least this."""
_FRAGMENT_FACTOR = 1.9
"""The fragment of 1001 makes 1998 of 998."""
_NEAR, _SAME = 0.25, 0.05
_last_cell = itemgetter(-1)


class SpliceGuard:
    """Holds a suspect row until the next shows whether it was true."""

    def __init__(self, layout: Layout, skip: Skip) -> None:
        first, last = layout.columns[0], layout.columns[-1]
        self._stamp_first = first in (layout.clock, layout.sequence) and layout.clock_unit != "date"
        self._first = (
            layout.family == "delimited" and not layout.tag and (self._stamp_first or first in layout.measured)
        )
        self._last = not layout.ending and last in layout.measured and last not in layout.units
        self._clock_first, self._skip = first == layout.clock, skip
        self._factor = _FACTOR if self._stamp_first else _FRAGMENT_FACTOR
        self._recent: list[Any] = []
        """The last two rows that were let through."""
        self.held: StampedRow | None = None

    @staticmethod
    def suits(layout: Layout) -> bool:
        """Whether it is needed. Other families show a cut by their structure, and heater steps jump by decades."""
        return layout.family in ("delimited", "pairs") and not (layout.checksum or layout.pivot_index or layout.scans)

    def passes(self, rows: Sequence[Any]) -> bool:
        """The fast path: let all of these rows of numbers through, if none is suspect."""
        if self.held:
            return False
        recent = self._recent
        before, jumps = recent[-1] if recent else rows[0], False
        if self._first:
            low, high = min(before[0], min(rows)[0]), max(rows)[0]
            jumps = not (high <= self._factor * low or (low > 0 and log10(high) // 1 == log10(low * (1 - _NEAR)) // 1))
        if self._last and not jumps:
            cells = [before[-1], *map(_last_cell, rows)]
            jumps = not _FACTOR * min(cells) >= max(cells)
        if jumps:
            run = [*recent, *rows]
            if any(map(self._suspect_column, run, run[1:], run[2:])):
                return False
        self._recent = [*recent, *rows[-2:]][-2:]
        return True

    def add(self, item: StampedRow) -> list[StampedRow]:
        """Take a row, and return those that may now be used."""
        released = self._judge(self.held, item) if self.held else []
        if len(self._recent) == 2 and self._suspect_column(self._recent[0], self._recent[1], item.row):
            self.held = item
            return released
        self._recent = [*self._recent[-1:], item.row]
        return [*released, item]

    def drop(self) -> None:
        """Drop the row that is held, since no next row will come to vouch for it."""
        if self.held:
            self.held = None
            self._skip("damaged")

    def _judge(self, held: StampedRow, after: StampedRow) -> list[StampedRow]:
        column = self._suspect_column(self._recent[0], self._recent[1], held.row)
        index = 0 if column == "first" else -1
        value, next_value = float(held.row[index]), float(after.row[index])
        if column == "first" and self._stamp_first:
            if next_value < value:  # the readings are whole, and are the first since the reset
                held = held._replace(tick=0.0) if self._clock_first else held._replace(number=0.0)
        elif next_value < value / 1.5 if column == "first" else next_value > 3 * value:
            self.drop()
            return []
        self.held, self._recent = None, [self._recent[1], held.row]
        return [held]

    def _suspect_column(self, earlier: Any, before: Any, row: Any) -> str:
        if self._first and 1e15 > row[0] > self._factor * before[0] > 0:
            calm = self._stamp_first or _is_calm(earlier[0], before[0])
            if calm and _has_fragment(row[0], before[0], any_tail=self._stamp_first):
                return "first"
        if self._last and 0 < _FACTOR * row[-1] < before[-1] < 1e15 and _is_calm(earlier[-1], before[-1]):
            return "last" * _is_cut_from(row[-1], before[-1])
        return ""


def _is_calm(earlier: float, before: float) -> bool:
    """Whether a column runs on smoothly. Single digits say too little."""
    return abs(earlier - before) <= _NEAR * before and (before >= 10 or (before >= 1 and not before.is_integer()))


def _has_fragment(value: float, usual: float, *, any_tail: bool) -> bool:
    """Whether `value` is the first digits of a number like `usual`, followed by another such number."""
    digits = str(int(value))
    if all(digits[0] != str(int(usual * factor))[0] for factor in (1 - _SAME, 1, 1 + (_NEAR if any_tail else _SAME))):
        return False
    return any_tail or any(abs(value % 10**length - usual) <= _NEAR * usual for length in range(1, len(digits)))


def _is_cut_from(value: float, usual: float) -> bool:
    """Whether `value` is the first digits of a number like `usual`."""
    scales = (10**lost for lost in range(1, len(str(int(usual))) + 1))
    return value.is_integer() and any(
        -_SAME * usual <= usual - value * scale < scale + _SAME * usual for scale in scales
    )
