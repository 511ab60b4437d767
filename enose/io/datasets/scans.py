"""Data sets of heater scans, in which each scan is an exposure, whatever it was read from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from calibration.data.channels import BME68X_LIMIT_OHM, Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from calibration.data.heater import HeaterProfile
from calibration.data.labels import is_clean_air
from calibration.wording import listed
from enose.errors import InputError
from enose.io.datasets.grouping import without_useless_groups
from enose.io.request import Request


def with_one_heater_profile(parts: Sequence[Dataset], request: Request) -> list[Dataset]:
    """Give each sensor the same description of its heater profile in every part, and refuse parts that differ in it."""
    profiles: dict[str, dict[HeaterProfile, str]] = defaultdict(dict)
    for part in parts:
        for channel in part.channels:
            if channel.heater:
                profiles[channel.owner].setdefault(channel.heater, part.exposures[0].recording.origin)
    if not profiles:
        return list(parts)
    best = {sensor: max(found, key=lambda profile: bool(profile.celsius)) for sensor, found in profiles.items()}
    for sensor, found in profiles.items():
        if other := next((profile for profile in found if not profile.matches(best[sensor])), None):
            raise InputError(
                f"{sensor} has the heater profile {best[sensor]} in {found[best[sensor]]}, but {other} in "
                f"{found[other]}. Their resistances cannot be compared: give the recordings of one profile at a time."
            )

    def unified(channel: Channel) -> Channel:
        return msgspec.structs.replace(channel, heater=best[channel.owner]) if channel.heater else channel

    parts = [replace(part, channels=tuple(map(unified, part.channels))) for part in parts]
    if any(part.tabular for part in parts):  # kit files, beside recordings of the serial output
        return [split_into_scans(part, request) for part in parts]
    return parts


def split_into_scans(dataset: Dataset, request: Request) -> Dataset:
    """Make an exposure of each scan in recordings of scans. Those of one sniff are held out together."""
    if dataset.tabular or not (dataset.gas_channels and all(channel.heater for channel in dataset.gas_channels)):
        return dataset
    dataset = without_useless_groups(dataset, request)
    air = next((e.label for e in dataset.exposures if is_clean_air(e.label)), "air")
    request.note("The frames are heater scans, so each is an exposure of its own")
    if any(exposure.clean_air.stop and exposure.label for exposure in dataset.exposures):
        request.note(f"The scans before each onset were labelled {air!r}; those of the recovery were left out")
    name = dataset.group_name if all(exposure.group is not None for exposure in dataset.exposures) else "recording"
    exposures = tuple(scan for exposure in dataset.exposures for scan in _scans(exposure, air))
    return replace(dataset, exposures=exposures, tabular=True, group_name=name)


def _scans(exposure: Exposure, air: str | None) -> Iterator[Exposure]:
    whole, exposed = exposure.recording, exposure.exposed
    # The scan in which the smell arrived is partly of clean air.
    first = exposed.start + (exposure.onset_s is not None and exposed.start > 0 and exposed.stop - exposed.start > 1)
    for row in (*range(exposure.clean_air.stop), *range(first, exposed.stop)):
        rows, source = slice(row, row + 1), f"{whole.origin}@{whole.time_s[row]:.10g}s"
        scan = Recording(source, whole.time_s[rows], whole.readings[rows], whole.origin, whole.epoch_s)
        group = exposure.group or exposure.source
        if row >= first:
            yield replace(exposure, recording=scan, group=group, onset_s=None, end_s=None)
        else:
            yield Exposure(scan, exposure.label and air, group)


def note_saturation(dataset: Dataset, request: Request) -> None:
    """Name the heater steps that reach a BME68x's upper limit, which is no reading."""
    columns = [k for k, c in enumerate(dataset.channels) if c.role == "gas" and c.heater and c.rails[1] < np.inf]
    if not (columns and dataset.tabular and dataset.channels[columns[0]].circuit is None):
        return
    readings = np.concatenate([exposure.recording.readings for exposure in dataset.exposures])[:, columns]
    at_limit = readings >= [dataset.channels[column].rails[1] for column in columns]
    if at_limit.any():
        names = listed((dataset.channels[columns[k]].name for k in np.flatnonzero(at_limit.any(axis=0))), 8)
        request.note(
            f"In {at_limit.any(axis=1).sum():,} of {len(readings):,} scans, the sensor's limit of "
            f"{BME68X_LIMIT_OHM:,.0f} ohm was reached by {names}. Those values are saturated, and are not used as "
            "readings; a hotter or a shorter step avoids it"
        )
