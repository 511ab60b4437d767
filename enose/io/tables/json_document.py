"""Tables saved as one JSON document: a list of records, or the acquisition format of Edge Impulse."""

import re
from pathlib import Path

import msgspec
import numpy as np

from enose.errors import InputError
from enose.io.limits import MAX_JSON_BYTES
from enose.io.tables.table import Table, cell_text, check_width, make_column, make_table
from enose.io.text import read_utf8, tidy

_Cell = float | str | bool | None


class _Sensor(msgspec.Struct):
    name: str
    units: str = ""


class _Payload(msgspec.Struct):
    interval_ms: float
    sensors: list[_Sensor]
    values: list[list[_Cell] | float]
    """With one sensor, a row may be a bare number."""


class _Acquisition(msgspec.Struct):
    payload: _Payload


def is_single_document(path: Path) -> bool:
    """Whether a .json file is one document, and not a log with an object on each line."""
    with path.open("rb") as file:
        return not re.search(rb"\}\r?\n\{", file.read(65536))


def read_json(path: Path) -> Table:
    try:
        document = msgspec.json.decode(read_utf8(path, MAX_JSON_BYTES), type=_Acquisition | list[dict[str, _Cell]])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is neither a list of flat records nor an Edge Impulse sample ({error}). Export it as CSV."
        ) from None
    if isinstance(document, list):
        sensors = [_Sensor(name) for name in dict.fromkeys(name for record in document for name in record)]
        check_width(str(path), len(sensors))
        rows = [[record.get(sensor.name) for sensor in sensors] for record in document]
    else:
        payload = document.payload
        sensors = [_Sensor("time_ms"), *payload.sensors]
        check_width(str(path), len(sensors))
        rows = [
            [number * payload.interval_ms, *(row if isinstance(row, list) else [row])]
            for number, row in enumerate(payload.values)
        ]
    if not rows or not sensors or any(len(row) != len(sensors) for row in rows):
        raise InputError(f"{path} does not have rows with a value for each sensor. Export it again.")
    columns = [
        make_column(tidy(sensor.name), tidy(sensor.units), _array(cells), ".")
        for sensor, cells in zip(sensors, zip(*rows, strict=True), strict=True)
    ]
    return make_table(str(path), columns, [])


def _array(cells: tuple[_Cell, ...]) -> np.ndarray:
    return np.array(cells) if {*map(type, cells)} == {float} else np.array([*map(cell_text, cells)], object)
