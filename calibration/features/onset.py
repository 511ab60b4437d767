"""Finds the onsets in recordings that have no marks. The live engine has its own tracker, in `tracking`.

One statistic tells warm-up, onset and recovery: a quick running mean of each level less a slow one. Under a steady
slope it is that slope times the slow mean's lag, so drift and daily humidity swings stay small and a sniff stands out.
"""

import enum
import math
from collections.abc import Sized
from typing import Literal

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.errors import InputError
from calibration.features.activity import ActivityLimits
from calibration.features.running import Trend

STEADY = 1 / 3
"""The share of the onset threshold within which a level is steady. A slope that just passes this test makes the
statistic grow 2.4 times as the slow mean fills, so it can never become an onset."""
GLITCH = 1 / 3
"""No sensor falls to this share of a response within one sample: an onset that does was a bad reading."""
FALLEN = 0.8
"""Recovery has begun when the response is below this share of its peak."""
RETURNED = 0.3
"""The air may be clean again when the response is below this share of its peak."""
PLATEAU = 1 / 5
"""Levels that have been steady for less than this share of `hold_s` may be the plateau of an exposure."""


class Thresholds(msgspec.Struct, frozen=True, kw_only=True):
    """What the detector learnt from training recordings."""

    onset: tuple[float, ...]
    """Per input, the change of level that starts an exposure."""
    direction: tuple[Literal[-1, 0, 1], ...]
    """Per input, the sign of its responses; 0 where they went both ways, or it gave none."""
    flat_s: tuple[float, ...]
    """Per input, how long one unchanging reading takes to count as a fault."""
    floor: tuple[float | None, ...]
    full_scale: tuple[float | None, ...]
    """Per input whose circuit is not known, its rails: a reading up to the first, or equal to the second."""
    track_s: float
    """The slow mean's time constant, and how long the levels must be steady before the air counts as clean."""
    hold_s: float
    """A response that lasts longer than this is the new baseline."""
    activity: ActivityLimits | None = None
    """Only for data with no clean air."""

    def __post_init__(self) -> None:
        numbers = (*self.onset, *self.flat_s, self.track_s, self.hold_s)
        if not all(0 < number < math.inf for number in numbers):
            raise InputError("the detector needs positive times and thresholds")
        per_input: tuple[Sized, ...] = (self.direction, self.flat_s, self.floor, self.full_scale)
        per_input += (self.activity.usual,) if self.activity else ()
        if any(len(values) != len(self.onset) for values in per_input):
            raise InputError("the detector needs each of its settings once for each channel")


class Phase(enum.Enum):
    WARMING_UP = enum.auto()
    CLEAN_AIR = enum.auto()
    RESPONDING = enum.auto()
    RECOVERING = enum.auto()


class Detector:
    """Give `add` finite levels, at times that never decrease."""

    def __init__(self, thresholds: Thresholds) -> None:
        self._track_s, self._hold_s = thresholds.track_s, thresholds.hold_s
        self._per_threshold = 1 / np.array(thresholds.onset)
        self._direction = np.array(thresholds.direction, dtype=float)
        self._trend = Trend(thresholds.track_s)
        self.phase = Phase.WARMING_UP
        self.steady_since_s = self.onset_s = math.nan
        self.anchor = np.zeros(len(thresholds.onset))
        """The levels when the latest exposure began."""
        self._jump = 0.0  # how far from it the sample that fired was; 0 once the next has borne it out
        self._peak = 0.0
        self._usual = False  # the response goes the way that those of training did
        self._displaced = False  # the baseline is a lasting response, and the anchor is where it came from

    def add(self, time_s: float, levels: Floats) -> Phase:
        trend = self._trend
        if math.isnan(self.steady_since_s):
            self.steady_since_s = time_s
        baseline = trend.slow
        change = trend.add(time_s, levels) * self._per_threshold
        size = np.maximum.reduce(np.abs(change))
        if self.phase is Phase.CLEAN_AIR:
            if size > 1:
                self._begin(time_s, levels, change, baseline)
            return self.phase
        jump, self._jump = self._jump, 0.0
        if jump and self._distance(levels) < GLITCH * jump:
            trend.quick = trend.slow = self.anchor
            self.phase = Phase.CLEAN_AIR
            return self.phase
        if jump or size > STEADY:
            self.steady_since_s = time_s
            trend.forget()
        steady = time_s - self.steady_since_s >= self._track_s
        if self.phase is not Phase.WARMING_UP:
            self._follow(trend, steady)
        elif steady:
            self.phase = Phase.CLEAN_AIR
        return self.phase

    def _distance(self, levels: Floats) -> float:
        """From the anchor. A usual response that has come back past it is no response any more."""
        away = levels - self.anchor
        if self._usual:
            away = np.where(away * self._direction < 0, 0.0, away)
        return float(np.abs(away) @ self._per_threshold)

    def _begin(self, time_s: float, levels: Floats, change: Floats, baseline: Floats) -> None:
        heading = change @ self._direction
        self.onset_s = time_s
        if self._displaced and heading <= 0 and change @ ((self.anchor - baseline) * self._per_threshold) > 0:
            # The end of a lasting exposure is not another exposure.
            self.phase, self.steady_since_s = Phase.RECOVERING, time_s
            return
        self.anchor, self._peak, self._displaced = baseline, 0.0, False
        if heading < 0 and time_s - self.steady_since_s < PLATEAU * self._hold_s:
            # Nor is the end of one whose start was missed, and whose plateau passed for clean air.
            self.phase, self.steady_since_s, self._usual = Phase.RECOVERING, time_s, True
        else:
            self.phase, self._usual = Phase.RESPONDING, heading > 0
            self._jump = self._distance(levels)

    def _follow(self, trend: Trend, steady: bool) -> None:
        response = self._distance(trend.quick)
        self._peak = max(self._peak, response)
        lasting = trend.time_s - self.onset_s > self._hold_s
        if lasting or response < FALLEN * self._peak:
            self.phase = Phase.RECOVERING
        returned = response < max(RETURNED * self._peak, 1)
        if steady and (returned or lasting):
            self.phase, self._displaced = Phase.CLEAN_AIR, not (returned or self._displaced)
