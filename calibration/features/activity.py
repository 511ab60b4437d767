"""Finds a dead sensor that still has noise, in data with no clean air: it stays quiet while the others move.

A sensor's *activity* is the running mean square of its `Trend`, as a multiple of what was usual in training.
"""

import math
from collections.abc import Iterable

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.errors import InputError
from calibration.features.running import Trend, in_ticks

MEMORY_SHARE = 1 / 8
"""Of a usual run of training: the time constant of the running means."""
TICKS_PER_MEMORY, LEAST_SAMPLES = 16, 8
"""The resolution at which training is measured, and the shortest memory."""
ACTIVE = 0.5
"""The sensors are compared only while their median activity is over this. A sensor that is over it is alive."""
MARGIN, QUIET = 4.0, 0.02
"""A dead sensor's share of the median activity is MARGIN times below its least in training, and below QUIET."""
FOLLOWS = 0.5
"""The least correlation of a sensor's log activity with the median's in training. Of one that did not move with the
others even then, the others say nothing, so it is never called dead."""


class ActivityLimits(msgspec.Struct, frozen=True):
    """What training showed. Tuples have one entry an input."""

    memory_s: float
    usual: tuple[float, ...]
    least: tuple[float, ...]
    """Of the median activity: the share below which a sensor is dead."""

    def __post_init__(self) -> None:
        if len(self.usual) != len(self.least) or not all(0 < n < 1e30 for n in (self.memory_s, *self.usual)):
            raise InputError("the limits of activity need a memory, and a positive usual value for each channel")


class ActivityWatch:
    """Give `add` the finite levels of each tick. `dead` lists the inputs that were quiet when the array last moved."""

    def __init__(self, limits: ActivityLimits) -> None:
        self._memory_s, self._usual, self._least = limits.memory_s, np.array(limits.usual), np.array(limits.least)
        self._trend, self._first_s = Trend(limits.memory_s), math.inf
        self.activity = np.zeros(len(self._usual))
        self.dead: list[int] = []

    def add(self, time_s: float, levels: Floats) -> list[int]:
        """Take in one tick, and return `dead`. It is empty for the first `memory_s`."""
        self._first_s = min(self._first_s, time_s)
        self._trend.add(time_s, levels)
        change = self._trend.quick - self._trend.slow
        self.activity = self.activity + (change * change / self._usual - self.activity) / self._trend.slow_weight
        median = sorted(self.activity.tolist())[len(levels) // 2]
        if time_s - self._first_s >= self._memory_s and median > ACTIVE:
            self.dead = np.flatnonzero(self.activity < np.minimum(self._least * median, ACTIVE)).tolist()
        return self.dead


def fit_activity(runs: Iterable[tuple[Floats, Floats]]) -> ActivityLimits | None:
    """Return the limits for unbroken runs of times and finite levels; None if they are too short to show any."""
    runs = [(time_s - time_s[0], levels) for time_s, levels in runs]
    length_s, interval_s = np.median([(t[-1], t[-1] / max(len(t) - 1, 1)) for t, _ in runs], axis=0).tolist()
    if not 0 < (memory_s := max(MEMORY_SHARE * length_s, LEAST_SAMPLES * interval_s)) <= length_s / 2:
        return None
    inputs, seen = runs[0][1].shape[1], []
    for run in runs:
        watch = ActivityWatch(ActivityLimits(memory_s, (1.0,) * inputs, (0.0,) * inputs))
        for time_s, levels in zip(*in_ticks(*run, memory_s / TICKS_PER_MEMORY), strict=True):
            watch.add(time_s, levels)
            seen += [watch.activity] * bool(time_s >= memory_s)
    usual = np.median(seen, axis=0) + 1e-20
    activities = np.array(seen) / usual
    medians = np.sort(activities)[:, inputs // 2, None]
    shares = (activities / (medians + 1e-20)).min(axis=0, where=medians > ACTIVE, initial=MARGIN * QUIET)
    logs = np.log(np.hstack([medians, activities]) + 1e-20)
    logs -= logs.mean(axis=0)
    follows = logs[:, 0] @ logs[:, 1:] > FOLLOWS * np.linalg.norm(logs[:, 0]) * np.linalg.norm(logs[:, 1:], axis=0)
    return ActivityLimits(memory_s, tuple(usual.tolist()), tuple((follows * shares / MARGIN).tolist()))
