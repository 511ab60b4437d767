"""What a feed gives out."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel


@dataclass(frozen=True, slots=True, eq=False)
class Samples:
    """Frames of one device, with no gap between them. A missing reading is NaN."""

    device: str
    """Empty unless the source tells devices apart."""
    channels: tuple[Channel, ...]
    time_s: Floats
    """Never decreasing, from one `Samples` to the next as well."""
    readings: Floats
    unix_s: Floats
    """The host's wall clock, which can jump."""

    def __getitem__(self, rows: slice) -> "Samples":
        return Samples(self.device, self.channels, self.time_s[rows], self.readings[rows], self.unix_s[rows])


def joined(parts: Sequence[Samples]) -> Samples:
    columns = zip(*((part.time_s, part.readings, part.unix_s) for part in parts), strict=True)
    return Samples(parts[0].device, parts[0].channels, *map(np.concatenate, columns))


class Gap(msgspec.Struct, frozen=True):
    """Frames are missing before the device's next; `lost` says how many, where a counter tells."""

    device: str | None
    reason: str
    lost: int | None = None

    def __str__(self) -> str:
        return self.reason + (f", {self.lost} lost" if self.lost else "")


class Note(msgspec.Struct, frozen=True):
    """Text from a device, such as a valve event; with no `device`, news of the link for the user."""

    device: str | None
    text: str
    time_s: float | None = None


class Idle(msgspec.Struct, frozen=True):
    silent_s: float


Event = Samples | Gap | Note | Idle


class Health(msgspec.Struct, frozen=True):
    connected: bool
    frames: int
    skipped: int
    """Lines and messages that gave no frame, banners and comments apart."""
    gaps: int
    lost: int
    reconnects: int
    silent_s: float
    problem: str | None

    def __str__(self) -> str:
        lost = f" ({self.lost} frames lost)" if self.lost else ""
        return f"frames {self.frames}, skipped {self.skipped}, gaps {self.gaps}{lost}, reconnects {self.reconnects}"
