"""What every wire family provides, and the gathering of a row that comes in pieces."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from firmware_bridge.formats.cells import Cell, Row, identifier, is_number
from firmware_bridge.formats.lines import Line
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_COLUMNS
from firmware_bridge.schema.names import is_bookkeeping

Skip = Callable[[str], None]


def ignore_skip(reason: str) -> None:
    """Count nothing, where lines are only being tried."""


class Family(ABC):
    """Turns lines into rows that line up with `layout.columns`, and tells `skip` why it drops one.

    A family knows structure only. Which column is a clock, a counter or text is settled elsewhere.
    """

    spans_lines: ClassVar[bool] = False
    spans_topics: ClassVar[bool] = False

    def __init__(self, layout: Layout, skip: Skip = ignore_skip) -> None:
        self.layout = layout
        self.skip = skip
        self.indices = {name: index for index, name in enumerate(layout.columns)}
        self.parts = PartialRow(len(layout.columns), skip)
        self.new_keys: set[str] = set()
        """The names of readings that `read` met and the layout lacks. The caller empties it."""

    @staticmethod
    @abstractmethod
    def guess(lines: Sequence[Line], given: Layout) -> Layout | None:
        """Return the layout of this family that fits most of the lines, if any does."""

    @abstractmethod
    def read(self, line: Line) -> list[Row] | None:
        """Return the rows that this line completes; None if it is no part of any."""

    def read_many(self, block: bytes) -> Sequence[Row] | None:
        """The fast path: return what `read` would for LF-ended lines that are each a row of numbers; else None."""
        return None

    def read_plain(self, line: Line) -> Sequence[Row] | None:
        """Try the fast path on one line."""
        return None if self.spans_lines else self.read_many(line.text.encode() + b"\n")

    def device_id(self, row: Row) -> str | None:
        """Return the name that a row gives its device; None if the layout has no field for one."""
        return identifier(row[self.indices[self.layout.device_key]]) if self.layout.device_key else None

    def is_selected(self, row: Row) -> bool:
        return all(identifier(row[self.indices[key]]) == identifier(value) for key, value in self.layout.select.items())

    def reset(self) -> None:
        """Drop what has been gathered of a row, since something was lost."""
        self.parts.drop()

    @property
    def holding(self) -> bool:
        return bool(self.parts.cells)

    def note_keys(self, cells: Iterable[tuple[str, Cell]]) -> None:
        """Add to `new_keys` those of these named cells that are readings and no column."""
        unknown = (name for name, value in cells if name not in self.indices and is_number(value))
        self.new_keys.update(name for name in unknown if not is_bookkeeping(name) and len(self.new_keys) < MAX_COLUMNS)

    def damaged(self) -> list[Row]:
        """Count a damaged line, and return no rows."""
        self.reset()
        self.skip("damaged")
        return []


class PartialRow:
    """The cells of one row, by column, as they come."""

    PERSISTENT = 3
    """A row that lacks the same columns this many times running has a dead sensor, not a cut."""

    def __init__(self, width: int, skip: Skip) -> None:
        self.width = width
        self.skip = skip
        self.cells: dict[int, Cell] = {}
        self._last_partial: set[int] = set()
        self.repeats = 0
        self.doubted: Row | None = None
        """The latest row that was dropped for lack of columns, until the caller takes it."""

    def add(self, index: int, value: Cell) -> list[Row]:
        self.cells[index] = value
        return self.close() if len(self.cells) == self.width else []

    def add_in_order(self, index: int, value: Cell) -> list[Row]:
        """Add a cell and return the finished rows. A column at or before the latest one begins the next row."""
        ended = self.close() if self.cells and index <= next(reversed(self.cells)) else []
        return ended + self.add(index, value)

    def close(self) -> list[Row]:
        if len(self.cells) == self.width:
            self.repeats = 0
        else:
            self.repeats = self.repeats + 1 if self.cells.keys() == self._last_partial else 1
            self._last_partial = set(self.cells)
            if self.repeats < self.PERSISTENT:
                self.doubted = self._row()
                self.drop()
                return []
        row, self.cells = self._row(), {}
        return [row]

    def _row(self) -> Row:
        return [self.cells.get(index, math.nan) for index in range(self.width)]

    def drop(self) -> None:
        if self.cells:
            self.cells = {}
            self.skip("incomplete")


def spliced_start_pattern(name: str) -> re.Pattern[str]:
    """Make a pattern for a frame's first reading behind a cut line. What was gathered before it is an older frame's."""
    return re.compile(rf"{re.escape(name.partition('.')[0])}(?:[\s:=,;]{{1,8}}(?:\w{{1,32}}[:=] ?)?-?[0-9]|:$)")
