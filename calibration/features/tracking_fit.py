"""Measures the responses in training recordings, and finds the baseline tracker's settings from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from calibration.arrays import Bools, Floats, Ints
from calibration.data.exposures import Exposure
from calibration.features.extraction import exposure_baseline
from calibration.features.onset import Thresholds
from calibration.features.running import SMOOTHING, in_ticks, rise_s, sizes_of, smell_features
from calibration.features.tracking import AirSettings

WEAK_QUANTILE = 0.2
"""A *weak* response is this quantile of the weakest smell's."""
THRESHOLD = 0.2
"""Of a weak response. Blanks can raise it to `REACH`."""
REACH = 0.5
"""Of a weak response: more than this is never put down to weather."""
WEATHER_PER_HOUR = 0.1
"""Daily swings of humidity and temperature move ln R of a MOX sensor by less than this."""
LEAST_SPREAD = 0.03
PORTABLE_GAP = 0.8
"""Between patterns. Gains that differ by 20%, as between boards, move one half of this way once in 40 times."""
OFF_GRID = 1 - 1e-4
"""Shortens the times that the engine's waits are multiples of. Were a wait a whole number of samples, rounding would
decide when it ends, and Python and C would differ."""


@dataclass(frozen=True, eq=False)
class Trace:
    """One exposure as the live engine sees it: a row for each tick from the onset to the end."""

    time_s: Floats
    """Since the onset."""
    response: Floats
    """At the middle of each step of the tracker's filter, where the slope belongs."""
    slope: Floats
    baseline: Floats

    @classmethod
    def of(cls, exposure: Exposure, levels: Floats, tick_s: float, baseline_s: float) -> "Trace":
        """Return the trace of an exposure with these finite levels."""
        baseline, time_s = exposure_baseline(exposure, levels, baseline_s), exposure.recording.time_s
        rows = slice(max(exposure.exposed.start - 1, 0), exposure.exposed.stop)
        time_s, ticks = in_ticks(time_s[rows] - exposure.start_s, levels[rows] - baseline, tick_s)
        step_s = np.diff(time_s, prepend=time_s[0] - tick_s)[:, None]
        # The tracker's low-pass filter as a prefix scan. What is over 32 ticks old has faded to nothing.
        kept = np.exp(-step_s / tick_s)
        level = (1 - kept) * ticks
        for reach in (1, 2, 4, 8, 16):
            level[reach:] += kept[reach:] * level[:-reach]
            kept[reach:] *= kept[:-reach]
        step = np.diff(level, axis=0, prepend=0.0)
        return cls(time_s, level - step / 2, step / step_s, baseline)

    def heading(self, air: AirSettings) -> Floats:
        """Return where the response is heading."""
        return self.response + np.array(air.lag_s) * self.slope

    @cached_property
    def peak(self) -> Floats:
        """The response at its largest."""
        return self.response[sizes_of(self.response).argmax()]

    @cached_property
    def rise_s(self) -> float:
        return rise_s(self.time_s, self.response)

    @cached_property
    def lag_sums(self) -> Floats:
        """The centred sums of response * slope and of slope * slope past the steepest point, (2, inputs)."""
        past = slice(min(sizes_of(self.slope).argmax() + 1, len(self.time_s) - 1), None)
        response, slope = (part[past] - part[past].mean(axis=0) for part in (self.response, self.slope))
        return np.array([(response * slope).sum(axis=0), (slope * slope).sum(axis=0)])


def fit_air(traces: Sequence[Trace], labels: Ints, blank: Bools, onset: Thresholds, tick_s: float) -> AirSettings:
    """Return the tracker's settings for these exposures, of which those marked `blank` are clean air."""
    peaks, baselines = np.array([t.peak for t in traces]), np.array([t.baseline for t in traces])
    # A class that moves nothing, such as sugar, must not make the nose listen to its own noise.
    clear = (np.abs(peaks) / onset.onset).max(axis=1) > 2
    smells = [own for own in (labels == k for k in np.unique(labels[~blank])) if clear[own].mean() > 0.5]
    smells = smells or [np.ones(len(labels), bool)]
    smelt, sizes = np.any(smells, axis=0), sizes_of(peaks)
    sniffs = [trace for trace, keep in zip(traces, smelt, strict=True) if keep]
    usual_rise_s = OFF_GRID * max(float(np.median([trace.rise_s for trace in sniffs])), tick_s)
    weak = min(float(np.quantile(sizes[own], WEAK_QUANTILE)) for own in smells)
    blanks = 1.5 * np.quantile(np.abs(peaks[blank]), 0.9, axis=0) if blank.any() else 0.0
    means, least = (
        np.array([peaks[own].mean(axis=0) for own in smells]),
        np.clip(blanks, THRESHOLD * weak, REACH * weak),
    )
    clean, typical = np.median(baselines, axis=0), float(np.median(sizes[smelt]))
    air = air_settings(onset, clean, baselines.std(axis=0), means, typical, weak, least)
    # Past its steepest point, a first-order rise holds response + lag * slope constant.
    covariance, variance = np.sum([trace.lag_sums for trace in sniffs], axis=0)
    lag_s = (-covariance / (variance + 1e-30)).clip(0, 4 * usual_rise_s)
    return replace(air, lag_s=tuple(lag_s.tolist()), rise_s=usual_rise_s, smooth_s=tick_s)


def air_settings(
    onset: Thresholds,
    clean: Floats,
    spreads: Floats,
    smells: Floats,
    typical: float,
    weak: float,
    least: Floats | float,
) -> AirSettings:
    """Return the tracker's settings, with no lag and the times of the onset detector.

    `smells` holds the mean response to each, and `least` is the least that `threshold` may be.
    """
    typical, spread = max(typical, min(onset.onset)), max(float(sizes_of(spreads)), LEAST_SPREAD)
    threshold = np.maximum(onset.onset, least)
    return AirSettings(
        noise=onset.onset,
        threshold=tuple(threshold.tolist()),
        lag_s=(0.0,) * len(clean),
        clean=tuple(clean.tolist()),
        patterns=tuple(map(tuple, smell_features(smells)[:, :-1].tolist())),
        typical=typical,
        spread=spread,
        pace=max(WEATHER_PER_HOUR, min(1.5 * spread, typical / 4)) / 3600,
        reach=max(REACH * weak, 2 * float(np.median(threshold))),
        rise_s=onset.track_s / 2,
        smooth_s=SMOOTHING * onset.track_s,
        settle_s=onset.track_s,
    )


def portable(responses: dict[str, Floats]) -> tuple[str, ...]:
    """Return the smells whose pattern is far from that of every other."""
    if len(responses) < 2:
        return tuple(responses)
    patterns = smell_features(np.array(list(responses.values())))[:, :-1]
    gaps = np.linalg.norm(patterns[:, None] - patterns, axis=2) + np.diag([np.inf] * len(patterns))
    return tuple(name for name, gap in zip(responses, gaps.min(axis=1), strict=True) if gap >= PORTABLE_GAP)
