"""What each column of a table is: by the options, the profile, its name and its values."""

import re
from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from calibration.arrays import Floats
from calibration.data.channels import Channel, Role
from enose.errors import InputError
from enose.io.columns.clock import is_written_time
from enose.io.profile import Profile
from enose.io.request import Request
from enose.io.roles import guess_channel, names_a_sensor, sensors_of_features, unit_named
from enose.io.tables.table import Table


def channels_of(table: Table, profile: Profile, request: Request, reserved: Collection[int]) -> tuple[Channel, ...]:
    try:
        channels = list(profile.channels_for(table.names if table.named else None, len(table.names)))
    except InputError as error:
        raise InputError(f"{table.source}: {error}") from None
    listed = {channel.name for channel in profile.described}
    if (
        table.named
        and any(c.role == "gas" for c in profile.channels)
        and not any(c.role == "gas" and table.index_of(c.name) is not None for c in profile.channels)
    ):
        request.note(
            "No column has the name of a gas channel in device.toml, so they were matched by position", table.source
        )
    for index, channel in enumerate(channels):
        if channel.name in listed and channel.role == "gas" and index not in reserved:
            table.numbers(index)
        elif channel.name not in listed and index not in reserved:
            channels[index] = _check_against_values(table, index, channel, request)

    sensors = sensors_of_features(
        [channel.name for channel in channels if channel.role == "gas" and channel.name not in listed]
    )
    if sensors:
        request.note(f"Columns such as {next(iter(sensors))} were taken to belong to the sensor in their name")
        channels = [replace(c, sensor=sensors[c.name]) if c.name in sensors else c for c in channels]

    def index_of(name: str) -> int | None:
        return next((i for i, channel in enumerate(channels) if channel.name == name), table.index_of(name))

    roles: dict[int | None, Role] = dict.fromkeys([*reserved, *map(index_of, request.ignore)], "ignore")
    if request.time_column:
        roles |= {index: "ignore" for index, channel in enumerate(channels) if channel.role == "time"}
        clock = index_of(request.time_column)
        roles[table.find(request.time_column) if clock is None else clock] = "time"
    return tuple(replace(channel, role=roles[i]) if i in roles else channel for i, channel in enumerate(channels))


def _check_against_values(table: Table, index: int, guess: Channel, request: Request) -> Channel:
    """The guess from a column's name, checked against what it holds."""
    column, name = table.columns[index], guess.name
    if column.numbers is None:
        if names_a_sensor(name):
            request.note(f"{name} is not used as a sensor: it holds text, or numbers in mixed units", table.source)
        return Channel(name=name, role="time" if is_written_time(table, index) else "ignore")
    values = column.numbers[:2000]
    if name in ("t", "T"):
        rising = (np.diff(values) > 0).mean() > (0.75 if name == "t" else 0.95) if len(values) > 1 else name == "t"
        return Channel(name=name, role="time" if rising else "temperature")
    if name == "H" and "T" in table.names and "G" not in table.names:
        return Channel(name=name, role="humidity")
    if name.lower() in ("no", "n", "i", "count", "min") and (np.diff(values) < 0).sum() > len(values) / 4:
        return Channel(name=name)  # nitric oxide, a letter or a feature, for it does not rise
    if guess.role != "gas":
        return guess
    if not names_a_sensor(name) and (
        finding := _not_a_reading(name, values, column.numbers, bool(column.name) or not table.named)
    ):
        role, reason = finding
        request.note(f"{name} is not used as a sensor: {reason}", table.source)
        return Channel(name=name, role=role)
    unit = guess.unit or unit_named(column.unit, "gas")
    return guess if unit == guess.unit else replace(guess_channel(name), unit=unit)


def _not_a_reading(name: str, start: Floats, values: Floats, expected: bool) -> tuple[Role, str] | None:
    """`start` is the first of the `values`; a column without a name is not `expected` where the others have one."""
    steps = np.diff(start)
    if not expected and (np.isnan(start).all() or (start % 1 == 0).all()):
        return "sequence", "it has no name, like a saved index"
    if len(steps) < 7:
        return None
    step = float(np.sort(steps)[len(steps) // 2])
    if step > 0 and (np.abs(steps - step) <= 0.02 * step).mean() > 0.9:
        if step == 1 and start[0] < 9e8:
            return "sequence", "it counts the rows"
        return "time", "it rises in even steps, like a clock"
    if step > 0 and len(steps) >= 30 and (steps > 0).all() and (np.abs(steps - step) <= 0.3 * step).mean() > 0.9:
        return "time", "it rises in even steps, like a clock"
    if len(values) >= 20 and np.ptp(values) == len(values) - 1 and (np.diff(np.sort(values)) == 1).all():
        return "sequence", "it numbers the rows"
    changes = np.count_nonzero(np.diff(values)) / len(values)
    if changes < 0.05 and re.search(r"(?i)pp[mb]|conc", name):
        return "ignore", "it holds a concentration that is set in steps"
    if 0 < changes < 0.01 and name.startswith("column_") and values.min() == 0 and values.max() >= 5:
        return "ignore", "it is switched on and off, like a set-point"
    return None
