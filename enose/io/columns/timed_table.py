"""From a table to readings: what each column is, and when each row was taken."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calibration.arrays import Bools, Floats, Ints
from calibration.data.channels import Channel
from calibration.data.exposures import DAY_S, Recording
from calibration.wording import listed
from enose.errors import AmbiguousData, Choice, InputError
from enose.io.columns.channels import channels_of
from enose.io.columns.clock import Clock, best_clock, is_out_of_order, make_monotonic, read_clock
from enose.io.columns.metadata import MetadataColumns, starts_of
from enose.io.profile import Profile
from enose.io.request import Request
from enose.io.roles import LABEL_NAMES
from enose.io.tables.scans import with_scan_details
from enose.io.tables.table import Column, Table
from firmware_bridge.schema.clock import AmbiguousClock
from firmware_bridge.schema.missing import MISSING_CODES, is_missing_code
from firmware_bridge.schema.units import time_unit

_FEWEST_SAMPLES = 16
"""Fewer columns are no recording that lies on its side."""
_NO_METADATA = MetadataColumns()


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
    start_s: float = np.nan
    meta: MetadataColumns = _NO_METADATA

    def started_at(self, unix_s: float | None) -> "TimedTable":
        """Add the date that the table's path or its manifest gives."""
        return self if unix_s is None else replace(self, start_s=unix_s)

    def without_label(self) -> "TimedTable":
        """Give up the label column, as the label comes from elsewhere. It may still name an exposure's phases."""
        meta = self.meta
        return replace(self, meta=replace(meta, label=None, phase=meta.label if meta.phase is None else meta.phase))

    @cached_property
    def labels(self) -> np.ndarray:
        return self.table.text_array(self.meta.label)

    @cached_property
    def starts(self) -> Bools:
        return starts_of(self.table, self.meta)

    def groups(self) -> np.ndarray:
        """Each row's group: by its column, or else its day."""
        if self.meta.group is not None or self.days is None:
            return self.table.text_array(self.meta.group)
        days, codes = np.unique(np.nan_to_num(self.days), return_inverse=True)
        return np.array([str(day) for day in days.astype("datetime64[D]")], dtype=object)[codes]

    def concentrations(self) -> Floats:
        ppm = None if self.meta.concentration is None else self.table.columns[self.meta.concentration].numbers
        return np.broadcast_to(np.nan, len(self.table)) if ppm is None else ppm

    def unix_s(self) -> Floats:
        """When each row was taken, as closely as is known: else its day or the table's start, or else NaN."""
        if self.clock and self.clock.dated:
            return self.clock.seconds
        return np.full(len(self.table), self.start_s) if self.days is None else DAY_S * self.days

    @cached_property
    def readings(self) -> Floats:
        """The readings as (rows, channels), stored column by column."""
        if self.table.grid is not None:
            return self.table.grid
        blank = np.broadcast_to(np.nan, len(self.table))
        return np.array([blank if c.numbers is None else c.numbers for c in self.table.columns]).T

    def recording(self, request: Request, rows: slice = slice(None), source: str | None = None) -> Recording:
        readings = self.readings[rows]
        start_s = self.start_s if self.days is None else DAY_S * float(self.days[rows][0])
        if self.clock and np.isfinite(self.clock.seconds[rows]).any():
            time_s, repairs = make_monotonic(self.clock.seconds[rows])
            if self.clock.dated:
                start_s, time_s = float(time_s[0]), time_s - time_s[0]
        else:
            time_s = np.arange(len(readings)) / (self.rate_hz or request.assumed_hz)
            guess = f"With no clock and no rate_hz in a device.toml, {request.assumed_hz:.3g} Hz was assumed"
            guess += "; a model that is to run live needs the true rate" * request.for_training
            repairs = [] if self.rate_hz else [guess]
        for text in repairs + ["The rows were sorted by time"] * (self.file_rows is not None):
            request.note(text, self.table.source)
        epoch_s = start_s - time_s[0] if start_s == start_s else None
        return Recording(source or self.table.source, time_s, readings, epoch_s=epoch_s)


