"""Tells clocks, counters, device names and text from readings, by their `names` and their `series` together."""

from collections.abc import Sequence

from msgspec.structs import replace

from firmware_bridge import names
from firmware_bridge.formats.cells import Row, date_seconds, label
from firmware_bridge.formats.family import placeholders
from firmware_bridge.layout import SECONDS_PER_TICK, ClockUnit, Layout
from firmware_bridge.series import LONG_ROWS, SURE_ROWS, Series, unit_that_fits

_SURE_IDS = 32
"""An `id` that climbs for so many rows, beside readings that run on smoothly, numbers messages and not devices."""
_BYTE_IDS = 250


def columns_of(layout: Layout, rows: Sequence[Row], arrivals_s: Sequence[float | None]) -> dict[str, Series]:
    return {name: Series([row[place] for row in rows], arrivals_s) for place, name in enumerate(layout.columns)}


def find_device_key(columns: dict[str, Series]) -> str:
    def is_key(name: str, series: Series) -> bool:
        if not names.is_device(name) or any(part.isdigit() for part in name.split(".")):
            return False
        if series.is_text:
            return len(set(series.texts)) < len(series.texts) or len(series.texts[0]) < 32  # not a message's UUID
        return bool(series.numbers) and not _numbers_messages(name, columns)

    keys = [name for name, series in columns.items() if is_key(name, series)]
    return max(keys, key=lambda name: len(set(map(label, columns[name].cells))), default="")


def _numbers_messages(name: str, columns: dict[str, Series]) -> bool:
    """Devices that take turns climb by one too, but they come round again, and no two read alike."""
    series = columns[name]
    if not (names.may_be_counter(name) and series.counts and len(series.numbers) >= SURE_ROWS):
        return False
    ids = len(set(series.numbers))
    readings = (other for key, other in columns.items() if not names.is_bookkeeping(key))
    return ids > _BYTE_IDS or (ids == len(series.numbers) and not any(other.jumps for other in readings))


def assign_roles(layout: Layout, columns: dict[str, Series], *, rename: bool) -> Layout:
    """The layout with its clock, counter and ignored columns. `rename` numbers the readings from ch0."""
    free = {name: series for name, series in columns.items() if name != layout.device_key}
    numeric = {name: series for name, series in free.items() if not series.is_text}
    clock, sequence = _named_clock(free), _named_counter(numeric)
    positional = tuple(name for name in layout.columns if name not in ("device", "state"))
    if unnamed := layout.family in ("delimited", "regex") and positional == placeholders(len(positional)):
        sequence, unnamed_clock = _unnamed_counter_and_clock(numeric)
        clock = clock or unnamed_clock
    others = [name for name in free if name not in (clock, sequence)]
    ignore = [name for name in others if name not in numeric or names.is_bookkeeping(name)]
    if len(ignore) == len(others):  # a device whose only reading is called "state"
        ignore = [name for name in ignore if name not in numeric or not names.is_state(name)]
    layout = replace(layout, clock=clock, sequence=sequence, ignore=tuple(ignore))
    return _renumber(layout) if unnamed and rename else layout


def _named_clock(columns: dict[str, Series]) -> str:
    ranks = {}
    beside_humidity = any(map(names.is_humidity, columns))  # then `t` is a temperature, however steadily it climbs
    for name, series in columns.items():
        if series.is_text:
            if sum(date_seconds(text) is not None for text in series.texts) * 2 > len(series.texts):
                ranks[name] = len(set(series.texts))
        elif beside_humidity and names.may_be_clock(name) and not series.whole and 10 < series.numbers[0] < 50:
            ranks |= {name: 1} if series.follows_host else {}
        elif names.is_clock(name) or (names.may_be_clock(name) and series.keeps_time):
            forward = sum(step > 0 for step in series.steps)
            if series.numbers and (forward > sum(step < 0 for step in series.steps) or not series.steps):
                ranks[name] = forward + 1
    return max(ranks, key=ranks.__getitem__, default="")  # the finest clock


