"""Channels whose readings are valid, yet do not behave as a working sensor's do."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from calibration.data.exposures import Dataset
from calibration.data.levels import Levels
from calibration.diagnosis.finding import Finding
from calibration.features.recipes import choose_inputs
from calibration.quality.faults import FULL_SCALES, MIN_FLAT_SAMPLES, ReadingCheck, extremes
from calibration.response.responses import CLEAR_OF_NOISE, Responses, part_means, sensor_means
from calibration.wording import counted, listed

MIN_SILENT_SHARE = 0.1
MIN_PEERS = 5
LONE_CORRELATION = 0.3
USUAL_CORRELATION = 0.9


def silent_findings(dataset: Dataset, responses: Responses) -> Iterator[Finding]:
    """Find sensors that at times do not respond. A failed heater still gives noise, so screening passes it."""
    size, floor = np.abs(responses.change), CLEAR_OF_NOISE * responses.typical_noise
    usual = np.empty_like(size)
    for label in np.unique(responses.labels):
        usual[responses.labels == label] = np.quantile(size[responses.labels == label], 0.75, axis=0)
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
            "Check its heater and connector; pass --ignore for it, or leave those exposures out.",
        )


def erratic_findings(dataset: Dataset, weak: Collection[str]) -> Iterator[Finding]:
    """Find sensors that correlate with no other. Gas sensors in one chamber rise and fall at the same moments."""
    if len(dataset.sensors) <= MIN_PEERS:
        return
    to_levels, parts = Levels(choose_inputs(dataset), dataset.channels), max(12, 600 // len(dataset.exposures))
    moves = np.concatenate(
        [np.diff(part_means(to_levels(e.recording.readings), parts), axis=0) for e in dataset.exposures]
    )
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


def twin_findings(dataset: Dataset) -> Iterator[Finding]:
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


def stuck_climate_findings(dataset: Dataset) -> Iterator[Finding]:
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


def clipping_findings(dataset: Dataset) -> Iterator[Finding]:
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
