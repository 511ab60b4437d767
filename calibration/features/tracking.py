"""Follows clean air and the smells in it, tick by tick, in constant memory.

The baseline follows weather and drift but never a smell. It can move towards cleaner air at once, and towards dirtier
air only at the pace of weather, and only while the air is clean. The *size* of a vector of levels is its root mean
square over the inputs.
"""

import enum
import math
from functools import cached_property

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.errors import InputError

LONGEST_WARM_UP = 30
"""In `settle_s`. Air that is never steady still gets a baseline after this long."""
CLEARED = 0.7
"""Of `threshold`: the response below which the air is clean again."""
FALLEN, FALLEN_LASTING = 0.85, 0.5
"""Of the peak: the size below which a smell is fading. One that has lasted must fall further, since plumes dip."""
RETURNED = 0.25
"""Of `reach`: a response that has led this near to the air before a cleaner spell is only the end of that spell."""
PEAK_MEMORY = 40
"""In `rise_s`. The peak sinks towards the response this slowly, so a smell that weakens gradually has not ended."""
STALLED, STALL = 0.97, 10
"""A fading response has stalled if it takes over STALL times `rise_s` to fall to STALLED of its size."""
SMELL_OVER_DRIFT = 1.6
"""A first baseline that a shift of all sensors explains as well as a smell does must be this much further off."""


