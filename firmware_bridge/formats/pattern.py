"""A user's regular expression, for what no other family reads. Its groups, match after match, fill the columns."""

import re
from collections import Counter
from collections.abc import Sequence

from firmware_bridge.formats.cells import Cell, Row, parse_cell
from firmware_bridge.formats.family import Family, Skip, ignore_skip
from firmware_bridge.formats.lines import Line
from firmware_bridge.layout import Layout
from firmware_bridge.schema.placeholders import channel_placeholders


class Pattern(Family):
    def __init__(self, layout: Layout, skip: Skip = ignore_skip) -> None:
        super().__init__(layout, skip)
        self._pattern = re.compile(layout.pattern)
        self._frame_end = re.compile(layout.frame_end) if layout.frame_end else None
        self._in_step = True

    def read(self, line: Line) -> list[Row] | None:
        cells = _cells(self._pattern, line)
        ends = self._frame_end is not None and bool(self._frame_end.search(line.prefix + line.text))
        rows = self._gather(cells) if cells else None
        if ends or (cells and not self._frame_end):
            self.parts.drop()
            self._in_step = True
            return rows or []
        return rows

    def _gather(self, cells: list[Cell]) -> list[Row]:
        if not self._in_step or len(self.parts.cells) + len(cells) > self.parts.width:
            return self.damaged()
        rows = [row for value in cells for row in self.parts.add(len(self.parts.cells), value)]
        self._in_step = not rows
        return rows

    def reset(self) -> None:
        """Drop the row, and wait for the next frame to start, since only position names a value."""
        super().reset()
        self._in_step = self._frame_end is None

    @staticmethod
    def guess(lines: Sequence[Line], given: Layout) -> Layout | None:
        if not given.pattern:
            return None
        pattern = re.compile(given.pattern)
        counts = [len(_cells(pattern, line)) for line in lines]
        if not any(counts):
            return None
        width = Counter(filter(None, counts)).most_common(1)[0][0]
        several_lines = len(given.columns) > width or (width == 1 and not given.columns and not pattern.groupindex)
        frame_end = given.frame_end or (_find_frame_end(lines, counts) if several_lines else "")
        if frame_end:
            width = max(_widths(lines, counts, frame_end).most_common(), key=lambda item: item[::-1])[0]
        columns = channel_placeholders(width)
        if width == pattern.groups:
            named = {number - 1: name for name, number in pattern.groupindex.items()}
            columns = tuple(named.get(index, name) for index, name in enumerate(columns))
        return Layout(family="regex", pattern=given.pattern, frame_end=frame_end, columns=given.columns or columns)


def _cells(pattern: re.Pattern[str], line: Line) -> list[Cell]:
    matches = (found for found in pattern.finditer(line.prefix + line.text) if found[0])
    return [parse_cell(group or "") for found in matches for group in found.groups()]


def _widths(lines: Sequence[Line], counts: list[int], frame_end: str) -> Counter[int]:
    """Count how many values stand between one end of a frame and the next."""
    widths = [0]
    for line, count in zip(lines, counts, strict=True):
        widths[-1] += count
        if re.search(frame_end, line.prefix + line.text):
            widths.append(0)
    return Counter(filter(None, widths))


def _find_frame_end(lines: Sequence[Line], counts: list[int]) -> str:
    """Find a line that keeps coming after the same number of values."""
    after_values = zip(lines[1:], counts[1:], counts, strict=False)
    wordings = Counter(
        re.sub(r"\d+", r"\\d+", re.escape(line.text)) + "$" if line.text else "^$"
        for line, count, before in after_values
        if before and not count
    )
    for frame_end, times in wordings.most_common(1):
        if times > 1 and 2 * max(_widths(lines, counts, frame_end).values()) > times:
            return frame_end
    return ""
