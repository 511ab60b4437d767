"""Follows clean air and the smells in it, tick by tick, in constant memory.

The baseline follows weather and drift but never a smell. It can move towards cleaner air at once, and towards dirtier
air only at the pace of weather, and only while the air is clean. The *size* of a vector of levels is its root mean
square over the inputs.
"""

import math
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats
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
WEATHER = 0.4
"""Weather can shift all the levels together by this much, whatever training saw."""
REFERENCE_S = 3 * 86_400.0
"""The time constant with which the reference follows the baseline: long against a smell, and short against ageing."""
HOLE, JUMP = 5, 0.25
"""The heaters are taken to have cooled after a wait of HOLE times the one before, and of over `settle_s`, in which the
levels have moved by JUMP of a typical response."""
HOLDING = 0.9
"""A response is fading, and changing its pattern, if it is heading for less than this share of itself."""

Air = Literal["warming-up", "reheating", "clean", "smell", "fading"]
"""While `warming-up` there is no baseline yet. While `reheating`, after a reset, it stands but the heaters settle."""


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
    """The time constant of the low-pass filter."""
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

    @property
    def drift_limit(self) -> float:
        """How far towards a smell a first baseline may be from that of training."""
        return max(self.typical / 2, 2.5 * self.spread)

    def along_smell(self, change: Floats) -> float:
        """The size of a change along the smell that it is most like. It is negative for a change to cleaner air."""
        return max(self._patterns.dot(change).tolist())


def size_of(levels: Floats) -> float:
    """The root mean square."""
    return math.sqrt(levels.dot(levels) / len(levels))


def holds(heading: Floats, response: Floats) -> Bools:
    """Return whether each response (..., inputs) is rising or steady, given where it is heading."""
    return (heading * response).sum(axis=-1) >= HOLDING * (response * response).sum(axis=-1)


