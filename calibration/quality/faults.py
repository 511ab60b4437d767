"""What can be wrong with the readings of an exposure, and a table of such faults for screening to decide on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure
from calibration.data.levels import OVERFLOW, ResistanceConverter

Kind = Literal["empty", "missing", "railed", "overflow", "late", "flat", "frozen", "short", "duplicate"]

MAX_CLIPPED_SHARE = 0.25
"""The share of an exposure's samples that may be clipped. It is low, since clipping removes the largest readings."""
MAX_HOLE_SHARE = 0.5
"""The share of an exposure's length that may pass without a valid reading."""
START_SHARE = 0.1
"""The part of an exposure in which every channel must have been read."""
MIN_FLAT_SAMPLES = 10
"""Fewer equal readings than this say nothing about a sensor."""
FULL_SCALES = (1023.0, 4095.0, 32767.0, 65535.0)
"""The top counts of common ADCs, which stand in for the rail where the circuit is not known."""
_NARROW = 24
"""NumPy reduces so few columns several times faster if each is stored in one piece."""


@dataclass(frozen=True, slots=True)
class Fault:
    channel: str | None
    """None where the fault is the whole exposure's."""
    kind: Kind
    reason: str

    @property
    def fatal(self) -> bool:
        """Whether it spoils the features. One constant channel does not: it may be quiet, on a coarse ADC."""
        return self.kind != "flat"

    def __str__(self) -> str:
        return f"{self.channel or 'the exposure'} {self.reason}"


def find_faults(exposure: Exposure, channels: Sequence[Channel]) -> list[Fault]:
    """Return the faults of the gas channels of one exposure; none if it is fit for use."""
    if fault := timing_fault(exposure):
        return [fault]
    check = ReadingCheck(channels, [i for i, channel in enumerate(channels) if channel.role == "gas"])
    found = check.faults(exposure)
    if len(exposure.recording.time_s) >= MIN_FLAT_SAMPLES:
        low, high = extremes(check.meter.valid(exposure.recording.readings[:, check.columns]))
        flat = [int(i) for i in np.flatnonzero(low == high) if i not in found]
        if len(flat) == len(check.names) > 1:
            return [Fault(None, "frozen", "has the same readings from start to end")]
        found |= {i: Fault(check.names[i], "flat", f"stays at {low[i]:.10g}") for i in flat}
    return [found[i] for i in sorted(found)]


def timing_fault(exposure: Exposure, length_s: float = np.inf) -> Fault | None:
    """Return the fault, if any, of having no sample soon after the onset. `length_s` is a typical exposure's."""
    time_s = exposure.recording.time_s
    exposed_s = time_s[exposure.exposed] if len(time_s) else time_s
    if len(exposed_s) == 0:
        return Fault(None, "empty", "has no sample between its onset and its end")
    delay_s = exposed_s[0] - exposure.start_s
    if delay_s > 0 and delay_s > _start_allowance_s(exposure, exposed_s, length_s):
        return Fault(None, "late", f"has no sample until {delay_s:.3g} s after its onset")
    return None


def _start_allowance_s(exposure: Exposure, exposed_s: Floats, length_s: float) -> float:
    time_s = exposure.recording.time_s
    interval_s = (time_s[-1] - time_s[0]) / max(len(time_s) - 1, 1)
    return max(START_SHARE * min(exposed_s[-1] - exposure.start_s, length_s), 1.5 * interval_s)


def extremes(readings: Floats, *, skip_nan: bool = True) -> tuple[Floats, Floats]:
    """The lowest and highest of each column."""
    if readings.shape[-1] <= _NARROW:
        readings = np.asfortranarray(readings)
    lowest, highest = (np.fmin, np.fmax) if skip_nan else (np.minimum, np.maximum)
    return lowest.reduce(readings), highest.reduce(readings)


class ReadingCheck:
    """Finds readings that are missing, at a rail or overflowed, in these columns of `channels`."""

    def __init__(self, channels: Sequence[Channel], columns: Sequence[int]) -> None:
        chosen = [channels[column] for column in columns]
        self.columns = np.array(columns, dtype=np.intp)
        self.names = [channel.name for channel in chosen]
        self.meter = ResistanceConverter(chosen)
        self.gas = np.array([c.role == "gas" for c in chosen], bool)
        self.may_be_counts = self.gas & np.array([not c.circuit and c.unit in (None, "counts") for c in chosen], bool)

    def all_valid(self, low: Floats, high: Floats) -> Bools:
        """Whether readings with these extremes (NaN if one is missing) need no closer look."""
        inside = (low > self.meter.low) & (high < np.minimum(self.meter.high, OVERFLOW[0]))
        return inside & ~(self.may_be_counts & np.isin(high, FULL_SCALES))

    def faults(self, exposure: Exposure, length_s: float = np.inf) -> dict[int, Fault]:
        """Return each faulty channel's fault, by its index in `columns`. The exposure must have no timing fault."""
        recording, air, exposed = exposure.recording, exposure.clean_air, exposure.exposed
        readings = recording.readings[: exposed.stop, self.columns]
        valid = ~np.isnan(self.meter.valid(readings))
        if len(readings) >= MIN_FLAT_SAMPLES:
            top = extremes(readings)[1]
            valid &= ~(self.may_be_counts & np.isin(top, FULL_SCALES) & (readings == top))
        time_s = recording.time_s[exposed]
        allowance_s = _start_allowance_s(exposure, time_s, length_s)
        found = {}
        for i in np.flatnonzero(~valid.all(axis=0)):
            problem = _clipping(readings[exposed, i], valid[exposed, i])
            problem = problem or _absence(time_s - exposure.start_s, valid[exposed, i], allowance_s)
            if problem is None and air.stop and not valid[air, i].any():
                problem = "missing", "has no valid reading in clean air"
            if problem:
                found[int(i)] = Fault(self.names[i], *problem)
        return found


