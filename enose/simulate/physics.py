"""A model of metal-oxide sensors. Each term is a function of time alone, so any stretch can be computed at once.

    ln R = ln R0 - gain * b ln(1 + u) + climate(t) + drift(t) + warm-up(t)
    u    = sum over puffs of ppm / k * uptake(t) * flutter(t)

The lags act on u, the gas that the surface holds, and the logarithm comes after them. So a strong dose rises sooner
and recovers later than a weak one, and a mixture gives less than the sum of its parts.

The constants are of the order that data sheets and public recordings show; they describe no real part.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import DAY_S

FAMILIES = 3
"""Sensors and gases meet through this many kinds of surface chemistry, which is why real arrays are redundant."""
TAIL_SHARE, TAIL_RISE, TAIL_RECOVERY = 0.2, 4.0, 8.0
"""This share of the gas is taken up, and given back, this many times more slowly than the rest."""
MEMORY_S = 2400.0
"""After this long, what is left of a puff is far below one ADC step."""

_WEATHER_PERIODS_S = np.array([DAY_S, 3.3 * DAY_S, 7.9 * DAY_S, 11_300.0, 2_900.0])
_TEMPERATURE_SWINGS_C = np.array([1.5, 1.0, 1.0, 0.25, 0.06])
_HUMIDITY_SWINGS_PCT = np.array([4.0, 5.0, 4.0, 0.8, 0.2])
_DRIFT_PERIODS_S = np.array([0.37, 1.7, 2.9, 6.1]) * DAY_S
_FLUTTER_RADIANS_PER_S = 2 * np.pi / np.array([5.3, 11.7, 23.9, 53.0, 127.0])
_FLUTTER_SWINGS = np.array([0.2, 0.2, 0.15, 0.1, 0.06])
"""Of the concentration's logarithm."""


@dataclass(frozen=True, eq=False)
class Array:
    """The constants of one board's sensors. The last axis of each is the sensor."""

    part: Ints
    """Sensors of the same part are near-duplicates."""
    clean_ohm: Floats
    half_ppm: Floats
    """k, per gas: well above it the response is the power law R/R0 = (ppm / k)^-b."""
    exponent: Floats
    rise_s: Floats
    recovery_s: Floats
    climate: Floats
    """Change of ln R with humidity, temperature and their product."""
    wander: Floats
    """Amplitudes of the slow waves in the baseline, then in the gain."""
    ageing: Floats
    """Change of ln R0, and of the gain's logarithm, over the board's life; three quarters come in 100 days."""
    noise: Floats
    load_ohm: Floats

    @classmethod
    def draw(cls, sensors: int, gases: int, seed: int, board: int) -> Self:
        design, unit = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1, board])
        parts = max(min(sensors, 3), round(0.75 * sensors))
        part = np.sort(np.concatenate([np.arange(parts), design.integers(parts, size=sensors - parts)]))

        def vary(typical: float, between_parts: float, between_units: float, rows: tuple[int, ...] = ()) -> Floats:
            spread = between_parts * design.normal(size=(*rows, parts))[..., part]
            return typical * np.exp(spread + between_units * unit.normal(size=(*rows, sensors)))

        affinity = design.normal(size=(gases, FAMILIES)) @ design.normal(size=(FAMILIES, parts)) / FAMILIES**0.5
        clean_ohm = vary(30e3, 0.6, 0.15)
        return cls(
            part=part,
            clean_ohm=clean_ohm,
            half_ppm=vary(25.0, 0.4, 0.1) * vary(1.0, 0.25, 0.05, (gases,)) * np.exp(-0.55 * affinity[:, part]),
            exponent=vary(0.42, 0.2, 0.15) * vary(1.0, 0.05, 0.02, (gases,)),
            rise_s=vary(8.0, 0.25, 0.05) * vary(1.0, 0.05, 0.01, (gases,)),
            recovery_s=vary(14.0, 0.2, 0.05) * vary(1.0, 0.05, 0.01, (gases,)),
            climate=vary(1.0, 0.4, 0.1, (3,)) * np.array([[-0.006], [-0.008], [-0.0002]]),
            wander=unit.normal(size=(2, 2 * len(_DRIFT_PERIODS_S), sensors)) * np.array([0.015, 0.025])[:, None, None],
            ageing=unit.normal([[0.1], [-0.25]], [[0.15], [0.3]], size=(2, sensors)),
            noise=vary(0.002, 0.35, 0.1),
            load_ohm=np.where(clean_ohm > 40e3, 22e3, np.where(clean_ohm > 15e3, 10e3, 4.7e3)),
        )

    def steady_response(self, gas: int | slice, ppm: float) -> Floats:
        """The fall of ln R that a new board settles at."""
        return self.exponent[gas] * np.log1p(ppm / self.half_ppm[gas])

    def uptake(self, gas: int, since_onset_s: Floats, length_s: float, build_s: float) -> Floats:
        """The share of its steady load that the surface holds, (samples, sensors): a quick and a slow lag."""
        exposed_s = np.clip(since_onset_s, 0.0, length_s)[:, None]
        after_s = np.maximum(since_onset_s - length_s, 0.0)[:, None]
        rise_s, recovery = self.rise_s[gas], after_s / -self.recovery_s[gas]
        quick = _lagged_ramp(exposed_s, build_s, rise_s) * np.exp(recovery)
        slow = _lagged_ramp(exposed_s, build_s, TAIL_RISE * rise_s) * np.exp(recovery / TAIL_RECOVERY)
        return (1 - TAIL_SHARE) * quick + TAIL_SHARE * slow

    def flutter(self, gas: int, time_s: Floats) -> Floats:
        """The plume's swings of ln ppm as each sensor follows them, (samples, sensors). Slow sensors see less."""
        angles, lag = np.outer(time_s, _FLUTTER_RADIANS_PER_S), np.outer(_FLUTTER_RADIANS_PER_S, self.rise_s[gas])
        swings = _FLUTTER_SWINGS[:, None] / (1 + lag**2)
        return np.sin(angles) @ swings - np.cos(angles) @ (swings * lag)

    def drift(self, time_s: Floats) -> Floats:
        """The shift of ln R0 and of the gain's logarithm, (2, samples, sensors)."""
        angles = 2 * np.pi * time_s[:, None] / _DRIFT_PERIODS_S
        waves = np.hstack([np.sin(angles), np.cos(angles)])
        # Ageing slows down, so that a board of any age still reads within its ADC's range.
        return waves @ self.wander + np.tanh(time_s / (100 * DAY_S))[:, None] * self.ageing[:, None]


def _lagged_ramp(time_s: Floats, build_s: float, lag_s: Floats) -> Floats:
    """A first-order lag's response to an input that climbs evenly from 0 to 1 in `build_s`, and then stays."""
    if not build_s:
        return -np.expm1(time_s / -lag_s)
    climbed_s = np.minimum(time_s, build_s)
    return (climbed_s + lag_s * np.expm1(climbed_s / -lag_s) * np.exp((climbed_s - time_s) / lag_s)) / build_s


def weather(time_s: Floats, seed: int) -> tuple[Floats, Floats]:
    """How far the room's temperature (C) and humidity (%) are from their means."""
    phases = np.random.default_rng([seed, 2]).uniform(0, 2 * np.pi, (2, len(_WEATHER_PERIODS_S)))
    angles = 2 * np.pi * time_s[:, None] / _WEATHER_PERIODS_S
    return np.sin(angles + phases[0]) @ _TEMPERATURE_SWINGS_C, np.sin(angles + phases[1]) @ _HUMIDITY_SWINGS_PCT
