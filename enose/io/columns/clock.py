"""Clock columns, in whatever unit or spelling, to seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import DAY_S
from enose.errors import InputError
from enose.io.roles import guess_channel
from enose.io.tables.table import Table
from firmware_bridge.schema.clock import clock_scale
from firmware_bridge.schema.missing import is_missing
from firmware_bridge.schema.names import clock_unit_of
from firmware_bridge.schema.sample import LONG_ROWS
from firmware_bridge.schema.units import SECONDS_PER_TICK, ClockUnit, time_unit

if TYPE_CHECKING:
    from pandas import Series

_ROWS_JUDGED = 2000
_SHUFFLED = 0.35
"""If a clock goes back at this share of its steps, the rows are not in order of time."""
_COARSE = 0.2
"""If more of its steps are zero, a clock is coarser than the sampling."""
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?Z?")
"""NumPy reads these without the time that pandas takes to start."""
_TIME_OF_DAY = r"(\d+):(\d\d)(?::(\d\d))?(?:[.,:](\d+))?(?: ?([AaPp])\.?[Mm]\.?)?"
_WRITTEN = re.compile(
    rf"{_TIME_OF_DAY}$|\d+([-/.])\d+\6\d+|(\w+,? )?\d+[ -][A-Za-z]{{3,9}}[ -]\d\d"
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
        return _written_clock(table, index)
    unit = unit or time_unit(column.unit) or clock_unit_of(name)
    first = ticks[: 8 if unit else LONG_ROWS].tolist()
    scale = clock_scale(name, [tick for tick in first if tick == tick], unit=unit, rate_hz=rate_hz)
    seconds = ticks * SECONDS_PER_TICK[scale.unit]
    if scale.offset_s:
        seconds = np.round(seconds + scale.offset_s, 3)  # a spreadsheet's days are no finer
    guess = f"The clock {name!r} names no unit and was taken to be in {scale.unit}; device.toml can say otherwise"
    return Clock(seconds, scale.dated, None if unit or scale.dated else guess)


def _written_clock(table: Table, index: int) -> Clock:
    """Read a column of dates or times of day, in the spellings that loggers and spreadsheets use."""
    codes, distinct = table.columns[index].factorize()
    with suppress(ValueError):
        if all(map(_PLAIN_ISO.fullmatch, distinct)):
            stamps = np.array([text.removesuffix("Z") for text in distinct], "datetime64[us]")
            return Clock(stamps.astype(np.int64)[codes] / 1e6, dated=True)
    import pandas as pd

    texts = pd.Series(distinct, dtype=object)
    example = next((text for text in distinct[len(distinct) // 2 :] + distinct if not is_missing(text)), "")
    if table.names[index].lower() == "time" and re.fullmatch(r"\d\d?\.\d\d\.\d\d", example):
        texts, example = texts.str.replace(".", ":"), example.replace(".", ":")
    if re.fullmatch(_TIME_OF_DAY, example):
        seconds = _times_of_day(texts)[codes]
        midnights = np.diff(pd.Series(seconds).ffill().to_numpy(), prepend=np.nan) < -DAY_S / 2
        return Clock(seconds + DAY_S * np.cumsum(midnights))
    readings = [reading[codes] for form in _date_forms(example) if np.isfinite(reading := _dates(texts, form)).any()]
    if not readings:
        raise InputError(
            f"{table.source}: the clock {table.names[index]!r} holds {example!r}, which is not a known spelling of a "
            "time. Write it as 2024-01-31 14:05:00, or in seconds."
        )
    readings.sort(key=lambda seconds: (np.isnan(seconds).sum(), np.nanmax(seconds) - np.nanmin(seconds)))
    best, rival = readings[0], readings[-1]
    if np.isnan(best).sum() == np.isnan(rival).sum() and np.nanmax(rival - best) > np.nanmin(rival - best):
        return Clock(best, True, f"Dates such as {example!r} could be day or month first; the shorter span was taken")
    return Clock(best, dated=True)


def _times_of_day(texts: "Series") -> Floats:
    parts = texts.str.extract(f"^{_TIME_OF_DAY}$")
    first, second, third = (parts[i].astype(float).to_numpy() for i in range(3))
    fraction = ("0." + parts[3].fillna("0")).astype(float).to_numpy()
    if np.isnan(third).all() and (fraction.any() or (first > 23).any()):  # minutes and seconds
        return 60 * first + second + fraction
    half = parts[4].fillna("").str.lower().to_numpy()
    hours = np.where(half == "", first, first % 12 + 12 * (half == "p"))
    return 3600 * hours + 60 * second + np.nan_to_num(third) + fraction


def _date_forms(example: str) -> list[str]:
    if re.match(r"\d{4}[-/.]\d", example):
        return ["ISO8601"]
    if numbers := re.match(r"\d\d?([-/.])\d\d?\1(\d+)", example):
        mark, year = numbers[1], "%Y" if len(numbers[2]) == 4 else "%y"
        return [f"{order}{mark}{year}" for order in (f"%d{mark}%m", f"%m{mark}%d")]
    return ["mixed"] if re.search(r"\d", example) and re.search(r"\d{4}|\d+-\w+-\d+", example) else []


def _dates(texts: "Series", form: str) -> Floats:
    """Parse dates to Unix time. A `form` of % codes is that of the date alone; any time of day may follow it."""
    if not form.startswith("%"):
        return _unix_s(texts.str.replace(r" [A-Z]{3,5}$", "", regex=True), form)
    parts = texts.str.extract(r"^([\d/.-]+)[ ,T]*(.*?) ?(?:UTC|GMT|Z)?$").fillna("")
    return _unix_s(parts[0], form) + _times_of_day(parts[1].replace("", "00:00:00"))


def _unix_s(texts: "Series", form: str) -> Floats:
    import pandas as pd

    stamps = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return (stamps.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def best_clock(clocks: Sequence[Clock]) -> tuple[Clock | None, Floats | None]:
    """The finest of a table's clocks, and the day of each row (from 1970) if any clock tells it."""
    days = next((np.floor(clock.seconds / DAY_S) for clock in clocks if clock.dated), None)
    timed = [clock for clock in clocks if not clock.dated or np.nanmax(clock.seconds % DAY_S) > 0]
    if len(timed) < 2:
        return next(iter(timed), None), days

    def merit(clock: Clock) -> tuple[bool, int, bool, bool]:
        """Rank a clock. Order comes first, as a column such as `time_offset` differs in every row too."""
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
