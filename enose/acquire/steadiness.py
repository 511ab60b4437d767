"""Judges whether one device's gas sensors have settled: after warm-up, and after each exposure."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.data.levels import Input, Levels
from calibration.features.settling import Settling
from enose.acquire.events import Samples

STEP_S = 0.25
"""No MOX sensor is faster, so one sample in each step is enough to judge by."""
KNEE = 0.1
"""Below a reading of about this, changes count in units and no longer in per cent."""
TOLERANCE, DRIFT_PER_MIN = 0.03, 0.02
"""The median heater step is steady if its level changes by less than either."""
SLEEP_INTERVALS = 1.8
"""A wait for a scan that is this many times the shortest is a sleep."""
MAX_SCANS = 256


def split_by_step(samples: Samples) -> Iterator[Samples]:
    """Split the samples into runs that each lie within one `STEP_S`."""
    starts = [0, *(np.flatnonzero(np.diff(samples.time_s // STEP_S)) + 1).tolist()]
    return (samples[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True))


class Steadiness:
    """Follows the levels of the gas channels, and says whether they have been steady for `track_s`."""

    def __init__(self, channels: Sequence[Channel], track_s: float = 30.0) -> None:
        gas = [channel for channel in channels if channel.role == "gas"]
        self.names = [channel.name for channel in gas]
        self.levels = Levels([Input(c, None if c.gives_resistance else KNEE) for c in gas], channels)
        self.heaters = [channel.heater for channel in gas if channel.heater]
        self.settling = (ScanSettling if self.heaters else Settling)(len(gas), track_s)

    @property
    def least_frames(self) -> int:
        """How many frames it takes to show the sensors' state: with heater scans, those of a whole duty cycle."""
        return self.settling.scans if isinstance(self.settling, ScanSettling) else 1

    def add(self, step: Samples) -> None:
        self.settling.add(float(step.time_s[-1]), self.levels(step.readings[-1]))

    @property
    def steady(self) -> bool:
        return self.settling.steady

    @property
    def level(self) -> Floats:
        return self.settling.level

    def __str__(self) -> str:
        settling = self.settling
        if np.isnan(settling.level).all():
            return "no gas sensor has a valid reading"
        if settling.steady:
            return "steady"
        fastest = int(np.abs(settling.slope_per_min).argmax())
        slope = settling.slope_per_min[fastest]
        moving = f"; {self.names[fastest]} moves {slope:+.1%} a minute" if abs(slope) >= 0.005 else ""
        return f"settling, {settling.progress:.0%}{moving}"


class ScanSettling:
    """Judges a sensor that scans a heater profile, by comparing the mean of its latest scans with that before.

    After a sleep, a BME688's resistances climb for several scans, to double or more. So each mean spans a whole duty
    cycle, and otherwise about `track_s`.
    """

    def __init__(self, inputs: int, track_s: float) -> None:
        self._track_s = track_s
        self._times_s: deque[float] = deque(maxlen=MAX_SCANS)
        self._levels: deque[Floats] = deque(maxlen=MAX_SCANS)
        self.scans = 2
        """How many scans each mean spans."""
        self.level, self.slope_per_min = np.full(inputs, np.nan), np.zeros(inputs)
        self.steady, self.progress = False, 0.0

    def add(self, time_s: float, levels: Floats) -> None:
        self._times_s.append(time_s)
        self._levels.append(levels)
        count = self.scans = self._scans_in_a_mean()
        recent = np.ma.masked_invalid(list(self._levels)[-2 * count :])
        self.level = recent[-count:].mean(axis=0).filled(np.nan)
        self.steady, self.progress = False, 0.5 * len(recent) / (2 * count)
        if len(recent) == 2 * count and (change := self.level - recent[:count].mean(axis=0)).count():
            minutes = max(time_s - self._times_s[-count - 1], 1e-3) / 60
            self.slope_per_min, allowed = change.filled(0.0) / minutes, max(TOLERANCE, DRIFT_PER_MIN * minutes)
            self.progress = allowed / max(float(np.ma.median(np.abs(change))), allowed)
            self.steady = self.progress == 1

    def _scans_in_a_mean(self) -> int:
        waits_s = [after - before for before, after in pairwise(self._times_s)]
        shortest_s = min(filter(None, waits_s), default=math.inf)
        wakings = [0, *(n for n, wait_s in enumerate(waits_s, 1) if wait_s > SLEEP_INTERVALS * shortest_s)]
        cycles = [after - before for before, after in pairwise(wakings)][-2:]
        # A long wait may also be a lost scan, but then it does not repeat.
        if len(set(cycles)) == 1 and len(waits_s) - wakings[-1] < cycles[0]:
            return min(max(cycles[0], 2), MAX_SCANS // 2)
        return min(max(2, round(self._track_s / shortest_s)), MAX_SCANS // 2)
