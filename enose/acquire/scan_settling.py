"""Whether a sensor that scans a heater profile has settled."""

import math
from collections import deque
from itertools import pairwise

import numpy as np

from calibration.arrays import Floats

TOLERANCE, DRIFT_PER_MIN = 0.03, 0.02
"""The median heater step is steady if its level changes by less than either."""
SLEEP_INTERVALS = 1.8
"""A wait for a scan that is this many times the shortest is a sleep."""
MAX_SCANS = 256


class ScanSettling:
    """Compares the mean of the latest scans with that of those before.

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
