"""The sensitivity matrix as CSV: a header of `gas` and the sensors' names, then a row for each gas."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.arrays import Floats
from enose.errors import InputError
from enose.io.limits import MAX_CLASSES
from enose.io.output import write_csv
from enose.io.text import fold

_GAS = ("gas", "gases", "analyte", "odor", "odour", "label", "class", "compound", "gassensor")
_SENSOR = ("sensor", "sensors", "sensorgas")


@dataclass(frozen=True, eq=False)
class Matrix:
    gases: tuple[str, ...]
    sensors: tuple[str, ...]
    values: Floats
    """(gases, sensors)."""
    notes: tuple[str, ...] = ()


def read_matrix(path: str | Path) -> Matrix:
    """Read a sensitivity matrix from the table at `path`. If its first heading is `sensor`, it is transposed."""
    from enose.io.roles import guess_channel
    from enose.io.tables.read import read_table

    table = read_table(path, _GAS + _SENSOR)
    indices = range(len(table.names))
    heading = table.first_of(_GAS + _SENSOR)
    if heading is None:
        heading = next((index for index in indices if not table.is_numeric(index)), None)
    rows = table.texts(heading) if heading is not None else [f"gas_{row + 1}" for row in range(len(table))]
    kept, notes = [], list(table.notes)
    for index in indices:
        column = table.columns[index]
        counter = index == 0 and table.named and (not column.name or guess_channel(column.name).role == "sequence")
        words = not table.is_numeric(index) and not any(text[-1:].isdigit() for text in table.texts(index))
        if index != heading and (counter or words):
            notes.append(f"The column {table.names[index]!r} is not a sensor and was left out")
        elif index != heading:
            kept.append(index)
    if not kept:
        raise InputError(f"{path} has no column of sensitivities. It needs a header of gas and the sensors' names.")
    columns = [table.columns[index].name or table.names[index] for index in kept]
    values = np.column_stack([table.strict_numbers(index, rows) for index in kept])
    for row, column in np.argwhere(~(values >= 0))[:1]:
        value = values[row, column]
        problem = "empty or not a finite number" if np.isnan(value) else f"negative ({value:g})"
        raise InputError(
            f"{path}: the value of {columns[column]} for {rows[row]} is {problem}. "
            "A sensitivity is the size of a response, |ln(R/R0)|: 0 or more."
        )
    if heading is not None and heading == table.first_of(_SENSOR):
        rows, columns, values = columns, rows, values.T
    _check_names(path, rows, "gas")
    _check_names(path, columns, "sensor")
    if len(rows) > MAX_CLASSES:
        raise InputError(f"{path} has {len(rows)} gases; the limit is {MAX_CLASSES}. Is it a matrix, or DATA?")
    return Matrix(tuple(rows), tuple(columns), np.ascontiguousarray(values), tuple(notes))


def _check_names(path: str | Path, names: Sequence[str], what: str) -> None:
    if "" in names:
        raise InputError(f"{path}: {what} number {names.index('') + 1} has no name. Give it one.")
    counts = Counter(map(fold, names))
    if twice := [name for name in names if counts[fold(name)] > 1]:
        raise InputError(f"{path} names the {what} {twice[0]!r} more than once. Give each its own name.")


def write_matrix(
    path: str | Path, gases: Sequence[str], sensors: Sequence[str], values: Floats, *, force: bool = False
) -> None:
    rows = ([gas, *row] for gas, row in zip(gases, values.tolist(), strict=True))
    write_csv(Path(path), [["gas", *sensors], *rows], force=force)
