"""Reading a source into a decoder: reconnection, and the start and poll commands."""

import math
import time
from collections.abc import Callable, Sequence

from firmware_bridge.decoder import Decoder
from firmware_bridge.errors import BridgeError, LayoutError
from firmware_bridge.fleet import Fleet
from firmware_bridge.frames import Event
from firmware_bridge.transports.contract import Chunk, LinkDown, Message, Packet, Readings, Source, encode_frame
from firmware_bridge.transports.settings import Link

TICK_S = 0.2
PATIENCE_S = 4.0
"""For a broker or a server that starts a moment after we do."""
RETRY_S = 0.25
START_AGAIN_S = 2.5
"""A command sent while the bootloader runs is lost, so `start` is repeated until the board answers."""
STALL_S, STALL_PAUSES = 60.0, 10
"""A byte stream that is silent for this long, and for this many of its longest pauses, is opened again."""


def decode(decoder: Decoder | Fleet, packet: Packet, read_s: float | None) -> list[Event]:
    """Give one packet to a decoder. `read_s` is when the read ended. A retained message is no fresh sample."""
    if isinstance(packet, Message):
        return [] if packet.retained else decoder.message(packet.topic, packet.payload, read_s)
    if packet.joined:
        decoder.join()
    return decoder.feed(packet.data, None if read_s is None else read_s - packet.age_s)


class Receiver:
    """Reads a source into a decoder, reconnecting as needed. `taps` see every packet before it is decoded."""

    def __init__(
        self, source: Source, decoder: Decoder | Fleet, link: Link, taps: Sequence[Callable[[list[Packet]], None]] = ()
    ) -> None:
        self.source, self.decoder, self._link, self._taps = source, decoder, link, taps
        self.problem: str | None = None
        """Why the link is down; None while it is up."""
        self.refusal: LayoutError | None = None
        self.reconnects = self.retained = 0
        self._origin_s = time.monotonic()
        self._heard_s = self._longest_pause_s = 0.0
        self._start_due_s = self._poll_due_s = 0.0
        self.has_heard = self._framed = False

    def _now_s(self) -> float:
        return time.monotonic() - self._origin_s

    @property
    def silent_s(self) -> float:
        return self._now_s() - self._heard_s

    @property
    def longest_pause_s(self) -> float:
        """The longest wait between packets, the present pause included."""
        return max(self._longest_pause_s, self.silent_s)

    def open(self) -> None:
        deadline_s = self._now_s() + PATIENCE_S
        while True:
            try:
                return self._connect()
            except LinkDown:
                if self._now_s() > deadline_s:
                    raise
                time.sleep(RETRY_S)

    def _connect(self) -> None:
        self.source.open()
        self.problem, self._framed = None, False
        self._heard_s = self._start_due_s = self._poll_due_s = self._now_s()

    def resume(self, backlog: Sequence[tuple[float, Packet]]) -> list[Event]:
        """Decode what an earlier run received but did not write: packets with their ages in seconds, oldest first."""
        self._origin_s -= max((age_s for age_s, _ in backlog), default=0.0)
        now_s = self._heard_s = self._now_s()
        events = [event for age_s, packet in backlog for event in decode(self.decoder, packet, now_s - age_s)]
        if backlog[-1][0]:  # what came in the meantime was not kept
            self.decoder.interrupt("restarted")
        return events

    def receive(self) -> list[Event]:
        """Return what arrives within a tick. Raises EOFError at the end of a source that has one."""
        try:
            items = self._read() if self.problem is None else self._reconnect()
        except LinkDown as error:
            self._drop(error)
            items = []
        packets = [item if isinstance(item, Chunk | Message) else Chunk(encode_frame(item)) for item in items]
        now_s = self._now_s()
        arrival_s = now_s if self.source.live else None
        if not packets:
            return self.decoder.feed(b"", arrival_s)
        self.has_heard = True
        for tap in self._taps:
            tap(packets)
        self._longest_pause_s = max(self._longest_pause_s, now_s - self._heard_s)
        self._heard_s = now_s
        events: list[Event] = []
        try:
            for packet in packets:
                self.retained += isinstance(packet, Message) and packet.retained
                events += decode(self.decoder, packet, arrival_s)
        except LayoutError as error:  # for the caller to raise, once it has dealt with the frames before it
            self.refusal = error
        self._framed |= bool(events)
        if self._framed or self.decoder.holding:
            self._start_due_s = now_s + max(START_AGAIN_S, 3 * self._longest_pause_s if self._framed else 0.0)
        return events

    def _read(self) -> Sequence[Packet | Readings]:
        link, now_s = self._link, self._now_s()
        if not self.source.live:
            return self.source.read(TICK_S)
        if link.start and now_s >= self._start_due_s:
            self.source.write(link.start)
            self._start_due_s = now_s + START_AGAIN_S
        if link.poll and now_s >= self._poll_due_s:
            self.source.write(link.poll)
            missed = math.floor((now_s - self._poll_due_s) / link.poll_interval_s)
            self._poll_due_s += (missed + 1) * link.poll_interval_s
        packets = self.source.read(max(0.0, min(TICK_S, self._poll_due_s - now_s)) if link.poll else TICK_S)
        # A TCP peer that lost power, or a USB adapter that hung, raises no error.
        silent_s = 0.0 if packets else now_s - self._heard_s
        if silent_s > max(STALL_S, STALL_PAUSES * self._longest_pause_s) and self.source.may_hang and self._framed:
            self._longest_pause_s = silent_s / 5
            raise LinkDown(f"{self.source.name} sent nothing for {silent_s:.0f} s")
        return packets

    def _drop(self, error: LinkDown) -> None:
        # Closed at once, or the system gives the returning device another name.
        self.source.close()
        self.problem = str(error)
        self.decoder.interrupt("disconnected")

    def _reconnect(self) -> list[Packet]:
        time.sleep(TICK_S)
        try:
            self._connect()
            self.reconnects += 1
        except BridgeError as error:
            self.problem = str(error)
        return []

    def send(self, command: str, patience_s: float = 0.0) -> None:
        """Send a command, or raise LinkDown once the link has stayed down for `patience_s`."""
        deadline_s = self._now_s() + patience_s
        while True:
            if self.problem is None:
                try:
                    return self.source.write(command)
                except LinkDown as error:
                    self._drop(error)
            if self._now_s() >= deadline_s:
                raise LinkDown(self.problem)
            self._reconnect()