class AirTracker:
    """The state machine of `Air`. Give `add` the levels of each tick."""

    def __init__(self, settings: AirSettings) -> None:
        self.settings = settings
        self._noise, self._threshold = np.array(settings.noise), np.array(settings.threshold)
        self._highest = max(settings.threshold)
        self._clean, self.lag_s = np.array(settings.clean), np.array(settings.lag_s)
        self.level, self.step = self._clean, np.zeros(len(self._clean))
        """The levels after a first-order low-pass filter, and their latest change."""
        self.time_s, self.step_s = math.nan, settings.smooth_s
        self.phase: Air = "warming-up"
        self.since_s = math.nan
        """When the phase began."""
        self.baseline = self._clean
        self._home = self._clean  # follows clean air at the pace of weather; the baseline is never dirtier than this
        self._reference = self._clean  # the clean air of the last few days, or else of training
        self.doubted = False
        """Whether the baseline looks like a smell: one that was there at the start, or has built up over hours."""
        self.vouched = False
        """Whether the user has said that the air is clean."""
        self.response = self.residue = np.zeros(len(self._clean))
        """`residue` is what is left of earlier smells: the least response since, carried on at its rate of decay."""
        self.size = 0.0
        self.decay = 0.0
        """Of the residue, per second."""
        self.peak = 0.0
        """The recent peak size of a smell; while it fades, the size at `_peak_s`."""
        self._peak_s = self._clean_s = math.nan  # `_clean_s` is when the baseline last followed the air
        self._weather_s = -math.inf  # when a response was last compared with what weather can do

    def add(self, now_s: float, levels: Floats, named: bool, lasting: bool = False) -> Air:
        """Take in one tick. `named` says that the present smell is recognised, so it cannot be weather.

        `lasting` says that it has had the same label for long.
        """
        settings, usual_s = self.settings, self.step_s
        if math.isnan(self.time_s):
            self.time_s, self.level = now_s - usual_s, levels
        self.step_s, self.time_s = now_s - self.time_s, now_s
        self.step = (levels - self.level) * -math.expm1(-self.step_s / settings.smooth_s)
        self.level = self.level + self.step
        hole = self.step_s > settings.settle_s and self.step_s > HOLE * usual_s
        if hole and size_of(self.step) > JUMP * settings.typical:
            self.reheat()
        if self.phase == "warming-up":
            self._warm_up(now_s, self.level)
            return self.phase
        if math.isnan(self.since_s):
            self.since_s = self._peak_s = now_s
        self.response = self.level - self.baseline
        self.size = size_of(self.response)
        # Some input is at least as far out as the size, so a strong smell needs no look at each.
        excess = math.inf if self.size > self._highest else max((np.abs(self.response) / self._threshold).tolist())
        settled = now_s - self.since_s >= settings.settle_s
        if self.phase == "clean":
            if excess > 1:
                self._enter("fading" if self._is_cleaner() else "smell", now_s)
            elif now_s - self._clean_s >= settings.settle_s / 2:
                self._follow_clean_air(now_s, self.level)
        elif self.phase == "reheating" and not settled:
            self.peak = self.size
        elif excess < CLEARED:
            self.residue, self._clean_s = self.response, now_s
            self._enter("clean", now_s)
        elif not named and settled and self._is_weather(now_s):
            self._adopt(keep_home=settings.along_smell(self.level - self._home) < 0)
        elif self.phase == "smell":
            self._in_smell(lasting)
        else:
            self._fade()
        return self.phase

    def heading(self) -> Floats:
        """Return where the response is heading. The slope is that of half a step ago, so the response is too."""
        return self.response + self.step * (self.lag_s / self.step_s - 0.5)

    def mark_clean(self, at_once: bool) -> None:
        """Take the user's word that the air is clean: `at_once`, or else for the first baseline."""
        self.vouched, self.doubted = True, False
        if at_once:
            self._adopt()
        self._reference = self.baseline

    def reheat(self) -> None:
        """Wait for the heaters, or for a channel that has come back, and keep the baseline."""
        self._enter("warming-up" if self.phase == "warming-up" else "reheating", math.nan)

    def take_over(self, other: "AirTracker", shift: Floats) -> None:
        """Carry on from a tracker with other settings, whose levels for the same air are lower by `shift`."""
        self.time_s, self.level = other.time_s, other.level + shift
        self.baseline, self._home, self._clean_s = other.baseline + shift, other._home + shift, other._clean_s
        self.response, self.residue, self.size, self.vouched = other.response, other.residue, other.size, other.vouched
        self.doubted = other.doubted and self._smell_in_baseline() > CLEARED * self.settings.drift_limit
        if other.phase != "warming-up" and not self.doubted:
            self._reference = self.baseline
        self._enter(other.phase, other.since_s)

    def _adopt(self, keep_home: bool = False) -> None:
        """Take the present levels as clean air."""
        self.baseline, self._clean_s = self.level, self.time_s
        self._home = self._home if keep_home else self.baseline
        self.response = self.residue = np.zeros(len(self.baseline))
        self.size = 0.0
        self._enter("clean", self._clean_s)

    def _enter(self, phase: Air, now_s: float) -> None:
        self.phase, self.since_s, self.peak, self._peak_s = phase, now_s, self.size, now_s

    def _warm_up(self, now_s: float, level: Floats) -> None:
        if math.isnan(self.since_s):
            self.since_s, self._peak_s, self.baseline = now_s, now_s, level
        elif any((np.abs(level - self.baseline) > self._noise).tolist()):
            self._peak_s, self.baseline = now_s, level
        settle_s = self.settings.settle_s
        steady = self.settings.starts_clean or now_s - self._peak_s >= settle_s
        if steady or now_s - self.since_s >= LONGEST_WARM_UP * settle_s:
            self._adopt()
            self.doubted = not self.vouched and self._smell_in_baseline() > self.settings.drift_limit
            self._reference = self._clean if self.doubted else level

    def _smell_in_baseline(self) -> float:
        """Return how far the baseline is from the reference towards a smell."""
        offset = self.baseline - self._reference
        along = self.settings.along_smell(offset)
        return along if along > abs(offset.sum()) / len(offset) else along / SMELL_OVER_DRIFT

    def _follow_clean_air(self, now_s: float, level: Floats) -> None:
        settings, elapsed_s = self.settings, now_s - self._clean_s
        self._lower_residue()
        away, allowed = level - self._home, settings.pace * elapsed_s
        self._home = self._home + away * (allowed / max(size_of(away), allowed))
        target = level if settings.along_smell(level - self._home) < 0 else self._home
        self.baseline, self._clean_s = (self.baseline + target) / 2, now_s
        if self.doubted:
            self._home = self.baseline

    def review_baseline(self, elapsed_s: float) -> None:
        """Doubt a baseline that has crept towards a smell further than weather takes it. Call it now and then."""
        limit = CLEARED * self.settings.drift_limit if self.doubted else max(self.settings.drift_limit, WEATHER)
        self.doubted = self._smell_in_baseline() > limit
        if not self.doubted:
            self._reference = self._reference + (self.baseline - self._reference) * min(elapsed_s / REFERENCE_S, 1.0)

    def _is_cleaner(self) -> bool:
        """Return whether the air has changed away from every smell, by a little or towards the air of training."""
        if self.settings.along_smell(self.response) >= 0:
            return False
        nearer = size_of(self.level - self._clean) < size_of(self.baseline - self._clean)
        return nearer or self.size < self.settings.reach

    def _is_weather(self, now_s: float) -> bool:
        """Return whether weather could have brought the levels here. It is slow, so this is not tried at each tick."""
        if now_s - self._weather_s < self.settings.settle_s / 2:
            return False
        self._weather_s = now_s
        if self.phase != "reheating" and self._is_cleaner():
            return True
        allowed = min(self.settings.pace * (now_s - self._clean_s), self.settings.reach)
        return size_of(self.level - self._home) < max(allowed, min(RETURNED * self.settings.reach, self.size / 2))

    def _in_smell(self, lasting: bool) -> None:
        if self.decay:
            self.residue = self.residue * math.exp(-self.decay * self.step_s)
        sunk = (self.peak - self.size) * math.exp(-self.step_s / (PEAK_MEMORY * self.settings.rise_s))
        self.peak = self.size + max(sunk, 0.0)
        if self.size < (FALLEN_LASTING if lasting else FALLEN) * self.peak:
            self.residue, self.decay = self.response, 0.0
            self._enter("fading", self.time_s)

    def _fade(self) -> None:
        now_s, settings = self.time_s, self.settings
        if self.phase == "fading":
            self._lower_residue()
            if self.residue is not self.response and self._is_new_smell(self.response - self.residue):
                self._enter("smell", now_s)
                return
        if self.size < STALLED * self.peak:
            self.peak, self._peak_s = self.size, now_s
        elif now_s - self._peak_s >= STALL * settings.rise_s and (
            self.size > settings.reach or self.phase == "reheating"
        ):
            self.residue = np.zeros(len(self.response))
            self._enter("smell", now_s)

    def _is_new_smell(self, rise: Floats) -> bool:
        return any((np.abs(rise) > self._threshold).tolist()) and self.settings.along_smell(rise) > 0

    def _lower_residue(self) -> None:
        lower = np.abs(self.response) <= np.abs(self.residue)
        falling = all(lower.tolist())
        self.residue = self.response if falling else np.where(lower, self.response, self.residue)
        if falling and self.size > 0:
            decay = -float(self.response.dot(self.step)) / (self.step_s * len(lower) * self.size**2)
            self.decay += (min(max(decay, 0.0), 1 / self.settings.rise_s) - self.decay) / 3
