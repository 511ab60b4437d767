"""Follows one device for `enose watch`: its latest readings, their sparklines, and whether warm-up is over."""

from collections import deque

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.levels import ResistanceConverter
from enose.acquire.events import Samples
from enose.acquire.steadiness import Steadiness, split_by_step

TRACE_POINTS, TRACE_STEP_S = 40, 2.0
BARS = "▁▂▃▄▅▆▇█"
QUIET_SHARE = 0.02
"""A sparkline spans at least this share of its reading, so that noise looks flat."""


class Snapshot(msgspec.Struct, frozen=True):
    device: str
    time_s: float
    steady: bool
    state: str
    readings: dict[str, float]
    ohms: dict[str, float]
    slope_per_min: dict[str, float]
    """The slope of each gas channel's level: about the fraction by which it changes in a minute."""
    invalid: list[str]
    """Channels whose reading is missing or at a rail."""


class Monitor:
    def __init__(self, first: Samples) -> None:
        self.channels, self._latest = first.channels, first
        self._meter, self._steadiness = ResistanceConverter(first.channels), Steadiness(first.channels)
        self._trace: deque[Floats] = deque(maxlen=TRACE_POINTS)
        self._traced_s = -np.inf

    def add(self, samples: Samples) -> None:
        self._latest = samples
        for step in split_by_step(samples):
            self._steadiness.add(step)
            if step.time_s[-1] >= self._traced_s + TRACE_STEP_S:
                self._traced_s = step.time_s[-1]
                self._trace.append(step.readings[-1].copy())

    def snapshot(self) -> Snapshot:
        names, readings, steadiness = [c.name for c in self.channels], self._latest.readings[-1], self._steadiness
        ohms = zip(names, self._meter.ohms(readings).tolist(), strict=True)
        return Snapshot(
            device=self._latest.device,
            time_s=float(self._latest.time_s[-1]),
            steady=steadiness.steady,
            state=str(steadiness),
            readings=dict(zip(names, readings.tolist(), strict=True)),
            ohms={name: value for name, value in ohms if value == value},
            slope_per_min=dict(zip(steadiness.names, steadiness.settling.slope_per_min.tolist(), strict=True)),
            invalid=[names[index] for index in np.flatnonzero(np.isnan(self._meter.valid(readings)))],
        )

    def sparklines(self) -> list[str]:
        """Return a sparkline for each channel. A missing reading is a space."""
        trace = np.array([*self._trace, self._latest.readings[-1]])
        low, high = np.fmin.reduce(trace), np.fmax.reduce(trace)
        span = np.maximum(high - low, QUIET_SHARE * np.abs(high)) + np.finfo(float).tiny
        heights = np.nan_to_num(np.rint((trace - low) / span * (len(BARS) - 1)), nan=-1).astype(int)
        return ["".join((BARS + " ")[height] for height in column) for column in heights.T]
