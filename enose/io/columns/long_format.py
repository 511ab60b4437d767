"""Tables with a row for each reading of each sensor (`time,sensor,value`), as databases export them."""

import numpy as np

from calibration.arrays import Floats, Ints
from enose.errors import InputError
from enose.io.columns.clock import find_clock, is_clock, read_clock
from enose.io.limits import MAX_CHANNELS, MAX_FILE_BYTES
from enose.io.roles import EXPOSURE_NAMES, SENSOR_KEY_NAMES, VALUE_NAMES, guess_channel
from enose.io.tables.table import Column, Table, factorize
from enose.io.text import keyword
from firmware_bridge.schema.names import kind_of

_QUERY_COLUMNS = ("", "result", "table", "_start", "_stop")
"""In InfluxDB's annotated CSV, these describe the query."""
_KEY_NAMES = (*SENSOR_KEY_NAMES, "device", "deviceid", "node", "nodeid")
_RUN_NAMES = [name for name in EXPOSURE_NAMES if name not in ("measurement", "id")]
_MOST = 0.9
_REACH = 0.6
"""Readings within this share of a sampling period belong to one moment."""
_SLOWER = 1.5
"""A sensor that reports so many times less often than the fastest keeps its value between its readings."""


def to_wide(table: Table) -> Table:
    """The table with a column for each sensor, joined by time. Unchanged if no column names the sensor of each row."""
    if table.grid is not None and table.first_of(_KEY_NAMES) is None:
        return table
    if {"result", "table", "_time"} <= set(table.names):
        table = table.with_columns([column for column in table.columns if column.name not in _QUERY_COLUMNS])
    value = table.first_of(VALUE_NAMES)
    value = value if value is not None and table.is_numeric(value) else None
    if (key := table.first_of(_KEY_NAMES if find_clock(table) is not None else SENSOR_KEY_NAMES)) is None:
        return table
    keys = [key] if value is None else _varying_keys(table) or [key]
    codes, sensors = factorize(np.array(["_".join(row) for row in zip(*map(table.texts, keys), strict=True)], object))
    in_turn = len(sensors) > 1 and np.array_equal(codes, np.arange(len(codes)) % len(sensors))
    in_turn = in_turn or (find_clock(table) is not None and bool((np.diff(codes) != 0).sum() > _MOST * len(codes)))
    if len(sensors) > len(table) / 2 or (value is None and not in_turn):
        return table
    if len(sensors) > MAX_CHANNELS:
        raise InputError(f"{table.source} names {len(sensors)} sensors; the limit is {MAX_CHANNELS}. Export fewer.")
    own_rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    shared, rows = _joined(table, own_rows, on_change=value is not None and keyword(table.names[value]) == "state")

    def is_reading(index: int) -> bool:
        numbers, role = table.columns[index].numbers, guess_channel(table.names[index]).role
        return index not in keys and role == "gas" and numbers is not None and bool(np.ptp(numbers[rows], 0).any())

    readings = list(filter(is_reading, range(len(table.names)))) if value is None else [value]
    if not 0 < len(readings) * len(sensors) <= MAX_CHANNELS:
        return table
    columns = [column.take(shared) for index, column in enumerate(table.columns) if index not in (*keys, *readings)]
    for sensor, own in zip(sensors, rows, strict=True):
        name = f"S{sensor}" if sensor.isdecimal() else sensor
        for index in readings:
            if np.isfinite(numbers := np.where(own < 0, np.nan, table.numbers(index)[own])).any():
                title = name if len(readings) == 1 else f"{name}_{table.names[index]}"
                columns.append(Column(title, numbers, unit=table.columns[index].unit))
    return table.with_columns(columns, f"Each {table.names[keys[-1]]!r} has its own rows, which were put side by side")


def _varying_keys(table: Table) -> list[int]:
    """The columns that together name a row's sensor: its field, and any device or measurement if there are several."""

    def names_it(index: int) -> bool:
        name = table.names[index]
        names_source = keyword(name) in ("measurement", "topic") or kind_of(name) == "device"
        return keyword(name) in SENSOR_KEY_NAMES or (names_source and not table.is_numeric(index) and name != "id")

    keys: list[int] = []
    sensors_first = sorted(range(len(table.names)), key=lambda i: keyword(table.names[i]) not in SENSOR_KEY_NAMES)
    for index in filter(names_it, sensors_first):
        before, after = (set(zip(*map(table.texts, own), strict=True)) for own in (keys, [index, *keys]))
        if len(after) > max(len(before), 1):
            keys.insert(0, index)
    return keys


def _joined(table: Table, own_rows: list[Ints], on_change: bool) -> tuple[Ints, Ints]:
    """For each moment, a row that gives its time and label, and each sensor's row (-1 if it has none then)."""
    clocks = [read_clock(table, index, "s").seconds for index in range(len(table.names)) if is_clock(table, index)]
    if (ticks := max(clocks, key=lambda own: len(np.unique(own)), default=None)) is not None:
        if (ids := table.first_of(_RUN_NAMES)) is not None:  # the clock may start again with each
            ticks = ticks + 2 * (np.fmax.reduce(ticks) - np.fmin.reduce(ticks)) * table.columns[ids].factorize()[0]
        timed = [own[np.argsort(ticks[own], kind="stable")][: np.isfinite(ticks[own]).sum()] for own in own_rows]
        if all(len(own) and len(np.unique(ticks[own])) >= _MOST * len(own) for own in timed):
            return _joined_by_time(table.source, ticks, timed, on_change)
    if len(set(map(len, own_rows))) == 1:  # there is no clock, or it is coarse or starts again with each exposure
        rows = np.array(own_rows)
        if ticks is None or not (np.ptp(ticks[rows], 0) > np.abs(np.diff(np.unique(ticks))).min(initial=np.inf)).any():
            return rows[0], rows
    raise InputError(
        f"{table.source} has a row for each reading, but the sensors' rows differ in number or in time, and no clock "
        "tells them all apart, so they cannot be lined up. Export it with a column for each sensor."
    )


def _joined_by_time(source: str, ticks: Floats, own_rows: list[Ints], on_change: bool) -> tuple[Ints, Ints]:
    """Line the rows up by the clock, for `_joined`. Readings that are logged only `on_change` hold until the next."""
    periods = [float(np.median(np.diff(ticks[own]))) if len(own) > 1 else np.inf for own in own_rows]
    shared = max(own_rows, key=len)
    for own in own_rows:
        apart = np.abs(ticks[shared[_nearest(ticks[shared], ticks[own])]] - ticks[own]) > _REACH * min(periods)
        shared = np.concatenate([shared, own[apart]])
        shared = shared[np.argsort(ticks[shared], kind="stable")]
    if 8 * len(shared) * len(own_rows) > MAX_FILE_BYTES:
        raise InputError(
            f"{source} would have {len(shared):,} rows of {len(own_rows)} sensors, over the limit. Split it."
        )
    rows = np.full((len(own_rows), len(shared)), -1)
    for target, own, period in zip(rows, own_rows, periods, strict=True):
        target[_nearest(ticks[shared], ticks[own])] = own
        if on_change or period > _SLOWER * min(periods):
            target[:] = target[np.maximum.accumulate(np.where(target < 0, 0, np.arange(len(target))))]
    return shared, rows


def _nearest(moments: Floats, ticks: Floats) -> Ints:
    return np.searchsorted((moments[1:] + moments[:-1]) / 2, ticks)
