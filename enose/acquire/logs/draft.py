"""Saves the first frames of a log while the decoder still holds them back to learn the layout."""

import math
import time
from contextlib import suppress
from pathlib import Path

from enose.acquire.logs.writer import LogWriter
from enose.acquire.sample_builder import SampleBuilder, declarations
from enose.acquire.storage.append_file import dated_path
from enose.acquire.storage.csv_rows import header_row, sample_rows
from enose.io.profile import Profile
from firmware_bridge.decoder import Decoder
from firmware_bridge.errors import LayoutError
from firmware_bridge.frames import Frame
from firmware_bridge.transports.contract import Chunk, Packet
from firmware_bridge.transports.receiver import decode

AFTER_S = 0.6
"""A fast stream is understood sooner than this, and needs no draft."""
MAX_BYTES = 2**15
"""Each draft learns the layout anew, which must not take so long that a serial driver overflows."""


class Draft:
    """A temporary CSV file of the frames so far. The log replaces it, so it remains only after a kill."""

    def __init__(self, log_writer: LogWriter, profile: Profile) -> None:
        self._writer, self._profile = log_writer, profile
        self._heard: list[tuple[float, Packet]] = []
        self._bytes, self._drafted, self._began_s = 0, 0, math.inf
        self._path: Path | None = None

    def add(self, packets: list[Packet]) -> None:
        if self._bytes < MAX_BYTES:
            now_s = time.monotonic()
            self._began_s = min(self._began_s, now_s)
            self._heard += [(now_s - self._began_s, packet) for packet in packets]
            self._bytes += sum(len(p.data if isinstance(p, Chunk) else p.payload) for p in packets)

    def update(self) -> None:
        """Rewrite the draft, or delete it once the log has begun. Call it after each event has been logged."""
        if self._writer.files:
            if self._path:
                self._path.unlink(missing_ok=True)
            self._heard, self._bytes, self._path = [], MAX_BYTES, None
        elif len(self._heard) > self._drafted and time.monotonic() - self._began_s > AFTER_S:
            self._drafted = len(self._heard)
            with suppress(LayoutError):  # so far there may be only boot messages; the feed's own decoder will judge
                self._write()

    def _write(self) -> None:
        profile = self._profile
        decoder = Decoder(profile.layout, rate_hz=profile.rate_hz, declared=declarations(profile))
        events = [event for arrival_s, packet in self._heard for event in decode(decoder, packet, arrival_s)]
        if frames := [event for event in events + decoder.finish() if isinstance(event, Frame)]:
            samples = SampleBuilder(decoder, profile, live=True).samples(frames)
            self._path = self._path or dated_path(self._writer.path, "log-draft", samples.unix_s[0], ".csv")
            self._writer.before_write(self._path, 0)
            part = self._path.with_name(".draft.part")  # not `write_file`, whose sync could stall the reading
            part.write_bytes(header_row(samples) + sample_rows(samples))
            part.replace(self._path)
