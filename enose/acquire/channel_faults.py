"""Finds the channels of a live device that are missing, railed, stuck, or beyond what their ADC can give."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.channels import Channel
from calibration.data.levels import ResistanceConverter
from calibration.quality.faults import FULL_SCALES
from enose.acquire.events import Samples
from firmware_bridge.schema.names import names_a_gas, names_a_sensor

FaultKind = Literal["missing", "railed", "stuck", "impossible"]

STUCK_FRAMES, STUCK_S = 20, 15.0
"""A gas reading that has not changed in its last digit for both of these is stuck."""
RAILED_FRAMES = 4
"""Without a circuit, a reading that stays at 0 or at a usual full scale for so many frames is at a rail."""
LIKELY_RAILS = (*FULL_SCALES, 2**14 - 1, 2**24 - 1, 65_520)
"""More than training leaves out, since here they only warn. The last is a 12-bit ADC's, as CircuitPython scales it."""
SUPPLY_TOLERANCE = 1.1


class Fault(NamedTuple):
    kind: FaultKind
    problem: str
    """A sentence that names the channel and the cure."""


class FaultFinder:
    """Follows one device's readings in constant memory."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        self._channels, self._converter = channels, ResistanceConverter(channels)
        self._latest, self._highest = np.full((2, len(channels)), np.nan)
        self._changed_s = np.zeros(len(channels))
        self._equal_frames = np.zeros(len(channels), dtype=int)
        self._time_s = 0.0
        self._beyond = np.zeros(len(channels), dtype=int)
        self._limits = np.array([_highest_possible(channel) for channel in channels])

    def add(self, samples: Samples) -> None:
        readings = samples.readings
        changes = readings != np.vstack([self._latest, readings[:-1]])
        changed, since = changes.any(axis=0), changes[::-1].argmax(axis=0)
        self._equal_frames = np.where(changed, since + 1, self._equal_frames + len(readings))
        self._changed_s = np.where(changed, samples.time_s[::-1][since], self._changed_s)
        self._beyond += (readings > self._limits).sum(axis=0)
        self._highest = np.fmax(self._highest, np.fmax.reduce(readings))
        self._latest, self._time_s = readings[-1].copy(), float(samples.time_s[-1])

    def faults(self) -> dict[str, Fault]:
        """The present fault of each channel that has one, by name."""
        invalid = np.isnan(self._converter.valid(self._latest))
        found = {
            c.name: self._fault(i, c, bool(invalid[i])) for i, c in enumerate(self._channels) if c.role != "ignore"
        }
        return {name: fault for name, fault in found.items() if fault}

    def ohms(self) -> Floats:
        """The latest resistances. Where one channel disproves the stated ADC, no channel on it has one."""
        channels = self._channels
        disproved = {
            _adc(channel) for channel, impossible in zip(channels, self._impossible, strict=True) if impossible
        }
        doubted = [_adc(channel) in disproved - {None} for channel in channels]
        return np.where(doubted, np.nan, self._converter.ohms(self._latest))

    @property
    def _impossible(self) -> Bools:
        """One reading beyond the limit may be a garbled line; two, or the present one, are not passed over."""
        return np.asarray((self._beyond > 1) | (self._latest > self._limits))

    def _fault(self, index: int, channel: Channel, invalid: bool) -> Fault | None:
        name, value, frames = channel.name, self._latest[index], self._equal_frames[index]
        if self._impossible[index]:
            bits = channel.circuit.adc_bits if channel.circuit and channel.unit == "counts" else None
            cause, keys = (f"a {bits}-bit ADC", "adc_bits") if bits else ("its circuit", "unit or supply_v")
            problem = f"{name} reads up to {self._highest[index]:g}, which {cause} cannot give."
            return Fault("impossible", f"{problem} Correct {keys} in the profile.")
        if np.isnan(value):
            return Fault("missing", f"{name} is missing. Check its wiring.")
        if invalid or (frames >= RAILED_FRAMES and _is_usual_rail(channel, value)):
            cure = (
                "its power and wiring" if value <= self._converter.low[index] or not value else "its load and divider"
            )
            return Fault("railed", f"{name} is stuck at a rail ({value:g}). Check {cure}.")
        still_s = self._time_s - self._changed_s[index]
        if channel.role == "gas" and frames >= STUCK_FRAMES and still_s >= STUCK_S:
            return Fault("stuck", f"{name} is stuck at {value:g} for {still_s:.0f} s. See that it responds to a smell.")
        return None


def _adc(channel: Channel) -> tuple[str | None, int | None] | None:
    return (channel.unit, channel.circuit.adc_bits) if channel.circuit else None


def _highest_possible(channel: Channel) -> float:
    circuit, volts = channel.circuit, channel.volts_per_unit
    if circuit is None or volts is None:
        return np.inf
    if channel.unit == "counts" and circuit.adc_bits:
        return float(2**circuit.adc_bits)
    return SUPPLY_TOLERANCE * circuit.supply_v / volts


def _is_usual_rail(channel: Channel, value: float) -> bool:
    """Whether a reading with no known circuit is at an ADC's end. A concentration may rightly be 0."""
    if channel.role != "gas" or channel.gives_resistance or channel.unit in ("ppm", "ppb"):
        return False
    return value in LIKELY_RAILS or (not value and (names_a_sensor(channel.name) or not names_a_gas(channel.name)))
