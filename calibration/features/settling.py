"""Whether the baseline has settled, for when there is no model to say what settled looks like."""

import math

import numpy as np

from calibration.arrays import Floats
from calibration.features.running import Trend

NOISE_MARGIN = 3.0
"""In mean sample-to-sample scatters. The quick mean of pure noise stays inside this at any sample rate."""


class Settling:
    """The detector's warm-up test, with a fixed tolerance that widens to each channel's own noise."""

    def __init__(self, inputs: int, track_s: float = 30.0, tolerance: float = 0.01) -> None:
        self._track_s, self._tolerance = track_s, tolerance
        self._trend = Trend(track_s)
        self._since_s = math.nan
        self._latest, self._step = np.full((2, inputs), np.nan)
        self._scatter = np.zeros(inputs)
        self._samples = 0
        self.level = np.full(inputs, np.nan)
        self.slope_per_min = np.zeros(inputs)
        self.moving = np.zeros(inputs, dtype=bool)
        self.progress = 0.0

    @property
    def steady(self) -> bool:
        return self.progress >= 1

    def add(self, time_s: float, levels: Floats) -> bool:
        """Take in one sample. A missing level keeps its last value, and a channel never seen is passed over."""
        levels = np.where(np.isfinite(levels), levels, self._latest)
        appeared = (np.isnan(self._latest) & ~np.isnan(levels)).any()
        self._measure_noise(levels)
        if appeared or not -math.inf < self._trend.time_s <= time_s:
            self._trend, self._since_s = Trend(self._track_s), time_s
        # The clock goes through the same means, and so gives the statistic of a slope of 1.
        change, (lag_s,) = np.split(self._trend.add(time_s, np.append(levels, time_s)), [-1])
        self.moving = np.abs(change) > np.maximum(self._tolerance, NOISE_MARGIN * self._scatter)
        if lag_s > 0 and (self.moving.any() or time_s - self._since_s > self._track_s / 4):
            self.slope_per_min = np.nan_to_num(change) * 60 / lag_s
        if self.moving.any():
            self._trend.forget()
            self._since_s = time_s
        self.level = self._trend.quick[:-1]
        self.progress = 0.0 if np.isnan(levels).all() else min((time_s - self._since_s) / self._track_s, 1.0)
        return self.steady

    def _measure_noise(self, levels: Floats) -> None:
        # Second differences ignore a slope, and the cap keeps a sniff's sudden start from passing for noise.
        step = levels - self._latest
        scatter = np.minimum(np.nan_to_num(np.abs(step - self._step)) / 2, 3 * self._scatter + self._tolerance)
        self._samples = min(self._samples + 1, 30)
        self._scatter += (scatter - self._scatter) / self._samples
        self._latest, self._step = levels, step
