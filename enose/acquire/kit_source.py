"""A `.bmerawdata` file as a SOURCE: its scans, exactly as they are read for training."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from enose.errors import InputError
from enose.io.bosch_kit import KitFile, KitScan
from enose.io.profile import Profile
from firmware_bridge.layout import Layout
from firmware_bridge.transports.contract import Readings
from firmware_bridge.transports.replay import ReplaySource

SCANS_AT_ONCE = 64


def kit_profile(path: Path) -> Profile:
    """The channels of the file's scans, and the layout in which `KitSource` gives them."""
    channels = next(iter(KitFile(path))).channels
    columns = ("time_s", *(channel.name for channel in channels))
    return Profile(channels=channels, layout=Layout(family="json", columns=columns, clock="time_s", clock_unit="s"))


class KitSource(ReplaySource):
    def open(self) -> None:
        self._scans: Iterator[KitScan] = iter(KitFile(Path(self.name)))
        self._names: list[str] = []

    def read(self, timeout_s: float) -> list[Readings]:  # type: ignore[override]
        frames: list[Readings] = []
        for scan in islice(self._scans, SCANS_AT_ONCE):
            names = [channel.name for channel in scan.channels]
            if names != (self._names or names):
                raise InputError(f"{self.name}: the sensors change at {scan.time_s:.0f} s, so it cannot be replayed.")
            self._names = names
            frames.append({"time_s": scan.time_s} | dict(zip(names, scan.values, strict=True)))
        if not frames:
            raise EOFError
        return frames