def describe(
    table: Table, profile: Profile, request: Request, reserved: Collection[int] = (), *, needs_sensors: bool = True
) -> TimedTable:
    """Find the channels and the clock of a table. `reserved` columns hold labels and the like."""
    if not request.options.rows and not reserved and not request.tabular:
        _check_orientation(table)
    targets = {index for index in map(table.index_of, request.targets) if index is not None}
    channels = with_scan_details(channels_of(table, profile, request, {*reserved, *targets}), table)
    measured = (i for i, c in enumerate(channels) if c.role not in ("time", "sequence", "ignore") or i in targets)
    table, notes = without_missing_codes(table, measured)
    for text in (*table.notes, *notes):
        request.note(text, table.source)
    if needs_sensors and not any(channel.role == "gas" for channel in channels):
        raise InputError(f"{table.source} {_why_no_sensors(table)}")
    for index, channel in enumerate(channels):
        used = channel.role == "gas" or index in targets
        if used and table.is_numeric(index) and (wrong := table.unreadable(index)):
            request.note(f"Text such as {wrong[0][1][:20]!r} in {channel.name} was read as missing", table.source)
    chosen, days = best_clock(_clocks(table, channels, profile))
    if chosen and chosen.guess:
        request.note(chosen.guess, table.source)
    if chosen and is_out_of_order(chosen.seconds):
        order = np.argsort(chosen.seconds, kind="stable")
        table, chosen = table.take(order), Clock(chosen.seconds[order], chosen.dated)
        return TimedTable(table, channels, chosen, None if days is None else days[order], profile.rate_hz, order)
    return TimedTable(table, channels, chosen, days, profile.rate_hz)


def _why_no_sensors(table: Table) -> str:
    if table.first_of(LABEL_NAMES) is not None and not table.is_numeric(0):
        return (
            "holds labels but no readings. If it lists the recordings, call it manifest.csv, "
            "and call their column file."
        )
    if not any(column.has_numbers for column in table.columns):
        return "holds no numbers: every reading is missing or is text. Record it again."
    return (
        f"has no column of gas readings among {listed(table.names, 12)}. "
        'If one is, list it in a device.toml: [[channel]], and below that name = "NAME" and role = "gas".'
    )


def _check_orientation(table: Table) -> None:
    """Ask about a wide table with no names whose values are more alike along its rows than down its columns."""
    if not 1 < len(table) < len(table.names) or any(column.name[:1].isalpha() for column in table.columns[1:]):
        return
    values = np.array([column.numbers for column in table.columns if column.numbers is not None])
    if len(values) > max(len(table), _FEWEST_SAMPLES) and np.isfinite(values[:2]).all():
        along, down = (np.nanmedian(np.abs(np.diff(values, axis=axis))) for axis in (0, 1))
        if along < down:
            width, rows = len(values), len(table)
            outcomes = {
                "sensor": f"{rows} sensors and {width} samples",
                "sample": f"{width} sensors and {rows} samples",
                "exposure": f"{rows} exposures of {width} features",
            }
            choices = [Choice(outcome, {"rows": kind}) for kind, outcome in outcomes.items()]
            raise AmbiguousData(f"{table.source} is wider than it is long, so its rows may be the sensors.", choices)


def _clocks(table: Table, channels: Sequence[Channel], profile: Profile) -> list[Clock]:
    """The table's clocks. One whose unit cannot be told is asked about, unless another gives the time."""
    clocks, doubt = [], None
    for index, channel in enumerate(channels):
        if channel.role == "time":
            try:
                unit = time_unit(channel.unit or "") or profile.layout.clock_unit
                clocks.append(read_clock(table, index, unit, profile.rate_hz))
            except AmbiguousClock as error:
                doubt = error
    clocks = [clock for clock in clocks if np.isfinite(clock.seconds).any()]
    if doubt and best_clock(clocks)[0] is None:
        raise InputError(f"{table.source}: {doubt}")
    return clocks


def without_missing_codes(table: Table, indices: Iterable[int]) -> tuple[Table, list[str]]:
    """The table with NaN for a logger's codes for no reading, such as -999, in these columns; and notes on them."""
    if table.grid is not None and not (table.grid <= max(MISSING_CODES)).any():
        return table, []
    found = set()
    for index in indices:
        column = table.columns[index]
        if column.numbers is not None and (coded := np.isin(column.numbers, MISSING_CODES)).any():
            lowest = np.fmin.reduce(column.numbers[~coded], initial=np.nan)
            if codes := [code for code in np.unique(column.numbers[coded]) if is_missing_code(code, lowest)]:
                numbers = np.where(np.isin(column.numbers, codes), np.nan, column.numbers)
                table = table.with_column(index, Column(column.name, numbers, unit=column.unit))
                found.update(codes)
    return table, [f"{code:g} was taken to mean a missing reading" for code in sorted(found)]
