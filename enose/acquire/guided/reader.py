"""The reading side of a guided run: the nose is followed, whatever the run is waiting for."""

import math
from collections import deque
from collections.abc import Callable, Iterator

from enose.acquire.events import Gap, Note, Samples, joined
from enose.acquire.feed import Feed
from enose.acquire.guided.exposure_file import ExposureFile
from enose.acquire.guided.valves import Valves
from enose.acquire.steadiness import Steadiness, steps
from enose.acquire.storage.folder import Folder
from enose.errors import InputError

BREAKS = ("disconnected", "reset")
"""After these gaps, nothing says what the heaters and the valves have been doing."""


class Ended(Exception):
    """The source has ended, or the user has stopped the run."""


class Bench:
    steadiness: Steadiness
    """There once it `has_started`."""

    def __init__(
        self, feed: Feed, folder: Folder, valves: Valves, baseline_s: float, say: Callable[[str], None]
    ) -> None:
        self._feed, self._folder, self._valves, self._baseline_s, self._say = feed, folder, valves, baseline_s, say
        self._ticks = self._read()
        self._air: deque[Samples] = deque()
        self._taken: list[Samples] = []
        self.now_s = -math.inf
        self.file: ExposureFile | None = None
        self.breaks: list[str] = []
        """Since the last onset."""

    @property
    def has_started(self) -> bool:
        return self.now_s > -math.inf

    @property
    def has_air(self) -> bool:
        """Whether the last `baseline_s` came without a break."""
        connected = self._feed.health.connected
        return connected and bool(self._air) and self.now_s - self._air[0].time_s[0] >= self._baseline_s

    @property
    def exposing(self) -> bool:
        return bool(self._taken)

    def tick(self) -> None:
        """Take in a whole event: a command acts now, and frames that have come must not seem to follow it."""
        if self._feed.stop.is_set() or next(self._ticks, Ended) is Ended:
            raise Ended

    def begin(self, label: str) -> tuple[ExposureFile, int]:
        """Start an exposure's file with the clean air so far. Also returns the number of those rows."""
        air = joined(self._air)
        self._folder.describe(air.channels, alone=True)
        self.file, self._taken, self.breaks = ExposureFile(self._folder.path, label, air), [air], []
        return self.file, len(air.time_s)

    def end(self) -> Samples:
        """All since the start of the file, which stays open for the recovery."""
        taken, self._taken = self._taken, []
        self._air.clear()
        return joined(taken)

    def close_file(self) -> None:
        if self.file:
            self.file.close()
        self.file = None

    def _read(self) -> Iterator[None]:
        for event in self._feed:
            if isinstance(event, Samples):
                self._check_device(event)
                for step in steps(event):
                    self._add(step)
            elif isinstance(event, Gap):
                self._mark(event)
            elif isinstance(event, Note):
                self._folder.log("news" if event.device is None else "note", text=event.text)
                if event.device is None:
                    self._say(event.text)
            yield

    def _check_device(self, samples: Samples) -> None:
        self._feed.check_alone()
        if not self.has_started:
            if not any(channel.role == "gas" for channel in samples.channels):
                raise InputError(f"{self._feed.name} has no gas channel. Give the channels their roles with --device.")
            self._folder.check(samples.channels, alone=True)
            self.steadiness = Steadiness(samples.channels, self._baseline_s)
            self._valves.purge()

    def _add(self, step: Samples) -> None:
        self.now_s = float(step.time_s[-1])
        self.steadiness.add(step)
        self._air.append(step)
        while len(self._air) > 2 and self.now_s - self._air[1].time_s[0] >= self._baseline_s:
            self._air.popleft()
        if self._taken:
            self._taken.append(step)
        if self.file:
            self.file.write(step)

    def _mark(self, gap: Gap) -> None:
        self._folder.log("gap", reason=gap.reason, lost=gap.lost)
        if self.file:
            self.file.write(gap)
        if gap.reason in BREAKS:
            self.breaks.append(gap.reason)
            self._air.clear()
            self._valves.purge()
