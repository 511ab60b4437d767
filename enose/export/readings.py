"""What the exported code reads, how each reading becomes a level, and the names that it can print."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import OHMS_PER_UNIT, Channel
from calibration.data.levels import OVERFLOW, Input, Levels
from enose.export.contract import FEW_INPUTS, Module, Table, code_size
from enose.export.literals import Symbol, c_names

RESISTANCE, DIVIDER, SOFT = map(Symbol, ("ENOSE_RESISTANCE", "ENOSE_DIVIDER", "ENOSE_SOFT"))
_OWN_TEXT_BYTES = len("many unrecognised") + 1
"""For the longest name in enose_names.c."""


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


def reading_channels(
    inputs: Sequence[Input], trained: Sequence[Channel], device: Sequence[Channel] | None
) -> tuple[Channel, ...]:
    """Return a model's channels, which begin with its `inputs`, with those wired as on the `device`."""
    channels = list(trained)
    if device is not None:
        for k, column in enumerate(Levels(inputs, device).columns):
            if device[column].gives_resistance:
                channels[k] = device[column]
    return tuple(channels)


def conversions(
    inputs: Sequence[Input], channels: Sequence[Channel], origins: Sequence[float] | None
) -> list[Conversion]:
    """Return each input's conversion. `origins` are the levels that C calls 0: the training air's, if it is known."""
    meter, found = Levels(inputs, channels).meter, []
    origins = np.clip(origins or [0.0] * len(inputs), -50, 50).tolist()
    for i, (source, origin) in enumerate(zip(inputs, origins, strict=True)):
        if source.knee is not None:
            terms = 1 / source.knee, 0.0, origin, SOFT
        elif meter.over[i]:
            terms = meter.minus[i] * math.exp(-origin), meter.over[i] / meter.minus[i], origin, DIVIDER
        else:
            terms = meter.times[i] * math.exp(-origin), 0.0, origin, RESISTANCE
        found.append(Conversion(meter.low[i], meter.high[i], *terms))
    return found


def clean_ohm(inputs: Sequence[Input], converted: Sequence[Conversion]) -> dict[str, float]:
    """The resistance at the origin, of each input that has one."""
    pairs = zip(inputs, converted, strict=True)
    return {source.channel.name: math.exp(to.origin) for source, to in pairs if to.kind != SOFT}


def readings_module(
    channels: Sequence[Channel], inputs: Sequence[Conversion], labels: Sequence[str] = (), values: Sequence[str] = ()
) -> Module:
    """Return the part that every export has. A model gives either `labels` or the `values` of these names."""
    names = {"label": labels, "value": values, "reading": [channel.name for channel in channels]}
    lengths = {kind: [len(name.encode()) + 1 for name in own] or [1] for kind, own in names.items()}
    soft = any(conversion.kind == SOFT for conversion in inputs)
    return Module(
        title="Readings and names. The inputs are the readings of gas sensors.",
        files=("enose.h", "enose_internal.h", "enose_levels.c", "enose_names.c", "enose_self_test.c"),
        sizes={"READINGS": len(channels), "INPUTS": len(inputs), "CLASSES": len(labels), "VALUES": len(values)}
        | {f"{kind.upper()}_BYTES": sum(own) for kind, own in lengths.items()}
        | {"TEXT_BYTES": max(_OWN_TEXT_BYTES, *map(max, lengths.values()))},
        constants={"OVERFLOW_FROM": OVERFLOW[0], "OVERFLOW_TO": OVERFLOW[1], "ANY_SOFT": int(soft)},
        tables=[
            *(Table("char", f"enose_{k}_names", (f"{k.upper()}_BYTES",), c_names(own)) for k, own in names.items()),
            Table("enose_input", "enose_inputs", ("INPUTS",), inputs, struct_bytes=24),
        ],
        code=code_size("base", "soft" if soft else None, "wide" if len(inputs) > FEW_INPUTS else None),
    )


def in_single_precision(values: Floats) -> Floats:
    """Return the very numbers that C will read, for which Python must answer in the self-test."""
    return values.astype(np.float32).astype(np.float64)


def describe(channel: Channel) -> str:
    """Say what the user's code must pass for this channel. None of it is the user's own text."""
    circuit = channel.circuit
    if channel.role != "gas":
        return f"{channel.role}, in the unit of the training data"
    if channel.unit in OHMS_PER_UNIT:
        return f"resistance in {channel.unit}{_heater_step(channel)}"
    if circuit is None or not channel.gives_resistance:
        return f"in the unit of the training data{_heater_step(channel)}"
    adc = f" of a {circuit.adc_bits}-bit ADC on {circuit.adc_reference_v:g} V" if channel.unit == "counts" else ""
    divider = f", times {circuit.divider:g}" if circuit.divider != 1 else ""
    load = f"a load of {circuit.load_ohm:g} ohm fed from {circuit.supply_v:g} V"
    return f"{channel.unit}{adc}, across {load}{divider}{_heater_step(channel)}"


def _heater_step(channel: Channel) -> str:
    heater, step = channel.heater, channel.step
    if heater is None or step is None:
        return ""
    heat = f" at {heater.celsius[step]:g} C" if heater.celsius else ""
    length = f" for {heater.durations_s[step]:g} s" if heater.durations_s[step] else ""
    return f", after heater step {step}{heat}{length}"
