"""What the exported code reads, and how each reading becomes a level."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from calibration.data.channels import OHMS_PER_UNIT, Channel
from calibration.data.levels import Levels
from enose.model.model import Model


class Gas(NamedTuple):
    """The fields of the runtime's `enose_input`, which explains them."""

    low: float
    high: float
    gain: float
    full: float
    origin: float
    kind: Literal["RESISTANCE", "DIVIDER", "SOFT"]

    def reading(self, level: float) -> float:
        """The reading that gives this level, before compensation."""
        if self.kind == "SOFT":
            return math.sinh(level) / self.gain
        ratio = math.exp(level - self.origin) / self.gain
        return ratio if self.kind == "RESISTANCE" else self.full / (1 + ratio)


def channels_of(model: Model, device: Sequence[Channel] | None = None) -> tuple[Channel, ...]:
    """The readings in the order of the C array: the model's inputs, then any humidity and temperature."""
    inputs, climate = model.recipe.inputs, model.recipe.compensation
    channels = [source.channel for source in inputs]
    if device is not None:
        wired = [device[column] for column in Levels(inputs, device).columns]
        channels = [new if new.gives_resistance else old for old, new in zip(channels, wired, strict=True)]
    if climate:
        channels += [
            Channel(name=climate.humidity, role="humidity"),
            Channel(name=climate.temperature, role="temperature"),
        ]
    return tuple(channels)


def clean_levels(model: Model) -> list[float]:
    """Each input's level in the training air; 0 for a table."""
    return np.clip(model.reference.baseline or [0.0] * len(model.recipe.inputs), -50, 50).tolist()


def gases_of(model: Model, channels: Sequence[Channel]) -> list[Gas]:
    meter, gases = Levels(model.recipe.inputs, channels).meter, []
    for i, (source, origin) in enumerate(zip(model.recipe.inputs, clean_levels(model), strict=True)):
        rails, per_ohm = (meter.low[i], meter.high[i]), math.exp(-origin)
        if source.knee is not None:
            gases.append(Gas(*rails, 1 / source.knee, 0.0, 0.0, "SOFT"))
        elif meter.over[i]:
            gases.append(Gas(*rails, meter.minus[i] * per_ohm, meter.over[i] / meter.minus[i], origin, "DIVIDER"))
        else:
            gases.append(Gas(*rails, meter.times[i] * per_ohm, 0.0, origin, "RESISTANCE"))
    return gases


def describe(channel: Channel) -> str:
    """What the user's code must pass for this channel. None of it is the user's own text."""
    circuit = channel.circuit
    if channel.role != "gas":
        return f"{channel.role}, in the unit of the training data"
    if channel.unit in OHMS_PER_UNIT:
        return f"resistance in {channel.unit}"
    if circuit is None or not channel.gives_resistance:
        return "in the unit of the training data"
    adc = f" of a {circuit.adc_bits}-bit ADC on {circuit.adc_reference_v:g} V" if channel.unit == "counts" else ""
    divider = f", times {circuit.divider:g}" if circuit.divider != 1 else ""
    return f"{channel.unit}{adc}, across a load of {circuit.load_ohm:g} ohm fed from {circuit.supply_v:g} V{divider}"
