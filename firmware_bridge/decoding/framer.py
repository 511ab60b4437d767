"""Turns lines into frames under a settled layout."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

from firmware_bridge import reference
from firmware_bridge.decoding.alternation import AlternationWatch
from firmware_bridge.decoding.changes import ChangeWatch
from firmware_bridge.decoding.detection import IN_TURN, Candidate
from firmware_bridge.decoding.device_matcher import device_name
from firmware_bridge.decoding.scan_layout import scanner_for
from firmware_bridge.decoding.scanner import Scan
from firmware_bridge.decoding.senders import Senders
from firmware_bridge.decoding.splices import SpliceGuard
from firmware_bridge.decoding.timeline import StampedRow, Timeline
from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.cells import Row, date_seconds, identifier, is_number
from firmware_bridge.formats.checksum import strip_checksum, strip_checksums
from firmware_bridge.formats.family import PartialRow, spliced_start_pattern
from firmware_bridge.formats.lines import Line
from firmware_bridge.formats.registry import family_named
from firmware_bridge.formats.topics import is_on_topic
from firmware_bridge.frames import Event, Frame, Note
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_DEVICES, MAX_LINE_BYTES

INTERRUPTED = "interrupted"
"""The fault of a line that stands for a lost link; its text is the reason."""

_GAP_MARK = re.compile(r"# ?gap\b")
_MANY_MISFITS = 100
"""A layout has stopped fitting after so many other lines, if that is also four times the most between two frames."""


class Framer:
    """Follows one device: the one that the layout was `learnt` from, or with None the first that fits.

    A row goes from its family through three checks, each of which may hold it for a few rows: the `watch` for a new
    layout, and then the `SpliceGuard` on a byte stream, or the `Senders` of a topic. The frames of each sender then
    pass an `AlternationWatch`.
    """

    def __init__(
        self, layout: Layout, rate_hz: float | None, skipped: Counter[str], learnt: Candidate | None, all_senders: bool
    ) -> None:
        self.layout, self.skipped = layout, skipped
        self.family = family_named(layout.family)(layout, self._skip)
        self.timeline = Timeline(layout, rate_hz, "")
        self.timelines = [self.timeline]
        """One for each sender that is read."""
        self._period = max(0.0, learnt.columns[layout.clock].step) if learnt and layout.clock else 0.0
        self.watch: ChangeWatch | None = None
        self._rate_hz, self._reads_all_senders = rate_hz, all_senders
        self.others: set[str] = set()
        self.described: dict[str, dict[str, Any]] = {}
        self.warnings: dict[str, str] = {}
        """The first of each kind."""
        self.misfit = ""
        """The latest line that was not a frame."""
        self._misfits = self._most_misfits = self._frames_at_misfit = 0
        self._other_reader = type(self.family)(layout)
        self._topic = learnt.topic if learnt else None
        self.device_id = (learnt.device_id or None) if learnt and layout.device_key else None
        indices = self.family.indices
        self.scanner, self._scan_keys = scanner_for(layout), (layout.scan_step, layout.scan_sensor)
        picked = [indices[name] for name in ([layout.pivot_value] if layout.pivot_value else layout.measured)]
        self._values: Callable[[Row], Any] = itemgetter(*picked) if picked[1:] else lambda row: (row[picked[0]],)
        self._clock, self._count = (indices[name] if name else None for name in (layout.clock, layout.sequence))
        self._stamps = [index for index in (self._clock, self._count) if index is not None]
        self._steps = {identifier(step): index for index, step in enumerate(layout.pivot_steps)}
        self._cycle = PartialRow(len(self._steps), self._skip)
        self._doubted: list[tuple[Row, Line]] = []
        self._guard = SpliceGuard(layout, self._skip) if SpliceGuard.suits(layout) else None
        self._senders: Senders | None = None
        self._alternation: dict[object, AlternationWatch] = defaultdict(lambda: AlternationWatch(layout))
        self._plain = not (layout.device_key or layout.select or layout.pivot_index or layout.scans)
        self._plain &= layout.clock_unit != "date"
        self._name_device()

    @property
    def holding(self) -> bool:
        gathering = self.family.holding or self._cycle.cells or (self.scanner and self.scanner.holding)
        checking = (self._senders and self._senders.held) or (self.watch and self.watch.holding)
        return bool(gathering or checking)

    @property
    def stopped_fitting(self) -> bool:
        many = self._misfits >= max(_MANY_MISFITS, 4 * self._most_misfits)
        return many and 0 < self._frames_at_misfit == self.timeline.frames

    def take_many(self, block: bytes, arrival_s: float | None, events: list[Event]) -> bool:
        """Take a run of faultless lines by the fast path. Unless it can take them all, do nothing and return False."""
        watch = self.watch
        if not self._plain or self._topic or len(block) > MAX_LINE_BYTES or (watch and watch.held):
            return False
        body = strip_checksums(block, self.layout.checksum) if self.layout.checksum else block
        rows: Sequence[Any] | None = self.family.read_many(body) if body else None
        if not rows:
            return False
        clock, count, values, stamp = self._clock, self._count, self._values, self.timeline.stamp
        has_nan = self._stamps and ord("a") in block and (b"nan" in block or b"NaN" in block)
        if has_nan and any(math.isnan(row[index]) for index in self._stamps for row in rows):
            return False
        if self._guard and not self._guard.passes(rows):
            return False
        if watch and watch.lines:
            watch.release()
        device = self.timeline.device
        if (time_s := self.timeline.stamp_alike(len(rows), arrival_s, events)) is not None:
            events += map(Frame, repeat(time_s), map(values, rows), repeat(device), repeat(arrival_s))
        else:
            clock, count, append = clock or 0, count or 0, events.append  # the timeline ignores what it has no use for
            for row in rows:
                append(Frame(stamp(row[clock], row[count], arrival_s, events), values(row), device, arrival_s))
        self._topic = ""
        return True

    def take(self, line: Line, events: list[Event]) -> bool:
        """Append what the line gives. False if it is another device's or topic's."""
        if line.fault == INTERRUPTED:
            self.flush(events)
            for timeline in self.timelines:
                timeline.broken = line.text
            if self.scanner:
                self.scanner.restart()
            return True
        if not self._is_our_topic(line):
            return False
        if line.fault:
            self.drop_partial()
            self._skip(line.fault)
            return True
        body, family, watch = strip_checksum(line, self.layout.checksum), self.family, self.watch
        usual = body and family.read_plain(body)
        if usual and not (watch and watch.lines):
            if ours := self._is_our_device(usual[0], line):
                self._take_row(usual[0], line, events)
            return ours
        if watch:
            watch.keep(line)
        rows = usual or (self._read(body) if body else None)
        if rows is None:
            self._take_text(line, body, events)
        elif not rows and not (family.holding or self._cycle.cells):
            self._note_misfit(line.text)
        found = self._with_doubted(rows or (), line)
        new_keys, family.new_keys = family.new_keys, set()
        if found and not self._is_our_device(found[-1][0], line):
            return False
        self.take_rows(watch.admit(found, new_keys) if watch else found, events)
        if watch and rows and new_keys:  # a reading that has no column is not lost
            self._keep_as_note(line, events)
        return True

    def take_rows(self, rows: list[tuple[Row, Line]], events: list[Event]) -> None:
        for row, line in rows:
            self._take_row(row, line, events)

    def flush(self, events: list[Event]) -> None:
        """Give out the rows that are held, and drop what has been gathered of a frame, since the stream breaks off."""
        self.drop_partial()
        if self.watch:
            self.take_rows(self.watch.release(), events)
        self.flush_checks(events)

    def flush_checks(self, events: list[Event]) -> None:
        if self._guard:
            self._guard.drop()
        for sender, item in self._senders.flush() if self._senders else ():
            self._emit(sender, item, events)

    def _read(self, line: Line) -> Sequence[Row] | None:
        try:
            return self.family.read(line)
        except LayoutError:  # a row under a header of other sensors
            if not (self.watch and self.timeline.frames):
                raise
            return self.family.damaged()

    def _with_doubted(self, rows: Sequence[Row], line: Line) -> list[tuple[Row, Line]]:
        """Return the rows, after those that were dropped for lack of a sensor which has now proved to be gone."""
        parts, found = self.family.parts, [(row, line) for row in rows]
        if parts.doubted:
            self._doubted, parts.doubted = [*self._doubted, (parts.doubted, line)][-parts.repeats :], None
        elif found and self._doubted:
            doubted, self._doubted = self._doubted, []
            if parts.repeats >= parts.PERSISTENT:
                self.skipped -= Counter(incomplete=len(doubted))
                return doubted + found
        return found

    def _is_our_topic(self, line: Line) -> bool:
        any_topic = self.family.spans_topics or (line.fault and not line.topic)
        if (self._topic in (None, line.topic) or any_topic) and is_on_topic(line, self.layout):
            return True
        reader = self._other_reader
        names_our_sensor = reader.spans_topics and any(level in reader.indices for level in line.topic.split("/")[-2:])
        if names_our_sensor or reader.read_plain(line) or reader.read(line):
            self._note_other(line.topic)
        else:
            self.skipped["other topic"] += 1
        return False

    def _take_text(self, line: Line, body: Line | None, events: list[Event]) -> None:
        if not line.text.strip():
            return
        if body is None and ("*" in line.text[-9:] or line.text.startswith(self.layout.tag or "$")):
            self.drop_partial()
            self._skip("checksum")
        elif body and (channels := reference.read_header(body.text)):
            self.described = reference.describe(self.layout, channels)
            return
        elif self._cycle.cells and spliced_start_pattern(self.layout.channels[0]).search(line.text):
            self._skip("damaged")
        elif _GAP_MARK.match(line.text):
            self.timeline.broken = "recorded"
            return
        else:
            self.skipped["text"] += 1
            if not (self.scanner and self.family.spans_lines):  # BSEC's estimates
                self._keep_as_note(line, events)
        self._note_misfit(line.text)

    def _keep_as_note(self, line: Line, events: list[Event]) -> None:
        if self.timeline.frames:
            text = f"{line.topic} {line.text}" if self.family.spans_topics else line.text
            events.append(Note(self.timeline.time_s, text, self.timeline.device))

    def _is_our_device(self, row: Row, line: Line) -> bool:
        layout, family = self.layout, self.family
        if not (layout.device_key or layout.select):
            return True
        device_id = family.device_id(row)
        if self.device_id in (None, device_id) and family.is_selected(row):
            return True
        selected = ",".join(identifier(row[family.indices[name]]) for name in layout.select)
        self._note_other(device_name(layout, line.topic, device_id or selected))
        if self.watch and self.watch.lines and self.watch.lines[-1] is line:
            self.watch.lines.pop()
        return False

    def _take_row(self, row: Row, line: Line, events: list[Event]) -> None:
        values, tick = self._values(row), 0.0 if self._clock is None else row[self._clock]
        if isinstance(tick, str):
            tick = math.nan if (seconds := date_seconds(tick)) is None else seconds
        count = 0.0 if self._count is None else row[self._count]
        if str in map(type, values) or isinstance(count, str) or not is_number(tick):
            self._skip("damaged")
            self._note_misfit(line.text)
            return
        if self._topic is None or (self.device_id is None and self.layout.device_key):
            self._topic, self.device_id = line.topic, self.family.device_id(row)
            self._name_device()
        item = StampedRow(row, tick, count, line)
        if line.topic and self._stamps:
            self._senders = self._senders or Senders(self.layout, self._values, self._skip, self._period)
            for sender, sorted_item in self._senders.add(item):
                self._emit(sender, sorted_item, events)
        else:
            for whole in self._guard.add(item) if self._guard and not line.topic else (item,):
                self._emit(0, whole, events)

    def _emit(self, sender: int, item: StampedRow, events: list[Event]) -> None:
        row, tick, count, line = item
        if self.scanner:
            self._misfits = 0  # a scan may have hundreds of rows, with text between them
            if line.topic and self.layout.scan_step:
                step, sensor = (row[self.family.indices[name]] if name else None for name in self._scan_keys)
                self._alternation[identifier(sensor or 0)].check_step(self._values(row), step, self.timeline.device)
            self.add_scans(self.scanner.add(row, tick, line.arrival_s), events)
        elif timeline := self._timeline_of(sender) if sender else self.timeline:
            values = self._values(row)
            for whole in self._pivot(item, values[0], events) if self._steps else (values,):
                if line.topic and self._alternation[sender].check(whole, row, timeline.device):
                    self.warnings["jumps"] = f"the readings on {timeline.device} jump at every message, {IN_TURN}"
                time_s = timeline.stamp(tick, count, line.arrival_s, events)
                events.append(Frame(time_s, whole, timeline.device, line.arrival_s))

    def _timeline_of(self, sender: int) -> Timeline | None:
        """Return the timeline of a further board on our topic, named `topic#2` and so on; None if it is not read."""
        device = self.timeline.device
        self.warnings["shared"] = (
            f"several boards publish on {device} without a name, so they are told apart by their clocks or "
            'counters, and may swap numbers after a restart. Give each its own topic, or a field "id".'
        )
        if not self._reads_all_senders:
            self._note_other(f"{device}#{sender + 1}")
            return None
        while len(self.timelines) <= sender:
            self.timelines.append(Timeline(self.layout, self._rate_hz, f"{device}#{len(self.timelines) + 1}"))
        return self.timelines[sender]

    def add_scans(self, scans: list[Scan], events: list[Event]) -> None:
        for scan in scans:
            if self.described and list(scan.channels) != list(self.described):
                raise LayoutError(
                    f"the scans now have {len(scan.channels)} channels, where they had {len(self.described)}: the "
                    "heater profile or the sensors have changed. Record into another folder, and train again."
                )
            if self.described and self.described is not scan.channels:
                self.timeline.broken = self.timeline.broken or "reset"
            self.described = scan.channels
            time_s = self.timeline.stamp(scan.tick, 0.0, scan.arrival_s, events)
            events.append(Frame(time_s, scan.values, self.timeline.device, scan.arrival_s, scan.channels))

    def _pivot(self, item: StampedRow, value: float, events: list[Event]) -> list[Any]:
        step = identifier(item.row[self.family.indices[self.layout.pivot_index]])
        if (index := self._steps.get(step)) is not None:
            return [tuple(cycle) for cycle in self._cycle.add_in_order(index, value)]
        self.skipped["other step"] += 1
        if step.endswith(self.layout.channels[0]):  # the fragment of a cut line, and the first step
            self._cycle.drop()
        elif isinstance(self.layout.pivot_steps[0], str):  # a sensor that was not there while the layout was learnt
            self._keep_as_note(item.line, events)
            self.warnings.setdefault("step", f"{step[:64]} is not among pivot_steps, so it is kept only as notes.")
        return []

    def _name_device(self) -> None:
        if not self.timeline.frames:
            self.timeline.device = device_name(self.layout, self._topic, self.device_id)

    def _note_misfit(self, text: str) -> None:
        if self._frames_at_misfit != self.timeline.frames:
            self._most_misfits, self._misfits = max(self._most_misfits, self._misfits * bool(self._frames_at_misfit)), 0
        self.misfit, self._misfits, self._frames_at_misfit = text, self._misfits + 1, self.timeline.frames
        if self.watch and self.timeline.frames and any(map(str.isdigit, text)):
            self.watch.misfits += 1
        if self.stopped_fitting and "misfits" not in self.warnings:
            self.warnings["misfits"] = (
                f"the last {self._misfits} lines, such as {text[:120]!r}, were not frames. Unless the device is "
                "warming up, its layout has changed: probe it again."
            )

    def _note_other(self, device: str) -> None:
        self.skipped["other device"] += 1
        if len(self.others) < MAX_DEVICES:
            self.others.add(device)

    def drop_partial(self) -> None:
        """Drop what has been gathered of a frame."""
        self.family.reset()
        self._cycle.drop()

    def _skip(self, reason: str) -> None:
        self.skipped[reason] += 1
        if reason == "incomplete" and self.watch and self.timeline.frames:
            self.watch.misfits += 1
        if reason != "duplicate":
            self._cycle.drop()
            self.timeline.broken = self.timeline.broken or "damaged"
