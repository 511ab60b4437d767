"""Dates and times of day, in the spellings that loggers and spreadsheets use."""

import re

import numpy as np
import pandas as pd

from calibration.arrays import Floats
from calibration.data.exposures import DAY_S
from enose.errors import InputError
from enose.io.columns.headings import TIME_OF_DAY
from enose.io.tables.table import Table
from firmware_bridge.schema.missing import is_missing


def read_written_clock(table: Table, index: int) -> tuple[Floats, bool, str | None]:
    """A column of dates or times of day in seconds, whether they count from 1970, and any guess that was made."""
    codes, distinct = table.columns[index].factorize()
    texts = pd.Series(distinct, dtype=object)
    example = next((text for text in distinct[len(distinct) // 2 :] + distinct if not is_missing(text)), "")
    if table.names[index].lower() == "time" and re.fullmatch(r"\d\d?\.\d\d\.\d\d", example):
        texts, example = texts.str.replace(".", ":"), example.replace(".", ":")
    if re.fullmatch(TIME_OF_DAY, example):
        seconds = _times_of_day(texts)[codes]
        midnights = np.diff(pd.Series(seconds).ffill().to_numpy(), prepend=np.nan) < -DAY_S / 2
        return seconds + DAY_S * np.cumsum(midnights), False, None
    readings = [reading[codes] for form in _date_forms(example) if np.isfinite(reading := _dates(texts, form)).any()]
    if not readings:
        raise InputError(
            f"{table.source}: the clock {table.names[index]!r} holds {example!r}, which is not a known spelling of a "
            "time. Write it as 2024-01-31 14:05:00, or in seconds."
        )
    readings.sort(key=lambda seconds: (np.isnan(seconds).sum(), np.nanmax(seconds) - np.nanmin(seconds)))
    best, rival = readings[0], readings[-1]
    if np.isnan(best).sum() == np.isnan(rival).sum() and np.nanmax(rival - best) > np.nanmin(rival - best):
        return best, True, f"Dates such as {example!r} could be day or month first; the shorter span was taken"
    return best, True, None


def _times_of_day(texts: pd.Series) -> Floats:
    parts = texts.str.extract(f"^{TIME_OF_DAY}$")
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


def _dates(texts: pd.Series, form: str) -> Floats:
    """A `form` of % codes is that of the date alone; any time of day may follow it."""
    if not form.startswith("%"):
        return _unix_s(texts.str.replace(r" [A-Z]{3,5}$", "", regex=True), form)
    parts = texts.str.extract(r"^([\d/.-]+)[ ,T]*(.*?) ?(?:UTC|GMT|Z)?$").fillna("")
    return _unix_s(parts[0], form) + _times_of_day(parts[1].replace("", "00:00:00"))


def _unix_s(texts: pd.Series, form: str) -> Floats:
    stamps = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return (stamps.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
