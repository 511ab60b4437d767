"""Whether one device's gas sensors have settled: after warm-up, and after each exposure."""

from collections.abc import Iterator, Sequence

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.data.levels import Input, Levels
from calibration.features.settling import Settling
from enose.acquire.events import Samples
from enose.acquire.scan_settling import ScanSettling

STEP_S = 0.25
"""No MOX sensor is faster, so one sample in each step is enough to judge by."""
KNEE = 0.1
"""Below a reading of about this, changes count in units and no longer in per cent."""


def split_by_step(samples: Samples) -> Iterator[Samples]:
    """Split the samples into runs that each lie within one `STEP_S`."""
    starts = [0, *(np.flatnonzero(np.diff(samples.time_s // STEP_S)) + 1).tolist()]
    return (samples[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True))


class Steadiness:
    """Follows the levels of the gas channels, and says whether they have been steady for `track_s`."""

    def __init__(self, channels: Sequence[Channel], track_s: float = 30.0) -> None:
        gas = [channel for channel in channels if channel.role == "gas"]
        self.names = [channel.name for channel in gas]
        self.levels = Levels([Input(c, None if c.gives_resistance else KNEE) for c in gas], channels)
        self.heaters = [channel.heater for channel in gas if channel.heater]
        self.settling = (ScanSettling if self.heaters else Settling)(len(gas), track_s)

    @property
    def least_frames(self) -> int:
        """How many frames it takes to show the sensors' state: with heater scans, those of a whole duty cycle."""
        return self.settling.scans if isinstance(self.settling, ScanSettling) else 1

    def add(self, step: Samples) -> None:
        self.settling.add(float(step.time_s[-1]), self.levels(step.readings[-1]))

    @property
    def steady(self) -> bool:
        return self.settling.steady

    @property
    def level(self) -> Floats:
        return self.settling.level

    def __str__(self) -> str:
        settling = self.settling
        if np.isnan(settling.level).all():
            return "no gas sensor has a valid reading"
        if settling.steady:
            return "steady"
        fastest = int(np.abs(settling.slope_per_min).argmax())
        slope = settling.slope_per_min[fastest]
        moving = f"; {self.names[fastest]} moves {slope:+.1%} a minute" if abs(slope) >= 0.005 else ""
        return f"settling, {settling.progress:.0%}{moving}"
