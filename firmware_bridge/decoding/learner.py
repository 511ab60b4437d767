"""Holds the first lines until they show the layout, so that none is lost to learning."""

import re
from collections import Counter
from collections.abc import Sequence

from firmware_bridge import reference
from firmware_bridge.decoding.declared import Declared
from firmware_bridge.decoding.detection import Candidate, apply_given, find_layout
from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.lines import Line
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_HELD_BYTES, MAX_HELD_LINES
from firmware_bridge.schema.names import is_sensor_key
from firmware_bridge.schema.placeholders import is_placeholder
from firmware_bridge.schema.sample import SURE_ROWS

_FIRST_LOOK_LINES = 64
_AMPLE_ROWS = 32
_WATCH_S = 0.5
"""How long a live device is watched, to compare its clock with ours."""
_EAGER_LINES, _GROWTH = 32, 0.25
"""On a live link, each of the first lines of a shape is worth a look; later, only their growth by this share."""
_NUMBER, _WORD = re.compile(r"\w*\d\w*"), re.compile(r"[^\W0]+")


class LayoutLearner:
    """Looks for a layout in the held lines whenever they have doubled, and on a live link whenever they hold news.

    A look reads every line, so looking after each would cost their number squared. A line is news if few had its
    shape, such as `a a: 0 a` for `Time left: 30 s`. So a countdown is seldom read, and the first readings at once.
    """

    def __init__(self, given: Layout, declared: Sequence[Declared]) -> None:
        self.given = given
        self._expected = {entry.name.casefold() for entry in declared}
        self.held: list[Line] = []
        self.promising = False
        """Whether the held lines may yet become frames."""
        self.refusal = self.sample = ""
        self._bytes = 0
        self._look_at_lines = _FIRST_LOOK_LINES
        self._look_at_s = float("-inf")
        self._candidate: Candidate | None = None
        self._shapes: Counter[tuple[str, str]] = Counter()
        self._news = 0.0

    def hold(self, line: Line) -> Candidate | None:
        """Keep a line, and return the layout if it is now certain."""
        self.held.append(line)
        self._bytes += len(line.text)
        shape = line.topic, _WORD.sub("a", _NUMBER.sub("0", line.text[:64]))
        self._shapes[shape] += 1
        self._news += 1 if self._shapes[shape] <= _EAGER_LINES else 1 / self._shapes[shape]
        self.promising |= self._news >= _GROWTH
        self.sample = line.text or self.sample
        if self.full:
            candidate = self.conclude()
            return candidate if candidate and len(candidate.rows) > 1 else None
        if len(self.held) < self._look_at_lines:
            return None
        self._look_at_lines *= 2
        candidate = self._look()
        if candidate and len(candidate.rows) >= _AMPLE_ROWS and self._is_sure(candidate, line.arrival_s):
            return self._accept(candidate)
        return None

    def tick(self, now_s: float) -> Candidate | None:
        """Let time pass, and return the layout if it is now certain."""
        if self._news >= _GROWTH or (self._news and self._candidate and self._is_sure(self._candidate, now_s)):
            if now_s < self._look_at_s:
                return None
            self._look_at_s = now_s + 0.1 + 1e-3 * len(self.held)  # looking costs more as the lines pile up
            self._look()
        candidate = self._candidate
        return self._accept(candidate) if candidate and self._is_sure(candidate, now_s) else None

    def conclude(self) -> Candidate | None:
        """Return the best layout for what there is. A lone line counts only if it cannot be a banner."""
        candidate = self._look()
        if candidate is None:
            return None
        layout = candidate.layout
        plain = layout.family in ("json", "regex") or (layout.family == "delimited" and not layout.tag)
        if len(candidate.rows) == 1 and not layout.checksum and len(layout.measured) < (2 if plain else 3):
            return None
        return self._accept(candidate)

    @property
    def full(self) -> bool:
        return len(self.held) >= MAX_HELD_LINES or self._bytes >= MAX_HELD_BYTES

    def release(self, count: int) -> list[Line]:
        """Remove and return the oldest lines."""
        oldest, self.held = self.held[:count], self.held[count:]
        self._bytes = sum(len(line.text) for line in self.held)
        self._shapes.clear()
        self._candidate, self.promising = None, self.promising and bool(self.held)
        return oldest

    def _look(self) -> Candidate | None:
        try:
            self._candidate = find_layout(self.held, self.given, self._expected)
        except LayoutError as error:
            self._candidate, self.refusal = None, str(error)
        self._news, self.promising = 0.0, self._candidate is not None
        return self._candidate

    def _accept(self, candidate: Candidate) -> Candidate:
        candidate.layout = apply_given(candidate, self.given)
        return candidate

    def _is_sure(self, candidate: Candidate, now_s: float | None) -> bool:
        layout, rows, first_s = candidate.layout, len(candidate.rows), candidate.lines[0].arrival_s
        watched_s = float("inf") if now_s is None or first_s is None else now_s - first_s
        if layout.tag == reference.TAG and layout.checksum:
            return not candidate.doubtful or (now_s is not None and watched_s > 2 * reference.HEADER_PERIOD_S)
        if candidate.doubtful or (watched_s < _WATCH_S and rows < 16 * _AMPLE_ROWS):
            return False
        for name, sample in candidate.columns.items():
            in_turn = name == self.given.pivot_index or (sample.is_text and is_sensor_key(name))
            if in_turn and rows <= 2 * len(set(sample.cells)):
                return False
        if len(layout.measured) == 1:
            return rows >= SURE_ROWS
        headed = layout.family == "delimited" and not any(map(is_placeholder, layout.measured))
        return rows >= (2 if headed else 3 if watched_s > 10 else 4)
