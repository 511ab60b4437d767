"""Raw readings to levels: the logarithmic scale on which baselines and features are defined."""

from collections.abc import Sequence

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import OHMS_PER_UNIT, Channel, match_names
from calibration.data.heater import same_heating
from calibration.errors import InputError

OVERFLOW = (2.0**32 - 2.0**16, 2.0**32)
"""Where a small negative number lands when firmware prints it as an unsigned 32-bit integer."""
_MANY = 200
"""Among more readings than this, two extremes are quicker to test than each reading."""


class Input(msgspec.Struct, frozen=True, omit_defaults=True):
    """A gas channel and its scale: ln(ohms), or asinh(reading / knee) where the resistance is not known.

    asinh is a logarithm well above the knee, and stays finite at zero and below.
    """

    channel: Channel
    knee: float | None = None

    def __post_init__(self) -> None:
        if not (self.channel.gives_resistance if self.knee is None else self.knee > 0):
            raise InputError(f"channel {self.channel.name!r} gives no resistance, so it needs a positive knee")


def find_columns(names: Sequence[str], channels: Sequence[Channel]) -> list[int]:
    """Return the index of each named channel; raise `InputError` if one is absent."""
    found = match_names(names, [channel.name for channel in channels])
    if missing := [name for name, column in zip(names, found, strict=True) if column < 0]:
        raise InputError(
            f"the model needs {', '.join(missing)}, but the channels here are {', '.join(c.name for c in channels)}. "
            "Name the columns with --device, or train on the sensors that you have."
        )
    return found


class ResistanceConverter:
    """Masks invalid readings and converts the rest to ohms. The last axis of the readings is `channels`."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        self.low, self.high = np.array([channel.rails for channel in channels]).reshape(-1, 2).T
        # Every unit fits ohms = times * reading + over / reading - minus.
        self.times, self.over, self.minus = np.array([_ohm_terms(channel) for channel in channels]).reshape(-1, 3).T
        self._sound = float(self.low.max(initial=-np.inf)), float(self.high.min(initial=OVERFLOW[0]))
        self._proportional, self._reciprocal = not self.over.any(), not self.times.any()

    def valid(self, readings: Floats) -> Floats:
        """The readings, with NaN for each that is missing, at a rail or overflowed. It may be the same array."""
        if readings.size > _MANY and self._sound[0] < readings.min() and readings.max() < self._sound[1]:
            return readings
        good = (readings > self.low) & (readings < self.high) & ((readings < OVERFLOW[0]) | (readings > OVERFLOW[1]))
        return np.where(good, readings, np.nan)

    def ohms(self, readings: Floats) -> Floats:
        """Sensor resistance; NaN where a reading is not valid or its channel gives none."""
        valid = self.valid(readings)
        if self._proportional:
            return self.times * valid
        if self._reciprocal:
            return self.over / valid - self.minus
        return self.times * valid + self.over / valid - self.minus


def _ohm_terms(channel: Channel) -> tuple[float, float, float]:
    if channel.unit in OHMS_PER_UNIT:
        return OHMS_PER_UNIT[channel.unit], 0.0, 0.0
    if channel.circuit and channel.volts_per_unit:
        load_ohm = channel.circuit.load_ohm
        return 0.0, load_ohm * channel.circuit.supply_v / channel.volts_per_unit, load_ohm
    return np.nan, np.nan, np.nan


class Levels:
    """Turns readings laid out as `channels` into the levels of `inputs`, matched by name. Invalid readings give NaN.

    A channel that says how to get its resistance is believed, so that a corrected load resistor or a twin board
    applies. One that does not is taken to be wired as in training.
    """

    def __init__(self, inputs: Sequence[Input], channels: Sequence[Channel]) -> None:
        self.columns = np.array(find_columns([i.channel.name for i in inputs], channels), dtype=np.intp)
        self.meter = ResistanceConverter(
            [_reconcile(i, channels[column]) for i, column in zip(inputs, self.columns, strict=True)]
        )
        self.knees = np.array([i.knee or np.nan for i in inputs])
        self.logarithmic = np.isnan(self.knees)
        self._all_logarithmic, self._none_logarithmic = self.logarithmic.all(), not self.logarithmic.any()

    def __call__(self, readings: Floats) -> Floats:
        readings = readings[..., self.columns]
        if self._all_logarithmic:
            return np.log(self.meter.ohms(readings))
        softened = np.arcsinh(self.meter.valid(readings) / self.knees)
        if self._none_logarithmic:
            return softened
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.logarithmic, np.log(self.meter.ohms(readings)), softened)


def _reconcile(trained: Input, here: Channel) -> Channel:
    """Return the description, new or from training, by which this channel's readings are converted."""
    if not same_heating(trained.channel.heater, here.heater):
        raise InputError(
            f"the model was trained with the heater profile {trained.channel.heater}, but {here.owner} has "
            f"{here.heater}. A resistance depends on the whole profile: set the same one, or train on this one."
        )
    if here.heater != trained.channel.heater:  # the sensor's limit is a rail if it was one in training
        here = msgspec.structs.replace(here, heater=trained.channel.heater, part=trained.channel.part)
    if trained.knee is None and here.gives_resistance:
        return here
    if here.unit and trained.channel.unit and here.unit != trained.channel.unit:
        raise InputError(
            f"channel {here.name!r} is in {here.unit} here, but the model was trained on {trained.channel.unit}. "
            "Give both their unit and circuit in device.toml, so that they can be compared as resistances."
        )
    return here if here.gives_resistance else trained.channel
