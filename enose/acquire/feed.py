"""Reads any SOURCE as timed, named readings."""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, cast

from enose.acquire.events import Event, Gap, Health, Idle, Note, Samples
from enose.acquire.sample_builder import SampleBuilder, declarations
from enose.acquire.sources import Device, SourceLike, profile_for, source_for
from enose.errors import InputError
from firmware_bridge import frames as wire
from firmware_bridge.decoder import Decoder
from firmware_bridge.decoding.timeline import LAYOUT_CHANGED
from firmware_bridge.fleet import Fleet
from firmware_bridge.transports.contract import Packet, Source
from firmware_bridge.transports.iterable import IterableSource
from firmware_bridge.transports.receiver import TICK_S, Receiver
from firmware_bridge.transports.replay import ReplaySource

if TYPE_CHECKING:
    from enose.acquire.storage.journal import Journal

EXPLAIN_AFTER_S = 10.0
WARNINGS_EVERY_S = 0.25
"""How often several live devices are asked for warnings. At every read, that would cost their number squared."""


class Feed:
    """Iterating gives events until a file ends, `duration_s` of wall time has passed or `stop` is set.

    The arguments are those of `open_feed`. With `one_device`, only the busiest device is read.
    """

    def __init__(
        self,
        source: SourceLike,
        device: Device = None,
        *,
        real_time: bool = False,
        notes: bool = False,
        one_device: bool = False,
        duration_s: float | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        if duration_s is not None and not 0 < duration_s < math.inf:
            raise InputError(f"--duration must be a number of seconds above 0, not {duration_s:g}.")
        self.profile = profile = profile_for(source, device)
        self.source = source_for(source, profile)
        self.name = self.source.name
        self.stop = stop or threading.Event()
        self.latency_s = Source.latency_s
        """How long frames may wait to be given out together, which costs less."""
        self.taps: list[Callable[[list[Packet]], None]] = []
        """Each is given every packet before it is decoded."""
        self.journal: Journal | None = None
        self._real_time, self._notes, self._duration_s = real_time, notes, duration_s or math.inf
        self.decoder = (Decoder if one_device else Fleet)(
            profile.layout, rate_hz=profile.rate_hz, declared=declarations(profile), follow_changes=True
        )
        self.receiver = Receiver(self.source, self.decoder, profile.link, self.taps)
        self.send = self.receiver.send
        self._builders: dict[str, SampleBuilder] = {}
        self._ended_s: dict[str, float] = {}
        self._frames = self._gaps = self._lost = 0
        self._started_s = self._heard_s = time.monotonic()
        self._pace_origins_s: dict[str, float] = {}
        self._told: set[str] = set()
        self._warnings_due_s = 0.0
        self._was_down = self._explained = self._changed = False

    @contextmanager
    def opened(self) -> Iterator["Feed"]:
        with closing(self.source):
            self.receiver.open()
            self._started_s = self._heard_s = time.monotonic()
            yield self

    def __iter__(self) -> Iterator[Event]:
        if self.journal and (backlog := self.journal.backlog()):
            yield from self._events(self.receiver.resume(backlog))
            if self._frames and not backlog[-1][0]:  # else the decoder marks it
                yield self._count_gap(Gap(None, "restarted"))
        last_read = False
        while not last_read:
            last_read = not (left_s := self._left_s())  # one more, for what arrived just before the stop
            self.source.latency_s = min(self.latency_s if self._frames else Source.latency_s, left_s)
            try:
                decoded = self.receiver.receive()
            except EOFError:
                break
            frames = self._frames
            yield from self._events(decoded)
            if self.receiver.refusal:
                raise self.receiver.refusal
            if self._frames == frames:
                yield Idle(time.monotonic() - self._heard_s)
            # The caller has asked for more, so it has dealt with all that came before.
            if self.journal:
                self.journal.settle(self.decoder.holding)
            self.source.acknowledge()
        yield from self._events(self.decoder.finish())
        self.decoder.check()
        if self.journal and self._frames:
            self.journal.settle(holding=False)

    def _left_s(self) -> float:
        return 0.0 if self.stop.is_set() else max(0.0, self._started_s + self._duration_s - time.monotonic())

    @property
    def live(self) -> bool:
        return self.source.live

    @property
    def is_stored(self) -> bool:
        """Whether the source, once open, is finished data: a file, a list, or a file piped in."""
        return isinstance(self.source, ReplaySource | IterableSource) and not self.live

    @property
    def decoders(self) -> dict[str, Decoder]:
        return self.decoder.decoders if isinstance(self.decoder, Fleet) else {self.decoder.device: self.decoder}

    @property
    def others(self) -> list[str]:
        """With `one_device`, the devices that are passed over."""
        return sorted(self.decoder.others) if isinstance(self.decoder, Decoder) else []

    @property
    def awaits_scan(self) -> bool:
        """Whether heater steps are coming, but have not made a frame yet."""
        layout = self.decoder.layout
        return not self._frames and bool(layout and layout.scans) and self.decoder.holding

    def check_alone(self) -> None:
        """Refuse a source that carries several devices, or whose channels change: a label holds for only one."""
        if self._changed:
            raise InputError(
                f"{self.name} has changed its channels, as after new firmware. Record the rest into another folder."
            )
        if self.others:
            raise InputError(
                f"{self.name} carries {', '.join([*self.decoders, *self.others])}, and a label can hold for only one. "
                "Narrow the topic, or set topic or select under [layout] in the profile."
            )

    @property
    def skipped(self) -> Counter[str]:
        """What gave no frame, by reason."""
        return self.decoder.skipped + Counter(retained=self.receiver.retained)

    @property
    def health(self) -> Health:
        skipped, receiver = self.skipped, self.receiver
        return Health(
            connected=receiver.problem is None,
            frames=self._frames,
            skipped=skipped.total() - skipped["text"],
            gaps=self._gaps,
            lost=self._lost,
            reconnects=receiver.reconnects,
            silent_s=time.monotonic() - self._heard_s,
            problem=receiver.problem,
        )

    def explain(self) -> str:
        """Say why there are no frames, and the cure."""
        if self.receiver.problem:
            return self.receiver.problem
        why = self.decoder.explain() if self.receiver.has_heard else f"nothing arrived. {self.source.if_silent}"
        return f"no frames from {self.name}: {why}"

    def explain_wait(self) -> str:
        """Say why the first frame has not come yet."""
        if self.awaits_scan:
            return f"{self.name} sends heater steps: the first frame comes after a whole scan."
        if self.decoder.holding:
            return f"{self.name} is slow: it takes about four frames to learn its layout."
        return f"so far, {self.explain()}"

    def _events(self, decoded: list[wire.Event]) -> Iterator[Event]:
        if self._notes:
            yield from self._notices()
        by_device: dict[str, list[wire.Event]] = defaultdict(list)
        for device, run in groupby(decoded, attrgetter("device")):
            by_device[device] += run
        for device, events in by_device.items():
            marked = False
            for kind, alike in groupby(events, type):
                if kind is wire.Frame:
                    yield from self._samples(device, cast("list[wire.Frame]", list(alike)), marked)
                    marked = False
                    continue
                for event in alike:
                    if isinstance(event, wire.Gap) and not self._is_sleep(event):
                        marked = True
                        if event.reason == LAYOUT_CHANGED:
                            self.decoders[device].former.popleft()
                            self._builders.pop(device, None)
                            self._ended_s[device], self._changed = event.time_s, True
                        yield self._count_gap(Gap(device, event.reason, event.lost))
                    elif isinstance(event, wire.Note) and self._notes:
                        yield Note(device, event.text, event.time_s)

    def _samples(self, device: str, frames: list[wire.Frame], after_gap: bool) -> Iterator[Event]:
        if device not in self._builders:
            decoder = self.decoders[device]
            self._builders[device] = SampleBuilder(
                next(iter(decoder.former), decoder), self.profile, self.live, self._ended_s.pop(device, 0.0)
            )
            clocks = decoder.timelines
            if self.journal and len(clocks) == 1 and (lost := self.journal.lost_since(device, clocks[0].first_count)):
                yield self._count_gap(Gap(device, "restarted", lost))
        builder = self._builders[device]
        if (silence := builder.silence_before(frames[0])) and not after_gap:
            yield self._count_gap(silence)
        samples = builder.samples(frames)
        if self.journal and not math.isnan(count := builder.decoder.timelines[0].count):
            self.journal.note_count(device, count)
        for part in self._in_real_time(samples) if self._real_time and not self.live else (samples,):
            if isinstance(part, Samples):
                self._frames, self._heard_s = self._frames + len(part.time_s), time.monotonic()
            yield part

    def _is_sleep(self, gap: wire.Gap) -> bool:
        """Whether a jump of the clock is only the pause of a heater's duty cycle."""
        return gap.reason == "clock" and gap.device in self._builders and self._builders[gap.device].scans

    def _count_gap(self, gap: Gap) -> Gap:
        self._gaps, self._lost = self._gaps + 1, self._lost + (gap.lost or 0)
        return gap

    def _in_real_time(self, samples: Samples) -> Iterator[Samples | Idle]:
        origin_s = self._pace_origins_s.setdefault(samples.device, time.monotonic() - samples.time_s[0])
        while len(samples.time_s) and self._left_s():
            time.sleep(min(max(origin_s + samples.time_s[0] - time.monotonic(), 0.0), TICK_S))
            due = int(samples.time_s.searchsorted(time.monotonic() - origin_s, side="right"))
            yield samples[:due] if due else Idle(time.monotonic() - self._heard_s)
            samples = samples[due:]

    def _notices(self) -> Iterator[Note]:
        problem = self.receiver.problem
        if self._was_down != bool(problem):
            self._was_down = bool(problem)
            yield Note(None, f"{problem}; trying again" if problem else f"{self.name} is back")
        now_s = time.monotonic()
        if self.live and now_s < self._warnings_due_s and self._left_s():
            return
        self._warnings_due_s = now_s + WARNINGS_EVERY_S * (len(self.decoders) > 1)
        warnings = [warning for decoder in self.decoders.values() for warning in decoder.warnings]
        if any(decoder.time_base == "assumed" for decoder in self.decoders.values()):
            warnings.append(f"{self.name} has no clock, so 1 Hz is assumed. Give rate_hz in a profile (--device).")
        if self.journal and any(d.frames and d.time_base == "arrival" for d in self.decoders.values()):
            warnings.append(
                "the messages hold no clock, so any that the broker keeps while we are away will be timed by their "
                "late arrival. Send a clock, or give rate_hz in a profile (--device)."
            )
        if not self._frames and not self._explained and time.monotonic() - self._started_s > EXPLAIN_AFTER_S:
            self._explained = True
            yield Note(None, self.explain_wait())
        for warning in warnings:
            if warning not in self._told:
                self._told.add(warning)
                yield Note(None, warning)


def open_feed(
    source: SourceLike,
    profile: Device = None,
    *,
    real_time: bool = False,
    notes: bool = False,
    duration_s: float | None = None,
    stop: threading.Event | None = None,
) -> AbstractContextManager[Feed]:
    """Open a source as a context manager, whose value iterates over `Samples`, `Gap`s and other events.

    Once it is open, a lost link is retried for ever. After a firmware update, `Samples.channels` may change.

    Args:
        source: A serial port or URL, `mqtt://host/topic`, `iio:`, `sim:`, `-` or a file. Or your own source: any
            iterable of frames (dicts such as `{"time_s": 0.5, "MQ3": 311}`, or sequences of numbers), lines or bytes.
        profile: A `Profile`, or the path of a device.toml.
        real_time: Whether to replay a file at its own pace.
        notes: Whether to give the device's text and news of the link too.
        duration_s: How long to read. By default, until the source ends.
        stop: An event that ends the feed when it is set.
    """
    return Feed(source, profile, real_time=real_time, notes=notes, duration_s=duration_s, stop=stop).opened()
