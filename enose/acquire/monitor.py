"""Follows one device: the health of each channel, its sparkline, and whether warm-up is over."""

from collections import deque

import msgspec
import numpy as np

from calibration.arrays import Floats
from enose.acquire.channel_faults import FaultFinder, FaultKind
from enose.acquire.events import Samples
from enose.acquire.steadiness import Steadiness, split_by_step

TRACE_POINTS, TRACE_STEP_S = 40, 2.0
BARS = "▁▂▃▄▅▆▇█"
QUIET_SHARE = 0.02
"""A sparkline spans at least this share of its reading, so that noise looks flat."""


class ChannelHealth(msgspec.Struct, frozen=True):
    """A channel's latest state. A reading, resistance or slope that is not known is NaN."""

    name: str
    role: str
    unit: str | None
    reading: float
    ohms: float
    slope_per_min: float
    fault: FaultKind | None
    problem: str
    """The fault and its cure as a sentence, or empty."""


class Snapshot(msgspec.Struct, frozen=True):
    device: str
    time_s: float
    steady: bool
    """Warm-up is over, and no gas channel is railed or impossible."""
    state: str
    readings: dict[str, float]
    ohms: dict[str, float]
    slope_per_min: dict[str, float]
    """The slope of each gas channel's level: about the fraction by which it changes in a minute."""
    invalid: list[str]
    """Channels whose reading is missing or at a rail."""
    channels: list[ChannelHealth]


class Monitor:
    """Give `add` every `Samples` of one device, the `first` too. A change of its channels needs a new monitor."""

    def __init__(self, first: Samples) -> None:
        self.channels, self._latest = first.channels, first
        self._faults, self._steadiness = FaultFinder(first.channels), Steadiness(first.channels)
        self._trace: deque[Floats] = deque(maxlen=TRACE_POINTS)
        self._traced_s = -np.inf

    def add(self, samples: Samples) -> None:
        self._latest = samples
        self._faults.add(samples)
        for step in split_by_step(samples):
            self._steadiness.add(step)
            if step.time_s[-1] >= self._traced_s + TRACE_STEP_S:
                self._traced_s = step.time_s[-1]
                self._trace.append(step.readings[-1].copy())

    def snapshot(self) -> Snapshot:
        steadiness, faults = self._steadiness, self._faults.faults()
        slopes = dict(zip(steadiness.names, steadiness.settling.slope_per_min.tolist(), strict=True))
        rows = zip(self.channels, self._latest.readings[-1].tolist(), self._faults.ohms().tolist(), strict=True)
        channels = [
            ChannelHealth(
                c.name, c.role, c.unit, reading, ohms, slopes.get(c.name, np.nan), *faults.get(c.name, (None, ""))
            )
            for c, reading, ohms in rows
        ]
        faulty = [channel for channel in channels if channel.fault and channel.role == "gas"]
        named = ", ".join(f"{channel.name} is {channel.fault}" for channel in faulty)
        others = f"; otherwise {steadiness}" if len(faulty) < len(slopes) else ""
        return Snapshot(
            device=self._latest.device,
            time_s=float(self._latest.time_s[-1]),
            steady=steadiness.steady and not any(channel.fault in ("railed", "impossible") for channel in faulty),
            state=named + others if faulty else str(steadiness),
            readings={channel.name: channel.reading for channel in channels},
            ohms={channel.name: channel.ohms for channel in channels if not np.isnan(channel.ohms)},
            slope_per_min=slopes,
            invalid=[channel.name for channel in channels if channel.fault not in (None, "stuck")],
            channels=channels,
        )

    def sparklines(self) -> list[str]:
        """Return a sparkline for each channel. A missing reading is a space."""
        trace = np.array([*self._trace, self._latest.readings[-1]])
        low, high = np.fmin.reduce(trace), np.fmax.reduce(trace)
        span = np.maximum(high - low, QUIET_SHARE * np.abs(high)) + np.finfo(float).tiny
        heights = np.nan_to_num(np.rint((trace - low) / span * (len(BARS) - 1)), nan=-1).astype(int)
        return ["".join((BARS + " ")[height] for height in column) for column in heights.T]
