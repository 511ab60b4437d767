"""The unit and origin of a numeric clock."""

import math
import re
import statistics
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from firmware_bridge.errors import LayoutError
from firmware_bridge.schema.names import clock_unit_of, words
from firmware_bridge.schema.units import SECONDS_PER_TICK, ClockUnit

_UNIX_S = (1e9, 4e9)
"""2001 to 2096."""
_SPREADSHEET_DAYS = (36_000, 73_000)
_SPREADSHEET_EPOCH_S = -25_569 * 86_400.0
_SPREADSHEET_STEP_DAYS = 0.005

_SHORTEST_PERIOD_S: dict[ClockUnit, float] = {"s": 0.0, "ms": 0.01, "us": 0.04, "ns": 0.04}
_LONGEST_PERIOD_S = 40.0
_LOGGING_MINUTES = (1, 2, 5, 10, 15, 30, 60)
"""A nose is sampled at a period between the two above, or else at one of these."""
_FEW_MINUTES_S = 90.0


class AmbiguousClock(LayoutError):
    """The clock's values fit several units, so the user must say which."""

    def __init__(self, name: str, step: float, units: Sequence[ClockUnit]) -> None:
        self.name, self.units = name, tuple(units)
        choices = " or ".join(f"{step * SECONDS_PER_TICK[unit]:g} s (if it counts in {unit})" for unit in units)
        settings = " or ".join(f'"{unit}"' for unit in units)
        super().__init__(
            f"the clock {name!r} names no unit, and its step of {step:g} could be {choices}. "
            f"In the profile (device.toml, or --device), set rate_hz, or clock_unit = {settings} under [layout]."
        )


class ClockScale(NamedTuple):
    """A clock's unit and origin: seconds are `ticks * SECONDS_PER_TICK[unit] + offset_s`. From 1970 if `dated`."""

    unit: ClockUnit
    dated: bool = False
    offset_s: float = 0.0


def clock_scale(
    name: str, ticks: Sequence[float], *, unit: ClockUnit | None = None, rate_hz: float | None = None
) -> ClockScale:
    """Decide a clock's unit: as given, else by its name, as a date, by the sampling rate, or by the size of its steps.

    Args:
        name: The column's name.
        ticks: Its first values, without missing ones. A few dozen are enough.
        unit: The unit, where the profile or a row of units gives it.
        rate_hz: The sampling rate, where the profile gives it.

    Raises:
        AmbiguousClock: Steps of 20, for example, may be seconds or milliseconds.
    """
    start = ticks[0] if ticks else 0.0
    steps = [abs(after - before) for before, after in pairwise(ticks) if after != before]
    step = statistics.median_high(steps) if steps else 0.0
    is_uptime = re.search(r"\b(?:up ?time|run ?time|elapsed|boot|since (?:power|start))", words(name))
    dated = [u for u in _SHORTEST_PERIOD_S if _UNIX_S[0] < start * SECONDS_PER_TICK[u] < _UNIX_S[1] and not is_uptime]
    unit = unit or clock_unit_of(name)
    in_spreadsheet = _SPREADSHEET_DAYS[0] < start < _SPREADSHEET_DAYS[1]
    if not unit and in_spreadsheet and (0 < step < _SPREADSHEET_STEP_DAYS or "date" in words(name)):
        unit = "days"
    if unit == "days" and in_spreadsheet:
        return ClockScale(unit, True, _SPREADSHEET_EPOCH_S)
    if not unit:
        whole = all(tick % 1 == 0 for tick in ticks)
        regular = whole and 2 * sum(abs(each - step) <= 0.05 * step for each in steps) > len(steps)
        units = _dated_units(dated[0], step, regular) if dated else _likely_units(step, whole)
        if rate_hz and step and units != dated:
            units = [unit_nearest(SECONDS_PER_TICK, step, rate_hz)]
        if len(units) > 1:
            raise AmbiguousClock(name, step, units)
        unit = units[0]
    return ClockScale(unit, unit in dated)


def unit_nearest(units: Iterable[ClockUnit], step: float, rate_hz: float) -> ClockUnit:
    """Return the unit in which a clock's step comes closest to the sampling period."""
    return min(units, key=lambda unit: abs(math.log(SECONDS_PER_TICK[unit] * rate_hz) + math.log(step)))


def _is_usual(step: float, unit: ClockUnit) -> bool:
    period_s = step * SECONDS_PER_TICK[unit]
    if _SHORTEST_PERIOD_S[unit] <= period_s * (1 + 1e-9) < _LONGEST_PERIOD_S:
        return True
    return any(abs(period_s - 60 * minutes) < 0.5 for minutes in _LOGGING_MINUTES)


def _likely_units(step: float, whole: bool) -> list[ClockUnit]:
    """Return the units in which a step is a usual period. Firmware counts in whole ticks; programs in seconds."""
    if not whole:
        return ["s"] if step < _FEW_MINUTES_S else ["s", "ms"]
    return [unit for unit in _SHORTEST_PERIOD_S if _is_usual(step, unit)] or ["us", "ns"]


def _dated_units(unit: ClockUnit, step: float, regular: bool) -> list[ClockUnit]:
    """Return the units that a date-like clock may have. After 12 days `millis()` is as large as Unix time."""
    if unit != "s" or not regular or step < _LONGEST_PERIOD_S or step % 3600 == 0:
        return [unit]
    if any(abs(step - 60 * minutes) <= 2 for minutes in range(1, 31)) and step % 500:
        return [unit]
    return ["s", "ms"] if step < _FEW_MINUTES_S else _likely_units(step, whole=True)
