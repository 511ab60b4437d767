"""Each column's role, from its name and its first values together."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from firmware_bridge.schema import names
from firmware_bridge.schema.names import Role
from firmware_bridge.schema.placeholders import is_placeholder
from firmware_bridge.schema.sample import LONG_ROWS, SURE_ROWS, ColumnSample

Columns = Mapping[str, ColumnSample]

_SURE_IDS = 32
"""An `id` that climbs for so many rows, beside readings that run on smoothly, numbers messages and not devices."""
_ROOM_CELSIUS = (10, 50)
_WRITTEN_TIME = re.compile(r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T _])?\d\d?:\d\d?:\d\d?\b")
_is_humidity = names.matcher(r"h|rh|hum\w*")
_is_ambiguous = names.matcher("t|min|n|i|no|count")
"""Also a temperature, a minimum, a letter that names a sensor, nitric oxide or ADC counts."""


class Roles(NamedTuple):
    """Each column's role, the finest of the clocks, and the column that numbers the rows; those two may be empty."""

    by_name: dict[str, Role]
    clock: str
    counter: str


def find_roles(columns: Columns) -> Roles:
    """Decide the role of each column of a table or a stream.

    Args:
        columns: The columns in order, each with up to `LONG_ROWS` of its first cells. Columns without a name come
            under their placeholders.
    """
    numeric = {name: sample for name, sample in columns.items() if not sample.is_text}
    counter, clock = _unnamed_counter_and_clock(numeric)
    clock = _named_clock(columns) or clock
    counter = _named_counter({name: sample for name, sample in numeric.items() if name != clock}) or counter
    roles = {name: _role(name, sample, bool(clock)) for name, sample in columns.items()}
    for name in _odd_names(numeric):
        sample = numeric[name]
        if sample.whole and sample.steady and len(sample.numbers) >= SURE_ROWS and name not in (clock, counter):
            roles[name] = "sequence" if sample.counts else "time" if sample.keeps_time else "gas"
            clock = clock or name * (roles[name] == "time")
    roles |= {counter: "sequence"} if counter else {}
    roles |= {clock: "time"} if clock else {}
    return Roles(roles, clock, counter)


def _role(name: str, sample: ColumnSample, has_clock: bool) -> Role:
    """Return the role of a column that is neither the chosen clock nor the chosen counter."""
    role = names.role_of(name)
    if sample.is_text:
        return "time" if _is_written_time(sample) else "ignore"
    if _is_ambiguous(name) and not (sample.counts or (has_clock and sample.keeps_time)):
        return reading_role(name)
    return role


def reading_role(name: str) -> Role:
    """Return the role of a column that is known to be no clock and no counter."""
    role = names.role_of(name)
    if role in ("time", "sequence"):
        return "temperature" if names.words(names.leaf(name)) == "t" else "gas"
    return role


def _is_written_time(sample: ColumnSample) -> bool:
    return 2 * sum(bool(_WRITTEN_TIME.match(text)) for text in sample.texts) > len(sample.texts)


def _named_clock(columns: Columns) -> str:
    """Return the finest of the columns that are clocks by name, or hold written times."""
    ticks = {}
    beside_humidity = any(map(_is_humidity, columns))  # then `t` is a temperature, however steadily it climbs
    for name, sample in columns.items():
        if not (sample.is_text or names.may_be_clock(name) or names.kind_of(name) == "time"):
            continue
        forward = sum(step > 0 for step in sample.steps)
        if sample.is_text:
            ticks[name] = len(set(sample.texts)) * _is_written_time(sample)
        elif not sample.numbers or (sample.steps and forward <= sum(step < 0 for step in sample.steps)):
            continue
        elif not names.may_be_clock(name):
            ticks[name] = forward + 1
        elif beside_humidity and not sample.whole and _ROOM_CELSIUS[0] < sample.numbers[0] < _ROOM_CELSIUS[1]:
            ticks[name] = sample.follows_host
        else:
            too_cold = name == "t" and sample.rises and 0 <= sample.numbers[0] < _ROOM_CELSIUS[0]
            ticks[name] = (forward + 1) * (sample.keeps_time or too_cold)
    return max(filter(ticks.get, ticks), key=ticks.__getitem__, default="")


def _named_counter(columns: Columns) -> str:
    for name, sample in columns.items():
        mostly_ones = bool(sample.numbers) and sample.whole and 2 * sample.steps.count(1) >= len(sample.steps)
        if sample.counts if names.may_be_counter(name) else mostly_ones and names.kind_of(name) == "sequence":
            return name
    return ""


def _odd_names(columns: Columns) -> list[str]:
    """Return the names that suggest nothing, if two others are those of readings (one will do beside just one)."""
    gas = [name for name in columns if names.kind_of(name) == "gas" and not is_placeholder(name)]
    odd = [name for name in gas if not names.names_a_reading(name)]
    return odd if len(gas) - len(odd) >= min(2, len(odd)) else []


def _judged_by_values(columns: Columns) -> list[str]:
    """Return the columns with no name, or an odd one, in the places where firmware prints a clock or a counter."""
    order = list(columns)
    ends = list(dict.fromkeys(order[:2] + order[-1:])) if len(order) > 1 else []
    if all(re.fullmatch(r"(?:ch|column_)\d+", name) for name in order):
        return ends
    return list(filter(_odd_names(columns).__contains__, ends))


def _unnamed_counter_and_clock(columns: Columns) -> tuple[str, str]:
    """Find a counter and a clock by their values. Each must climb alone: many that climb together are sensors."""
    order = list(columns)
    counter = clock = ""
    for name in _judged_by_values(columns):
        sample = columns[name]
        leads = name == order[0] or (
            name == order[1] and (order[0] in (counter, clock) or not any(columns[order[0]].steps))
        )
        if not leads and not (name == order[-1] and (sample.whole or sample.follows_host)):
            continue
        alike = [other for other in columns.values() if (other.steady if sample.steady else other.rises)]
        climbing = sum(other.whole for other in alike)
        twins = sum(other is not sample and 0.2 * sample.step < other.step < 5 * sample.step for other in alike)
        if sample.counts and len(sample.steps) >= 3:
            if not counter and (climbing <= 2 or not twins) and not (twins and len(order) == 2):
                counter = name
        elif not clock and sample.keeps_time and (not twins or (climbing <= 2 and leads and len(order) > 2)):
            clock = name
    return ("", clock) if counter and clock and len(order) == 2 else (counter, clock)


def needs_more_rows(columns: Columns) -> bool:
    """Whether it is too early to tell a clock or a counter from a sensor that happens to be rising."""
    numeric = {name: sample for name, sample in columns.items() if not sample.is_text}
    open_names = [name for name in numeric if names.may_be_clock(name) or names.may_be_counter(name)]
    for name in _judged_by_values(numeric) + _odd_names(numeric) + open_names:
        sample = columns[name]
        enough = _SURE_IDS if names.kind_of(name) == "device" else SURE_ROWS
        if not sample.watched_s and sample.keeps_pace and not sample.keeps_time and not sample.counts:
            enough = LONG_ROWS
        if sample.rises and len(sample.cells) < enough and not (sample.follows_host and sample.step != 1):
            return True
    return False
