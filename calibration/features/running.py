"""Features that exist at every tick. A tick is the mean of the samples of about one `tick_s`."""

import math

import numpy as np

from calibration.arrays import Floats

TICK_SHARE = 0.77
"""A tick ends with the first sample that comes this share of `tick_s` after the last tick. So at one sample a tick,
a jittery clock merges none."""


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
    size = np.sqrt(np.add.reduce(drive * drive, -1, keepdims=True) / drive.shape[-1]) + 1e-9
    return np.concatenate([drive / size, np.log(size)], axis=-1)


class RunningLevels:
    """Features for data with no clean air: each level and, if `memory_s` is not 0, the level less its running mean.

    In the running mean a tick has the weight exp(-age / memory_s).
    """

    def __init__(self, memory_s: float) -> None:
        self._memory_s, self._time_s, self._weight = memory_s, -math.inf, 0.0
        self._mean: Floats | float = 0.0

    def add(self, time_s: float, levels: Floats) -> Floats:
        """Take in one tick, and return the features (inputs, 1 or 2)."""
        if not self._memory_s:
            return levels[:, None]
        self._weight = self._weight * math.exp((self._time_s - time_s) / self._memory_s) + 1
        self._time_s, self._mean = time_s, self._mean + (levels - self._mean) / self._weight
        return np.column_stack([levels, levels - self._mean])


def running_levels(time_s: Floats, levels: Floats, memory_s: float) -> Floats:
    """Return the `RunningLevels` features (ticks, inputs, 1 or 2) of the ticks of one unbroken run."""
    running = RunningLevels(memory_s)
    return np.array([running.add(*tick) for tick in zip(time_s.tolist(), levels, strict=True)])
