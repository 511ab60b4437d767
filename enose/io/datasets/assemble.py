"""From paths to one data set, whatever the layouts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset
from calibration.wording import listed
from enose.errors import InputError
from enose.io.datasets.grouping import with_stretches, without_useless_groups
from enose.io.datasets.merge import merge, relabelled
from enose.io.datasets.scans import note_saturation, split_into_scans, with_one_heater_profile
from enose.io.exposures.segmentation import mark_onsets, with_values
from enose.io.layouts import bosch, drift, home_activity, plain_tables, with_manifest
from enose.io.profile import PROFILE_NAME
from enose.io.request import Request
from enose.io.roles import CONCENTRATION_NAMES
from enose.io.text import keyword
from enose.io.walk import files_under
from firmware_bridge.schema.placeholders import column_placeholder

LAYOUTS = (with_manifest, home_activity, drift, bosch, plain_tables)
"""Each has `claim(files, request)`, the files that are its own, and `read(files, request)`. Order counts."""


def assemble(request: Request) -> Dataset:
    """Read every file of the request in its layout, and join the exposures."""
    given = request.given
    files = [file for path in given for file in files_under(path)]
    request.files = files = list({file.absolute(): file for file in files}.values()) if len(given) > 1 else files
    parts: list[Dataset] = []
    for layout in LAYOUTS:
        if claimed := layout.claim(files, request):
            parts += [part for part in layout.read(claimed, request) if part.exposures]
            taken = set(claimed)
            files = [file for file in files if file not in taken]
    if not parts:
        raise InputError(_why_nothing(given, files, request))
    for file in files:
        if file.name.lower() != PROFILE_NAME and file.suffix.lower() not in (".bmelabelinfo", ".bmeconfig"):
            request.note("Files of other kinds were not read", str(file))
    dataset = merge(with_one_heater_profile(parts, request), request)
    dataset = relabelled(split_into_scans(dataset, request), request)
    dataset = _with_targets(_without_ignored(dataset, request), request)
    dataset = without_useless_groups(dataset, request)
    note_saturation(dataset, request)
    dataset = mark_onsets(dataset, request) if request.find_onsets and not request.targets else dataset
    dataset = with_stretches(dataset, request)
    _note_fallbacks(dataset, request)
    return replace(dataset, notes=request.notes, rejected=tuple(request.rejected), label_advice=request.label_advice)


def _why_nothing(given: Sequence[Path], others: Sequence[Path], request: Request) -> str:
    if request.rejected:
        first, more = request.rejected[0], len(request.rejected) - 1
        return f"{first.name}: {first.reason}." + (f" Nor could the {more} others be used." if more else "")
    found = f", only files such as {others[0].name}" if others else ""
    return (
        f"{', '.join(map(str, given)) or 'DATA'} holds no recordings{found}. "
        "Give a folder of CSV, text, JSON, workbook or .bmerawdata files, and unpack any archive first."
    )


def _without_ignored(dataset: Dataset, request: Request) -> Dataset:
    """The data set without the columns or sensors in `ignore`. A misspelt name would leave one among the sensors."""
    for name in request.options.ignore:
        found = [c.name for c in dataset.channels if keyword(name) in (keyword(c.name), keyword(c.owner))]
        if not found and not (name.isdecimal() and 0 < int(name) <= len(dataset.channels)):
            names = listed([channel.name for channel in dataset.channels], 64)
            raise InputError(f"there is no column {name!r} to ignore. The columns are {names}.")
        dataset = dataset.without_channels(found)
    return dataset


def _with_targets(dataset: Dataset, request: Request) -> Dataset:
    """The data set with a channel of the role `ignore` for each target, under the name that was asked for."""
    for name in request.targets:
        channels, ppm = list(dataset.channels), [e.concentration_ppm for e in dataset.exposures]
        index = next((i for i, channel in enumerate(channels) if keyword(channel.name) == keyword(name)), None)
        if index is not None:
            channels[index] = Channel(name=name, role="ignore")
            dataset = replace(dataset, channels=tuple(channels))
        elif keyword(name) in CONCENTRATION_NAMES and set(ppm) != {None}:
            dataset = with_values(dataset, name, [np.nan if value is None else value for value in ppm])
        elif not request.optional_targets:
            numeric = map(np.any, np.isfinite(dataset.exposures[0].recording.readings.T))
            others = [c.name for c in sorted(compress(channels, numeric), key=lambda c: c.role != "ignore")]
            names = listed(["concentration_ppm"] * (set(ppm) != {None}) + others, 24)
            raise InputError(f"there is no column {name!r} to predict. Give --target one of {names}.")
    return dataset


def _note_fallbacks(dataset: Dataset, request: Request) -> None:
    unlabelled = not any(exposure.label for exposure in dataset.exposures)
    if unlabelled and request.label_advice and request.for_training and not request.targets:
        request.note(f"There are no labels. {request.label_advice.rstrip('.')}")
    if unnamed := [c for i, c in enumerate(dataset.channels) if c.role == "gas" and c.name == column_placeholder(i)]:
        request.note(
            f"{len(unnamed)} columns with no name were taken for gas sensors. Leave out any that is a temperature, "
            "a humidity or a setting with --ignore and its number, or name them in a device.toml"
        )
    if dataset.tabular:
        return
    if airless := sum(e.clean_air.stop == 0 for e in dataset.exposures):
        which = "The exposures have" if airless == len(dataset.exposures) else f"{airless} of the exposures have"
        request.note(f"{which} no clean air before them, so the first sample is the baseline")
    if unknown := [c.name for c in dataset.gas_channels if not c.gives_resistance and c.unit != "ratio"]:
        which = "the sensors" if len(unknown) == len(dataset.gas_channels) else ", ".join(unknown[:8])
        request.note(
            f"The resistance of {which} is not known, so readings are used as they are; device.toml can give it"
        )
