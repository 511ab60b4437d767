"""What a decoder gives out."""

from typing import Any

import msgspec


class Frame(msgspec.Struct, frozen=True, gc=False):
    """One reading of every channel. A missing value is NaN, in its own column."""

    time_s: float
    values: tuple[float, ...]
    device: str = ""
    arrival_s: float | None = None
    """When its last line came, however long that was held."""
    scan: dict[str, dict[str, Any]] | None = None
    """For a heater scan, each channel's description at the time: the profile is measured again after a reset."""


class Gap(msgspec.Struct, frozen=True, gc=False):
    """Frames are missing after `time_s`; `lost` says how many, where a counter tells."""

    time_s: float
    reason: str
    lost: int | None = None
    device: str = ""


class Note(msgspec.Struct, frozen=True, gc=False):
    """A line of text that the device sent after the frame at `time_s`, such as a valve event."""

    time_s: float
    text: str
    device: str = ""


Event = Frame | Gap | Note
