"""Cuts long runs into windows, and groups exposures by time, since neighbours are too alike to test one another."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from calibration.arrays import Ints
from calibration.data.exposures import Dataset, Exposure, Recording

STRETCH = "stretch"
"""What a group is where nothing but time sets exposures apart."""
STRETCHES = 5
WINDOWS = 10
"""The shortest run is cut into this many, unless they would be too short."""
MIN_WINDOWS = 3
MIN_WINDOW_S = 20.0
MIN_WINDOW_SAMPLES = 8
CONTINUES = 5
"""An exposure continues the one before if it starts within this many samples of its end."""
MAX_SNIFFS = 5
"""With more exposures of one label that start from clean air, they are sniffs and stay whole."""


def unbroken_runs(dataset: Dataset, rows: Ints) -> list[list[int]]:
    """Group these exposures into runs. A run with no clean air goes on while its group and its clock do."""
    runs: list[list[int]] = []
    exposures = dataset.exposures
    for row in sorted(rows.tolist()):
        if not (runs and runs[-1][-1] == row - 1 and _continues(exposures[row - 1], exposures[row])):
            runs.append([])
        runs[-1].append(row)
    return runs


def _continues(before: Exposure, after: Exposure) -> bool:
    time_s = before.recording.time_s
    gap_s, interval_s = after.recording.time_s[0] - time_s[-1], np.ptp(time_s) / max(len(time_s) - 1, 1)
    return after.group == before.group and not after.clean_air.stop and bool(0 < gap_s <= CONTINUES * interval_s)


def split_into_windows(dataset: Dataset) -> Dataset:
    """Cut each run into windows of one length. They keep the run's group, or form a group of their own.

    Unchanged if any run is too short, or if these are many sniffs after clean air, whose shape would be lost.
    """
    sniffs = Counter(e.label for e in dataset.exposures if e.clean_air.stop)
    if dataset.tabular or max(sniffs.values(), default=0) > MAX_SNIFFS:
        return dataset
    times = [e.recording.time_s[e.exposed] for e in dataset.exposures]
    if min(map(len, times)) < MIN_WINDOWS * MIN_WINDOW_SAMPLES:
        return dataset
    lengths_s = np.array([np.ptp(time_s) * len(time_s) / (len(time_s) - 1) for time_s in times])
    interval_s = max(lengths_s / [len(time_s) for time_s in times])
    window_s = max(lengths_s.min() / WINDOWS, MIN_WINDOW_S, MIN_WINDOW_SAMPLES * interval_s)
    counts = (lengths_s / window_s + 1e-6).astype(int)
    if counts.min() < MIN_WINDOWS:
        return dataset
    windows = (w for e, count in zip(dataset.exposures, counts, strict=True) for w in _windows(e, window_s, count))
    grouped = any(e.group is not None for e in dataset.exposures)
    return replace(dataset, exposures=tuple(windows), group_name=dataset.group_name if grouped else "run")


def _windows(run: Exposure, window_s: float, count: int) -> list[Exposure]:
    """Cut one run. Each window is moved back in time to follow the run's clean air, which is its baseline."""
    time_s, air = run.recording.time_s, np.arange(run.clean_air.stop)
    first_s, epoch_s = time_s[len(air)], run.recording.epoch_s
    edges = time_s[: run.exposed.stop].searchsorted(first_s + window_s * np.arange(count + 1))
    windows = []
    for start, stop in pairwise(edges):
        if stop - start > 1:  # not inside a gap
            part = Recording(
                f"{run.source}+{time_s[start] - first_s:.10g}s",
                np.r_[time_s[air], time_s[start:stop] - time_s[start] + first_s],
                run.recording.readings[np.r_[air, start:stop]],
                run.recording.origin,
                None if epoch_s is None else epoch_s + time_s[start] - first_s,
            )
            windows.append(replace(run, recording=part, group=run.group or run.source, end_s=None))
    return windows


def group_by_stretch(dataset: Dataset) -> Dataset:
    """Put each label's earliest exposures in one group, its next in another, and so on."""
    totals, seen = Counter(e.label for e in dataset.exposures), Counter[str | None]()
    count = min(STRETCHES, max(totals.values()))
    exposures = []
    for exposure in dataset.exposures:
        number = seen[exposure.label] * count // totals[exposure.label]
        seen[exposure.label] += 1
        exposures.append(replace(exposure, group=f"{STRETCH} {number + 1} from {dataset.exposures[0].source}"))
    return replace(dataset, exposures=tuple(exposures), group_name=STRETCH, stretches=True)
