"""The sensors: signal against noise, baselines that wander, and valid readings that no working sensor would give."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import Dataset
from calibration.data.labels import by_label
from calibration.data.levels import Levels
from calibration.diagnosis.finding import Finding
from calibration.features.recipes import choose_inputs
from calibration.quality.faults import FULL_SCALES, MIN_FLAT_SAMPLES, ReadingCheck, extremes
from calibration.response.responses import CLEAR_OF_NOISE, MIN_AIR_SAMPLES, Responses, part_means, sensor_means
from calibration.response.sensitivity import largest_response, signal_to_noise, weak_sensors
from calibration.wording import counted, listed

MIN_DRIFT = 0.1
MAX_DRIFT_SHARE = 0.5
"""How far a baseline may move between exposures, as a share of the sensor's largest response."""
MAX_CREEP_SHARE = 0.2
"""How far it may move within one stretch of clean air, as a share of the array's usual response."""
SAMPLED_EXPOSURES = 300
MIN_SILENT_SHARE = 0.1
MIN_PEERS = 5
LONE_CORRELATION = 0.3
USUAL_CORRELATION = 0.9


class SensorSummary(msgspec.Struct, frozen=True):
    """Sizes are on the scale of ln(R / R0); None where the data cannot tell."""

    sensor: str
    response: float
    """The mean for the label that moves it most."""
    noise: float | None
    signal_to_noise: float | None
    baseline_drift: float | None
    """From the 5th to the 95th percentile of its baselines."""