def _named_counter(columns: dict[str, Series]) -> str:
    for name, series in columns.items():
        if (
            names.is_counter(name)
            and series.numbers
            and series.whole
            and 2 * series.steps.count(1) >= len(series.steps)
        ):
            return name
        if names.may_be_counter(name) and series.counts:
            return name
    return ""


def _unnamed_counter_and_clock(columns: dict[str, Series]) -> tuple[str, str]:
    """Firmware prints them first or last. Where many columns climb together, they are sensors."""
    order = list(columns)
    counter = clock = ""
    for name in dict.fromkeys(order[:2] + order[-1:] if len(order) > 1 else []):
        series = columns[name]
        leads = name == order[0] or (
            name == order[1] and (order[0] in (counter, clock) or not any(columns[order[0]].steps))
        )
        if not leads and not (name == order[-1] and (series.whole or series.follows_host)):
            continue
        alike = [other for other in columns.values() if (other.steady if series.steady else other.rises)]
        climbing = sum(other.whole for other in alike)
        twins = sum(other is not series and 0.2 * series.step < other.step < 5 * series.step for other in alike)
        if series.counts and len(series.steps) >= 3:
            if not counter and (climbing <= 2 or not twins) and not (twins and len(order) == 2):
                counter = name
        elif not clock and series.keeps_time and (not twins or (climbing <= 2 and leads and len(order) > 2)):
            clock = name
    return ("", clock) if counter and clock and len(order) == 2 else (counter, clock)


def in_doubt(layout: Layout, columns: dict[str, Series]) -> bool:
    """Whether more rows are needed to tell a clock or a counter from a sensor that happens to be rising."""
    for name in dict.fromkeys(layout.columns[:2] + layout.columns[-1:] + tuple(filter(names.may_be_counter, columns))):
        series = columns[name]
        by_behaviour = names.is_placeholder(name) or names.may_be_clock(name) or names.may_be_counter(name)
        enough = _SURE_IDS if names.is_device(name) else SURE_ROWS
        if not series.watched_s and series.keeps_pace and not series.keeps_time and not series.counts:
            enough = LONG_ROWS
        sure = len(series.cells) >= enough or (series.follows_host and series.step != 1)
        if by_behaviour and series.rises and not sure:
            return True
    return False


def _renumber(layout: Layout) -> Layout:
    renamed = {layout.clock: "clock", layout.sequence: "sequence", layout.device_key: layout.device_key}
    renamed |= {name: f"text{number}" for number, name in enumerate(layout.ignore)}
    renamed |= dict(zip(layout.measured, placeholders(len(layout.measured)), strict=True)) | {"": ""}
    return replace(
        layout,
        columns=tuple(renamed.get(name, name) for name in layout.columns),
        ignore=tuple(renamed[name] for name in layout.ignore),
        clock=renamed[layout.clock],
        sequence=renamed[layout.sequence],
        units={renamed.get(name, name): unit for name, unit in layout.units.items()},
    )


def guess_clock_unit(name: str, series: Series, rate_hz: float | None) -> ClockUnit:
    """From the name, the host's clock or the stated rate; failing those, from the size of the values and steps."""
    if series.is_text:
        return "date"
    by_rate = unit_that_fits(series.step, 1 / rate_hz) if rate_hz else None
    if unit := names.clock_unit(name) or series.unit_by_arrival or by_rate:
        return unit
    first = series.numbers[0] if series.numbers else 0.0
    since_1970: tuple[ClockUnit, ...] = ("ns", "us", "ms", "s")
    for unit in since_1970:
        if 1.4e9 < first * SECONDS_PER_TICK[unit] < 4e9 and (unit != "s" or series.step < 100):
            return unit
    if not series.whole or (series.steps and series.step < 10):
        return "s"
    return "us" if series.step >= 90_000 else "ms"
