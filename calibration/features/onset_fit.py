"""Fits the onset detector's thresholds, and runs it on whole recordings."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import DAY_S, Dataset, Exposure
from calibration.data.levels import Levels
from calibration.data.segments import unbroken_runs
from calibration.features.activity import fit_activity
from calibration.features.extraction import Recipe
from calibration.features.onset import PLATEAU, STEADY, Detector, Phase, Thresholds
from calibration.features.running import SMOOTHING, Trend, rise_s
from calibration.quality.faults import FULL_SCALES, ReadingCheck, extremes

ToLevels = Callable[[Floats], Floats]

MAX_EXPOSURES = 64
"""Thresholds are medians, which more exposures than this hardly move."""
MAX_RUNS = 256
NOISE_MARGIN = 4.0
"""A steady level stays within this many root-mean-square changes of clean air."""
MIN_AIR_SAMPLES = 4
AGREEMENT = 0.95
"""A channel has a direction if this share of its responses go that way."""
FLOOR_SHARE = 0.05
"""Of the lowest training reading. An unplugged sensor reads a few counts, not always none."""


@dataclass(frozen=True)
class _Sniff:
    """An exposure's finite levels up to its end, with the onset at time 0."""

    time_s: Floats
    levels: Floats
    readings: Floats
    """Raw, because a stuck sensor's level still moves with the humidity that is taken off it."""

    @property
    def air(self) -> int:
        return int(self.time_s.searchsorted(0.0))

    @property
    def response(self) -> Floats:
        return self.levels[self.air :] - self.levels[self.air // 2 : max(self.air, 1)].mean(axis=0)

    def signs(self, onset: Floats) -> Floats:
        """Which way each level first passes its threshold; 0 if it never does."""
        response = self.response
        passed = np.abs(response) > onset
        rows, ever = passed.argmax(axis=0), passed.any(axis=0)
        return np.sign(response[rows, np.arange(len(rows))]) * ever


def fit_onset_thresholds(dataset: Dataset, recipe: Recipe) -> Thresholds:
    """Thresholds between what the clean air does and what the responses do. Labels play no part."""
    to_levels, columns = recipe.levels(dataset.channels), Levels(recipe.inputs, dataset.channels).columns
    usable = [exposure for exposure in dataset.exposures if exposure.exposed.stop > exposure.exposed.start]
    sniffs = []
    # Drawn at random: labels often take turns, and then every k-th exposure can be of one gas.
    for exposure in (usable[row] for row in np.random.default_rng(0).permutation(len(usable))[:MAX_EXPOSURES]):
        time_s, readings = (
            a[: exposure.exposed.stop] for a in (exposure.recording.time_s, exposure.recording.readings)
        )
        sniffs.append(_Sniff(time_s - exposure.start_s, filled(to_levels(readings)), readings[:, columns]))
    floor, full_scale = zip(*_rails(dataset, ReadingCheck(dataset.channels, columns.tolist())), strict=True)
    activity = None
    if not has_clean_air(dataset):
        runs = unbroken_runs(dataset, np.arange(len(dataset.exposures)))
        drawn = np.random.default_rng(0).permutation(len(runs))[:MAX_RUNS]
        activity = fit_activity(run_levels(dataset, runs[k], to_levels) for k in drawn)
    return msgspec.structs.replace(_fit(sniffs), floor=floor, full_scale=full_scale, activity=activity)


def has_clean_air(dataset: Dataset) -> bool:
    """Return whether most exposures have clean air before their onset."""
    return bool(np.mean([exposure.clean_air.stop > 0 for exposure in dataset.exposures]) > 0.5)


def run_levels(dataset: Dataset, run: list[int], to_levels: ToLevels) -> tuple[Floats, Floats]:
    """Return the times and the finite levels of these exposures, one after another."""
    recordings = [dataset.exposures[row].recording for row in run]
    readings = np.concatenate([recording.readings for recording in recordings])
    return np.concatenate([recording.time_s for recording in recordings]), filled(to_levels(readings))


def _rails(dataset: Dataset, check: ReadingCheck) -> Iterator[tuple[float | None, float | None]]:
    """Where no circuit says what the rails are, the range of the readings does."""
    ranges = np.concatenate([extremes(exposure.recording.readings) for exposure in dataset.exposures])
    lows, highs = (ends.tolist() for ends in extremes(ranges[:, check.columns]))
    for low, high, known, counts in zip(lows, highs, check.meter.low > -np.inf, check.may_be_counts, strict=True):
        # Readings that come near zero in any case may well reach it.
        floor = FLOOR_SHARE * low if low > FLOOR_SHARE * high and not known else None
        yield floor, min((top for top in FULL_SCALES if top >= high), default=None) if counts else None


def _fit(sniffs: Sequence[_Sniff]) -> Thresholds:
    steps_s = np.concatenate([np.diff(sniff.time_s) for sniff in sniffs])
    interval_s = float(np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else 1.0
    aired = [sniff for sniff in sniffs if sniff.air >= MIN_AIR_SAMPLES]
    # Slow enough to see a response rise, yet quick enough to warm up within the clean air that the user records.
    track_s = max(2 * float(np.median([rise_s(s.time_s[s.air :], s.response) for s in sniffs])), 8 * interval_s)
    if airs_s := [-s.time_s[0] for s in aired or sniffs if s.air >= 2]:
        track_s = max(min(track_s, float(np.quantile(airs_s, 0.25)) / 2), interval_s)

    in_air, in_gas = zip(*(_changes(sniff, track_s) for sniff in aired or sniffs), strict=True)
    peaks = np.array([np.abs(change).max(axis=0, initial=0.0) for change in in_gas])
    if aired:
        noise = np.median([np.sqrt((change**2).sum(axis=0) / max(len(change), 1)) for change in in_air], axis=0)
        noise = np.maximum(noise, np.median([_adc_step(s.levels[: s.air]) for s in aired], axis=0) / NOISE_MARGIN)
    else:
        smoothed = math.sqrt(min(1.0, interval_s / (2 * SMOOTHING * track_s)))
        # Even three samples of air say more than a sparsely sampled response, whose bend passes for noise.
        noise = np.median([_scatter(s.levels[: s.air if s.air >= 3 else None]) for s in sniffs], axis=0) * smoothed
    # A channel that happened to be still in training must not fire on a change that is nothing beside a response.
    least = np.maximum(noise * NOISE_MARGIN / STEADY, max(0.02 * np.median(peaks.max(axis=1)), 1e-4))
    # Where even weak responses clear the noise with room to spare, share that room between misses and false alarms.
    room = float(np.quantile((peaks / least).max(axis=1), 0.1))
    onset = least * max(1.0, math.sqrt(room) / 2)

    # A quiet ADC repeats itself for as long as the air is still, so only a lively channel can be judged quickly.
    still_s = np.max([_longest_still_s(sniff) for sniff in sniffs], axis=0) + interval_s
    air_s = float(np.median([-sniff.time_s[0] for sniff in sniffs]))
    lively = still_s < max(track_s, 10 * interval_s, 0.75 * air_s)
    flat_s = np.where(lively, np.maximum(10 * still_s, 2 * track_s), DAY_S)
    signs = np.array([sniff.signs(onset) for sniff in sniffs])
    up, down = (signs > 0).sum(axis=0), (signs < 0).sum(axis=0)
    direction = np.where(np.maximum(up, down) >= AGREEMENT * (up + down), np.sign(up - down), 0)
    length_s = float(np.median([sniff.time_s[-1] for sniff in sniffs]))
    return Thresholds(
        onset=tuple(onset.tolist()),
        direction=tuple(direction.tolist()),
        flat_s=tuple(flat_s.tolist()),
        floor=(None,) * len(onset),
        full_scale=(None,) * len(onset),
        track_s=track_s,
        hold_s=max(length_s, 4 * track_s) / PLATEAU,
    )


def _changes(sniff: _Sniff, track_s: float) -> tuple[Floats, Floats]:
    """The detector's statistic in the last of the clean air, and in the first of the response."""
    rows = slice(*sniff.time_s.searchsorted([-4 * track_s, 4 * track_s]))
    if rows.stop - rows.start < 2:
        rows = slice(None)
    time_s, levels = _block_means(sniff.time_s[rows], sniff.levels[rows], SMOOTHING * track_s / 2)
    trend = Trend(track_s)
    changes = np.array([trend.add(*sample) for sample in zip(time_s.tolist(), levels, strict=True)])
    air = int(time_s.searchsorted(0.0))
    return changes[1:air], changes[air:]


def _block_means(time_s: Floats, levels: Floats, block_s: float) -> tuple[Floats, Floats]:
    """Means over blocks too short for the detector to tell from the samples themselves."""
    starts = np.flatnonzero(np.diff(np.floor(time_s / block_s), prepend=-np.inf))
    counts = np.diff(starts, append=len(time_s))
    return time_s[starts + counts - 1], np.add.reduceat(levels, starts) / counts[:, None]


def filled(levels: Floats) -> Floats:
    """Each missing level replaced by the one before it; at the start, by the first one known."""
    known = np.isfinite(levels)
    if known.all():
        return levels
    rows = np.maximum.accumulate(np.where(known, np.arange(len(levels))[:, None], known.argmax(axis=0)), axis=0)
    return np.nan_to_num(np.take_along_axis(levels, rows, axis=0), posinf=0.0, neginf=0.0)


def _adc_step(levels: Floats) -> Floats:
    steps = np.abs(np.diff(levels, axis=0))
    return np.nan_to_num(np.where(steps > 0, steps, np.inf).min(axis=0), posinf=0.0)


def _scatter(levels: Floats) -> Floats:
    """The standard deviation of white noise, from second differences, which a smooth response hardly moves."""
    if len(levels) < 3:
        return np.zeros(levels.shape[1])
    return np.abs(np.diff(levels, 2, axis=0)).mean(axis=0) * math.sqrt(math.pi / 12)


def _longest_still_s(sniff: _Sniff) -> Floats:
    time_s = sniff.time_s[:, None]
    changed = np.diff(sniff.readings, axis=0, prepend=np.nan) != 0
    return (time_s - np.maximum.accumulate(np.where(changed, time_s, -np.inf), axis=0)).max(axis=0)


def detected_onset(exposure: Exposure, to_levels: ToLevels, thresholds: Thresholds) -> float | None:
    """Return when the detector fires. None if the response is too small, or the clean air too unsteady."""
    recording = exposure.recording
    # Older air has faded from the slow mean.
    rows = slice(int(recording.time_s.searchsorted(exposure.start_s - 6 * thresholds.track_s)), exposure.exposed.stop)
    levels = filled(to_levels(recording.readings[rows]))
    detector, before = Detector(thresholds), Phase.WARMING_UP
    if exposure.clean_air.stop == 0 and len(levels):
        # The first sample is the baseline, so it stands in for the clean air that the gateway will have seen.
        for time_s in recording.time_s[0] - thresholds.track_s * np.linspace(2, SMOOTHING, 16):
            before = detector.add(time_s, levels[0])
    for time_s, sample in zip(recording.time_s[rows].tolist(), levels, strict=True):
        phase = detector.add(time_s, sample)
        if before is Phase.RESPONDING and phase is not Phase.CLEAN_AIR:
            # A mark may be a little late, but what fires long before it is something else in the air.
            return detector.onset_s if detector.onset_s > exposure.start_s - thresholds.track_s else None
        before = phase
    return None


def with_detected_onsets(dataset: Dataset, recipe: Recipe, thresholds: Thresholds) -> Dataset:
    """Return the data set as a stream would show it: each exposure that the detector finds starts when it fires."""
    to_levels, exposures = recipe.levels(dataset.channels), []
    for exposure in dataset.exposures:
        if (onset_s := detected_onset(exposure, to_levels, thresholds)) is not None:
            end_s = None if exposure.end_s is None else exposure.end_s + max(onset_s - exposure.start_s, 0.0)
            exposure = replace(exposure, onset_s=onset_s, end_s=end_s)
        exposures.append(exposure)
    return replace(dataset, exposures=tuple(exposures))


def find_exposures(time_s: Floats, levels: Floats) -> list[tuple[float, float | None]]:
    """The onset and end of each exposure in a recording with no marks. The end is None if the response never falls.

    The first response stands in for training data, so the recording must start in clean air; if not, none is found.
    """
    if len(time_s) < 3 * MIN_AIR_SAMPLES or time_s[-1] <= time_s[0] or levels.shape[1] == 0:
        return []
    levels = _without_loud_noise(filled(levels))
    first = _first_sniff(*_block_means(time_s, levels, (time_s[-1] - time_s[0]) / 4096))
    if first is None:
        return []
    thresholds = _fit([first])
    time_s, levels = _block_means(time_s, levels, SMOOTHING * thresholds.track_s)
    detector, before, starts = Detector(thresholds), Phase.WARMING_UP, []
    for row, sample in enumerate(zip(time_s.tolist(), levels, strict=True)):
        phase = detector.add(*sample)
        if before is Phase.CLEAN_AIR and phase is Phase.RESPONDING:
            starts.append(row)
        elif before is Phase.RESPONDING and phase is Phase.CLEAN_AIR and starts[-1:] == [row - 1]:
            starts.pop()
        before = phase
    scaled = levels / thresholds.onset
    stops = [*starts[1:], len(time_s)]
    spans = [_span(time_s[:stop], scaled[:stop], start) for start, stop in zip(starts, stops, strict=False)]
    return [span for span in spans if span]


def _without_loud_noise(levels: Floats) -> Floats:
    """The channels other than those that hold only noise, and enough of it to drown the response of the rest."""
    noise, spread = np.diff(levels, axis=0).std(axis=0) / np.sqrt(2), levels.std(axis=0)
    only_noise = noise > 0.7 * spread
    return (
        levels[:, ~only_noise | (noise < 0.25 * spread[~only_noise].max(initial=0.0))]
        if not only_noise.all()
        else levels
    )


def _first_sniff(time_s: Floats, levels: Floats) -> _Sniff | None:
    """The first response, roughly marked, if a flat stretch comes before it."""
    # Medians of three, so that one glitch is not taken for the response.
    calm = np.median([levels[:-2], levels[1:-1], levels[2:]], axis=0) if len(levels) > 2 else levels
    distance = np.abs(calm - calm[:MIN_AIR_SAMPLES].mean(axis=0)).sum(axis=1)
    risen = int(np.argmax(distance > 0.25 * distance.max()))
    if risen <= MIN_AIR_SAMPLES:
        return None
    floor = np.median(distance[:risen])
    air = int(np.flatnonzero(distance[:risen] <= floor + 0.02 * distance.max())[-1]) + 1
    if air < MIN_AIR_SAMPLES or floor > 0.06 * distance.max():
        return None
    stop = risen + int(np.argmax(np.append(distance[risen:] < np.maximum.accumulate(distance[risen:]) / 2, True)))
    return _Sniff(time_s[: stop + 1] - time_s[air], levels[: stop + 1], levels[: stop + 1])


def _span(time_s: Floats, scaled: Floats, fired: int) -> tuple[float, float | None] | None:
    """From where the response leaves the baseline to where it turns back. `scaled` is in onset thresholds."""
    lead = max(fired - round(1 / SMOOTHING), 0)
    response = np.abs(scaled[lead:] - np.median(scaled[lead // 2 : lead + 1], axis=0))
    total = response.sum(axis=1)
    if response.max() < 3:
        return None
    quiet = np.flatnonzero(response[: fired - lead].max(axis=1) < STEADY)
    onset = lead + (quiet[-1] + 1 if len(quiet) else 0)
    end = lead + np.flatnonzero(total >= 0.97 * total.max())[-1]
    if end < onset:
        return None
    return float(time_s[onset]), float(time_s[end]) if total[-1] < 0.9 * total.max() else None
