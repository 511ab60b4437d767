"""Simulated data and models that the tests of training, prediction and recalibration share."""

from dataclasses import replace
from functools import cache

import numpy as np

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from enose.io.manifest import Entry, append_entry
from enose.io.profile import Profile, save_profile
from enose.model.learning.training import train
from enose.simulate.nose import VirtualNose

NOSE = VirtualNose(sensors=6, gases=4)
KNOWN, STRANGER = NOSE.gas_names[:3], NOSE.gas_names[3]


@cache
def recordings():
    return NOSE.dataset(75, 5, gases=KNOWN)


@cache
def trained():
    return train(recordings())


def later(exposures=30, nose=NOSE, days=2, **options):
    return nose.dataset(exposures, days, **{"gases": KNOWN, "first_day": 5, "seed": 1} | options)


def edited(dataset, change, rows=None):
    """`change(readings)` is applied in place to a copy of each of these exposures."""
    exposures = list(dataset.exposures)
    for row in range(len(exposures)) if rows is None else rows:
        readings = exposures[row].recording.readings.copy()
        change(readings)
        exposures[row] = replace(exposures[row], recording=replace(exposures[row].recording, readings=readings))
    return replace(dataset, exposures=tuple(exposures))


def marked(dataset, **fields):
    return replace(dataset, exposures=tuple(replace(exposure, **fields) for exposure in dataset.exposures))


def table(values, labels, groups):
    channels = tuple(Channel(name=f"x{i}") for i in range(values.shape[1]))
    exposures = tuple(
        Exposure(Recording(f"row {row}", np.zeros(1), values[row : row + 1]), str(label), str(group))
        for row, (label, group) in enumerate(zip(labels, groups, strict=True))
    )
    return Dataset(channels, exposures, tabular=True, group_name="batch")


def write_folder(dataset, folder):
    folder.mkdir()
    save_profile(folder / "device.toml", Profile(channels=dataset.channels), force=False)
    header = ",".join(["time_s", *(channel.name for channel in dataset.channels)])
    for row, e in enumerate(dataset.exposures):
        values = np.column_stack([e.recording.time_s, e.recording.readings])
        np.savetxt(folder / f"{row}.csv", values, "%.10g", ",", header=header, comments="")
        append_entry(folder, Entry(f"{row}.csv", e.label, e.group, e.onset_s, e.end_s, e.concentration_ppm))
    return folder
