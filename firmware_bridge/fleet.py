"""Several devices on one topic, wildcard or port, each with a decoder of its own."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from firmware_bridge.decoder import Decoder
from firmware_bridge.decoding.declared import Declarations
from firmware_bridge.decoding.device_matcher import DeviceMatcher
from firmware_bridge.errors import LayoutError
from firmware_bridge.formats.lines import Line
from firmware_bridge.frames import Event
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_DEVICES

_MOST_KINDS = 16


class Fleet:
    """Takes what a `Decoder` takes, and names the device in every event.

    The first decoder passes on the lines that are not its device's. A device that sends a known layout is read at
    once; other lines go to a spare decoder, which may learn a new one from them.
    """

    def __init__(
        self,
        layout: Layout | None = None,
        *,
        rate_hz: float | None = None,
        declared: Declarations = (),
        follow_changes: bool = False,
    ) -> None:
        self._given = layout or Layout()
        self._new = partial(
            Decoder, rate_hz=rate_hz, declared=declared, follow_changes=follow_changes, all_senders=True
        )
        self._first = self._new(self._given)
        self._first.pass_on = self._route
        self._others: dict[str, Decoder] = {}
        self._by_topic: dict[str, Decoder] = {}
        self._kinds: list[DeviceMatcher] = []
        self._skipped: Counter[str] = Counter()
        self._passed_on: list[Line] = []
        self._spare = self._new_spare()

    def feed(self, data: bytes, arrival_s: float | None = None) -> list[Event]:
        return self._with_spare(self._first.feed(data, arrival_s), arrival_s)

    def message(self, topic: str, payload: bytes, arrival_s: float | None = None) -> list[Event]:
        return self._with_spare(self._by_topic.get(topic, self._first).message(topic, payload, arrival_s), arrival_s)

    def _with_spare(self, events: list[Event], now_s: float | None) -> list[Event]:
        """Let time pass for the spare decoder, if it is learning."""
        if self._spare and self._spare.holding:
            self._call_spare(lambda spare, found: found.extend(spare.feed(b"", now_s)), events)
        return events

    def join(self) -> None:
        self._first.join()

    def interrupt(self, reason: str) -> None:
        for decoder in self._all():
            decoder.interrupt(reason)

    def finish(self) -> list[Event]:
        events, asked = self._first.finish(), None
        while self._spare is not asked:  # each that settles leaves the rest to a new one
            asked = self._spare
            self._call_spare(lambda spare, found: found.extend(spare.finish()), events)
        return events + [event for decoder in self._others.values() for event in decoder.finish()]

    @property
    def decoders(self) -> dict[str, Decoder]:
        """The decoder of each device that has given a frame."""
        return {
            timeline.device: decoder for decoder in self._all() for timeline in decoder.timelines if timeline.frames
        }

    @property
    def layout(self) -> Layout | None:
        """The first device's layout."""
        return self._first.layout

    @property
    def holding(self) -> bool:
        return any(decoder.holding for decoder in self._all())

    @property
    def skipped(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for decoder in self._all():
            total.update(decoder.skipped)
        del total["other device"], total["other topic"]  # those lines were passed on, not lost
        return total + self._skipped

    def check(self) -> None:
        for decoder in self._all():
            decoder.check()

    def explain(self) -> str:
        return self._first.explain()

    def _all(self) -> list[Decoder]:
        return [self._first, *self._others.values(), *([self._spare] if self._spare else [])]

    def _new_spare(self) -> Decoder | None:
        if self._given.complete or len(self._kinds) >= _MOST_KINDS:
            return None
        spare = self._new(self._given)
        spare.pass_on = lambda line, events: self._passed_on.append(line)
        return spare

    def _route(self, line: Line, events: list[Event]) -> None:
        if not self._kinds and self._first.layout:
            self._kinds.append(DeviceMatcher(self._first.layout, self._given))
        if decoder := self._by_topic.get(line.topic):
            decoder.check()
            decoder.take(line, events)
        elif found := next(filter(None, (kind.find(line) for kind in self._kinds)), None):
            self._give(line, *found, events)
        elif self._spare:
            self._call_spare(lambda spare, found: spare.take(line, found), events)
        else:
            self._skipped["other topic"] += 1

    def _give(self, line: Line, device: str, layout: Layout, events: list[Event]) -> None:
        if device not in self._others and len(self._others) + 1 < MAX_DEVICES and device != self._first.device:
            self._others[device] = self._new(layout)
            self._others[device].is_saved = self._given.complete
        if not (decoder := self._others.get(device)):
            self._skipped["other device"] += 1
            return
        if line.topic and not layout.device_key:
            self._by_topic[line.topic] = decoder
        decoder.check()
        decoder.take(line, events)

    def _call_spare(self, call: Callable[[Decoder, list[Event]], None], events: list[Event]) -> None:
        """Use the spare decoder. Once it has a layout it joins the fleet, unless it reads a known device's status."""
        if not (spare := self._spare):
            return
        found: list[Event] = []
        try:
            call(spare, found)
        except LayoutError:  # it does not fit the profile, which must not stop the devices that do
            self._skipped["other device"] += 1
            self._spare = self._new_spare()
            return
        if not spare.layout:
            return
        if spare.device in self._others or spare.device == self._first.device:
            self._skipped["text"] += spare.frames
        else:
            events += found
            spare.pass_on, self._others[spare.device] = None, spare
            self._kinds.append(DeviceMatcher(spare.layout, self._given))
        passed_on, self._passed_on, self._spare = self._passed_on, [], self._new_spare()
        for line in passed_on:
            self._route(line, events)
