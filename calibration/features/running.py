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


def sizes_of(levels: Floats) -> Floats:
    """Return the root mean square along the last axis."""
    return np.sqrt((levels * levels).mean(axis=-1))


def rise_s(time_s: Floats, response: Floats) -> float:
    """Return when a response (samples, inputs) first reaches 63% of its largest size."""
    sizes = sizes_of(response)
    return float(time_s[np.argmax(sizes >= (1 - 1 / math.e) * sizes.max())])


def smell_features(drive: Floats) -> Floats:
    """Return the pattern and the log size of responses (..., inputs). Size is the root mean square.

    The pattern is the response divided by its size. It depends on the smell, and little on the dose.
    """
    if drive.ndim == 1:  # a live tick, where NumPy's cost for each call outweighs the arithmetic
        one = math.sqrt(drive.dot(drive) / len(drive)) + 1e-9
        return np.array([*(drive / one).tolist(), math.log(one)])
    size = sizes_of(drive)[..., None] + 1e-9
    return np.concatenate([drive / size, np.log(size)], axis=-1)


class Trend:
    """A quick and a slow mean of each level, with samples weighted by exp(-age / time constant)."""

    def __init__(self, track_s: float, quick_share: float = SMOOTHING) -> None:
        self._track_s, self._quick_share, self.time_s = track_s, quick_share, -math.inf
        self.quick = self.slow = np.empty(0)
        self._quick_weight = self.slow_weight = 0.0

    def add(self, time_s: float, levels: Floats) -> Floats:
        """Return the quick mean with this sample less the slow mean without it, so that sparse samples show too."""
        if not self.slow_weight:
            self.quick = self.slow = levels
        age, self.time_s = (time_s - self.time_s) / self._track_s, time_s
        self._quick_weight = self._quick_weight * math.exp(-age / self._quick_share) + 1
        self.slow_weight = self.slow_weight * math.exp(-age) + 1
        self.quick = self.quick + (levels - self.quick) / self._quick_weight
        change = self.quick - self.slow
        self.slow = self.slow + (levels - self.slow) / self.slow_weight
        return change

    def forget(self) -> None:
        """Start the slow mean afresh from the quick one."""
        self.slow, self.slow_weight = self.quick, self._quick_weight


class RunningLevels:
    """Features for data with no clean air: each level and, if `memory_s` is not 0, the level less two running means."""

    def __init__(self, memory_s: float) -> None:
        self._trend = Trend(memory_s, SHORT_MEMORY) if memory_s else None

    def add(self, time_s: float, levels: Floats) -> Floats:
        """Take in one tick, and return the features (inputs, 1 or 3)."""
        if (trend := self._trend) is None:
            return levels[:, None]
        trend.add(time_s, levels)
        return np.array([levels, levels - trend.quick, levels - trend.slow]).T


def running_levels(time_s: Floats, levels: Floats, memory_s: float) -> Floats:
    """Return the `RunningLevels` features (ticks, inputs, 1 or 3) of the ticks of one unbroken run."""
    running = RunningLevels(memory_s)
    return np.array([running.add(*tick) for tick in zip(time_s.tolist(), levels, strict=True)])
