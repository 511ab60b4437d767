"""Notices that a device has changed its layout, as after a firmware update, and learns the new one."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from firmware_bridge.decoding.declared import Declared
from firmware_bridge.decoding.detection import Candidate
from firmware_bridge.decoding.learner import LayoutLearner
from firmware_bridge.formats.cells import Row
from firmware_bridge.formats.lines import Line
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_HELD_LINES
from firmware_bridge.schema.placeholders import is_placeholder
from firmware_bridge.schema.sample import SURE_ROWS

_FEW_MISFITS = 4
_MOST_HELD_ROWS = 16
_UNRELATED_ROWS = 32
"""What has no name in common with the old layout may be a calibration's output, unless it goes on for so long."""
_RECOUNTED = ("text", "damaged", "incomplete")


class _Relearner(LayoutLearner):
    def __init__(self, old: Layout, declared: Sequence[Declared]) -> None:
        given = Layout(family="topics", topic=old.topic) if old.family == "topics" else Layout(topic=old.topic)
        super().__init__(given, declared)
        self._old = old

    def replaces_old(self, candidate: Candidate) -> bool:
        old, new, rows = self._old, candidate.layout, len(candidate.rows)
        named = {name for name in new.measured if not is_placeholder(name)}
        if named & set(old.measured):
            return rows > 1
        alike = new.family == old.family and new.tag == old.tag and 2 * len(new.measured) >= len(old.measured)
        return rows >= SURE_ROWS if alike else rows >= _UNRELATED_ROWS and len(new.measured) > 1

    def _is_sure(self, candidate: Candidate, now_s: float | None) -> bool:
        return self.replaces_old(candidate) and super()._is_sure(candidate, now_s)


class ChangeWatch:
    """Keeps the lines since the last frame, so that they can be read again under a new layout.

    A row that came with a reading of a new name is held too, until it is clear whether that reading has come to stay.
    """

    def __init__(self, layout: Layout, declared: Sequence[Declared], skipped: Counter[str]) -> None:
        self._layout, self._declared, self._skipped = layout, declared, skipped
        self.lines: list[Line] = []
        self.held: list[tuple[Row, Line]] = []
        self.passed_over: Counter[str] = Counter()
        """How often a reading of each new name was left out."""
        self.found: Candidate | None = None
        self._new_keys: set[str] = set()
        self._held_keys: set[str] = set()
        self._ignored: set[str] = set()
        self._skipped_before: dict[str, int] = {}
        self.misfits = self._usual_misfits = 0
        self._learner: _Relearner | None = None

    @staticmethod
    def suits(layout: Layout) -> bool:
        """Whether a layout can be learnt again. A pattern or a pivot is the user's, and a scanner does so itself."""
        return not (layout.pattern or layout.pivot_index or layout.scans)

    @property
    def holding(self) -> bool:
        return bool(self.held or (self._learner and self._learner.promising))

    def keep(self, line: Line) -> None:
        """Keep a line. Call this before it is counted as skipped."""
        if not self.lines:
            self._skipped_before = dict(self._skipped)
        self.lines.append(line)

    def admit(self, rows: list[tuple[Row, Line]], new_keys: set[str]) -> list[tuple[Row, Line]]:
        """Take what the latest line gave, and return the rows that may now be used."""
        self._new_keys |= new_keys - self._ignored
        if rows and not self._new_keys:
            return self.release() + rows
        if rows:
            self.held += rows
            self._held_keys |= self._new_keys
            self._new_keys = set()
        return self.release() if len(self.lines) >= MAX_HELD_LINES else []

    def release(self) -> list[tuple[Row, Line]]:
        """Forget the lines, since the layout stands, and return the rows that were held."""
        held, self.held, self.lines, self._learner = self.held, [], [], None
        self._usual_misfits, self.misfits = min(self.misfits, _UNRELATED_ROWS), 0
        if held:
            self.passed_over.update(dict.fromkeys(self._held_keys, len(held)))
            self._held_keys = set()
        return held

    def look(self, now_s: float | None, *, final: bool = False) -> list[tuple[Row, Line]]:
        """Set `found` if the lines show a new layout. If they show that there is none, return the held rows."""
        if len(self.held) < 2 and self.misfits < (2 if final else max(_FEW_MISFITS, 2 * self._usual_misfits)):
            return self.release() if final else []
        learner = self._learner = self._learner or _Relearner(self._layout, self._declared)
        found = None
        for line in self.lines[len(learner.held) :]:
            found = learner.hold(line) or found
        if final := final or len(self.held) >= _MOST_HELD_ROWS or learner.full:
            found = learner.conclude()
        elif not found and now_s is not None:
            found = learner.tick(now_s)
        if found and learner.replaces_old(found) and self._differs(found.layout):
            found.layout, self.found = self._with_old_roles(found.layout), found
        elif found or final:
            self._ignored |= self._held_keys
            return self.release()
        return []

    def recount(self) -> None:
        """Stop counting the lines as skipped, since they will be read again."""
        for reason in _RECOUNTED:
            self._skipped[reason] = self._skipped_before.get(reason, 0)
        self._skipped += Counter()  # drops the zeros

    def _differs(self, new: Layout) -> bool:
        if self.held:
            return not set(new.measured) <= set(self._layout.columns)
        return self._with_old_roles(new) != self._layout

    def _with_old_roles(self, new: Layout) -> Layout:
        """Give the columns that keep their names their old roles, which the user may have set."""
        old = self._layout
        kept = set() if any(map(is_placeholder, new.measured[:1])) else set(old.columns) & set(new.columns)

        def choose(setting: str) -> str:
            before, now = getattr(old, setting), getattr(new, setting)
            return str(before if before in kept else "" if now in kept else now)

        clock, sequence, device_key = map(choose, ("clock", "sequence", "device_key"))
        ignored = {*kept.intersection(old.ignore), *({*new.ignore, new.clock, new.sequence, new.device_key} - kept)}
        ignored -= {clock, sequence, device_key}
        return replace(
            new,
            clock=clock,
            clock_unit=old.clock_unit if clock in kept else new.clock_unit if clock else None,
            sequence=sequence,
            device_key=device_key,
            ignore=tuple(name for name in new.columns if name in ignored),
            select={name: value for name, value in old.select.items() if name in kept},
            topic=old.topic,
            single_board=old.single_board,
        )
