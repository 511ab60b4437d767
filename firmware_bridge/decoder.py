"""Turns one device's bytes or messages into frames, gaps and notes. It does no I/O."""

import copy
import re
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from firmware_bridge.decoding.alternation import MixedBoards
from firmware_bridge.decoding.changes import ChangeWatch
from firmware_bridge.decoding.declared import Declarations, Declared, apply_declared
from firmware_bridge.decoding.detection import Candidate
from firmware_bridge.decoding.framer import INTERRUPTED, Framer
from firmware_bridge.decoding.learner import LayoutLearner
from firmware_bridge.decoding.timeline import TimeBase, Timeline
from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.checksum import find_checksum
from firmware_bridge.formats.lines import Line, LineSplitter, message_lines, stream_line
from firmware_bridge.formats.registry import family_named
from firmware_bridge.formats.topics import is_on_topic
from firmware_bridge.frames import Event, Note
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_JSON_DEPTH, MAX_LINE_BYTES
from firmware_bridge.schema.clock import AmbiguousClock, clock_scale, unit_nearest
from firmware_bridge.schema.names import clock_unit_of, is_known
from firmware_bridge.schema.placeholders import is_placeholder

_FEW_BYTES = 512
_MOST_CHANGES = 64
_NAMES_ONLY = re.compile(r"[\W_]*[^\W\d_](?!.*(?:(?<![\w.-])[-+.]?\d|(?i:\b(?:nan|inf|ovf)\b)|[{}]))")


