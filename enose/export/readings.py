"""What the exported code reads, how each reading becomes a level, and the names that it can print."""

import math
from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import OHMS_PER_UNIT, Channel
from calibration.data.levels import OVERFLOW, Input, Levels
from calibration.features.extraction import Recipe
from enose.export.contract import Module, Table
from enose.export.literals import Symbol, text_bytes
from enose.model.live.status import State

RESISTANCE, DIVIDER, SOFT = map(Symbol, ("ENOSE_RESISTANCE", "ENOSE_DIVIDER", "ENOSE_SOFT"))


class Conversion(NamedTuple):
    """From a reading to a level. These are the fields of the runtime's `enose_input`, which explains them."""

    low: float
    high: float
    gain: float
    full: float
    origin: float
    kind: Symbol

    def reading(self, level: float) -> float:
        """The reading that gives this level, before compensation."""
        if self.kind == SOFT:
            return math.sinh(level) / self.gain
        ratio = math.exp(level - self.origin) / self.gain
        return ratio if self.kind == RESISTANCE else self.full / (1 + ratio)


def reading_channels(recipe: Recipe, device: Sequence[Channel] | None) -> tuple[Channel, ...]:
    """The readings in the order of the C array: the recipe's inputs, then any humidity and temperature."""
    channels = [source.channel for source in recipe.inputs]
    if device is not None:
        wired = [device[column] for column in Levels(recipe.inputs, device).columns]
        channels = [new if new.gives_resistance else old for old, new in zip(channels, wired, strict=True)]
    if climate := recipe.compensation:
        channels += [
            Channel(name=climate.humidity, role="humidity"),
            Channel(name=climate.temperature, role="temperature"),
        ]
    return tuple(channels)


def conversions(inputs: Sequence[Input], channels: Sequence[Channel], origins: Sequence[float]) -> list[Conversion]:
    """One for each input. `origins` are the levels that C calls 0: those of the training air keep most digits."""
    meter, found = Levels(inputs, channels).meter, []
    for i, (source, origin) in enumerate(zip(inputs, origins, strict=True)):
        if source.knee is not None:
            terms = 1 / source.knee, 0.0, 0.0, SOFT
        elif meter.over[i]:
            terms = meter.minus[i] * math.exp(-origin), meter.over[i] / meter.minus[i], origin, DIVIDER
        else:
            terms = meter.times[i] * math.exp(-origin), 0.0, origin, RESISTANCE
        found.append(Conversion(meter.low[i], meter.high[i], *terms))
    return found


def readings_module(channels: Sequence[Channel], inputs: Sequence[Conversion], labels: Sequence[str]) -> Module:
    """The part that every export has."""
    names = [channel.name for channel in channels]
    texts = {"LABEL_BYTES": labels, "READING_BYTES": names, "STATE_BYTES": get_args(State)}
    longest = {name: text_bytes(words) for name, words in texts.items()}
    return Module(
        title="Readings and names. The inputs are the readings of gas sensors.",
        files=("enose.h", "enose_internal.h", "enose_levels.c", "enose_names.c", "enose_self_test.c"),
        sizes={"READINGS": len(channels), "INPUTS": len(inputs), "CLASSES": len(labels)}
        | longest
        | {"TEXT_BYTES": max(longest.values())},
        constants={"OVERFLOW_FROM": OVERFLOW[0], "OVERFLOW_TO": OVERFLOW[1]},
        tables=[
            Table("char", "enose_label_names", ("CLASSES", "LABEL_BYTES"), labels),
            Table("char", "enose_reading_names", ("READINGS", "READING_BYTES"), names),
            Table("enose_input", "enose_inputs", ("INPUTS",), inputs, struct_bytes=24),
        ],
        stack=[("READINGS",)],
    )


def in_single_precision(values: Floats) -> Floats:
    """The very numbers that C will read, for which Python must answer in the self-test."""
    return values.astype(np.float32).astype(np.float64)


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
