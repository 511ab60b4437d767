"""The units of clocks and gas sensors, and their usual spellings."""

import re
import unicodedata
from typing import Literal

ClockUnit = Literal["ns", "us", "ms", "s", "min", "h", "days", "date"]
"""`date` is a written date or time of day, which is parsed into seconds."""

SECONDS_PER_TICK: dict[ClockUnit, float] = {
    "ns": 1e-9,
    "us": 1e-6,
    "ms": 1e-3,
    "s": 1.0,
    "min": 60.0,
    "h": 3600.0,
    "days": 86400.0,
    "date": 1.0,
}

_TIME_SPELLINGS: dict[ClockUnit, str] = {
    "ns": "nanos nanosecond nanoseconds",
    "us": "μs usec micros microsecond microseconds",
    "ms": "msec millis millisecond milliseconds 毫秒",
    "s": "sec secs second seconds 秒",
    "min": "mins minute minutes 分钟",
    "h": "hr hrs hour hours 小时",
    "days": "",
}
_GAS_SPELLINGS = {
    "ohm": "ohms ω",
    "kohm": "kohms kω kiloohm kiloohms kilohm",
    "megohm": "megohms megaohm mohm mohms mω",
    "volts": "v volt",
    "millivolts": "mv millivolt",
    "counts": "count",
    "ratio": "",
}
TIME_UNITS = {word: unit for unit, words in _TIME_SPELLINGS.items() for word in (unit, *words.split())}
GAS_UNITS = {word: unit for unit, words in _GAS_SPELLINGS.items() for word in (unit, *words.split())}
_OTHER_UNITS = {"c", "f", "k", "degc", "rh", "pa", "hpa", "kpa", "ppm", "ppb", "adc", "raw", "au", "text", "unit"}
_OTHER_QUANTITIES = {
    "temperature": "°c °f *c *f degc",
    "humidity": "%rh rh",
    "pressure": "pa hpa kpa mbar",
    "ignore": "db dbm lx lux ms s min h b kb hz mhz rpm w kwh cm mm",
}
_ROLE_BY_UNIT = {unit: role for role, units in _OTHER_QUANTITIES.items() for unit in units.split()}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def is_unit(text: str) -> bool:
    """Whether a cell could stand in a row of units: `kΩ`, `(ms)`, `%` or nothing."""
    word = _letters(text)
    return not word or text[0] in "([" or word in TIME_UNITS or word in GAS_UNITS or word in _OTHER_UNITS


def role_by_unit(text: str) -> str:
    """Return the role of a reading that a device prints with this unit; `gas` unless the unit rules that out."""
    return _ROLE_BY_UNIT.get(unicodedata.normalize("NFKC", text).replace(" ", "").lower(), "gas")


def time_unit(text: str) -> ClockUnit | None:
    """Return the clock unit that `text` spells, such as `ms` for `(millis)`."""
    return TIME_UNITS.get(_letters(text))


def unit_named(text: str, role: str) -> str | None:
    """Return the standard spelling of a unit, if it is one that means something for a column of this role."""
    return time_unit(text) if role == "time" else GAS_UNITS.get(_letters(text)) if role == "gas" else None
