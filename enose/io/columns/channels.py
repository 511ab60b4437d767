"""What each column of a table is: by the options, the profile, its name and its values."""

import re
from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from calibration.data.channels import Channel, Role
from enose.errors import InputError
from enose.io.columns.clock import is_written_time
from enose.io.profile import Profile
from enose.io.request import Request
from enose.io.tables.table import Column, Table
from firmware_bridge.schema.missing import is_missing
from firmware_bridge.schema.names import names_a_gas, names_a_reading, names_a_sensor
from firmware_bridge.schema.roles import Roles, find_roles
from firmware_bridge.schema.sample import LONG_ROWS, ColumnSample
from firmware_bridge.schema.units import unit_named

_REASONS = {
    "time": "it rises like a clock",
    "sequence": "it numbers the rows",
    "ignore": "it is empty, or is set in steps",
}
_STEPPED_CONCENTRATION, _STEPPED_SET_POINT = 0.05, 0.01
"""The share of rows in which a column that is set, and not measured, may change."""
_SENSOR, _FEATURE = r"(?P<sensor>[^\W\d_]+-?\d+)", r"(?P<feature>\D.+?)"
_ROWS_TO_TELL = 20
_VOTERS = 5
_LARGEST_READING = 1e9
"""A column that rises evenly above this is a second clock, and no sensor."""


def channels_of(table: Table, profile: Profile, request: Request, reserved: Collection[int]) -> tuple[Channel, ...]:
    """A channel for each column. Tables with one header are read alike, as most of the first few of them are."""
    header = (table.names, id(profile), *reserved, *((c.unit, c.numbers is None) for c in table.columns))
    votes = request.channel_votes.setdefault(header, [])
    if len(votes) < _VOTERS:
        votes.append(_find_channels(table, profile, request, reserved))
        if len(votes) == _VOTERS:
            votes.append(max(votes, key=votes.count))
    return votes[-1]


def _find_channels(table: Table, profile: Profile, request: Request, reserved: Collection[int]) -> tuple[Channel, ...]:
    """Find each column's channel. Options overrule the profile, and the profile overrules names and values."""
    try:
        channels = list(profile.channels_for(table.names if table.named else None, len(table.names)))
    except InputError as error:
        raise InputError(f"{table.source}: {error}") from None
    listed = {channel.name for channel in profile.described}
    stated = {channel.name for channel in profile.channels if channel.role == "gas"}
    if table.named and stated and all(table.index_of(name) is None for name in stated):
        text = "No column has the name of a gas channel in device.toml, so they were matched by position"
        request.note(text, table.source)
    free = {channel.name: table.columns[index] for index, channel in enumerate(channels) if index not in reserved}
    unknown = {} if free.keys() <= listed else free
    samples = {name: ColumnSample([]) if name in stated else _sample(column) for name, column in unknown.items()}
    found = find_roles(samples)
    for index, channel in enumerate(channels):
        if channel.name not in listed and index not in reserved:
            channels[index] = _checked(table, index, channel, samples[channel.name], found, request)
        elif channel.role == "gas" and index not in reserved:
            table.numbers(index)  # refuses a column of text

    sensors = _sensors_of_features([c.name for c in channels if c.role == "gas" and c.name not in listed])
    if sensors:
        request.note(f"Columns such as {next(iter(sensors))} were taken to belong to the sensor in their name")
        channels = [replace(c, sensor=sensors[c.name]) if c.name in sensors else c for c in channels]

    def index_of(name: str) -> int | None:
        return next((i for i, channel in enumerate(channels) if channel.name == name), table.index_of(name))

    roles: dict[int | None, Role] = dict.fromkeys([*reserved, *map(index_of, request.options.ignore)], "ignore")
    if request.options.time_column:
        roles |= {index: "ignore" for index, channel in enumerate(channels) if channel.role == "time"}
        clock = index_of(request.options.time_column)
        roles[table.find(request.options.time_column) if clock is None else clock] = "time"
    return tuple(replace(channel, role=roles[i]) if i in roles else channel for i, channel in enumerate(channels))


def _checked(table: Table, index: int, guess: Channel, sample: ColumnSample, found: Roles, request: Request) -> Channel:
    """The channel that a column's name suggests, checked against its values."""
    column, role = table.columns[index], found.by_name[guess.name]
    if column.numbers is None:
        if names_a_sensor(guess.name):
            request.note(
                f"{guess.name} is not used as a sensor: it holds text, or numbers in mixed units", table.source
            )
        return Channel(name=guess.name, role="time" if is_written_time(table, index) else "ignore")
    if not column.name and sum(not other.name for other in table.columns) == 1 < len(table.names) and sample.whole:
        role = "sequence"  # a saved index
    elif role == "gas":
        role = _role_by_values(table, index, sample, bool(found.clock)) or role
    if guess.role == "gas" and role in _REASONS:
        request.note(f"{guess.name} is not used as a sensor: {_REASONS[role]}", table.source)
    if role != guess.role:
        return Channel(name=guess.name, role=role)
    return replace(guess, unit=guess.unit or unit_named(column.unit, "gas")) if role == "gas" else guess


def _sensors_of_features(names: list[str]) -> dict[str, str]:
    """The sensor of each column, where names such as `MQ3_mean` and `MQ3_max` give every sensor the same features."""
    for pattern in (f"{_SENSOR}[_. ]{_FEATURE}", f"{_FEATURE}[_. ]{_SENSOR}"):
        matches = ((name, re.fullmatch(pattern, name)) for name in names)
        found = {name: match for name, match in matches if match and names_a_sensor(match["sensor"])}
        sensors, features = ({match[part] for match in found.values()} for part in ("sensor", "feature"))
        if len(sensors) > 1 and len(features) > 1 and len(sensors) * len(features) == len(found):
            return {name: match["sensor"] for name, match in found.items()}
    return {}


def _sample(column: Column) -> ColumnSample:
    if column.numbers is None and column.cells is not None:
        return ColumnSample([np.nan if is_missing(text) else text for text in column.cells[:LONG_ROWS]])
    return ColumnSample([] if column.numbers is None else column.numbers[:LONG_ROWS].tolist())


def _role_by_values(table: Table, index: int, sample: ColumnSample, has_clock: bool) -> Role | None:
    """The role of a column that is no reading, where only a file can show it: a stream has no whole columns."""
    name, values = table.columns[index].name, table.numbers(index)
    if names_a_sensor(name) or (names_a_gas(name) and not re.search("(?i)pp[mb]", name)):
        return None
    if np.isnan(values).all():
        return "ignore"
    if len(values) < _ROWS_TO_TELL:
        return None
    if sample.counts or (np.ptp(values) == len(values) - 1 and (np.diff(np.sort(values)) == 1).all()):
        return "sequence"
    if sample.keeps_time and (not has_clock or values[0] > _LARGEST_READING):
        return "time"
    if name and not names_a_reading(name) and np.array_equal(np.unique(values), (0, 1)):
        return "ignore"  # a switch
    changes = np.count_nonzero(np.diff(values)) / len(values)
    if changes < _STEPPED_CONCENTRATION and re.search(r"(?i)pp[mb]|conc", name):
        return "ignore"
    return "ignore" if 0 < changes < _STEPPED_SET_POINT and not name and values.min() == 0 else None