def check_signals(dataset: Dataset, responses: Responses) -> tuple[tuple[SensorSummary, ...], list[Finding]]:
    """Summarise each sensor's response, noise and drift, and find those that misbehave."""
    response, noise, ratio = largest_response(responses), responses.typical_noise, signal_to_noise(responses)
    drift = np.full(len(response), np.nan)
    if not dataset.tabular and len(dataset.exposures) > 1:
        drift = np.ptp(np.quantile(responses.baseline, [0.05, 0.95], axis=0), axis=0)
    noise = np.where(noise > 0, noise, np.nan)
    known = ([None if np.isnan(value) else float(value) for value in column] for column in (noise, ratio, drift))
    summaries = tuple(map(SensorSummary, responses.sensors, response.tolist(), *known))
    weak = weak_sensors(responses)
    sample = dataset.take(range(0, len(dataset.exposures), len(dataset.exposures) // SAMPLED_EXPOSURES + 1))
    findings = [*weak_findings(dataset, responses, weak), *_drift(responses, drift, response), *_identical(sample)]
    findings += _clipping(dataset)
    if not dataset.tabular:
        to_levels = Levels(choose_inputs(sample), sample.channels)
        findings += [*_silent(dataset, responses), *_erratic(sample, to_levels, weak)]
        findings += [*_creep(sample, to_levels, float(np.median(response))), *_stuck_climate(sample)]
    return summaries, findings


def weak_findings(dataset: Dataset, responses: Responses, weak: dict[str, str]) -> Iterator[Finding]:
    """Report the `weak_sensors`, with advice that fits how they are read."""
    if not weak:
        return
    analogue = any(channel.is_analogue for channel in dataset.gas_channels if channel.owner in weak)
    advice = f"Check the {'heaters and load resistors' if analogue else 'heater settings'}, or use more sample."
    if responses.air_label is not None:
        air = responses.gases[responses.air_label]
        advice += f" The noise here is the scatter of {air!r}, warm-up and drift included, so preheat for longer too."
    named = listed((f"{sensor} ({why})" for sensor, why in weak.items()), 3)
    advice += f" The sensitivity matrix leaves {'it' if len(weak) == 1 else 'them'} out."
    yield Finding("weak", f"No clear response from {named}.", advice)


def _drift(responses: Responses, drift: Floats, response: Floats) -> Iterator[Finding]:
    drifting = np.flatnonzero(drift > np.maximum(MIN_DRIFT, MAX_DRIFT_SHARE * response))
    if len(drifting):
        worst = drifting[np.argsort(-drift[drifting])]
        factors = listed((f"{responses.sensors[j]} (x{np.exp(drift[j]):.3g})" for j in worst), 4)
        yield Finding(
            "baseline-drift",
            f"Between exposures, the baseline moves by more than half of the response in {factors}.",
            "Preheat for longer, purge fully between exposures, and spread every label over the same days.",
        )


def _creep(dataset: Dataset, to_levels: Levels, response: float) -> Iterator[Finding]:
    creeping, judged = [], 0
    for exposure in dataset.exposures:
        if exposure.clean_air.stop >= MIN_AIR_SAMPLES:
            # Only the latter half counts: the first may rightly hold the recovery from the exposure before.
            quarters = part_means(to_levels(exposure.recording.readings[exposure.clean_air]), 4)
            judged += 1
            if np.mean(2 * np.abs(quarters[3] - quarters[2]) > MAX_CREEP_SHARE * response) > 0.5:
                creeping.append(exposure.source)
    if creeping:
        yield Finding(
            "unsettled",
            f"Most sensors are still moving when the gas arrives in {len(creeping) / judged:.1%} of the exposures "
            f"({listed(creeping, 2)}).",
            "Purge or preheat for longer (`enose watch` shows when they have settled), or check onset_s.",
        )


def _silent(dataset: Dataset, responses: Responses) -> Iterator[Finding]:
    """Find sensors that at times do not respond. A failed heater still gives noise, so screening passes it."""
    size, floor = np.abs(responses.change), CLEAR_OF_NOISE * responses.typical_noise
    labels = np.unique(responses.labels, return_inverse=True)[1]
    usual = np.array([np.quantile(own, 0.75, axis=0) for own in by_label(size, labels)])[labels]
    due = usual > 5 * floor
    silent = due & (size < floor) & (size < usual / 20)
    # Where the other sensors are quiet too, it is the gas that is lacking.
    silent &= ((due & (size > usual / 3)).sum(axis=1) > due.sum(axis=1) / 2)[:, None]
    counts = silent.sum(axis=0)
    if len(failing := np.flatnonzero(counts >= np.maximum(MIN_SILENT_SHARE * due.sum(axis=0), 3))):
        named = (
            f"{responses.sensors[j]} (in {counted(counts[j], 'exposure')}, from "
            f"{dataset.exposures[silent[:, j].argmax()].source})"
            for j in failing
        )
        yield Finding(
            "sometimes-silent",
            f"No response to a gas that usually gives one, though the other sensors answer: {listed(named, 3)}.",
            "Check the heater and connector of each; pass --ignore for it, or leave those exposures out.",
        )


def _erratic(dataset: Dataset, to_levels: Levels, weak: Collection[str]) -> Iterator[Finding]:
    """Find sensors that correlate with no other. Gas sensors in one chamber rise and fall at the same moments."""
    if len(dataset.sensors) <= MIN_PEERS:
        return
    parts = max(12, 600 // len(dataset.exposures))
    courses = (part_means(to_levels(exposure.recording.readings), parts) for exposure in dataset.exposures)
    moves = np.concatenate([np.diff(course, axis=0) for course in courses])
    moves = np.nan_to_num(moves) @ sensor_means(dataset)
    moves /= np.maximum(np.linalg.norm(moves, axis=0), 1e-12)
    closest = np.abs(moves.T @ moves - np.eye(moves.shape[1])).max(axis=0)
    lone = [sensor for j, sensor in enumerate(dataset.sensors) if closest[j] < LONE_CORRELATION and sensor not in weak]
    if lone and len(moves) >= 100 and np.median(closest) > USUAL_CORRELATION:
        yield Finding(
            "erratic",
            f"The moves of {listed(lone)} go with those of no other sensor, though the others move together.",
            "Look at it with --plot; if it is faulty or not a gas sensor, pass --ignore for it.",
        )


def _identical(dataset: Dataset) -> Iterator[Finding]:
    """Find gas channels whose readings are identical."""
    readings = np.concatenate([e.recording.readings[:: len(e.recording.time_s) // 50 + 1] for e in dataset.exposures])
    same: defaultdict[bytes, list[str]] = defaultdict(list)
    for channel, column in zip(dataset.channels, readings.T, strict=True):
        if channel.role == "gas":
            same[column.tobytes()].append(channel.name)
    if len(readings) >= MIN_FLAT_SAMPLES and (twins := [" = ".join(n) for n in same.values() if len(n) > 1]):
        yield Finding(
            "identical-channels",
            f"Some channels have the very same readings: {listed(twins, 4)}.",
            "The firmware probably reads one pin twice; correct it, or pass --ignore for the copy.",
        )


def _stuck_climate(dataset: Dataset) -> Iterator[Finding]:
    """Find a temperature or humidity that rests on the very same value through several exposures."""
    columns = dataset.columns("temperature", "humidity")
    long = [e.recording.readings[:, columns] for e in dataset.exposures if len(e.recording.time_s) >= MIN_FLAT_SAMPLES]
    if not columns or not long:
        return
    low, high = np.array([extremes(readings) for readings in long]).transpose(1, 0, 2)
    for i, column in enumerate(columns):
        values, counts = np.unique(low[low[:, i] == high[:, i], i], return_counts=True)
        # One that is fine enough to move in most other exposures has no excuse for resting.
        if len(counts) and counts.max() >= 3 and counts.sum() - counts.max() <= 0.1 * (len(long) - counts.max()):
            yield Finding(
                "stuck-climate",
                f"{dataset.channels[column].name} stays at {values[counts.argmax()]:.10g} throughout "
                f"{counts.max() / len(long):.0%} of the exposures.",
                "Check that sensor's wiring; until then, do not rely on humidity compensation.",
            )


def _clipping(dataset: Dataset) -> Iterator[Finding]:
    """Find channels of unknown circuit that reach an ADC's full scale too seldom for screening to act."""
    check = ReadingCheck(dataset.channels, range(len(dataset.channels)))
    highest = np.array([np.fmax.reduce(exposure.recording.readings) for exposure in dataset.exposures])
    top = np.fmax.reduce(highest)
    counts = (highest == top).sum(axis=0) * (check.may_be_counts & np.isin(top, FULL_SCALES))
    if counts.any():
        named = (f"{check.names[i]} ({top[i]:g} in {counted(counts[i], 'exposure')})" for i in np.flatnonzero(counts))
        yield Finding(
            "clipping",
            f"The highest reading is an ADC's full scale in {listed(named, 4)}.",
            "Use a smaller load resistor or less sample. Given the circuit, enose passes over such readings.",
        )
