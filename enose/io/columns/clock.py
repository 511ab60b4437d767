"""Clock columns, in whatever unit or spelling, to seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import DAY_S
from enose.io.columns.headings import TIME_OF_DAY
from enose.io.roles import guess_channel
from enose.io.tables.table import Table
from firmware_bridge.schema.clock import clock_scale
from firmware_bridge.schema.names import clock_unit_of
from firmware_bridge.schema.sample import LONG_ROWS
from firmware_bridge.schema.units import SECONDS_PER_TICK, ClockUnit, time_unit

_ROWS_JUDGED = 2000
_SHUFFLED = 0.35
"""If a clock goes back at this share of its steps, the rows are not in order of time."""
_COARSE = 0.2
"""If more of its steps are zero, a clock is coarser than the sampling."""
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?Z?")
"""NumPy reads these without the time that pandas takes to start."""
_WRITTEN = re.compile(
    rf"{TIME_OF_DAY}$|\d+([-/.])\d+\6\d+|(\w+,? )?\d+[ -][A-Za-z]{{3,9}}[ -]\d\d"
    r"|(\w+ )?[A-Za-z]{3,9} \d+\b.* \d{4}\b"
)


@dataclass(frozen=True)
class Clock:
    seconds: Floats
    dated: bool = False
    """The seconds count from 1970."""
    guess: str | None = None


def is_written_time(table: Table, index: int) -> bool:
    cells = table.columns[index].cells
    return cells is not None and not table.is_numeric(index) and bool(_WRITTEN.match(cells[len(cells) // 2]))


def is_clock(table: Table, index: int) -> bool:
    """Whether a column is a clock by its name or its spelling."""
    return guess_channel(table.names[index]).role == "time" or is_written_time(table, index)


def find_clock(table: Table) -> int | None:
    return next((index for index in range(len(table.names)) if is_clock(table, index)), None)


def read_clock(table: Table, index: int, unit: ClockUnit | None = None, rate_hz: float | None = None) -> Clock:
    """One column in seconds. Raises `AmbiguousClock` if no `unit` is given and its values fit several."""
    name, column = table.names[index], table.columns[index]
    if (ticks := column.numbers) is None:
        with suppress(ValueError):
            if column.cells is not None and all(map(_PLAIN_ISO.fullmatch, column.cells)):
                stamps = np.array([cell.removesuffix("Z") for cell in column.cells], "datetime64[us]")
                return Clock(stamps.astype(np.int64) / 1e6, dated=True)
        from enose.io.columns.written_time import read_written_clock  # pandas is slow to import

        return Clock(*read_written_clock(table, index))
    unit = unit or time_unit(column.unit) or clock_unit_of(name)
    scale = clock_scale(
        name, [t for t in ticks[: 8 if unit else LONG_ROWS].tolist() if t == t], unit=unit, rate_hz=rate_hz
    )
    seconds = ticks * SECONDS_PER_TICK[scale.unit]
    if scale.offset_s:
        seconds = np.round(seconds + scale.offset_s, 3)  # a spreadsheet's days are no finer
    guess = f"The clock {name!r} names no unit and was taken to be in {scale.unit}; device.toml can say otherwise"
    return Clock(seconds, scale.dated, None if unit or scale.dated else guess)


def best_clock(clocks: Sequence[Clock]) -> tuple[Clock | None, Floats | None]:
    """The finest of a table's clocks, and the day of each row (from 1970) if any clock tells it."""
    days = next((np.floor(clock.seconds / DAY_S) for clock in clocks if clock.dated), None)
    timed = [clock for clock in clocks if not clock.dated or np.nanmax(clock.seconds % DAY_S) > 0]
    if len(timed) < 2:
        return next(iter(timed), None), days

    def merit(clock: Clock) -> tuple[bool, int, bool, bool]:
        """A column such as `time_offset` may differ in every row, but does not run on."""
        seconds = clock.seconds[:_ROWS_JUDGED]
        in_order = not (is_out_of_order(seconds) and is_out_of_order(-seconds))
        return in_order, len(np.unique(seconds)), not clock.guess, not clock.dated

    return max(timed, key=merit), days


def is_out_of_order(seconds: Floats) -> bool:
    """Whether rows are newest first, or shuffled. A clock that restarts with each exposure is not."""
    back = np.count_nonzero(seconds[1:] < seconds[:-1])
    return bool(back > max(_SHUFFLED * len(seconds), 1)) and len(np.unique(seconds)) > len(seconds) / 2


def make_monotonic(seconds: Floats) -> tuple[Floats, list[str]]:
    """A clock that has a value in every row and never goes back, and what had to be done to get it."""
    steps = np.diff(seconds)
    repairs: list[str] = []
    if (steps > 0).all():
        return seconds, repairs
    rows, known = np.arange(len(seconds)), np.isfinite(seconds)
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0
    if not known.all():
        seconds = np.interp(rows, rows[known], seconds[known]) + step * (rows - rows.clip(*rows[known][[0, -1]]))
        steps = np.diff(seconds)
        repairs.append("Rows with no time were given one from their neighbours")
    if (steps < 0).any():
        # After a single stamp that is out of place the clock resumes; after a reset it does not.
        behind, ahead = np.r_[seconds[0], seconds[:-1]], np.r_[seconds[1:], seconds[-1]]
        stray = (behind <= ahead) & ((seconds < behind) | (seconds > ahead))
        stray[[0, -1]] = False
        seconds = np.interp(rows, rows[~stray], seconds[~stray])
        steps = np.diff(seconds)
        seconds = seconds + np.r_[0, np.cumsum(np.where(steps < 0, step - steps, 0))]
        repairs.append("The clock goes back, as after a reset; it was continued from where it stood")
    if (steps == 0).mean() > _COARSE:
        ticks = np.flatnonzero(np.r_[True, steps != 0])
        seconds = np.interp(rows, np.r_[ticks, len(rows)], np.r_[seconds[ticks], seconds[-1] + step])
        repairs.append("The clock is coarser than the sampling, so rows with the same time were spread evenly")
    return np.maximum.accumulate(seconds), repairs
