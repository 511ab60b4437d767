"""Tables with a row for each reading of each sensor (`time,sensor,value`), as databases export them."""

from dataclasses import replace

import numpy as np

from enose.errors import InputError
from enose.io.columns.headings import SENSOR_KEY_NAMES, VALUE_NAMES
from enose.io.limits import MAX_CHANNELS
from enose.io.roles import guess_channel
from enose.io.tables.table import Table, make_table


def to_wide(table: Table) -> Table:
    """The table with a column for each sensor. Unchanged if no column names the sensor of each row."""
    key = table.first_of(SENSOR_KEY_NAMES)
    if key is None:
        return table
    codes, sensors = table.columns[key].factorize()
    value = table.first_of(VALUE_NAMES)
    in_turn = np.array_equal(codes, np.arange(len(codes)) % len(sensors))
    if not 1 < len(sensors) <= len(table) / 2 or (value is None and not in_turn):
        return table
    counts = np.bincount(codes)
    if not in_turn and np.ptp(counts):
        raise InputError(
            f"{table.source} has a row for each reading of each {table.names[key]!r}, but {counts.min()} of one and "
            f"{counts.max()} of another, so they cannot be lined up. Export it with a column for each sensor."
        )
    turns = np.array([np.flatnonzero(codes == code)[: counts.min()] for code in range(len(sensors))])

    def is_reading(index: int) -> bool:
        numbers, role = table.columns[index].numbers, guess_channel(table.names[index]).role
        return index != key and role == "gas" and numbers is not None and bool((np.ptp(numbers[turns], 0) > 0).any())

    readings = list(filter(is_reading, range(len(table.names)))) if value is None else [value]
    if not readings:
        return table
    if (width := len(readings) * len(sensors)) > MAX_CHANNELS:
        raise InputError(
            f"{table.source} has a row for each {table.names[key]!r}, and side by side they make {width} columns; "
            f"the limit is {MAX_CHANNELS}. Save it with a row for each sample and a column for each sensor."
        )
    columns = [column.take(turns[0]) for index, column in enumerate(table.columns) if index not in (key, *readings)]
    for sensor, rows in zip(sensors, turns, strict=True):
        name = f"S{sensor}" if sensor.isdecimal() else sensor
        for index in readings:
            own = name if len(readings) == 1 else f"{name}_{table.names[index]}"
            columns.append(replace(table.columns[index].take(rows), name=own))
    note = f"Each {table.names[key]!r} has its own rows, which were put side by side"
    return replace(make_table(table.source, columns, [*table.notes, note]), sheet=table.sheet)
