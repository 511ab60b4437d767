"""How a device lays its readings out on the wire: the `[layout]` table of a profile."""

import re
from collections import Counter
from typing import Annotated, Literal

import msgspec

from firmware_bridge.errors import LayoutError
from firmware_bridge.limits import MAX_COLUMNS
from firmware_bridge.schema.units import ClockUnit


class Layout(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A device's wire format. Once it is `complete` nothing is guessed; until then the rest is learnt."""

    family: Annotated[str, "delimited, pairs, block, json, topics or regex"] = ""
    columns: Annotated[tuple[str, ...], "every field on the wire, in order"] = ()
    ignore: Annotated[tuple[str, ...], "columns that are not readings"] = ()
    clock: Annotated[str, "the column that holds the device's clock"] = ""
    clock_unit: Annotated[ClockUnit | None, "ns, us, ms, s, min, h, days, or date for a written date or time"] = None
    sequence: Annotated[str, "the column that counts frames"] = ""
    units: Annotated[dict[str, str], "the unit that the device prints after a column's values"] = {}
    separator: Annotated[str, "the character, or any of several, between fields; a space is any run of blanks"] = ""
    decimal: Annotated[Literal[".", ","], "the decimal mark"] = "."
    tag: Annotated[str, "what every row of readings starts with"] = ""
    ending: Annotated[str, "what every row of readings ends with"] = ""
    checksum: Annotated[Literal["crc32", "xor"] | None, "crc32 or xor, in hexadecimal after a closing *"] = None
    pattern: Annotated[str, "a regular expression whose groups are the readings"] = ""
    frame_end: Annotated[str, "a regular expression for the line that stands between frames"] = ""
    pivot_index: Annotated[str, "with a row per heater step or sensor: the column that numbers the rows"] = ""
    pivot_value: Annotated[str, "the column to collect from each of those rows"] = ""
    pivot_steps: Annotated[tuple[int | str, ...], "the values of pivot_index that make one frame, in order"] = ()
    scan_step: Annotated[str, "with a row for each heater step: the column that says which step it is"] = ""
    scan_sensor: Annotated[str, "where sensors take turns: the column that numbers them"] = ""
    topic: Annotated[str, "the MQTT topics to read; + and # are wildcards"] = ""
    device_key: Annotated[str, "the field that tells devices apart"] = ""
    select: Annotated[dict[str, str | int], "read only the messages whose fields have these values"] = {}
    single_board: Annotated[bool, "it is one board, though its readings take turns as those of two would"] = False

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
        if self.columns and (unknown := {*self.non_readings, self.pivot_value} - {*self.columns, ""}):
            raise LayoutError(f"the layout names {min(unknown)!r}, but the columns are {', '.join(self.columns)}")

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
    def non_readings(self) -> set[str]:
        """The columns that the settings name as something other than a reading."""
        named = {self.clock, self.sequence, self.device_key, self.pivot_index, self.scan_step, self.scan_sensor}
        return {*named, *self.ignore, *self.select} - {""}

    @property
    def measured(self) -> tuple[str, ...]:
        """The columns that hold readings."""
        others = {*self.non_readings, ""}
        return tuple(name for name in self.columns if name not in others)

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of a frame's values."""
        if self.pivot_index:
            return tuple(step if isinstance(step, str) else f"step{step}" for step in self.pivot_steps)
        return self.measured


HELP = {setting.name: setting.type.__metadata__[0] for setting in msgspec.structs.fields(Layout)}
"""What each setting means, for the comments of a saved profile."""


def _compile(setting: str, expression: str) -> re.Pattern[str]:
    try:
        return re.compile(expression)
    except (re.error, RecursionError, OverflowError) as error:
        raise LayoutError(f"the layout's {setting} is not a regular expression: {error}") from None
