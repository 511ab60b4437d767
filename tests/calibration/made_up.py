"""Small made-up data sets with a known truth."""

from dataclasses import replace

import numpy as np

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording

TRUTH = np.array([[1.0, 0.2, 0.5, 0.9], [0.3, 0.8, 0.5, 0.3], [0.6, 0.4, 1.2, 0.55]])
"""The settled |ln(R/R0)| of sensors s0..s3 in gases g0..g2."""


def series(truth=TRUTH, repeats=8, noise=0.002, seed=0, ppm=None, samples=80):
    """20 s of clean air, then a fast first-order response, in kohm. With `ppm`, R/R0 = ppm ** -truth."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(float(samples))
    rise = 1 - np.exp(-np.maximum(time_s - 20, 0) / 2)
    exposures = []
    for repeat in range(repeats):
        for gas in rng.permutation(len(truth)):
            dose = None if ppm is None else float(ppm[gas][repeat % len(ppm[gas])])
            size = truth[gas] * (1 if dose is None else np.log(dose))
            readings = 50 * np.exp(-np.outer(rise, size) + rng.normal(0, noise, (samples, len(size))))
            recording = Recording(f"g{gas}/{repeat}.csv", time_s, readings)
            exposures.append(Exposure(recording, f"g{gas}", f"day{repeat // 2}", 20.0, None, dose))
    channels = tuple(Channel(name=f"s{j}", unit="kohm") for j in range(truth.shape[1]))
    return Dataset(channels, tuple(exposures), group_name="day")


def table(values, labels, channels=None, groups=None):
    channels = channels or tuple(Channel(name=f"s{j}") for j in range(values.shape[1]))
    groups = [None] * len(labels) if groups is None else groups
    exposures = tuple(
        Exposure(Recording(f"row {i}", np.zeros(1), values[i : i + 1]), label, group)
        for i, (label, group) in enumerate(zip(labels, groups, strict=True))
    )
    return Dataset(channels, exposures, tabular=True)


def changed(dataset, row, **fields):
    """The data set with other fields in one exposure."""
    exposures = list(dataset.exposures)
    exposures[row] = replace(exposures[row], **fields)
    return replace(dataset, exposures=tuple(exposures))


def with_channel(dataset, channel, column_of):
    """The data set with one more column, made by `column_of(exposure)`."""
    exposures = []
    for exposure in dataset.exposures:
        old = exposure.recording
        column = np.broadcast_to(column_of(exposure), len(old.time_s))
        exposures.append(replace(exposure, recording=replace(old, readings=np.column_stack([old.readings, column]))))
    return replace(dataset, channels=(*dataset.channels, channel), exposures=tuple(exposures))
