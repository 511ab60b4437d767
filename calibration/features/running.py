"""Features that exist at every tick. A tick is the mean of the samples of about one `tick_s`."""

import math

import numpy as np

from calibration.arrays import Floats

TICK_SHARE = 0.77
"""A tick ends with the first sample that comes this share of `tick_s` after the last tick. So at one sample a tick,
a jittery clock merges none."""
SHORT_MEMORY = 0.25
SMOOTHING = 1 / 8
"""The time constant of a `Trend`'s quick mean, as a share of its slow mean's."""


def in_ticks(time_s: Floats, levels: Floats, tick_s: float) -> tuple[Floats, Floats]:
    """Return the times and mean levels of the ticks of a recording. The first sample is a tick of its own."""
    following, ends = time_s.searchsorted(time_s + TICK_SHARE * tick_s).tolist(), [0]
    while following[ends[-1]] < len(following):
        ends.append(max(following[ends[-1]], ends[-1] + 1))
    counts = np.diff(ends, prepend=-1)
    return time_s[ends], np.add.reduceat(levels[: ends[-1] + 1], ends - counts + 1) / counts[:, None]


def smell_features(drive: Floats) -> Floats:
    """Return the pattern and the log size of responses (..., inputs). Size is the root mean square.

    The pattern is the response divided by its size. It depends on the smell, and little on the dose.
    """
    if drive.ndim == 1:  # a live tick, where NumPy's cost for each call outweighs the arithmetic
        one = math.sqrt(drive.dot(drive) / len(drive)) + 1e-9
        return np.array([*(drive / one).tolist(), math.log(one)])
    size = np.sqrt(np.add.reduce(drive * drive, -1, keepdims=True) / drive.shape[-1]) + 1e-9
    return np.concatenate([drive / size, np.log(size)], axis=-1)


class Trend:
    """A quick and a slow mean of each level, with samples weighted by exp(-age / time constant)."""

    def __init__(self, track_s: float) -> None:
        self._track_s, self.time_s = track_s, -math.inf
        self.quick = self.slow = np.empty(0)
        self._quick_weight = self.slow_weight = 0.0

    def add(self, time_s: float, levels: Floats) -> Floats:
        """Return the quick mean with this sample less the slow mean without it, so that sparse samples show too."""
        if not self.slow_weight:
            self.quick = self.slow = levels
        age, self.time_s = (time_s - self.time_s) / self._track_s, time_s
        self._quick_weight = self._quick_weight * math.exp(-age / SMOOTHING) + 1
        self.slow_weight = self.slow_weight * math.exp(-age) + 1
        self.quick = self.quick + (levels - self.quick) / self._quick_weight
        change = self.quick - self.slow
        self.slow = self.slow + (levels - self.slow) / self.slow_weight
        return change

    def forget(self) -> None:
        """Start the slow mean afresh from the quick one."""
        self.slow, self.slow_weight = self.quick, self._quick_weight


class RunningLevels:
    """Features for data with no clean air: each level and, if `memory_s` is not 0, the level less two running means.

    A tick has the weight exp(-age / memory) in a running mean. The memories are `memory_s` and `SHORT_MEMORY` of it.
    """

    def __init__(self, memory_s: float) -> None:
        self._memories_s = memory_s * np.array([SHORT_MEMORY, 1.0])
        self._time_s, self._weights, self._means = -math.inf, np.zeros(2), np.zeros(2)

    def add(self, time_s: float, levels: Floats) -> Floats:
        """Take in one tick, and return the features (inputs, 1 or 3)."""
        column = levels[:, None]
        if not self._memories_s[1]:
            return column
        self._weights = self._weights * np.exp((self._time_s - time_s) / self._memories_s) + 1
        self._time_s, self._means = time_s, self._means + (column - self._means) / self._weights
        return np.concatenate([column, column - self._means], axis=1)


def running_levels(time_s: Floats, levels: Floats, memory_s: float) -> Floats:
    """Return the `RunningLevels` features (ticks, inputs, 1 or 3) of the ticks of one unbroken run."""
    running = RunningLevels(memory_s)
    return np.array([running.add(*tick) for tick in zip(time_s.tolist(), levels, strict=True)])
