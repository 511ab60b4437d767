"""Lays the channels that a profile declares over the columns on the wire."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from firmware_bridge.errors import LayoutError
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names
from firmware_bridge.schema.placeholders import is_placeholder
from firmware_bridge.schema.units import time_unit

_NO_READING = ("time", "sequence", "ignore")


class Declared(NamedTuple):
    name: str
    role: str = "gas"
    unit: str | None = None


Declarations = Sequence[tuple[str, str] | tuple[str, str, str | None]]


def apply_declared(layout: Layout, declared: Sequence[Declared]) -> tuple[Layout, tuple[str, ...]]:
    """Return the layout with the declared roles, and the names of its channels."""
    if layout.scans:  # the profile's channels are those of the scans, not the columns of the rows
        return layout, ()
    if layout.pivot_index:
        readings = [entry for entry in declared if entry.role not in _NO_READING]
        matched = _match(Layout(columns=layout.channels), readings)
    else:
        matched = _match(layout, declared)
        measured = set(layout.measured)
        for column, entry in matched.items():
            if entry.role in _NO_READING or column not in measured:
                layout = with_role(layout, column, entry)
    if not layout.channels:
        raise LayoutError(f"none of the columns {', '.join(layout.columns)} is left as a reading. Check the roles.")
    return layout, tuple(matched[name].name if name in matched else name for name in layout.channels)


def _match(layout: Layout, declared: Sequence[Declared]) -> dict[str, Declared]:
    """Match columns to channels by name, and the rest by position, with or without the clock and the counter."""
    by_name = {entry.name.casefold(): entry for entry in declared} | {entry.name: entry for entry in declared}
    matched = {c: entry for c in layout.columns if (entry := by_name.get(c) or by_name.get(c.casefold()))}
    used = set(matched.values())
    rest = [entry for entry in declared if entry not in used]
    free = [column for column in layout.columns if column not in matched]
    measured = set(layout.measured)
    numeric = [column for column in free if not column.startswith("text")]
    positional = [column for column in numeric if is_placeholder(column)]
    unnamed = [column for column in positional if column in measured]
    readings = [entry for entry in rest if entry.role not in ("time", "sequence")]
    if not unnamed or not readings:
        return matched
    attempts = [(positional, readings), (unnamed, readings)]
    if layout.family in ("delimited", "regex"):  # elsewhere, a clock has a name of its own
        attempts = [(free, rest), (positional, rest), (numeric, rest), *attempts]
    for columns, entries in attempts:
        if len(columns) == len(entries):
            return matched | dict(zip(columns, entries, strict=True))
    raise LayoutError(
        f"the device sends {len(unnamed)} readings without names, but the profile has {len(readings)} channels for "
        'them. List one [[channel]] for each, in wire order, with role = "ignore" for those that you do not need.'
    )


def with_role(layout: Layout, column: str, entry: Declared) -> Layout:
    """Give a column the entry's role. A clock or a counter whose place it takes is ignored from then on."""
    ignore = [name for name in layout.ignore if name != column]
    if entry.role == "time":
        if layout.clock == column:
            unit = layout.clock_unit
        else:
            unit, ignore = None, [*ignore, layout.clock]
        if unit != "date":
            unit = time_unit(entry.unit or "") or unit or names.clock_unit_of(entry.name)
        sequence = "" if layout.sequence == column else layout.sequence
        return replace(layout, clock=column, clock_unit=unit, sequence=sequence, ignore=tuple(filter(None, ignore)))
    if layout.clock == column:
        layout = replace(layout, clock="", clock_unit=None)
    if entry.role == "sequence":
        ignore += [layout.sequence] if layout.sequence not in ("", column) else []
        return replace(layout, sequence=column, ignore=tuple(ignore))
    if layout.sequence == column:
        layout = replace(layout, sequence="")
    return replace(layout, ignore=(*ignore, column) if entry.role == "ignore" else tuple(ignore))
