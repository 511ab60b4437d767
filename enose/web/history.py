"""The recent past of one nose, for the page's plots.

The thread that reads the nose only queues its samples. They are worked through when a page asks, so that a nose that
nobody looks at costs next to nothing.
"""

import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Iterator

from enose.acquire.events import Samples
from enose.acquire.monitor import Monitor, Snapshot
from enose.acquire.silence import SilenceWatch

MAX_POINTS = 600
MIN_SPACING_S = 0.24
"""Faster frames are thinned, so that a trace spans minutes at any rate."""
LONG_GAP_S = 600.0
MAX_QUEUED_READINGS = 150_000
QUEUE_OVERHEAD = 64
"""The memory of a queued `Samples` apart from its readings, counted in readings."""
MAX_CATCH_UP_FRAMES = 3000
NO_TRACE = {"id": "", "count": 0, "kept": MAX_POINTS, "times": [], "rows": []}


class History:
    """`add` and `interrupt` are for the thread that reads the nose, and the rest for the server's."""

    def __init__(self, first: Samples) -> None:
        self.channels, self.was_steady = first.channels, False
        self._lock = threading.Lock()
        self._queue: deque[tuple[Samples, bool]] = deque()
        """Each with whether frames were lost before it."""
        self._queued_readings, self._interrupted = 0, False
        interval_s = float(first.time_s[-1] - first.time_s[-2]) if len(first.time_s) > 1 else 0.0
        self._watch = SilenceWatch(self.channels, time.monotonic(), interval_s)
        self._monitor = Monitor(first)
        self._id, self._count = secrets.token_hex(4), 0
        self._points: deque[tuple[float, list[float] | None]] = deque(maxlen=MAX_POINTS)

    def add(self, samples: Samples) -> None:
        now_s = time.monotonic()
        after_break = self._interrupted or self._watch.is_silent(now_s)
        self._watch.hear(now_s)
        with self._lock:
            self._queue.append((samples, after_break))
            self._queued_readings += samples.readings.size + QUEUE_OVERHEAD
            while self._queued_readings > MAX_QUEUED_READINGS and len(self._queue) > 1:
                self._queued_readings -= self._queue.popleft()[0].readings.size + QUEUE_OVERHEAD
                self._queue[0] = (self._queue[0][0], True)
        self._interrupted = False

    def interrupt(self) -> None:
        """Break the trace before the next samples."""
        self._interrupted = True

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._watch.heard_s

    @property
    def is_silent(self) -> bool:
        return self.silent_s > self._watch.patience_s

    def catch_up(self) -> Snapshot:
        """Work through the queued samples, and return the nose's health. One thread at a time may call this."""
        for samples, after_break in self._take_queue():
            self._monitor.add(samples)
            if after_break and self._points:
                self._break_trace(float(samples.time_s[0]))
            for row, time_s in enumerate(samples.time_s.tolist()):
                last_s, last = self._points[-1] if self._points else (-math.inf, None)
                if last is None or time_s - last_s >= MIN_SPACING_S:
                    self._add_point(round(time_s, 3), samples.readings[row].tolist())
        snapshot = self._monitor.snapshot()
        self.was_steady |= snapshot.steady
        return snapshot

    def _take_queue(self) -> Iterator[tuple[Samples, bool]]:
        with self._lock:
            queue, self._queue, self._queued_readings = self._queue, deque(), 0
        excess = sum(len(samples.time_s) for samples, _ in queue) - MAX_CATCH_UP_FRAMES
        for samples, after_break in queue:
            if excess < len(samples.time_s):
                yield samples[max(excess, 0) :], after_break or excess > 0
            excess -= len(samples.time_s)

    def _break_trace(self, resumed_s: float) -> None:
        """Mark a gap. After one that would leave the points no room on the time axis, start a new trace."""
        first_s, last_s = self._points[0][0], self._points[-1][0]
        if resumed_s - last_s > max(LONG_GAP_S, last_s - first_s):
            self._points.clear()
            self._id, self._count = secrets.token_hex(4), 0
        else:
            self._add_point(last_s, None)

    def _add_point(self, time_s: float, readings: list[float] | None) -> None:
        self._points.append((time_s, readings))
        self._count += 1

    def trace(self, known_id: str, known_count: int) -> dict[str, object]:
        """Return the points that a page lacks, if it has the first `known_count` of the trace `known_id`."""
        fresh = self._count - known_count if known_id == self._id else MAX_POINTS
        points = list(self._points)[-fresh:] if fresh > 0 else []
        times, rows = [time_s for time_s, _ in points], [row for _, row in points]
        return {"id": self._id, "count": self._count, "kept": MAX_POINTS, "times": times, "rows": rows}
