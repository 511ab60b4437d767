"""Heater scans, for files and streams alike: which columns make one, and what its channels are called.

A temperature-modulated sensor gives a row for each step of its heater profile. A scan is one frame of every sensor's
steps, followed by the mean climate. Sensors that take turns with no heater steps make a scan of one step each.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from firmware_bridge.schema import names
from firmware_bridge.schema.sample import ColumnSample

BOSCH_STEPS = 10
"""The most steps in a BME68x's heater profile."""

is_bosch_resistance = names.matcher(r"(?:raw )?gas ?res(?:istance)?(?: k? ?ohms?)?|resistance gassensor")
is_bosch_step = names.matcher(r"(?:raw )?gas ?(?:index|idx)|heater profile step index|profile index")
_may_name_a_profile = names.matcher("profile index")
_is_heater_step = names.matcher(r"heater ?(?:step|index|idx)(?: index)?")
_may_be_step = names.matcher(r"step(?: ?(?:index|idx|no|nr|num))?")
_is_sensor_number = names.matcher(r"sensor(?: ?(?:index|idx|no|nr|num|number))?")
_is_validity = names.matcher(r"gas ?valid|heat(?:er)? ?stab(?:le)?")

_PARALLEL_MODE = ("TimeStamp(ms)", "Temperature(deg C)", "Pressure(Pa)", "Humidity(%)", "Gas resistance(ohm)")
_BOSCH_HEADERS = (
    (*_PARALLEL_MODE, "Status", "Gas index"),
    ("Sample", *_PARALLEL_MODE, "Status", "Gas index", "Meas index"),
    (
        *("TimeStamp(ms)", "Sensor Index", *_PARALLEL_MODE[1:4], "Gas Resistance(ohm)", "Gas Index", "Meas Index"),
        *("idac", "Status", "Gas Valid", "Heater Stable"),
    ),
)
_BOSCH_STATUSES = {80.0, 90.0, "a0", "b0", "0x80", "0x90", "0xa0", "0xb0"}
"""The new-data bit in hexadecimal, with or without the bits for a valid gas reading and a stable heater."""


class ScanColumns(NamedTuple):
    """The columns that a scan is made of. `step` or `sensor` may be empty."""

    step: str
    sensor: str
    gas: tuple[str, ...]
    climate: dict[str, str]
    """The column of each role."""
    validity: tuple[str, ...]
    """Flags that are 0 in a row that holds no gas reading."""

    @classmethod
    def among(cls, step: str, sensor: str, columns: Sequence[str], readings: Sequence[str]) -> "ScanColumns":
        """Sort the `readings` among the `columns`. Beside a Bosch gas resistance, other gas values derive from it."""
        readings = [name for name in readings if name not in (step, sensor) and not _is_validity(name)]
        gas = [name for name in readings if names.role_of(name) == "gas"]
        climate = {
            role: found[0] for role in names.CLIMATE if (found := [n for n in readings if names.role_of(n) == role])
        }
        gas = list(filter(is_bosch_resistance, gas)) or gas
        return cls(step, sensor, tuple(gas), climate, tuple(filter(_is_validity, columns)))

    def channel_name(self, sensor: str, gas: str, step: int | None) -> tuple[str, str]:
        """Name a channel and its sensor, such as `sensor3_step7` and `sensor3`. A lone sensor has `step7`."""
        owner = "_".join([f"sensor{sensor}"] * bool(self.sensor) + [gas] * (len(self.gas) > 1))
        if step is None:
            return owner or gas, owner or gas
        return f"{owner}_step{step}" if owner else f"step{step}", owner or "sensor0"


@lru_cache(maxsize=64)
def may_be_scans(columns: tuple[str, ...], named: bool) -> bool:
    """Test a table by its header alone, before its values are looked at."""
    if not named:
        return len(columns) in map(len, _BOSCH_HEADERS)
    return any(test(name) for name in columns for test in (is_bosch_resistance, _is_heater_step, _may_be_step))


def find_scan(columns: Mapping[str, ColumnSample]) -> tuple[str, str]:
    """Find the columns that number the heater steps and the sensors. Each is empty if there is none."""
    numbering = {name: s for name, s in columns.items() if s.numbers and s.whole and min(s.numbers) >= 0}
    numbering = {name: s for name, s in numbering.items() if 1 in s.steps or not _may_name_a_profile(name)}
    bosch = any(map(is_bosch_resistance, columns))
    steps = (
        name
        for name, sample in numbering.items()
        if _is_heater_step(name)
        or (is_bosch_step(name) and bosch and max(sample.numbers) < BOSCH_STEPS)
        or (_may_be_step(name) and _counts_in_rounds(sample.numbers) and min(sample.steps, default=0) < 0)
    )
    step = next(steps, "")
    return step, next(filter(_is_sensor_number, numbering), "") if step or bosch else ""


def needs_a_whole_scan(columns: Mapping[str, ColumnSample]) -> bool:
    """Whether a column called `step` has only climbed so far: it may number heater steps, or count the rows."""
    return any(
        _may_be_step(name) and _counts_in_rounds(s.numbers) and min(s.steps, default=0) >= 0 and s.numbers[-1] <= 16
        for name, s in columns.items()
        if s.numbers
    )


def _counts_in_rounds(numbers: Sequence[float]) -> bool:
    """Whether each number is one more than the last, or starts again. The phases of a sniff last many rows instead."""
    return all(after == before + 1 or after <= min(before - 1, 1) for before, after in pairwise(numbers))


def bosch_header(columns: Sequence[ColumnSample]) -> tuple[str, ...]:
    """Return the header that Bosch's examples print only at boot, if the statuses show that the rows are theirs."""
    for header in _BOSCH_HEADERS:
        if len(columns) == len(header):
            cells = [c.lower() if isinstance(c, str) else c for c in columns[header.index("Status")].cells]
            if {"b0", "0xa0", "0xb0"} & set(cells) and sum(c in _BOSCH_STATUSES for c in cells) >= 0.9 * len(cells):
                return header
    return ()
