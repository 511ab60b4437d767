"""How a device lays its readings out on the wire: the `[layout]` table of a profile."""

import re
from collections import Counter
from typing import Literal

import msgspec

from firmware_bridge.errors import LayoutError
from firmware_bridge.limits import MAX_COLUMNS
from firmware_bridge.schema.units import ClockUnit

HELP = {
    "family": "delimited, pairs, block, json, topics or regex",
    "columns": "every field on the wire, in order",
    "ignore": "columns that are not readings",
    "clock": "the column that holds the device's clock",
    "clock_unit": "ns, us, ms, s, min, h, days, or date for a written date or time",
    "sequence": "the column that counts frames",
    "units": "the unit that the device prints after a column's values",
    "separator": "the character, or any of the characters, between fields; a space means any run of blanks",
    "decimal": "the decimal mark",
    "tag": "what every row of readings starts with",
    "ending": "what every row of readings ends with",
    "checksum": "crc32 or xor, in hexadecimal after a * at the end of the line",
    "pattern": "a regular expression whose groups are the readings",
    "frame_end": "a regular expression for the line that stands between frames",
    "pivot_index": "with a row per heater step or sensor: the column that numbers the rows",
    "pivot_value": "the column to collect from each of those rows",
    "pivot_steps": "the values of pivot_index that make one frame, in order",
    "scan_step": "with a row for each heater step: the column that says which step it is",
    "scan_sensor": "where sensors take turns: the column that numbers them",
    "topic": "the MQTT topics to read; + and # are wildcards",
    "device_key": "the field that tells devices apart",
    "select": "read only the messages whose fields have these values",
    "single_board": "only one board publishes on the topic, though its readings take turns between two levels",
}


class Layout(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The settings that `HELP` explains. Once they are `complete` nothing is guessed; until then the rest is learnt."""

    family: str = ""
    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    clock: str = ""
    clock_unit: ClockUnit | None = None
    sequence: str = ""
    units: dict[str, str] = msgspec.field(default_factory=dict)
    separator: str = ""
    decimal: Literal[".", ","] = "."
    tag: str = ""
    ending: str = ""
    checksum: Literal["crc32", "xor"] | None = None
    pattern: str = ""
    frame_end: str = ""
    pivot_index: str = ""
    pivot_value: str = ""
    pivot_steps: tuple[int | str, ...] = ()
    scan_step: str = ""
    scan_sensor: str = ""
    topic: str = ""
    device_key: str = ""
    select: dict[str, str | int] = msgspec.field(default_factory=dict)
    single_board: bool = False

    def __post_init__(self) -> None:
        if max(len(self.columns), len(self.pivot_steps)) > MAX_COLUMNS:
            raise LayoutError(f"a layout can have at most {MAX_COLUMNS} columns")
        for setting in ("columns", "pivot_steps"):
            if twice := [name for name, count in Counter(getattr(self, setting)).items() if count > 1]:
                raise LayoutError(f"the layout's {setting} hold {twice[0]!r} twice")
        if bool(self.pivot_index) != bool(self.pivot_value):
            raise LayoutError("the layout needs both pivot_index and pivot_value, or neither")
        if self.pivot_index and self.scans:
            raise LayoutError("the layout can have the pivot settings or the scan settings, but not both")
        if self.family == "regex" and not self.pattern:
            raise LayoutError("a regex layout needs a pattern")
        if self.pattern and self.family not in ("", "regex"):
            raise LayoutError(f"a pattern needs family = 'regex', not {self.family!r}. Remove the other settings.")
        if self.decimal in self.separator:
            raise LayoutError(f"{self.decimal!r} cannot be both the layout's separator and its decimal mark")
        _compile("frame_end", self.frame_end)
        if self.pattern and not _compile("pattern", self.pattern).groups:
            raise LayoutError(r"the layout's pattern needs a group around each reading, as in 'counts: (\d+)'")
        if self.columns:
            known = set(self.columns)
            named = (self.clock, self.sequence, self.device_key, self.pivot_index, self.pivot_value)
            for name in (*named, self.scan_step, self.scan_sensor, *self.ignore, *self.select):
                if name and name not in known:
                    raise LayoutError(f"the layout names {name!r}, but the columns are {', '.join(self.columns)}")

    @property
    def complete(self) -> bool:
        return bool(
            self.family
            and self.columns
            and (self.separator or self.family != "delimited")
            and (self.topic or self.family != "topics")
            and (self.pivot_steps or not self.pivot_index)
            and (self.clock_unit or not self.clock)
        )

    @property
    def scans(self) -> bool:
        """Whether rows are gathered into scans, whose channels are known only once the first has been seen."""
        return bool(self.scan_step or self.scan_sensor)

    @property
    def measured(self) -> tuple[str, ...]:
        """The columns that hold readings."""
        others = {self.clock, self.sequence, self.device_key, self.pivot_index, *self.ignore, *self.select}
        others |= {self.scan_step, self.scan_sensor}
        return tuple(name for name in self.columns if name not in others)

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of a frame's values."""
        if self.pivot_index:
            return tuple(step if isinstance(step, str) else f"step{step}" for step in self.pivot_steps)
        return self.measured


def _compile(setting: str, expression: str) -> re.Pattern[str]:
    try:
        return re.compile(expression)
    except (re.error, RecursionError, OverflowError) as error:
        raise LayoutError(f"the layout's {setting} is not a regular expression: {error}") from None
