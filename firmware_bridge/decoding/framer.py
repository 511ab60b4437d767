"""Lines to frames under a settled layout."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import msgspec

from firmware_bridge import reference
from firmware_bridge.decoding.device_matcher import device_name
from firmware_bridge.decoding.scan_layout import scanner_for
from firmware_bridge.decoding.scanner import Scan
from firmware_bridge.decoding.timeline import Timeline
from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.cells import Row, date_seconds, identifier, is_number
from firmware_bridge.formats.checksum import strip_checksum, strip_checksums
from firmware_bridge.formats.family import PartialRow, spliced_start_pattern
from firmware_bridge.formats.lines import Line
from firmware_bridge.formats.registry import family_named
from firmware_bridge.formats.topics import match_topic
from firmware_bridge.frames import Event, Frame, Note
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_DEVICES, MAX_LINE_BYTES

INTERRUPTED = "interrupted"
"""The fault of a line that stands for a lost link; its text is the reason."""

_GAP_MARK = re.compile(r"# ?gap\b")
_MANY_MISFITS = 100
_REDELIVERY_WINDOW = 256
"""Messages remembered to know one that comes again. Brokers keep about 20 in flight."""


class Framer:
    """Follows one device: the one on `topic` with `device_id`, or where those are None the first that fits."""

    def __init__(
        self, layout: Layout, rate_hz: float | None, skipped: Counter[str], topic: str | None, device_id: str | None
    ) -> None:
        self.layout, self.skipped = layout, skipped
        self.family = family_named(layout.family)(layout, self._skip)
        self.timeline = Timeline(layout, rate_hz, "")
        self.others: set[str] = set()
        self.described: dict[str, dict[str, Any]] = {}
        self.warnings: list[str] = []
        self.misfit = ""
        """The latest line that was not a frame."""
        self._misfits = self._frames_at_misfit = 0
        self._other_reader = type(self.family)(layout, lambda reason: None)
        self._topic, self._device_id = topic, device_id
        indices = self.family.indices
        self.scanner = scanner_for(layout)
        self._values = _tuple_getter(
            [indices[name] for name in ([layout.pivot_value] if layout.pivot_value else layout.measured)]
        )
        self._clock, self._count = _index_of(layout, layout.clock), _index_of(layout, layout.sequence)
        self._device_key = _index_of(layout, layout.device_key)
        self._select = [(indices[name], identifier(value)) for name, value in layout.select.items()]
        self._steps = {identifier(step): index for index, step in enumerate(layout.pivot_steps)}
        self._cycle = PartialRow(len(self._steps), self._skip)
        self._recent: dict[bytes, None] = {}
        self._plain = not (layout.device_key or layout.select or layout.pivot_index or layout.clock_unit == "date")
        self._plain &= not layout.scans
        self._name_device()

    @property
    def holding(self) -> bool:
        return self.family.holding or bool(self._cycle.cells or (self.scanner and self.scanner.holding))

    def take_many(self, block: bytes, arrival_s: float | None, events: list[Event]) -> bool:
        """The short cut for a run of faultless lines. Does nothing, and says so, unless it can do them all."""
        if not self._plain or self._topic or len(block) > MAX_LINE_BYTES:
            return False
        body = strip_checksums(block, self.layout.checksum) if self.layout.checksum else block
        rows: Sequence[Any] | None = self.family.read_many(body) if body else None
        if not rows:
            return False
        clock, count, values, stamp = self._clock, self._count, self._values, self.timeline.stamp
        if (b"nan" in block or b"NaN" in block) and any(
            math.isnan(row[index]) for index in (clock, count) if index is not None for row in rows
        ):
            return False
        clock, count, append = clock or 0, count or 0, events.append  # the timeline ignores what it has no use for
        for row in rows:
            append(Frame(stamp(row[clock], row[count], arrival_s, events), values(row), "", arrival_s))
        self._topic = ""
        return True

    def take(self, line: Line, events: list[Event]) -> bool:
        """Append what the line gives. False if it is another device's or topic's."""
        if line.fault == INTERRUPTED:
            self.drop_partial()
            self.timeline.broken = line.text
            if self.scanner:
                self.scanner.restart()
            return True
        if not self._is_our_topic(line):
            return False
        if line.fault:
            self.drop_partial()
            self._skip(line.fault)
            return True
        body = self._without_checksum(line)
        rows = self._read(body) if body else None
        if rows is None:
            self._take_text(line, body, events)
            return True
        if not rows and not (self.family.holding or self._cycle.cells):
            self._note_misfit(line.text)
        return sum(self._take_row(row, line, events) for row in rows) == len(rows)

    def _read(self, line: Line) -> Sequence[Row] | None:
        usual = None if self.family.spans_lines else self.family.read_many(line.text.encode() + b"\n")
        return usual or self.family.read(line)

    def _is_our_topic(self, line: Line) -> bool:
        wanted = not (line.topic and self.layout.topic) or match_topic(self.layout.topic, line.topic) is not None
        if wanted and (
            self.family.spans_topics or self._topic in (None, line.topic) or (line.fault and not line.topic)
        ):
            return True
        if self._other_reader.read(line) or (self.family.spans_topics and _same_tail(line.topic, self.layout)):
            self._note_other(line.topic)
        else:
            self.skipped["other topic"] += 1
        return False

    def _without_checksum(self, line: Line) -> Line | None:
        if not self.layout.checksum:
            return line
        text = strip_checksum(line.text, self.layout.checksum)
        return None if text is None else Line(text, line.arrival_s, line.topic, line.prefix)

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
            if self.timeline.frames and not (self.scanner and self.family.spans_lines):  # BSEC's estimates
                events.append(Note(self.timeline.time_s, line.text, self.timeline.device))
        self._note_misfit(line.text)

    def _take_row(self, row: Row, line: Line, events: list[Event]) -> bool:
        device_id = None if self._device_key is None else identifier(row[self._device_key])
        unselected = self._select and any(identifier(row[index]) != value for index, value in self._select)
        if self._device_id not in (None, device_id) or unselected:
            self._note_other(
                device_name(self.layout, line.topic, device_id or ",".join(identifier(row[p]) for p, _ in self._select))
            )
            return False
        values, tick = self._values(row), 0.0 if self._clock is None else row[self._clock]
        if isinstance(tick, str):
            tick = math.nan if (seconds := date_seconds(tick)) is None else seconds
        count = 0.0 if self._count is None else row[self._count]
        if str in map(type, values) or isinstance(count, str) or not is_number(tick):
            self._skip("damaged")
            self._note_misfit(line.text)
            return True
        if self._topic is None or self._device_id != device_id:
            self._topic, self._device_id = line.topic, device_id
            self._name_device()
        if line.topic and self._is_redelivered(row):
            self.skipped["duplicate"] += 1
            return True
        if self.scanner:
            self.add_scans(self.scanner.add(row, tick, line.arrival_s), events)
            return True
        for whole in self._pivot(row, values[0]) if self._steps else [values]:
            time_s = self.timeline.stamp(tick, count, line.arrival_s, events)
            events.append(Frame(time_s, whole, self.timeline.device, line.arrival_s))
        return True

    def add_scans(self, scans: list[Scan], events: list[Event]) -> None:
        for scan in scans:
            if self.described and list(scan.channels) != list(self.described):
                raise LayoutError(
                    f"the scans now have {len(scan.channels)} channels, where they had {len(self.described)}: the "
                    "heater profile or the sensors have changed. Record into another folder, and train again."
                )
            self.described = scan.channels
            time_s = self.timeline.stamp(scan.tick, 0.0, scan.arrival_s, events)
            events.append(Frame(time_s, scan.values, self.timeline.device, scan.arrival_s))

    def _pivot(self, row: Row, value: float) -> list[Any]:
        step = identifier(row[self.family.indices[self.layout.pivot_index]])
        if (index := self._steps.get(step)) is None:
            if step.endswith(self.layout.channels[0]):  # a stump and the first step
                self._cycle.drop()
            self.skipped["other step"] += 1
            return []
        return [tuple(cycle) for cycle in self._cycle.add_in_order(index, value)]

    def _is_redelivered(self, row: Row) -> bool:
        """Without a clock or a counter, an equal message may be a true reading."""
        if self._clock is None and self._count is None:
            return False
        if (key := msgspec.json.encode(row)) in self._recent:
            return True
        self._recent[key] = None
        if len(self._recent) > _REDELIVERY_WINDOW:
            del self._recent[next(iter(self._recent))]
        return False

    def _name_device(self) -> None:
        self.timeline.device = device_name(self.layout, self._topic, self._device_id)

    def _note_misfit(self, text: str) -> None:
        self._misfits = self._misfits + 1 if self._frames_at_misfit == self.timeline.frames else 1
        self.misfit, self._frames_at_misfit = text, self.timeline.frames
        if self._misfits == _MANY_MISFITS and self.timeline.frames and not self.warnings:
            self.warnings.append(
                f"the last {_MANY_MISFITS} lines, such as {text[:120]!r}, were not frames. Unless the device is "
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
        if reason != "duplicate":
            self._cycle.drop()
            self.timeline.broken = self.timeline.broken or "damaged"


def _same_tail(topic: str, layout: Layout) -> bool:
    """Whether a topic is one of this layout's sensors, but under another device."""
    return not set(topic.split("/")[-2:]).isdisjoint(layout.columns)


def _index_of(layout: Layout, name: str) -> int | None:
    return layout.columns.index(name) if name else None


def _tuple_getter(indices: list[int]) -> Callable[[Row], tuple[Any, ...]]:
    if len(indices) > 1:
        return itemgetter(*indices)
    return lambda row: (row[indices[0]],)
