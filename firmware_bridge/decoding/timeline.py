"""Gives each frame a time that never runs backwards, and finds the gaps."""

import math
from typing import Literal, NamedTuple

from firmware_bridge.formats.cells import Row
from firmware_bridge.formats.lines import Line
from firmware_bridge.frames import Event, Gap
from firmware_bridge.layout import Layout
from firmware_bridge.schema.units import SECONDS_PER_TICK

TimeBase = Literal["clock", "rate", "arrival", "assumed"]

_CLOCK_WRAPS = (2**16, 2**24, 2**29, 2**30, 2**31, 2**32)
"""CircuitPython's ticks have 29 bits, and MicroPython's 30."""
_COUNTER_WRAPS = (100, 2**8, 1000, 10_000, 2**15, 2**16, 2**31, 2**32)
_SECONDS_PER_DAY = 86_400
LAYOUT_CHANGED = "layout"
"""The reason of the gap between the frames of two layouts."""


class StampedRow(NamedTuple):
    """A row with its clock and its frame number, which are 0 where it has none, and the line that completed it."""

    row: Row
    tick: float
    number: float
    line: Line


class Timeline:
    """Times frames by the device's clock, else by their count over `rate_hz`, else by their arrival, else at 1 Hz."""

    def __init__(self, layout: Layout, rate_hz: float | None, device: str) -> None:
        self.base: TimeBase = "clock" if layout.clock else "rate" if rate_hz else "arrival"
        self.device = device
        self.time_s = 0.0
        self.frames = 0
        self.broken = ""
        """Why frames may be missing before the next one."""
        self.first_count = self.count = math.nan
        self._counted = bool(layout.sequence)
        self._ticks_per_s = 1 / SECONDS_PER_TICK[layout.clock_unit or "s"]
        self._wraps = (_SECONDS_PER_DAY,) if layout.clock_unit == "date" else _CLOCK_WRAPS
        self._rate_hz = rate_hz or 1.0
        self._tick = math.nan
        self._arrival_s: float | None = None
        self._offset_s = 0.0
        self._before_restart: tuple[float, float] | None = None
        self._steps = 0
        self._usual_step = self._jitter = 0.0
        self._longest_step = math.inf
        self._resumed = False

    def resume(self, earlier: "Timeline") -> None:
        """Carry on from the timeline of the device's former layout, and under its name."""
        self.device = earlier.device if earlier.frames else self.device
        self.time_s, self.frames = earlier.time_s, earlier.frames
        self._arrival_s, self._resumed = earlier._arrival_s, bool(earlier.frames)
        self.broken = LAYOUT_CHANGED * self._resumed

    def stamp_alike(self, frames: int, arrival_s: float | None, events: list[Event]) -> float | None:
        """Return one time for so many frames, if they have nothing to be timed by but their common arrival."""
        if self.base != "arrival" or self._counted or arrival_s is None:
            return None
        time_s = self.stamp(0.0, 0.0, arrival_s, events)
        self.frames += frames - 1
        return time_s

    def stamp(self, tick: float, count: float, arrival_s: float | None, events: list[Event]) -> float:
        """Return the next frame's time. If a gap precedes it, that is appended to `events`."""
        lost: int | None = None
        if self._counted:
            lost = 0 if count == self.count + 1 else self._count_lost(count)
            self.count = count
        if self.base == "clock":
            step = tick - self._tick
            if step != self._usual_step or self._steps < 8 or self._before_restart:
                self._follow_clock(tick, step, arrival_s)
            self._tick = tick
            time_s = tick / self._ticks_per_s + self._offset_s
        elif self.base == "arrival" and arrival_s is not None:
            if arrival_s + self._offset_s < self.time_s and self.frames:
                self._offset_s = self.time_s - arrival_s
            time_s = arrival_s + self._offset_s
        else:
            if self.base == "arrival":
                self.base, self._offset_s = "assumed", self.time_s
            if (lost or self.broken) and self.frames:
                self._offset_s += self._missed_s(lost, arrival_s)
            time_s = self.frames / self._rate_hz + self._offset_s
        if lost or self.broken:
            if self._resumed:
                resumed_s = self.time_s + (self._waited_s(arrival_s) if arrival_s is not None else 1 / self._rate_hz)
                if self.base != "clock" or time_s <= self.time_s:
                    self._offset_s, time_s = self._offset_s + resumed_s - time_s, resumed_s
                self._resumed, self.broken = False, LAYOUT_CHANGED
            self._mark_gap(lost, events)
        if time_s > self.time_s or not self.frames:
            self.time_s = time_s
        self.frames += 1
        self._arrival_s = arrival_s
        return self.time_s

    def _count_lost(self, count: float) -> int | None:
        if math.isnan(self.first_count):
            self.first_count = count
        lost = frames_between(self.count, count)
        if lost is None and abs(count - self.count) > 0:
            self.broken = "reset"
        return lost

    def _follow_clock(self, tick: float, step: float, arrival_s: float | None) -> None:
        earlier, self._before_restart = self._before_restart, None
        expected = 0 <= step <= self._longest_step
        if earlier and not expected and 0 < tick - earlier[0] < 3 * self._longest_step < math.inf:
            self._offset_s = earlier[1]  # no restart after all, but one garbled reading of the clock
            return
        if step < 0:
            reach = 8 * self._usual_step or self._ticks_per_s
            wrap = next((w for w in self._wraps if self._tick < w and 0 < step + w <= min(reach, w / 4)), None)
            if wrap is None or self.broken == "reset":
                self._restart(tick, arrival_s, "reset")
                return
            self._offset_s += wrap / self._ticks_per_s
            step += wrap
        elif not expected and self._outruns_host(step, arrival_s):
            self._restart(tick, arrival_s, "clock")
            return
        if not step > 0:
            return
        if step > self._longest_step:
            self.broken = self.broken or ("" if self._counted and step < 10 * self._longest_step else "clock")
            step = self._longest_step  # so that one gap barely moves the average, but a new rate does
        self._steps += 1
        weight = max(1 / self._steps, 1 / 16)
        if self._steps > 1:
            self._jitter += weight * (abs(step - self._usual_step) - self._jitter)
        self._usual_step += weight * (step - self._usual_step)
        if self._steps >= 3:
            self._longest_step = 1.75 * self._usual_step + 6 * self._jitter

    def _outruns_host(self, step: float, arrival_s: float | None) -> bool:
        """Whether the clock was set or garbled. A broker's backlog, with its named device, may truly outrun us."""
        if arrival_s is None or self.device:
            return False
        return step / self._ticks_per_s > 10 * self._waited_s(arrival_s) + 60 and step > 100 * self._longest_step

    def _restart(self, tick: float, arrival_s: float | None, reason: str) -> None:
        self._before_restart = self._tick, self._offset_s
        pause_s = max(self._waited_s(arrival_s), self._usual_step / self._ticks_per_s)
        self._offset_s = self.time_s + pause_s - tick / self._ticks_per_s
        self.broken = reason

    def _waited_s(self, arrival_s: float | None) -> float:
        return 0.0 if arrival_s is None or self._arrival_s is None else arrival_s - self._arrival_s

    def _missed_s(self, lost: int | None, arrival_s: float | None) -> float:
        if lost is not None:
            return lost / self._rate_hz
        if self.broken == "damaged":
            return 1 / self._rate_hz
        return max(0.0, self._waited_s(arrival_s) - 1 / self._rate_hz)

    def _mark_gap(self, lost: int | None, events: list[Event]) -> None:
        reason, self.broken = self.broken, ""
        if reason == "reset":
            lost = None
        elif lost is not None and reason in ("", "damaged", "clock"):
            reason = "sequence" if lost else "clock" * (reason == "clock")
        if reason and self.frames:
            events.append(Gap(self.time_s, reason, lost, self.device))


def frames_between(before: float, count: float) -> int | None:
    """Return how many frames a counter has passed over, across a wrap too. None if it stood still or started again."""
    step = count - before
    if 0 < step < 2**31:
        return max(0, round(step) - 1)
    for wrap in _COUNTER_WRAPS:
        if before <= wrap and 0 <= step + wrap <= max(2, min(64, wrap / 32)):
            return max(0, round(step + wrap) - 1)
    return None
