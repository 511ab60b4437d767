"""The events that a feed yields, and its health."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel


@dataclass(frozen=True, slots=True, eq=False)
class Samples:
    """Consecutive frames of one device, with no gap between them."""

    device: str
    """Empty unless the source tells devices apart."""
    channels: tuple[Channel, ...]
    time_s: Floats
    """The time of each frame. It never decreases, from one `Samples` to the next either."""
    readings: Floats
    """A row for each frame and a column for each channel. A missing reading is NaN."""
    unix_s: Floats
    """The host's wall clock at each frame, which can jump."""

    def __getitem__(self, rows: slice) -> "Samples":
        return Samples(self.device, self.channels, self.time_s[rows], self.readings[rows], self.unix_s[rows])


def concatenate(parts: Sequence[Samples]) -> Samples:
    """Join consecutive samples of one device."""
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
    """A read that gave no frame."""

    silent_s: float


Event = Samples | Gap | Note | Idle


class Health(msgspec.Struct, frozen=True):
    """The state of a feed's link, and its counts so far."""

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
