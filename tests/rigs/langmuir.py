"""A simulated nose whose physics is unlike the virtual nose's, so that nothing is fitted to one simulator.

Gases mix into a chamber and compete for each sensor's surface (Langmuir kinetics): a strong dose rises faster, a new
gas displaces the last, and nothing adds up. Conductance is linear in the coverage. The board gives bare 10-bit counts
at 2 Hz, with no circuit and no climate channel, and its baseline takes a random walk on top of a daily swing.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording

DAY_S = 86_400
CHAMBER_S = 2.0


class Smell(NamedTuple):
    gas: str
    onset_s: float
    end_s: float
    dose: float = 1.0
    ramp_s: float = 0.0


@dataclass(frozen=True)
class LangmuirNose:
    seed: int = 0
    sensors: int = 6
    gas_names: tuple = ("coffee", "smoke", "vinegar", "glue")
    board: int = 0
    flutter: float = 0.15
    rate_hz: float = 2.0

    @property
    def channels(self):
        return tuple(Channel(name=f"MQ{k + 2}") for k in range(self.sensors))

    @cached_property
    def _parts(self):
        design, unit = np.random.default_rng([self.seed, 0]), np.random.default_rng([self.seed, 1, self.board])
        each, pairs = self.sensors, (len(self.gas_names), self.sensors)
        release = np.exp(design.normal(0, 0.3, each) + design.normal(0, 0.15, pairs)) / 25
        return {
            "release": release,
            "uptake": release * np.exp(design.normal(0.3, 0.5, pairs)),
            "gain": 3 * np.exp(design.normal(0, 0.35, pairs) + unit.normal(0, 0.15, each)),
            "clean": 0.2 * np.exp(design.normal(0, 0.3, each) + unit.normal(0, 0.2, each)),
            "weather": design.uniform(0.04, 0.1, each),
        }

    def _coverage(self, time_s, smells, rng):
        """(samples, gases, sensors). Within a step the other gases are held still, which makes the step exact."""
        step_s, parts = time_s[1] - time_s[0], self._parts
        supply = np.zeros((len(time_s), len(self.gas_names)))
        for gas, onset_s, end_s, dose, ramp_s in smells:
            built = np.clip((time_s - onset_s) / max(ramp_s, step_s), 0, 1) * (time_s < end_s)
            if gas in self.gas_names:
                supply[:, self.gas_names.index(gas)] += dose * built
        supply *= np.exp(self.flutter * _wander(len(time_s), 1, 4.0 / step_s, rng))
        keep = math.exp(-step_s / CHAMBER_S)
        chamber = lfilter([1 - keep], [1, -keep], supply, axis=0)
        coverage, now = np.zeros((len(time_s), *parts["release"].shape)), np.zeros(parts["release"].shape)
        idle, kept = (chamber.max(axis=1) < 1e-9).tolist(), np.exp(-parts["release"] * step_s)
        for row in range(len(time_s)):
            if idle[row]:
                now = coverage[row] = now * kept
                continue
            uptake = parts["uptake"] * chamber[row, :, None]
            rate = uptake + parts["release"]
            now = coverage[row] = now + (uptake * (1 - now.sum(axis=0) + now) / rate - now) * -np.expm1(-rate * step_s)
        return coverage

    def stream(self, duration_s, smells=(), *, start_s=10 * DAY_S, rate_hz=None, seed=0):
        rng, parts = np.random.default_rng([self.seed, 2, seed]), self._parts
        time_s = np.arange(0, duration_s, 1 / (rate_hz or self.rate_hz))
        day = np.random.default_rng([self.seed, 3, int(start_s // DAY_S)])
        gain = parts["gain"] * np.exp(day.normal(0, 0.03, self.sensors))
        weather = np.sin(2 * np.pi * (start_s + time_s) / DAY_S)[:, None] * parts["weather"]
        walk = 0.03 * _wander(len(time_s), self.sensors, DAY_S / 2 / time_s[1], rng)
        covered = (self._coverage(time_s, smells, rng) * gain).sum(axis=1) if smells else 0.0
        conductance = parts["clean"] * np.exp(weather + walk) * (1 + covered)
        counts = rng.normal(1023 * conductance / (1 + conductance), 0.5).round()
        return Recording("langmuir", time_s, counts)

    def dataset(self, repeats=15, days=5, labels=None):
        """Guided recordings: 20 s of air, a sniff of 30 s and 10 s of recovery. An unknown label gives a blank."""
        rng, exposures = np.random.default_rng([self.seed, 4]), []
        for k, label in enumerate(label for _ in range(repeats) for label in labels or self.gas_names):
            day, onset_s = k * days // (repeats * len(labels or self.gas_names)), 20 + rng.random()
            smell = Smell(label, onset_s, onset_s + 30, dose := math.exp(rng.uniform(-0.6, 0.6)))
            made = self.stream(60, [smell], start_s=(day + rng.uniform(0.35, 0.75)) * DAY_S, seed=1000 + k)
            recording = Recording(f"{k}.csv", made.time_s, made.readings)
            exposures.append(Exposure(recording, label, f"day-{day}", 20.0, 50.0, round(100 * dose, 1)))
        return Dataset(self.channels, tuple(exposures), group_name="day")


def _wander(count, width, memory, rng):
    """An Ornstein-Uhlenbeck process of unit variance that forgets in `memory` samples."""
    keep = math.exp(-1 / memory)
    kicks = rng.normal(0, math.sqrt(1 - keep**2), (count, width))
    kicks[0] = rng.normal(size=width)
    return lfilter([1], [1, -keep], kicks, axis=0)
