"""The faults of every channel in every exposure, as tables for screening to decide on."""

from dataclasses import dataclass

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.exposures import Dataset, Exposure
from calibration.quality.faults import MIN_FLAT_SAMPLES, Fault, ReadingCheck, extremes


@dataclass(frozen=True, eq=False)
class FaultTable:
    """Faults and extremes. Arrays are (exposures, channels), over the channels that measure something."""

    check: ReadingCheck
    gas: Bools
    """(channels,)."""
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
    gas = np.array([dataset.channels[column].role == "gas" for column in columns])
    blocks = [exposure.recording.readings for exposure in dataset.exposures]
    if dataset.tabular:
        low = high = np.concatenate(blocks)[:, columns]
    else:
        low = np.array([block.min(axis=0) for block in blocks])[:, columns]
        high = np.array([block.max(axis=0) for block in blocks])[:, columns]
    lost = np.zeros(low.shape)
    faults: dict[tuple[int, int], Fault] = {}
    for row in np.flatnonzero(~check.all_valid(low, high).all(axis=1)):
        valid = check.meter.valid(blocks[row][:, columns])
        low[row], high[row] = extremes(valid)
        absent = np.isnan(valid)
        heard = ~absent[:, gas].all(axis=1)
        lost[row] = absent[heard].sum(axis=0) / max(heard.sum(), 1)
        faults |= {(int(row), i): fault for i, fault in check.faults(dataset.exposures[row], length_s).items()}
    flat = (low == high) & np.array([len(block) >= MIN_FLAT_SAMPLES for block in blocks])[:, None]
    for i in np.flatnonzero(gas & flat.any(axis=0)):
        if _always_fluctuates([dataset.exposures[row] for row in np.flatnonzero(low[:, i] < high[:, i])], columns[i]):
            for row in np.flatnonzero(flat[:, i]):
                faults.setdefault(
                    (int(row), int(i)), Fault(check.names[i], "frozen", f"is stuck at {low[row, i]:.10g}")
                )
    return FaultTable(check, gas, low, high, lost, flat, faults)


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
