"""What a column of readings is, and the divider circuit behind it."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from calibration.data.heater import HeaterProfile
from calibration.errors import InputError

Role = Literal["gas", "temperature", "humidity", "pressure", "time", "sequence", "ignore"]

OHMS_PER_UNIT = {"ohm": 1.0, "kohm": 1e3, "megohm": 1e6}
VOLTS_PER_UNIT = {"volts": 1.0, "millivolts": 1e-3}
DIVIDER_UNITS = ("counts", *VOLTS_PER_UNIT)
"""The units that need a `Circuit` to give a resistance."""
BME68X_LIMIT_OHM = 102.4e6
"""What a BME680, BME688 or BME690 reports for any resistance above its range."""


class Circuit(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A sensor in series with a load resistor, read across the load: Rs = RL (Vc - Vout) / Vout."""

    load_ohm: float
    supply_v: float = 5.0
    adc_bits: int | None = None
    adc_reference_v: float | None = None
    adc_floor_v: float | None = None
    """The ADC reads any less at its pin as about this much: 0.15 on an ESP32."""
    divider: float = 1.0
    """Volts at the ADC pin for each volt across the load; below 1 with a level divider."""

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            value = getattr(self, name)
            if value is not None and not (math.isfinite(value) and (value > 0 or (name, value) == ("adc_floor_v", 0))):
                raise InputError(f"{name} must be a positive number, not {value}")
        if self.adc_bits is not None and self.adc_bits > 32:
            raise InputError(f"adc_bits is the ADC's resolution, such as 10, 12 or 16, not {self.adc_bits}")


class Channel(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One column of a recording.

    Gas units that give a resistance are `ohm`, `kohm` and `megohm`, and with a circuit `counts`, `volts` and
    `millivolts`. In a table with one row an exposure, `ratio` marks a column of R/R0 or its inverse.
    """

    name: str
    role: Role = "gas"
    unit: str | None = None
    part: str | None = None
    sensor: str | None = None
    """The physical sensor, where one owns several columns (heater steps, ready-made features)."""
    circuit: Circuit | None = None
    step: int | None = None
    """In a heater scan, the step of `heater` at whose end this column is read, from 0."""
    heater: HeaterProfile | None = None

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise InputError("a channel needs a name")
        if self.circuit and self.unit == "counts" and not (self.circuit.adc_bits and self.circuit.adc_reference_v):
            raise InputError(f"channel {self.name!r} is in counts, so its circuit needs adc_bits and adc_reference_v")
        if self.heater and self.step not in range(len(self.heater.durations_s)):
            raise InputError(f"channel {self.name!r} has a heater profile, so it needs the step that it reads, from 0")

    @property
    def owner(self) -> str:
        """The name of the sensor that selection keeps or drops."""
        return self.sensor or self.name

    @property
    def volts_per_unit(self) -> float | None:
        """Volts across the load for a reading of 1, where the circuit is known."""
        circuit = self.circuit
        if circuit is None:
            return None
        if self.unit == "counts" and circuit.adc_bits and circuit.adc_reference_v:
            return circuit.adc_reference_v / 2**circuit.adc_bits / circuit.divider
        if self.unit in VOLTS_PER_UNIT:
            return VOLTS_PER_UNIT[self.unit] / circuit.divider
        return None

    @property
    def gives_resistance(self) -> bool:
        return self.unit in OHMS_PER_UNIT or self.volts_per_unit is not None

    @property
    def is_analogue(self) -> bool:
        """Whether it may be read across a load resistor. A digital sensor, such as a BME688, reports ohms itself."""
        return self.unit not in OHMS_PER_UNIT

    @property
    def rails(self) -> tuple[float, float]:
        """The lower and upper limit of a valid reading, both excluded."""
        circuit, volts = self.circuit, self.volts_per_unit
        if self.heater and self.unit in OHMS_PER_UNIT and (self.part or "").startswith("BME6"):
            return 0.0, BME68X_LIMIT_OHM / OHMS_PER_UNIT[self.unit]
        if circuit is None or volts is None:
            return (0.0 if self.gives_resistance or self.unit == "ratio" else -math.inf), math.inf
        top = circuit.supply_v / volts
        if self.unit == "counts" and circuit.adc_bits:
            top = min(top, 2**circuit.adc_bits - 1)
        elif circuit.adc_reference_v:
            top = min(top, circuit.adc_reference_v / circuit.divider / volts)
        return (circuit.adc_floor_v or 0.0) / circuit.divider / volts, top


def match_names(names: Iterable[str], known: Sequence[str]) -> list[int]:
    """Return the index of each name in `known`, or -1. Letter case counts only where it tells two names apart."""
    exact = dict(zip(known, range(len(known)), strict=True))
    names = list(names)
    if all(map(exact.__contains__, names)):
        return [exact[name] for name in names]
    index = {name.casefold(): k for k, name in enumerate(known)} | exact
    return [index.get(name, index.get(name.strip().casefold(), -1)) for name in names]