def _clipping(readings: Floats, valid: Bools) -> tuple[Kind, str] | None:
    read = ~np.isnan(readings)
    clipped = readings[read & ~valid]
    if len(clipped) <= MAX_CLIPPED_SHARE * read.sum():
        return None
    share = f" in {len(clipped) / read.sum():.0%} of its samples" if len(readings) > 1 else ""
    if np.mean(np.abs(clipped) >= OVERFLOW[0]) > 0.5:
        return "overflow", f"overflows{share}"
    return "railed", f"is at a rail or out of range ({clipped[len(clipped) // 2]:.10g}){share}"


def _absence(age_s: Floats, valid: Bools, allowance_s: float) -> tuple[Kind, str] | None:
    read_s = age_s[valid]
    if len(read_s) == 0:
        return "missing", "has no valid reading"
    if read_s[0] > allowance_s:
        return "late", f"has no valid reading until {read_s[0]:.3g} s after the onset"
    hole_s = np.diff(read_s, append=age_s[-1]).max()
    # A hole in the clock itself is not this channel's doing.
    if hole_s > max(MAX_HOLE_SHARE * age_s[-1], 2 * np.diff(age_s, prepend=0).max()):
        return "missing", f"has no valid reading for {hole_s:.3g} of its {age_s[-1]:.3g} s"
    return None


@dataclass(frozen=True, eq=False)
class FaultTable:
    """Faults and extremes. Arrays are (exposures, channels), over the channels that measure something."""

    check: ReadingCheck
    low: Floats
    high: Floats
    """The extremes of the valid readings."""
    lost: Floats
    """The share of samples that are not valid, among those in which some gas channel is."""
    flat: Bools
    faults: dict[tuple[int, int], Fault]

    @property
    def bad(self) -> Bools:
        bad = np.zeros(self.low.shape, dtype=bool)
        if self.faults:
            bad[tuple(np.array(list(self.faults)).T)] = True
        return bad


def tabulate_faults(dataset: Dataset, length_s: float) -> FaultTable:
    """Find the faults of every channel in every exposure. `length_s` is the length of a typical exposure.

    Only exposures whose extremes show an invalid reading are searched sample by sample.
    """
    columns = dataset.columns("gas", "temperature", "humidity", "pressure")
    check = ReadingCheck(dataset.channels, columns)
    blocks = [exposure.recording.readings for exposure in dataset.exposures]
    if dataset.tabular:
        low = high = np.concatenate(blocks)[:, columns]
    else:
        low, high = np.array([extremes(block, skip_nan=False) for block in blocks])[..., columns].swapaxes(0, 1)
    lost = np.zeros(low.shape)
    faults: dict[tuple[int, int], Fault] = {}
    for row in np.flatnonzero(~check.all_valid(low, high).all(axis=1)):
        valid = check.meter.valid(blocks[row][:, columns])
        low[row], high[row] = extremes(valid)
        absent = np.isnan(valid)
        heard = ~absent[:, check.gas].all(axis=1)
        lost[row] = absent[heard].sum(axis=0) / max(heard.sum(), 1)
        faults |= {(int(row), i): fault for i, fault in check.faults(dataset.exposures[row], length_s).items()}
    flat = (low == high) & np.array([len(block) >= MIN_FLAT_SAMPLES for block in blocks])[:, None]
    for i in np.flatnonzero(check.gas & flat.any(axis=0)):
        if _always_fluctuates([dataset.exposures[row] for row in np.flatnonzero(low[:, i] < high[:, i])], columns[i]):
            for row in np.flatnonzero(flat[:, i]):
                stuck = Fault(check.names[i], "frozen", f"is stuck at {low[row, i]:.10g}")
                faults.setdefault((int(row), int(i)), stuck)
    return FaultTable(check, low, high, lost, flat, faults)


def _always_fluctuates(moving: list[Exposure], column: int) -> bool:
    """Whether a working channel always wavers over several values, even before any gas arrives.

    Such a channel is stuck when it is constant. One on a coarse ADC, or one without noise, is only quiet.
    """
    wavers = []
    for exposure in moving[:: len(moving) // 40 + 1]:
        readings = exposure.recording.readings[:, column]
        start = readings[: exposure.clean_air.stop or len(readings) // 4]
        start = start[np.isfinite(start)]
        steps = np.diff(start)
        wavers.append(bool(len(np.unique(start)) > 3 and steps.min() < 0 < steps.max()))
    return bool(wavers) and sum(wavers) >= 0.8 * len(wavers)
