"""The virtual nose: simulated readings, as a data set or as a continuous stream."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel, Circuit
from calibration.data.exposures import DAY_S, Dataset, Exposure, Recording
from enose.errors import InputError
from enose.simulate.physics import MEMORY_S, Array, weather

GAS_NAMES = ("ethanol", "acetone", "ammonia", "toluene", "methane", "hydrogen", "ethylene", "acetaldehyde")
MAX_SENSORS, MAX_GASES, MAX_READINGS = 4096, 1000, 250_000_000
SUPPLY_V = 5.0
ROOM_C, ROOM_PCT = 22.0, 45.0
PPM = (40.0, 250.0)
_BLOCK_READINGS = 2**17


class Puff(NamedTuple):
    """A gas at the sensors. `end_s` is infinite while nobody has taken the sample away."""

    gas: str
    onset_s: float
    end_s: float
    ppm: float
    build_s: float = 0.0
    """How long the concentration takes to climb to `ppm`; 0 for a sniff, which is there at once."""


@dataclass(frozen=True)
class VirtualNose:
    """A simulated MOX array. The same arguments give the same nose.

    Args:
        sensors: How many; about a quarter are near-duplicates of others.
        gases: How many it knows.
        seed: Which nose.
        noise: Scales the noise of the readings. 0 turns it off, as it does `drift`, `climate` and `flutter`.
        drift: Scales the wander and ageing of baseline and gain.
        climate: Scales the room's swings of temperature and humidity.
        age_days: The sensors' age at time 0.
        board: Another number is a twin, with the same parts and other tolerances.
        warm_up_s: How long after time 0 the heaters take to settle.
        adc_bits: The resolution of the readings.
        flutter: Scales the swings of concentration within a puff.
    """

    sensors: int = 8
    gases: int = 4
    seed: int = 0
    noise: float = 1.0
    drift: float = 1.0
    climate: float = 1.0
    age_days: float = 0.0
    board: int = 0
    warm_up_s: float = 0.0
    adc_bits: int = 12
    flutter: float = 1.0

    def __post_init__(self) -> None:
        ranges = {"sensors": (1, MAX_SENSORS), "gases": (1, MAX_GASES), "adc_bits": (8, 24)}
        ranges |= {"climate": (0, 3), "flutter": (0, 10)}
        for name in self.__dataclass_fields__:
            low, high = ranges.get(name, (0, 2**31))
            if not low <= getattr(self, name) <= high:
                raise InputError(f"the virtual nose takes {name} from {low} to {high}, not {getattr(self, name)}")

    @cached_property
    def _array(self) -> Array:
        return Array.draw(self.sensors, self.gases, self.seed, self.board)

    @cached_property
    def gas_names(self) -> tuple[str, ...]:
        return (*GAS_NAMES, *(f"gas-{n + 1}" for n in range(len(GAS_NAMES), self.gases)))[: self.gases]

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        sensors = (
            Channel(
                name=f"S{n + 1}",
                unit="counts",
                part=f"SIM-{part + 1}",
                circuit=Circuit(load_ohm=load_ohm, supply_v=SUPPLY_V, adc_bits=self.adc_bits, adc_reference_v=SUPPLY_V),
            )
            for n, (part, load_ohm) in enumerate(zip(self._array.part, self._array.load_ohm.tolist(), strict=True))
        )
        return (*sensors, Channel(name="temperature", role="temperature"), Channel(name="humidity", role="humidity"))

    def twin(self, board: int = 1) -> Self:
        """Another board built from the same parts."""
        return replace(self, board=board)

    def aged(self, days: float) -> Self:
        """The same board, this much later."""
        return replace(self, age_days=self.age_days + days)

    def sensitivity(self, ppm: float = 100.0) -> Floats:
        """The true steady |ln R/R0| without drift, (gases, sensors)."""
        return self._array.steady_response(slice(None), ppm)

    def readings(self, time_s: Floats, puffs: Iterable[Puff], rng: np.random.Generator) -> Floats:
        """What the board reads at these rising times, (samples, channels)."""
        array, age_s = self._array, time_s + self.age_days * DAY_S
        warmer, damper = (self.climate * swing for swing in weather(age_s, self.seed))
        shift, log_gain = self.drift * array.drift(age_s)
        level = shift + np.column_stack([damper, warmer, damper * warmer]) @ array.climate
        level -= np.exp(log_gain) * self._response(time_s, puffs)
        if self.warm_up_s:
            level -= 1.5 * np.exp(-7 * time_s / self.warm_up_s)[:, None]
        scatter = self.noise * rng.standard_normal((len(time_s), self.sensors + 2))
        ohms = array.clean_ohm * np.exp(level + array.noise * scatter[:, :-2])
        steps = 2**self.adc_bits
        counts = np.minimum(np.rint(steps * array.load_ohm / (ohms + array.load_ohm)), steps - 1)
        room = np.column_stack([ROOM_C + warmer, ROOM_PCT + damper]) + scatter[:, -2:] * [0.02, 0.05]
        return np.hstack([counts, room.round(2)])

    def _response(self, time_s: Floats, puffs: Iterable[Puff]) -> Floats:
        """b ln(1 + u). In a mixture, b is the mean of the gases' exponents, weighted by their shares of u."""
        array = self._array
        load, weighted = np.zeros((2, len(time_s), self.sensors))
        for puff in puffs:
            if not (puff.ppm >= 0 and 0 <= puff.build_s < math.inf and puff.onset_s <= puff.end_s):
                raise InputError(f"a puff needs a ppm and a build_s of 0 or more, and to end after its onset: {puff}")
            rows = slice(*time_s.searchsorted([puff.onset_s, puff.end_s + MEMORY_S]))
            if rows.start < rows.stop:
                gas = self._gas_index(puff.gas)
                held = array.uptake(gas, time_s[rows] - puff.onset_s, puff.end_s - puff.onset_s, puff.build_s)
                held *= np.exp(self.flutter * array.flutter(gas, np.minimum(time_s[rows], puff.end_s)))
                held *= puff.ppm / array.half_ppm[gas]
                load[rows] += held
                weighted[rows] += held * array.exponent[gas]
        return weighted / np.maximum(load, 1e-300) * np.log1p(load)

    def stream(
        self, duration_s: float, puffs: Sequence[Puff] = (), *, start_s: float = 0, rate_hz: float = 1, seed: int = 0
    ) -> Recording:
        """One unbroken recording; without puffs, of clean air."""
        time_s = start_s + self._sample_times(duration_s, rate_hz)
        rng, rows = np.random.default_rng([self.seed, 3, seed]), max(1, _BLOCK_READINGS // self.sensors)
        readings = np.empty((len(time_s), len(self.channels)))
        for first in range(0, len(time_s), rows):
            readings[first : first + rows] = self.readings(time_s[first : first + rows], puffs, rng)
        return Recording("sim:", time_s, readings)

    def schedule(
        self,
        count: int,
        *,
        gases: Sequence[str] | None = None,
        start_s: float = 300,
        exposure_s: float = 30,
        every_s: float = 400,
        build_s: float = 0,
        ppm: tuple[float, float] = PPM,
        seed: int = 0,
    ) -> tuple[Puff, ...]:
        """Evenly spaced puffs. Each round holds every gas once, in shuffled order, at a log-uniform concentration."""
        names = self.gas_names if gases is None else gases
        if not 0 < ppm[0] <= ppm[1]:
            raise InputError(f"ppm is the lowest and the highest concentration, both above 0, not {ppm}")
        rng = np.random.default_rng([self.seed, 4, seed])
        order = [names[gas] for _ in range(math.ceil(count / len(names))) for gas in rng.permutation(len(names))]
        doses = np.exp(rng.uniform(math.log(ppm[0]), math.log(ppm[1]), count)).tolist()
        onsets_s = (start_s + n * every_s for n in range(count))
        return tuple(
            Puff(order[n], at, at + exposure_s, float(f"{doses[n]:.3g}"), build_s) for n, at in enumerate(onsets_s)
        )

    def dataset(
        self,
        exposures: int = 100,
        days: int = 5,
        *,
        gases: Sequence[str] | None = None,
        first_day: int = 0,
        ppm: tuple[float, float] = PPM,
        baseline_s: float = 20,
        exposure_s: float = 30,
        recovery_s: float = 10,
        rate_hz: float = 1,
        seed: int = 0,
    ) -> Dataset:
        """This many labelled exposures in all, spread evenly over the gases and the days."""
        if not 1 <= days <= exposures:
            raise InputError(f"a data set needs at least one day, and an exposure on each; not {exposures} in {days}.")
        time_s = self._sample_times(baseline_s + exposure_s + recovery_s, rate_hz, exposures)
        rng = np.random.default_rng([self.seed, 5, seed, first_day])
        # The gas does not wait for a sample to be taken.
        delays_s, made = np.random.default_rng([self.seed, 7, seed, first_day]).random(exposures) / rate_hz, []
        for n, puff in enumerate(self.schedule(exposures, gases=gases, ppm=ppm, seed=int(rng.integers(2**31)))):
            day, part_of_day = divmod(n * days / exposures, 1)
            start_s = (first_day + day + (9 + 8 * part_of_day) / 24) * DAY_S
            arrival_s = start_s + baseline_s + delays_s[n]
            timed = puff._replace(onset_s=arrival_s, end_s=arrival_s + exposure_s)
            group = f"day-{first_day + int(day) + 1}"
            recording = Recording(f"sim:{group}/{n + 1}", time_s, self.readings(start_s + time_s, [timed], rng))
            onset_s = float(baseline_s) if baseline_s else None
            made.append(Exposure(recording, puff.gas, group, onset_s, float(baseline_s + exposure_s), puff.ppm))
        return Dataset(self.channels, tuple(made), group_name="day")

    def _gas_index(self, name: str) -> int:
        if name not in self.gas_names:
            raise InputError(f"the virtual nose has no gas {name!r}. Choose from {', '.join(self.gas_names)}.")
        return self.gas_names.index(name)

    def _sample_times(self, duration_s: float, rate_hz: float, copies: int = 1) -> Floats:
        if not (duration_s > 0 and rate_hz > 0):
            raise InputError(f"the duration and the rate must be above 0, not {duration_s} s and {rate_hz} Hz")
        if duration_s * rate_hz * copies * self.sensors > MAX_READINGS:
            raise InputError(f"that is over {MAX_READINGS:,} readings, the limit for one simulation. Ask for fewer.")
        return np.arange(math.ceil(duration_s * rate_hz)) / rate_hz


DEMO_NOSE = VirtualNose(sensors=32, gases=8)
"""The nose of `enose demo`, and of `sim:` with no settings."""
