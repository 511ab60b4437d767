"""Puts samples on an even clock. Whatever is missing becomes NaN, so that no filter takes a gap for one step."""

from dataclasses import dataclass

import numpy as np

from calibration.arrays import Floats
from calibration.errors import InputError

LONGEST_GAP = 4000
"""Longer gaps are shortened to this many steps, which no dead time or memory may span."""
MAX_STEPS = 20_000_000
GAP_INTERVALS = 4.0
"""On an uneven clock, a pause of more typical intervals than this is a gap and is not interpolated."""


@dataclass(frozen=True)
class Timeline:
    interval_s: float
    positions: Floats
    """Where each sample lies, in steps. Whole numbers unless `resampled`."""
    resampled: bool
    gaps: Floats
    """The positions of the samples on either side of each gap: (gaps, 2)."""

    @classmethod
    def even(cls, samples: int, interval_s: float) -> "Timeline":
        return cls(interval_s, np.arange(samples, dtype=np.float64), False, np.empty((0, 2)))

    @classmethod
    def of(cls, time_s: Floats, interval_s: float | None = None) -> "Timeline":
        """The even clock nearest to `time_s`, or the one with a given interval."""
        spacing = np.diff(_spread_repeats(_checked(time_s)))
        median = float(np.median(spacing))
        single = spacing < 1.5 * median
        # The mean, because a clock printed with few digits ticks 0.3, 0.3, 0.4.
        typical = float(spacing[single].mean())
        steady = _is_steady(spacing[single] / typical - 1.0)
        if interval_s is None:
            interval_s = typical if steady else median
        resampled = not steady or abs(typical / interval_s - 1.0) > 0.02
        if resampled:
            steps = spacing / interval_s
            is_gap = spacing > GAP_INTERVALS * max(median, interval_s)
        else:
            steps = np.maximum(np.rint(spacing / typical), 1.0)
            is_gap = steps > 1
        positions = np.concatenate([[0.0], np.cumsum(np.minimum(steps, LONGEST_GAP))]).round(6)
        if positions[-1] >= MAX_STEPS:
            raise InputError(
                f"the recording spans {positions[-1]:,.0f} steps of {interval_s:g} s, gaps included; the limit is "
                f"{MAX_STEPS:,}. Use a part of it."
            )
        return cls(interval_s, positions, resampled, np.column_stack([positions[:-1][is_gap], positions[1:][is_gap]]))

    @property
    def steps(self) -> int:
        return int(self.positions[-1]) + 1

    def place(self, values: Floats) -> Floats:
        """(samples, columns) on the recording's clock to (steps, columns) on the even one."""
        if not self.resampled and not len(self.gaps):
            return values
        placed = np.full((self.steps, values.shape[1]), np.nan)
        if not self.resampled:
            placed[self.positions.astype(np.int64)] = values
            return placed
        grid = np.arange(self.steps)
        for column in range(values.shape[1]):
            placed[:, column] = np.interp(grid, self.positions, values[:, column])
        for before, after in self.gaps:
            placed[int(before) + 1 : int(np.ceil(after))] = np.nan
        return placed

    def sample(self, placed: Floats) -> Floats:
        """One column on the even clock, read at the recording's own times."""
        return np.interp(self.positions, np.arange(self.steps), placed)


def _checked(time_s: Floats) -> Floats:
    missing = np.flatnonzero(~np.isfinite(time_s))
    if missing.size:
        raise InputError(f"sample {missing[0] + 1} has no time. Fill in the clock, or give --rate in its place.")
    back = np.flatnonzero(np.diff(time_s) < 0)
    if back.size:
        at = back[0] + 1
        raise InputError(
            f"the clock goes back at sample {at + 1}, from {time_s[at - 1]:.12g} s to {time_s[at]:.12g} s. Sort the "
            "rows by time or, if the device restarted there, split the recording or give --rate."
        )
    if time_s[-1] == time_s[0]:
        raise InputError("the clock never advances. Name another time column, or give the sample rate with --rate.")
    return time_s - time_s[0]


def _spread_repeats(time_s: Floats) -> Floats:
    """A clock that is coarser than the sample rate repeats itself: share each tick among its samples."""
    if np.all(np.diff(time_s) > 0):
        return time_s
    ticks, first, tick, count = np.unique(time_s, return_index=True, return_inverse=True, return_counts=True)
    length = np.minimum(np.diff(ticks, append=np.inf), np.median(np.diff(ticks)))
    return time_s + (np.arange(len(time_s)) - first[tick]) * (length / count)[tick]


def _is_steady(jitter: Floats) -> bool:
    """Whether the intervals only jitter about one rate, which leaves the samples usable as they are."""
    window = min(50, len(jitter))
    wander = jitter[: len(jitter) // window * window].reshape(-1, window).mean(axis=1)
    return bool(np.mean(np.abs(jitter) > 0.25) <= 0.01 and np.abs(wander).max() <= 0.05)
