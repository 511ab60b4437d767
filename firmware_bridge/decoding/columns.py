"""Writes the schema's roles into a layout, and finds the column that tells devices apart."""

from itertools import pairwise

from msgspec.structs import replace

from firmware_bridge.formats.cells import identifier
from firmware_bridge.layout import Layout
from firmware_bridge.schema import names
from firmware_bridge.schema.placeholders import channel_placeholders
from firmware_bridge.schema.roles import Columns, find_roles
from firmware_bridge.schema.sample import SURE_ROWS, ColumnSample

_MOST_DEVICE_IDS = 250
_UUID_LENGTH = 32


def find_device_key(columns: Columns, *, shared: bool) -> str:
    """Return the column that names the device, if there is one. On a `shared` medium it may have any name."""

    def is_key(name: str, sample: ColumnSample) -> bool:
        if shared and sample.is_text and _takes_turns(name, columns):
            return True
        if names.kind_of(name) != "device" or any(part.isdigit() for part in name.split(".")):
            return False
        if sample.is_text:
            return len(set(sample.texts)) < len(sample.texts) or len(sample.texts[0]) < _UUID_LENGTH
        return bool(sample.numbers) and not _numbers_messages(name, columns)

    keys = [name for name, sample in columns.items() if is_key(name, sample)]
    return max(keys, key=lambda name: len(set(map(identifier, columns[name].cells))), default="")


def _takes_turns(name: str, columns: Columns) -> bool:
    """Whether a few texts alternate as the names of boards would, and are not those of sensors or of states."""
    texts = columns[name].texts
    readings = [key for key, sample in columns.items() if not sample.is_text and not names.is_bookkeeping(key)]
    if names.is_sensor_key(name) and (len(readings) == 1 or "value" in map(str.lower, readings)):
        return False
    turns = sum(before != after for before, after in pairwise(texts))
    in_turn = 2 * turns > len(texts) >= 2 * len(set(texts))
    return in_turn and names.kind_of(name) not in ("state", "time") and any(columns[key].jumps for key in readings)


def _numbers_messages(name: str, columns: Columns) -> bool:
    """Whether an `id` counts messages. Devices that take turns climb by one too, but repeat, and read differently."""
    sample = columns[name]
    if not (names.may_be_counter(name) and sample.counts and len(sample.numbers) >= SURE_ROWS):
        return False
    ids = len(set(sample.numbers))
    readings = (other for key, other in columns.items() if not names.is_bookkeeping(key))
    return ids > _MOST_DEVICE_IDS or (ids == len(sample.numbers) and not any(other.jumps for other in readings))


def assign_roles(layout: Layout, columns: Columns, *, rename: bool) -> Layout:
    """Return the layout with its clock, counter and ignored columns. `rename` numbers unnamed readings from ch0."""
    free = {name: sample for name, sample in columns.items() if name != layout.device_key}
    roles, clock, counter = find_roles(free)
    others = [name for name in free if name not in (clock, counter)]
    ignore = [name for name in others if free[name].is_text or not _is_recorded(name, roles[name])]
    if len(ignore) == len(others):  # a device whose only reading is called "state"
        ignore = [name for name in ignore if free[name].is_text or names.kind_of(name) != "state"]
    layout = replace(layout, clock=clock, sequence=counter, ignore=tuple(ignore))
    positional = tuple(name for name in layout.columns if name not in ("device", "state"))
    unnamed = layout.family in ("delimited", "regex") and positional == channel_placeholders(len(positional))
    return _renumber(layout) if unnamed and rename else layout


def _is_recorded(name: str, role: names.Role) -> bool:
    """Whether a column is a measurement. An altitude is one, though it is no input to a model."""
    return not names.is_bookkeeping(name) if role == "ignore" else role not in ("time", "sequence")


def _renumber(layout: Layout) -> Layout:
    renamed = {layout.clock: "clock", layout.sequence: "sequence", layout.device_key: layout.device_key}
    renamed |= {name: f"text{number}" for number, name in enumerate(layout.ignore)}
    renamed |= dict(zip(layout.measured, channel_placeholders(len(layout.measured)), strict=True)) | {"": ""}
    return replace(
        layout,
        columns=tuple(renamed.get(name, name) for name in layout.columns),
        ignore=tuple(renamed[name] for name in layout.ignore),
        clock=renamed[layout.clock],
        sequence=renamed[layout.sequence],
        units={renamed.get(name, name): unit for name, unit in layout.units.items()},
    )
