"""UCI 362, gas sensors for home activity monitoring (Huerta, Mosqueiro, Fonollosa, Rulkov and Rodriguez-Lujan)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Rejection
from enose.errors import InputError
from enose.io.columns.timed_table import describe
from enose.io.profile import Profile
from enose.io.request import Request
from enose.io.tables.read import TABLE_SUFFIXES, read_table
from enose.io.walk import files_under

_PARTS = (2611, 2612, 2610, 2600, 2602, 2602, 2620, 2620)
_PROFILE = Profile(
    channels=(
        Channel(name="time", role="time", unit="h"),
        *(Channel(name=f"R{number}", unit="kohm", part=f"TGS{part}") for number, part in enumerate(_PARTS, 1)),
    )
)


def claim(files: Sequence[Path], request: Request) -> list[Path]:
    return [file for file in files if re.fullmatch(r"(?i)ht_sensor_(dataset|metadata)", file.stem)]


def read(files: Sequence[Path], request: Request) -> Iterator[Dataset]:
    pairs = dict.fromkeys((_beside(file, "dataset"), _beside(file, "metadata")) for file in files)
    for samples, metadata in pairs:
        request.progress("Reading", 0, 1)
        table, index = read_table(samples), read_table(metadata, ["class"])
        ids = table.numbers(table.find("id"))
        if (np.diff(ids) < 0).any():
            order = np.argsort(ids, kind="stable")
            table, ids = table.take(order), ids[order]
        timed = describe(table, request.device or _PROFILE, request)
        columns = ("id", request.options.label_column or "class", request.group_column or "date", "date", "t0")
        texts = [index.texts(index.find(name)) for name in columns]
        numbers, hours = (index.strict_numbers(index.find(name), texts[0]).tolist() for name in ("id", "dt"))
        exposures = []
        for name, label, group, date, start_h, number, length_h in zip(*texts, numbers, hours, strict=True):
            rows = slice(int(ids.searchsorted(number)), int(ids.searchsorted(number, side="right")))
            source = f"{samples}#{name}"
            if rows.start == rows.stop:
                request.rejected.append(Rejection("exposure", source, "it is in the metadata but has no samples"))
            else:
                end_s = 3600 * length_h if length_h > 0 else None
                recording = replace(timed.recording(request, rows, source), epoch_s=_stimulus_s(date, start_h))
                exposures.append(Exposure(recording, label, group, 0.0, end_s))
        for number in np.setdiff1d(ids[np.r_[True, np.diff(ids) != 0]], numbers):
            request.rejected.append(Rejection("exposure", f"{samples}#{number:g}", "it is not in the metadata"))
        request.note("Read as the UCI home-activity layout: time in hours from the stimulus, resistances in kohm")
        yield Dataset(timed.channels, tuple(exposures), group_name="group" if request.group_column else "day")


def _stimulus_s(date: str, hours: str) -> float | None:
    """The Unix time of a date written month first and an hour of that day."""
    try:
        return datetime.strptime(date, "%m-%d-%y").replace(tzinfo=UTC).timestamp() + 3600 * float(hours)
    except ValueError:
        return None


def _beside(file: Path, kind: str) -> Path:
    """Find the other file of the pair. The download unpacks its samples into a folder of their own."""
    for folder in [file.parent, *([file.parent.parent] if file.parent.name.lower() == "ht_sensor_dataset" else [])]:
        for other in [file, *files_under(folder)]:
            if other.stem.lower() == f"ht_sensor_{kind}" and other.suffix.lower() in TABLE_SUFFIXES:
                return other
    raise InputError(f"{file} needs HT_Sensor_{kind}.dat beside it. If that is in an archive, unpack it.")
