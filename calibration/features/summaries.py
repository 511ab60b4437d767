"""The features themselves: what is kept of the changes in a window.

Only steps that have a sample count. A *slope* is the difference between two such steps that follow each other, per
step between them; a *bend* is the difference between two slopes that follow each other.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from calibration.arrays import Floats

SLOPE_FLOOR = 1e-4
"""Added to slopes and bends before a logarithm; about the least change that a 16-bit ADC shows."""
PEAK_KNEE = 0.01
"""Extremes are compressed above a change of 1%, since weak and strong sources differ by decades."""


def _mean(values: Floats, otherwise: Floats | float = 0.0) -> Floats:
    """The mean of the known values along axis 1."""
    known = values == values
    count = np.add.reduce(known, 1, float)
    return np.where(count, np.add.reduce(np.where(known, values, 0.0), 1) / np.maximum(count, 1.0), otherwise)


def _since_last(values: Floats, per_step: bool) -> Floats:
    """Each known value less the known one before it, along axis 1."""
    known = values == values
    if not np.count_nonzero(known[:, 1:] > known[:, :-1]):  # no gap, as in a window that is still filling
        return values[:, 1:] - values[:, :-1]
    steps = np.arange(values.shape[1])[:, None]
    last = np.maximum.accumulate(np.where(known, steps, 0), axis=1)[:, :-1]
    difference = values[:, 1:] - np.take_along_axis(values, last, axis=1)
    return difference / (steps[1:] - last) if per_step else difference


class _Trace:
    """Changes (exposures, steps, inputs), with what several features share."""

    def __init__(self, changes: Floats, baselines: Floats) -> None:
        self.changes, self.baselines = changes, baselines

    @cached_property
    def quarters(self) -> list[Floats]:
        """The mean change in each quarter of the window. An empty quarter repeats the one before, or is 0."""
        starts = [(k * self.changes.shape[1] + 3) // 4 for k in range(5)]
        means: list[Floats] = []
        for k in range(4):
            means.append(_mean(self.changes[:, starts[k] : starts[k + 1]], means[-1] if means else 0.0))
        return means

    @cached_property
    def slopes(self) -> Floats:
        return _since_last(self.changes, per_step=True)

    @cached_property
    def bends(self) -> Floats:
        return _since_last(self.slopes, per_step=False)


def _log_mean(values: Floats) -> Floats:
    return np.log(_mean(np.abs(values)) + SLOPE_FLOOR)


def _mean_log(values: Floats) -> Floats:
    return _mean(np.log(np.abs(values) + SLOPE_FLOOR), np.log(SLOPE_FLOOR))


FEATURES: dict[str, Callable[[_Trace], Floats]] = {
    "first_quarter": lambda trace: trace.quarters[0],
    "last_quarter": lambda trace: trace.quarters[3],
    "early_rise": lambda trace: trace.quarters[1] - trace.quarters[0],
    "late_rise": lambda trace: trace.quarters[3] - trace.quarters[1],
    "lowest": lambda trace: np.arcsinh(np.fmin.reduce(trace.changes, axis=1) / PEAK_KNEE),
    "highest": lambda trace: np.arcsinh(np.fmax.reduce(trace.changes, axis=1) / PEAK_KNEE),
    "mean_slope": lambda trace: _log_mean(trace.slopes),
    "typical_slope": lambda trace: _mean_log(trace.slopes),
    "mean_bend": lambda trace: _log_mean(trace.bends),
    "typical_bend": lambda trace: _mean_log(trace.bends),
    "level": lambda trace: trace.baselines + _mean(trace.changes),
}


def summarise(changes: Floats, baselines: Floats, names: Sequence[str]) -> Floats:
    """Features (exposures, inputs, names) of changes (exposures, steps, inputs); NaN where no step has a sample."""
    trace = _Trace(changes, baselines)
    features = np.stack([FEATURES[name](trace) for name in names], axis=-1)
    features[np.isnan(changes).all(axis=1)] = np.nan
    return features