class Decoder:
    """Reads one device. Whatever `layout` leaves open is learnt from the first lines, which are held meanwhile.

    `declared` holds the (name, role) or (name, role, unit) of the profile's channels. `skipped` counts, by reason,
    every line that gave no frame.

    With `follow_changes`, a new layout is learnt when the device changes it. A gap with the reason `layout` then comes
    before the new frames, and the decoder as it was is appended to `former`, from which the caller takes it.
    With `all_senders`, nameless boards that share the topic are read too, as the devices `topic#2` and so on.
    """

    def __init__(
        self,
        layout: Layout | None = None,
        *,
        rate_hz: float | None = None,
        declared: Declarations = (),
        follow_changes: bool = False,
        all_senders: bool = False,
    ) -> None:
        self.layout: Layout | None = None
        self._channels: tuple[str, ...] = ()
        self.units: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self.pass_on: Callable[[Line, list[Event]], None] | None = None
        """Is given the lines of other devices."""
        self.former: deque[Decoder] = deque()
        self._given = layout or Layout()
        self.is_saved = self._given.complete
        """Whether the layout is the user's, so that a device which no longer sends its readings is refused."""
        self._follows_changes, self._reads_all_senders = follow_changes, all_senders
        self._early: list[Event] = []
        self._refusal: LayoutError | None = None
        self._rate_hz = rate_hz
        self._warnings: list[str] = []
        self._declared = [Declared(*entry) for entry in declared]
        self._splitter = LineSplitter()
        self._learner = LayoutLearner(self._given, self._declared)
        self._framer: Framer | None = None
        self._expects_header = self._given != Layout()
        if self._given.family:
            family_named(self._given.family)
        if self._given.complete:
            self._adopt(self._given, None)

    def feed(self, data: bytes, arrival_s: float | None = None) -> list[Event]:
        """Take a read of any size. A live source gives a monotonic time, and feeds b"" when a read times out."""
        events = self._begin()
        block = self._splitter.split(data)
        if block and self._splitter.joining:
            self._splitter.joining = False
            first, _, rest = block.partition(b"\n")
            if not _is_whole_header(stream_line(first, arrival_s)):
                block = rest
                if first:
                    self.take(Line("", arrival_s, fault="cut"), events)
        if block:
            self._take_block(block, arrival_s, events)
        if self._framer is None and arrival_s is not None:
            self._settle(self._learner.tick(arrival_s), events)
        elif not data and self._framer and self._framer.watch:
            self._look_for_change(self._framer, arrival_s, events)
        return events

    def message(self, topic: str, payload: bytes, arrival_s: float | None = None) -> list[Event]:
        events = self._begin()
        for line in message_lines(topic, payload, arrival_s):
            self.take(line, events)
        return events + self.feed(b"", arrival_s) if self._framer is None else events

    def check(self) -> None:
        """Raise the refusal of what the device now sends. It waits for this, so that the frames before it come out."""
        if self._refusal:
            raise self._refusal

    def _begin(self) -> list[Event]:
        """Return the events that `join` and `interrupt` have left."""
        self.check()
        events, self._early = self._early, []
        return events

    def join(self) -> None:
        """Note that a live byte stream has connected, perhaps in the middle of a line."""
        self._take_fault(self._splitter.drop())
        self._splitter.joining = True

    def interrupt(self, reason: str) -> None:
        """Note that the link was lost. A gap with this reason comes before the next frame."""
        self._take_fault(self._splitter.drop())
        self._take_fault(Line(reason, fault=INTERRUPTED))

    def finish(self) -> list[Event]:
        """End the stream: settle on the best layout, if there is one, and return what was held."""
        self._take_fault(self._splitter.drop())
        events = self._begin()
        if self._framer is None:
            self._settle(self._learner.conclude(), events)
        if self._framer is None:
            self.skipped.update(_count_unread(self._learner.release(len(self._learner.held))))
        else:
            self._look_for_change(self._framer, None, events, final=True)
            self._framer.flush(events)
            if self._framer.scanner:
                self._framer.add_scans(self._framer.scanner.finish(), events)
            elif self._follows_changes and not self._framer.watch and self._framer.stopped_fitting:
                self._refusal = self._refusal or LayoutError(self._framer.warnings["misfits"])
        if not self._follows_changes:  # or else the caller does, once it has dealt with the frames
            self.check()
        return events

    def take(self, line: Line, events: list[Event]) -> None:
        """Append to `events` what one whole line gives."""
        if self._refusal:
            return
        if self._early:
            events += self._begin()
        if self._expects_header and line.text and not line.text.startswith("#"):
            self._expects_header = False
            if not line.topic and _heads_a_recording(line.text, self._given):
                # A recording is replayed with its device's profile, whose layout is that of the wire.
                self._given = Layout()
                self.layout, self._channels, self._framer = None, (), None
                self._learner = LayoutLearner(self._given, self._declared)
        if self._framer:
            try:
                if not self._framer.take(line, events) and self.pass_on:
                    self.pass_on(line, events)
                elif (watch := self._framer.watch) and watch.lines:
                    self._look_for_change(self._framer, line.arrival_s, events)
            except MixedBoards as refusal:
                self._refusal = refusal
        elif not is_on_topic(line, self._given):
            self.skipped["other topic"] += 1
        elif line.fault:  # kept in its place, but callers of join and interrupt take no events
            self._learner.held.append(line)
        else:
            self._settle(self._learner.hold(line), events)
        if self._framer is None and self._learner.full:
            self.skipped.update(_count_unread(self._learner.release(len(self._learner.held) // 2 + 1)))

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of a frame's values. They are known by the time of the first frame."""
        return self._channels or tuple(self.described)

    @property
    def frames(self) -> int:
        return self._framer.timeline.frames if self._framer else 0

    @property
    def time_base(self) -> TimeBase:
        return self._framer.timeline.base if self._framer else "arrival"

    @property
    def device(self) -> str:
        return self._framer.timeline.device if self._framer else ""

    @property
    def timelines(self) -> list[Timeline]:
        """The device's timeline, and with `all_senders` those of the nameless boards that share its topic."""
        return self._framer.timelines if self._framer else []

    @property
    def others(self) -> set[str]:
        """The other devices whose frames were skipped."""
        return self._framer.others if self._framer else set()

    @property
    def described(self) -> dict[str, dict[str, Any]]:
        """Each channel's role, unit, part and circuit, as a header or a scan gives them."""
        return self._framer.described if self._framer else {}

    @property
    def warnings(self) -> list[str]:
        """What the user should know. The list only grows."""
        if not self._framer:
            return self._warnings
        passed_over = self._framer.watch.passed_over if self._framer.watch else {}
        occasional = [
            f"{name} comes less often than the other readings, so it is kept only as notes. Send it with every frame."
            for name, count in passed_over.items()
            if count > 1
        ]
        return [*self._warnings, *self._framer.warnings.values(), *occasional]

    @property
    def holding(self) -> bool:
        """Whether lines that were taken may still come out as frames."""
        return self._framer.holding if self._framer else self._learner.promising

    def explain(self) -> str:
        """Say why there are no frames, and the cure."""
        if self._learner.refusal:
            return f"the device cannot be read: {self._learner.refusal}."
        if self._framer and self._framer.scanner and self._framer.scanner.learning:
            return (
                "the first scan of the heater steps is not whole yet. Listen for longer; or if the heater does not "
                "step, list its column under ignore in the profile's [layout]."
            )
        skipped = self.skipped + _count_unread([*self._learner.held, self._splitter.unfinished])
        sample = (self._framer.misfit if self._framer else self._learner.sample)[:120]
        depth = sum(map(sample.count, "{[")) - sum(map(sample.count, "}]"))
        if not skipped.total():
            return "nothing arrived. The device may be warming up, or waiting for a start command."
        if skipped["too long"]:
            return f"a line is longer than the limit of {MAX_LINE_BYTES} bytes. End each frame with a newline."
        if skipped["too deep"] or depth > MAX_JSON_DEPTH:
            return f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels."
        if skipped["noise"] > skipped["text"]:
            return "what arrives is not text. The baud rate is probably wrong, or the device sends binary data."
        if skipped["cut"] == skipped.total():
            return "bytes arrived, but no whole line. Check the baud rate, and end each frame with a newline."
        if skipped["other topic"] == skipped.total():
            return f"messages arrived, but none on the layout's topic {self._given.topic!r}."
        if self.others or self._given.select:
            return f"no message fits the layout's topic and select. Heard: {', '.join(sorted(self.others)) or sample}"
        if self._given != Layout():
            return (
                f"lines such as {sample!r} do not fit the profile's [layout]. Correct it, or delete it to learn anew."
            )
        return (
            f"no steady layout of readings was found in lines such as {sample!r}. If the device is warming up, wait "
            "longer; if these are its readings, give a pattern in the profile's [layout]."
        )

    def _take_block(self, block: bytes, arrival_s: float | None, events: list[Event]) -> None:
        """Halve a run of lines until its parts take the fast path, or are few enough to go one by one."""
        if self._refusal:
            return
        if self._framer and self._framer.take_many(block, arrival_s, events):
            self._expects_header = False
            return
        middle = block.rfind(b"\n", 0, len(block) // 2) + 1 or block.find(b"\n") + 1
        if len(block) > _FEW_BYTES and middle < len(block):
            self._take_block(block[:middle], arrival_s, events)
            self._take_block(block[middle:], arrival_s, events)
        else:
            for raw in block.splitlines():
                self.take(stream_line(raw, arrival_s), events)

    def _take_fault(self, fault: Line) -> None:
        events: list[Event] = []
        if fault.fault:
            self.take(fault, events)
        self._early += events

    def _settle(self, candidate: Candidate | None, events: list[Event]) -> None:
        if candidate:
            self._adopt(candidate.layout, candidate)
            self._warnings += candidate.warnings
            for line in self._learner.release(len(self._learner.held)):
                self.take(line, events)

    def _look_for_change(self, old: Framer, now_s: float | None, events: list[Event], *, final: bool = False) -> None:
        if not (watch := old.watch) or self._refusal:
            return
        old.take_rows(watch.look(now_s, final=final), events)
        if not (found := watch.found):
            return
        if old.layout.device_key and found.device_id not in ("", old.device_id):
            watch.found = None
            old.take_rows(watch.release(), events)
            return
        old.flush_checks(events)
        former = copy.copy(self)
        try:
            self._check_change(old, found.layout)
            self._adopt(found.layout, found)
        except LayoutError as error:
            self._refusal, old.watch = error, None
            return
        watch.recount()
        if old.timeline.frames:
            self.former.append(former)
        self.timelines[0].resume(old.timeline)
        self._warnings = [*former.warnings, _describe_change(former.channels, self.channels)]
        again: list[Event] = []
        for line in watch.lines:
            self.take(line, again)
        events += [event for event in again if not isinstance(event, Note)]

    def _check_change(self, old: Framer, new: Layout) -> None:
        grown = set(old.layout.measured) <= set(new.measured) and not any(map(is_placeholder, new.measured[:1]))
        if (self.is_saved and not grown) or len(old.timelines) > 1 or len(self.former) >= _MOST_CHANGES:
            raise LayoutError(
                f"{_describe_change(old.layout.measured, new.measured)} If its firmware has changed, save a new "
                "profile with `enose probe SOURCE --save device.toml --force`, and start again."
            )

    def _adopt(self, layout: Layout, candidate: Candidate | None) -> None:
        layout, channels = apply_declared(layout, self._declared)
        if layout.clock and not layout.clock_unit:
            layout = self._with_clock_unit(layout, candidate)
        self.layout, self._channels = layout, channels
        named = zip(layout.channels, self._channels, strict=False)
        self.units = {name: unit for column, name in named if (unit := layout.units.get(layout.pivot_value or column))}
        self._framer = Framer(layout, self._rate_hz, self.skipped, candidate, self._reads_all_senders)
        if self._follows_changes and ChangeWatch.suits(layout):
            self._framer.watch = ChangeWatch(layout, self._declared, self.skipped)

    def _with_clock_unit(self, layout: Layout, candidate: Candidate | None) -> Layout:
        """Settle the clock's unit. Where it cannot be told a file is refused, and a live device timed by the host."""
        if candidate is None:
            raise LayoutError(f'give the clock {layout.clock!r} its unit in the profile, such as unit = "ms".')
        sample = candidate.columns[layout.clock]
        if sample.is_text:
            return replace(layout, clock_unit="date")
        unit = clock_unit_of(layout.clock) or sample.unit_by_arrival
        try:
            unit = clock_scale(layout.clock, sample.numbers, unit=unit, rate_hz=self._rate_hz).unit
        except AmbiguousClock as question:
            if sample.watched_s:
                unit = unit_nearest(question.units, sample.step, len(sample.steps) / sample.watched_s)
                return replace(layout, clock_unit=unit)
            if candidate.lines[0].arrival_s is None:
                raise
            self._warnings.append(f"{question} Until then, frames are timed by their arrival.")
            return replace(layout, clock="", ignore=(*layout.ignore, layout.clock))
        return replace(layout, clock_unit=unit)


def _describe_change(old: tuple[str, ...], new: tuple[str, ...]) -> str:
    if old == new:
        return "the device now sends the same readings in another format or unit."
    before, now = (", ".join(names[:16]) + f" and {len(names) - 16} more" * bool(names[16:]) for names in (old, new))
    return f"the device now sends {now}, not {before}."


def _is_whole_header(line: Line) -> bool:
    """Whether a connection's first line can be trusted: it names columns, as after a reset, or its checksum is right.

    The rest of a row that began before we listened has neither.
    """
    has_names = _NAMES_ONLY.match(line.text) and (re.search(r"\w\W+\w", line.text) or is_known(line.text))
    return bool(has_names or find_checksum([line]))


def _heads_a_recording(text: str, given: Layout) -> bool:
    """Whether a first line is the header of one of our recordings, rather than of the device that `given` describes."""
    header = text.split(",")
    named = {*given.columns, *given.non_readings}
    plain = given.family in ("", "delimited") and given.separator in ("", ",") and not (given.pattern or given.tag)
    return header[0] == "time_s" and not (plain and named <= set(header) and len(given.columns) in (0, len(header)))


def _count_unread(lines: list[Line]) -> Counter[str]:
    return Counter(line.fault or "text" for line in lines if line.fault != INTERRUPTED and (line.fault or line.text))
