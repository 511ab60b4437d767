"""`.bmerawdata` from the Bosch BME688 development kit. Each scan through the heater profile is one exposure."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel, Role
from calibration.data.exposures import Dataset, Exposure, Recording
from enose.errors import InputError
from enose.io.exposures.path_labels import PathTree
from enose.io.limits import MAX_JSON_BYTES, MAX_SETTINGS_BYTES
from enose.io.request import Request
from enose.io.tables.table import check_width
from enose.io.text import read_utf8

_CLIMATE: dict[str, Role] = {"temperature": "temperature", "relative_humidity": "humidity", "pressure": "pressure"}
_KEYS = ("sensor_index", "heater_profile_step_index", "timestamp_since_poweron", "resistance_gassensor", *_CLIMATE)
_STOCK_NAME = re.compile(r"Initial|Button [\d+]+|Specimen \d+|tag \d+")


class _Column(msgspec.Struct):
    key: str


class _Body(msgspec.Struct, rename="camel"):
    data_columns: list[_Column]
    data_block: list[list[float | bool | None]]


class _RawData(msgspec.Struct, rename="camel"):
    raw_data_body: _Body


class _Label(msgspec.Struct, rename="camel"):
    label_tag: int
    label_name: str


class _LabelInfo(msgspec.Struct, rename="camel"):
    label_information: list[_Label]


@dataclass(frozen=True)
class _Scans:
    channels: tuple[Channel, ...]
    time_s: Floats
    readings: Floats
    tags: list[str]
    cut_short: bool


def claim(files: Sequence[Path], request: Request) -> list[Path]:
    return [file for file in files if file.suffix.lower() == ".bmerawdata"]


def read(files: Sequence[Path], request: Request) -> Iterator[Dataset]:
    """A name that the user gave a tag is the label; failing that the folder, and failing that the kit's own name."""
    by_path = dict(zip(files, PathTree(files, request, use_names=False).labels(), strict=True))
    for file, scans in request.read_each(files, _scans):
        if scans.cut_short:
            request.note("The file is cut short; its whole rows were read", str(file))
        folder = (path := by_path[file]) and path.label
        tagged = any(tag != "Initial" for tag in scans.tags)
        # The kit starts a new file, with the next number, when one is full.
        group = re.sub(r"_File_\d+$", "", str(file.with_suffix("")))
        exposures = []
        for row, (time_s, tag) in enumerate(zip(scans.time_s.tolist(), scans.tags, strict=True)):
            if tagged and tag == "Initial":
                request.note("Scans from before the first label was set were left out", str(file))
                continue
            label = folder if _STOCK_NAME.fullmatch(tag) and (folder or not tagged) else tag
            recording = Recording(f"{file}@{time_s:.0f}s", scans.time_s[row : row + 1], scans.readings[row : row + 1])
            exposures.append(Exposure(recording, label, group))
        request.note(
            "Read as Bosch kit data: an exposure is one scan of the heater steps; a recording is held out whole"
        )
        yield Dataset(scans.channels, tuple(exposures), tabular=True, group_name="recording")


def _scans(file: Path) -> _Scans:
    columns, cut_short = _columns(file)
    sensor, step, clock_ms, ohms, *climate = (columns[key] for key in _KEYS)
    ohms = np.where(columns.get("error_code", 0) != 0, np.nan, ohms)
    sensors = np.unique(sensor)
    scans = {f"sensor{index:g}": _whole_scans(np.flatnonzero(sensor == index), step) for index in sensors[:256]}
    scans = {name: rows for name, rows in scans.items() if rows.size}
    if not scans:
        raise InputError(f"{file} ends before its first whole scan of the heater steps.")
    check_width(str(file), sum(rows.shape[1] for rows in scans.values()))
    # Sensors with other heater profiles scan at other rates: the slowest sets the pace, the rest give their nearest.
    pace = max(scans.values(), key=lambda rows: -len(rows))
    due_ms = clock_ms[pace[:, -1]]
    for name, rows in scans.items():
        ends_ms = clock_ms[rows[:, -1]]
        scans[name] = rows[np.searchsorted((ends_ms[1:] + ends_ms[:-1]) / 2, due_ms)]
    rows = np.hstack(list(scans.values()))
    channels = [
        Channel(name=f"{name}_step{number}", unit="ohm", part="BME688", sensor=name)
        for name, own in scans.items()
        for number in range(own.shape[1])
    ] + [Channel(name=role, role=role) for role in _CLIMATE.values()]
    readings = np.column_stack([ohms[rows], *(values[rows].mean(axis=1) for values in climate)])
    names = _tag_names(file.with_suffix(".bmelabelinfo"))
    tags = columns.get("label_tag", np.zeros(len(step)))[pace[:, -1]].tolist()
    return _Scans(tuple(channels), due_ms / 1000, readings, [names.get(tag, f"tag {tag:g}") for tag in tags], cut_short)


def _whole_scans(rows: np.ndarray, step: Floats) -> np.ndarray:
    """(scans, steps): those of one sensor's rows that run through every heater step in order."""
    steps = int(np.clip(np.nanmax(step[rows], initial=0), 0, 63)) + 1
    starts = np.flatnonzero(step[rows[: max(len(rows) - steps + 1, 0)]] == 0)
    scans = rows[starts[:, None] + np.arange(steps)]
    # Every profile of the kit has ten steps; fewer means that the file stops within the first scan.
    return scans[(step[scans] == np.arange(steps)).all(axis=1) & (steps >= 10 or len(starts) > 1)]


def _columns(file: Path) -> tuple[dict[str, Floats], bool]:
    data = read_utf8(file, MAX_JSON_BYTES).rstrip()
    if not data:
        raise InputError(f"{file} is empty.")
    # The kit closes its JSON only when it is shut down in order.
    cut_short = not data.endswith(b"}")
    if cut_short:
        data = re.sub(rb"\]\s*\]\s*$", b"]", data[: data.rfind(b"]") + 1]) + b"]}}"
    data = re.sub(rb"(?i)(?<=[,\[\s])-?(?:nan|inf|infinity|ovf)(?=\s*[,\]])", b"null", data)  # as Arduino prints them
    try:
        body = msgspec.json.decode(data, type=_RawData, strict=False).raw_data_body
        values = np.array(body.data_block, dtype=float).reshape(len(body.data_block), len(body.data_columns))
    except RecursionError:
        raise InputError(f"{file} is nested too deeply to be from a BME688 kit.") from None
    except MemoryError:
        raise InputError(f"{file} does not fit in this computer's memory.") from None
    except ValueError as error:
        raise InputError(f"{file} is damaged, or is not from a BME688 kit: {error}.") from None
    columns = {column.key: values[:, index] for index, column in enumerate(body.data_columns)}
    if missing := [key for key in _KEYS if key not in columns]:
        raise InputError(f"{file} lacks the columns {', '.join(missing)}.")
    return columns, cut_short


def _tag_names(path: Path) -> dict[float, str]:
    if not path.is_file() or not path.stat().st_size:
        return {0: "Initial"}
    try:
        labels = msgspec.json.decode(read_utf8(path, MAX_SETTINGS_BYTES), type=_LabelInfo).label_information
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}. Mend or remove it.") from None
    return {0: "Initial"} | {label.label_tag: label.label_name for label in labels}
