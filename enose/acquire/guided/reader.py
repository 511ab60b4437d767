"""Reads the nose throughout a guided run, and keeps the recent clean air for the next exposure's file."""

import math
from collections import deque

from enose.acquire.events import Gap, Note, Samples, concatenate
from enose.acquire.feed import Feed
from enose.acquire.guided.exposure_file import ExposureFile
from enose.acquire.guided.valves import Valves
from enose.acquire.operator import Operator
from enose.acquire.steadiness import Steadiness, split_by_step
from enose.acquire.storage.folder import RecordingFolder
from enose.errors import InputError

INTERRUPTIONS = ("disconnected", "reset")
"""The gaps after which the state of the heaters and the valves is unknown."""
MIN_SCANS = 3


class RunEnded(Exception):
    """The source has ended, or the user has stopped the run."""


class NoseReader:
    """Takes in the feed's events, and writes them to the file of the exposure, if one is open."""

    steadiness: Steadiness
    """Set once `has_started`."""

    def __init__(
        self, feed: Feed, folder: RecordingFolder, valves: Valves, operator: Operator, baseline_s: float
    ) -> None:
        self._feed, self._folder, self._valves, self._operator = feed, folder, valves, operator
        self._events, self._baseline_s = iter(feed), baseline_s
        self._air: deque[Samples] = deque()
        self._exposure: list[Samples] = []
        self.now_s = -math.inf
        self.file: ExposureFile | None = None
        self.interruptions: list[str] = []
        """The reasons of the `INTERRUPTIONS` since the last onset."""

    @property
    def has_started(self) -> bool:
        return self.now_s > -math.inf

    @property
    def has_baseline(self) -> bool:
        """Whether the last `baseline_s` came without an interruption."""
        if not self._feed.health.connected or len(self._air) < self.steadiness.least_frames:
            return False
        return self.now_s - self._air[0].time_s[0] >= self._baseline_s

    @property
    def scans_left(self) -> int:
        """How many more heater scans the exposure needs, however long it has lasted. Its first is partly of air."""
        needed = max(self.steadiness.least_frames, MIN_SCANS) + 1 if self.steadiness.heaters else 0
        return max(needed - sum(len(part.time_s) for part in self._exposure[1 : needed + 1]), 0)

    @property
    def exposing(self) -> bool:
        return bool(self._exposure)

    def read(self) -> None:
        """Take in one whole event, so that frames which came before a valve command are not timed after it."""
        if self._feed.stop.is_set() or (event := next(self._events, None)) is None:
            raise RunEnded
        if isinstance(event, Samples):
            self._add(event)
            return
        self._folder.log_event(event)
        if isinstance(event, Gap):
            self._add_gap(event)
        elif isinstance(event, Note) and event.device is None:
            self._operator.say(event.text)

    def begin_exposure(self, label: str) -> tuple[ExposureFile, int]:
        """Start an exposure's file with the clean air so far. Return the file and the number of those rows."""
        air = concatenate(self._air)
        self._folder.save_channels(air.channels, one_device=True)
        self.file, self._exposure, self.interruptions = ExposureFile(self._folder.path, label, air), [air], []
        return self.file, len(air.time_s)

    def end_exposure(self) -> Samples:
        """Return all that the file holds. It stays open for the recovery."""
        parts, self._exposure = self._exposure, []
        self._air.clear()
        return concatenate(parts)

    def close_file(self) -> None:
        if self.file:
            self.file.close()
        self.file = None

    def _add(self, samples: Samples) -> None:
        self._feed.check_alone()
        if not self.has_started:
            if not any(channel.role == "gas" for channel in samples.channels):
                raise InputError(f"{self._feed.name} has no gas channel. Give the channels their roles with --device.")
            self._folder.check_channels(samples.channels, one_device=True)
            self.steadiness = Steadiness(samples.channels, self._baseline_s)
            self._valves.purge()
        self.now_s = float(samples.time_s[-1])
        for step in split_by_step(samples):
            self.steadiness.add(step)
            self._air.append(step)
        least = max(2, self.steadiness.least_frames)
        while len(self._air) > least and self.now_s - self._air[1].time_s[0] >= self._baseline_s:
            self._air.popleft()
        if self._exposure:
            self._exposure.append(samples)
        if self.file:
            self.file.write(samples)
        self._operator.plot(samples)

    def _add_gap(self, gap: Gap) -> None:
        if self.file:
            self.file.write(gap)
        if gap.reason in INTERRUPTIONS:
            self.interruptions.append(gap.reason)
            self._air.clear()
            self._valves.purge()