class AirSettings(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """What the tracker learnt from training recordings. Tuples have one entry an input."""

    noise: tuple[float, ...]
    """The least change that is surely not noise."""
    threshold: tuple[float, ...]
    """The response beyond which the air is not clean."""
    lag_s: tuple[float, ...]
    """The time constant of the rise: response + lag_s * slope is where the response is heading."""
    clean: tuple[float, ...]
    """The usual baseline in training."""
    patterns: tuple[tuple[float, ...], ...]
    """The mean response to each smell, scaled to a size of 1."""
    typical: float
    """The size of the response to a usual exposure."""
    spread: float
    """The standard deviation of a baseline among the training recordings."""
    pace: float
    """The size of the fastest change that is put down to weather, per second."""
    reach: float
    """The size of the largest change that is put down to weather that went unseen, during a smell or a gap."""
    rise_s: float
    smooth_s: float
    """The time constant of the `Smoother`."""
    settle_s: float
    """How long the levels must stay within `noise` to give a first baseline."""
    starts_clean: bool = False
    """Whether the first tick is the baseline, as it was in training recordings that began with the onset."""

    def __post_init__(self) -> None:
        rows = (self.noise, self.threshold, self.lag_s, *self.patterns)
        if not self.patterns or any(len(row) != len(self.clean) for row in rows):
            raise InputError("the baseline tracker needs each of its settings once for each channel")
        positive = (*self.noise, *self.threshold, self.typical, self.spread, self.pace, self.reach)
        if not all(1e-12 < number < 1e12 for number in (*positive, self.rise_s, self.smooth_s, self.settle_s)):
            raise InputError("the baseline tracker needs positive times and thresholds")
        if not np.abs([self.lag_s, self.clean, *self.patterns]).max() < 1e12:
            raise InputError("a number of the baseline tracker is out of range")

    @cached_property
    def _patterns(self) -> Floats:
        return np.array(self.patterns) / len(self.clean)

    def along_smell(self, change: Floats) -> float:
        """The size of a change along the smell that it is most like. It is negative for a change to cleaner air."""
        return max(self._patterns.dot(change).tolist())


class Air(enum.Enum):
    WARMING_UP = enum.auto()
    """There is no baseline yet."""
    REHEATING = enum.auto()
    """The board was reset. The baseline stands, but the heaters must settle."""
    CLEAN = enum.auto()
    SMELL = enum.auto()
    FADING = enum.auto()


def size_of(levels: Floats) -> float:
    """The root mean square."""
    return math.sqrt(levels.dot(levels) / len(levels))


class Smoother:
    """A first-order low-pass filter of the levels, and its slope per second."""

    def __init__(self, smooth_s: float, time_s: float, levels: Floats) -> None:
        self._smooth_s, self.time_s, self.level = smooth_s, time_s, levels
        self.step, self.step_s = np.zeros(len(levels)), smooth_s

    def add(self, time_s: float, levels: Floats) -> None:
        self.step_s, self.time_s = time_s - self.time_s, time_s
        self.step = (levels - self.level) * -math.expm1(-self.step_s / self._smooth_s)
        self.level = self.level + self.step

    @property
    def slope(self) -> Floats:
        return self.step / self.step_s


class AirTracker:
    """The state machine of `Air`. Give `add` the smoothed levels of each tick."""

    def __init__(self, settings: AirSettings) -> None:
        self.settings = settings
        self._noise, self._threshold = np.array(settings.noise), np.array(settings.threshold)
        self._clean = np.array(settings.clean)
        self.phase = Air.WARMING_UP
        self.since_s = math.nan
        """When the phase began."""
        self.baseline = self._clean
        self._home = self._clean  # follows clean air at the pace of weather; the baseline is never dirtier than this
        self.doubted = False
        """Whether the first baseline looked like a smell, and still does."""
        self.vouched = False
        """Whether the user has said that the air is clean."""
        self.response = self.residue = np.zeros(len(self._clean))
        """`residue` is what is left of earlier smells: the least response since, carried on at its rate of decay."""
        self.size = 0.0
        self.decay = 0.0
        """Of the residue, per second."""
        self._mark = 0.0  # the peak size in a smell; the size at `_mark_s` while it fades
        self._mark_s = self._clean_s = math.nan  # `_clean_s` is when the baseline last followed the air

    def add(self, smooth: Smoother, named: bool, lasting: bool = False) -> Air:
        """Take in one tick. `named` says that the present smell is recognised, so it cannot be weather.

        `lasting` says that it has had the same label for long.
        """
        now_s, level = smooth.time_s, smooth.level
        if self.phase is Air.WARMING_UP:
            self._warm_up(now_s, level)
            return self.phase
        if math.isnan(self.since_s):
            self.since_s = self._mark_s = now_s
        self.response = level - self.baseline
        self.size = size_of(self.response)
        excess = max((np.abs(self.response) / self._threshold).tolist())
        if self.phase is Air.CLEAN:
            self._in_clean_air(smooth, excess)
        elif self.phase is Air.REHEATING and now_s - self.since_s < self.settings.settle_s:
            self._mark = self.size
        elif excess < CLEARED:
            self.residue = self.response
            self._enter(Air.CLEAN, now_s)
            self._clean_s = now_s
        elif not named and now_s - self.since_s >= self.settings.settle_s and self._is_weather(now_s, level):
            home = self._home if self.settings.along_smell(level - self._home) < 0 else level
            self.adopt(now_s, level)
            self._home = home
        elif self.phase is Air.SMELL:
            self._in_smell(smooth, lasting)
        else:
            self._fade(smooth)
        return self.phase

    @property
    def peak(self) -> float:
        """The recent peak size of the present smell."""
        return self._mark

    def adopt(self, now_s: float, level: Floats) -> None:
        """Take these levels as clean air."""
        self.baseline = self._home = level
        self.response = self.residue = np.zeros(len(level))
        self.size, self._clean_s = 0.0, now_s
        self._enter(Air.CLEAN, now_s)

    def reheat(self) -> None:
        """Wait for the heaters, or for a channel that has come back, and keep the baseline."""
        self._enter(Air.WARMING_UP if self.phase is Air.WARMING_UP else Air.REHEATING, math.nan)

    def take_over(self, other: "AirTracker", shift: Floats) -> None:
        """Carry on from a tracker with other settings, whose levels for the same air are lower by `shift`."""
        self.baseline, self._home, self._clean_s = other.baseline + shift, other._home + shift, other._clean_s
        self.response, self.residue, self.size, self.vouched = other.response, other.residue, other.size, other.vouched
        self.doubted = other.doubted and self._smell_in_baseline() > CLEARED
        self._enter(other.phase, other.since_s)

    def _enter(self, phase: Air, now_s: float) -> None:
        self.phase, self.since_s, self._mark, self._mark_s = phase, now_s, self.size, now_s

    def _warm_up(self, now_s: float, level: Floats) -> None:
        if math.isnan(self.since_s):
            self.since_s, self._mark_s, self.baseline = now_s, now_s, level
        elif any((np.abs(level - self.baseline) > self._noise).tolist()):
            self._mark_s, self.baseline = now_s, level
        settle_s = self.settings.settle_s
        steady = self.settings.starts_clean or now_s - self._mark_s >= settle_s
        if steady or now_s - self.since_s >= LONGEST_WARM_UP * settle_s:
            self.adopt(now_s, level)
            self.doubted = not self.vouched and self._smell_in_baseline() > 1

    def _smell_in_baseline(self) -> float:
        """How far the baseline is from that of training towards a smell. Up to 1, drift explains it."""
        settings, offset = self.settings, self.baseline - self._clean
        along = settings.along_smell(offset)
        limit = max(settings.typical / 2, 2.5 * settings.spread)
        return along / limit / (1.0 if along > abs(offset.mean()) else SMELL_OVER_DRIFT)

    def _in_clean_air(self, smooth: Smoother, excess: float) -> None:
        now_s, level, settings = smooth.time_s, smooth.level, self.settings
        if excess > 1:
            self._enter(Air.FADING if self._is_cleaner(level) else Air.SMELL, now_s)
        elif now_s - self._clean_s >= settings.settle_s / 2:
            self._lower_residue(smooth)
            away, allowed = level - self._home, settings.pace * (now_s - self._clean_s)
            self._home = self._home + away * (allowed / max(size_of(away), allowed))
            target = level if settings.along_smell(level - self._home) < 0 else self._home
            self.baseline, self._clean_s = (self.baseline + target) / 2, now_s
            if self.doubted:
                self._home, self.doubted = self.baseline, self._smell_in_baseline() > CLEARED

    def _is_cleaner(self, level: Floats) -> bool:
        """Whether the air has changed away from every smell, by a little or towards the clean air of training."""
        if self.settings.along_smell(self.response) >= 0:
            return False
        nearer = size_of(level - self._clean) < size_of(self.baseline - self._clean)
        return nearer or self.size < self.settings.reach

    def _is_weather(self, now_s: float, level: Floats) -> bool:
        """Whether weather could have brought the levels here since the air was last clean."""
        if self.phase is not Air.REHEATING and self._is_cleaner(level):
            return True
        allowed = min(self.settings.pace * (now_s - self._clean_s), self.settings.reach)
        return size_of(level - self._home) < max(allowed, min(RETURNED * self.settings.reach, self.size / 2))

    def _in_smell(self, smooth: Smoother, lasting: bool) -> None:
        if self.decay:
            self.residue = self.residue * math.exp(-self.decay * smooth.step_s)
        sunk = (self._mark - self.size) * math.exp(-smooth.step_s / (PEAK_MEMORY * self.settings.rise_s))
        self._mark = self.size + max(sunk, 0.0)
        if self.size < (FALLEN_LASTING if lasting else FALLEN) * self._mark:
            self.residue, self.decay = self.response, 0.0
            self._enter(Air.FADING, smooth.time_s)

    def _fade(self, smooth: Smoother) -> None:
        now_s, settings = smooth.time_s, self.settings
        if self.phase is Air.FADING:
            self._lower_residue(smooth)
            if self.residue is not self.response and self._is_new_smell(self.response - self.residue):
                self._enter(Air.SMELL, now_s)
                return
        if self.size < STALLED * self._mark:
            self._mark, self._mark_s = self.size, now_s
        elif now_s - self._mark_s >= STALL * settings.rise_s and (
            self.size > settings.reach or self.phase is Air.REHEATING
        ):
            self.residue = np.zeros(len(self.response))
            self._enter(Air.SMELL, now_s)

    def _is_new_smell(self, rise: Floats) -> bool:
        return any((np.abs(rise) > self._threshold).tolist()) and self.settings.along_smell(rise) > 0

    def _lower_residue(self, smooth: Smoother) -> None:
        lower = np.abs(self.response) <= np.abs(self.residue)
        falling = all(lower.tolist())
        self.residue = self.response if falling else np.where(lower, self.response, self.residue)
        if falling and self.size > 0:
            decay = -float(self.response.dot(smooth.step)) / (smooth.step_s * len(lower) * self.size**2)
            self.decay += (min(max(decay, 0.0), 1 / self.settings.rise_s) - self.decay) / 3
