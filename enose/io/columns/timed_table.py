"""From a table to readings: what each column is, and when each row was taken."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.channels import Channel
from calibration.data.exposures import Recording
from enose.errors import InputError
from enose.io.columns.channels import channels_of
from enose.io.columns.clock import Clock, best_clock, make_monotonic, read_clock
from enose.io.profile import Profile
from enose.io.request import Request
from enose.io.roles import seconds_per_unit
from enose.io.tables.table import Column, Table

_SENTINELS = {-127, -200, -999, -9999}


@dataclass(frozen=True, eq=False)
class TimedTable:
    """A table, its rows in the order in which they were taken, with a channel for each column."""

    table: Table
    channels: tuple[Channel, ...]
    clock: Clock | None
    days: Floats | None
    rate_hz: float | None
    file_rows: Ints | None = None
    """Where each row stood in the file, if they had to be sorted."""

    @cached_property
    def readings(self) -> Floats:
        """(rows, channels), but stored column by column, as they come."""
        if self.table.grid is not None:
            return self.table.grid
        blank = np.broadcast_to(np.nan, len(self.table))
        return np.array([blank if c.numbers is None else c.numbers for c in self.table.columns]).T

    def recording(self, request: Request, rows: slice = slice(None), source: str | None = None) -> Recording:
        readings = self.readings[rows]
        if self.clock and np.isfinite(self.clock.seconds[rows]).any():
            time_s, repairs = make_monotonic(self.clock.seconds[rows])
            time_s = time_s - time_s[0] if self.clock.dated else time_s
        else:
            time_s = np.arange(len(readings)) / (self.rate_hz or request.assumed_hz)
            guess = f"With no clock and no rate_hz in a device.toml, {request.assumed_hz:.3g} Hz was assumed"
            repairs = [] if self.rate_hz else [guess]
        for text in repairs + ["The rows were sorted by time"] * (self.file_rows is not None):
            request.note(text, self.table.source)
        return Recording(source or self.table.source, time_s, readings)


def describe(table: Table, profile: Profile, request: Request, reserved: Collection[int] = ()) -> TimedTable:
    """Find the channels and the clock of a table. `reserved` columns hold labels and the like."""
    for text in table.notes:
        request.note(text, table.source)
    channels = channels_of(table, profile, request, reserved)
    table = _without_sentinels(table, channels, request)
    if not any(channel.role == "gas" for channel in channels):
        raise InputError(
            f"{table.source} has no column of gas readings among {', '.join(table.names[:12])}. "
            'If one is, list it in a device.toml with role = "gas".'
        )
    clocks = []
    for index, channel in enumerate(channels):
        if channel.role == "time":
            clock = read_clock(table, index, seconds_per_unit(channel), profile.rate_hz)
            clocks += [clock] if np.isfinite(clock.seconds).any() else []
        elif channel.role == "gas" and (wrong := table.unreadable(index)):
            request.note(f"Text such as {wrong[0][1][:20]!r} in {channel.name} was read as missing", table.source)
    chosen, days = best_clock(clocks)
    if chosen and chosen.guess:
        request.note(chosen.guess, table.source)
    if chosen and _is_out_of_order(chosen.seconds):
        order = np.argsort(chosen.seconds, kind="stable")
        table, chosen = table.take(order), Clock(chosen.seconds[order], chosen.dated)
        return TimedTable(table, channels, chosen, None if days is None else days[order], profile.rate_hz, order)
    return TimedTable(table, channels, chosen, days, profile.rate_hz)


def _without_sentinels(table: Table, channels: tuple[Channel, ...], request: Request) -> Table:
    """The table with NaN for a logger's code for no reading, which stands far below every real one."""
    if table.grid is not None and _SENTINELS.isdisjoint(np.fmin.reduce(table.grid).tolist()):
        return table
    for index, (column, channel) in enumerate(zip(table.columns, channels, strict=True)):
        if column.numbers is None or channel.role in ("time", "sequence", "ignore"):
            continue
        if (lowest := np.fmin.reduce(column.numbers)) in _SENTINELS:
            numbers = np.where(column.numbers == lowest, np.nan, column.numbers)
            if not (numbers < lowest / 4).any():
                request.note(f"{lowest:g} was taken to mean a missing reading", table.source)
                table = table.with_column(index, Column(column.name, numbers, unit=column.unit))
    return table


def _is_out_of_order(seconds: Floats) -> bool:
    """Newest first, or shuffled. A clock that restarts with each exposure is not."""
    back = np.count_nonzero(seconds[1:] < seconds[:-1])
    return bool(back > max(0.35 * len(seconds), 1)) and len(np.unique(seconds)) > len(seconds) / 2
