"""From paths to one data set, whatever the layouts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from calibration.data.exposures import Dataset
from enose.errors import InputError
from enose.io.datasets.grouping import with_stretches, without_useless_groups
from enose.io.datasets.merge import merge
from enose.io.exposures.segmentation import mark_onsets
from enose.io.layouts import bosch, drift, home_activity, plain_tables, with_manifest
from enose.io.request import Request
from enose.io.text import keyword
from enose.io.walk import files_under
from firmware_bridge.schema.placeholders import column_placeholder

LAYOUTS = (with_manifest, home_activity, drift, bosch, plain_tables)
"""Each has `claim(files, request)`, the files that are its own, and `read(files, request)`. Order counts."""


def assemble(request: Request) -> Dataset:
    given = request.given
    request.files = files = list({file.absolute(): file for path in given for file in files_under(path)}.values())
    parts: list[Dataset] = []
    for layout in LAYOUTS:
        if claimed := layout.claim(files, request):
            parts += [part for part in layout.read(claimed, request) if part.exposures]
            taken = set(claimed)
            files = [file for file in files if file not in taken]
    if not parts:
        raise InputError(_why_nothing(given, files, request))
    dataset = merge(parts, request)
    _check_ignored(dataset, request)
    dataset = without_useless_groups(dataset, request)
    dataset = mark_onsets(dataset, request) if request.find_onsets else dataset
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


def _check_ignored(dataset: Dataset, request: Request) -> None:
    """A misspelt name would leave its column among the sensors."""
    names = [channel.name for channel in dataset.channels]
    known = {*map(keyword, names), *map(str, range(1, len(names) + 1))}
    for name in request.ignore:
        if keyword(name) not in known:
            raise InputError(f"there is no column {name!r} to ignore. The columns are {', '.join(names)}.")


def _note_fallbacks(dataset: Dataset, request: Request) -> None:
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
