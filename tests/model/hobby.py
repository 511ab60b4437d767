"""A nose unlike the virtual one: bare 10-bit counts that rise with gas, one dose, one session, no device.toml."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from enose.model.learning.training import train
from enose.model.live.engine import LiveClassifier

PATTERNS = {
    "air": [0.0, 0.0, 0.0, 0.0],
    "coffee": [0.7, 0.8, 0.3, 0.6],
    "tea": [0.4, 0.9, 1.0, 0.3],
    "vinegar": [0.3, 1.2, 0.4, 0.9],
    "glue": [1.1, 0.3, 0.8, 0.5],
}
SMELLS = ("coffee", "tea", "vinegar")
VERDICTS = ("detected", "unrecognised", "fault")


@dataclass(frozen=True)
class Hobby:
    rate_hz: float = 1.0
    air_s: float = 30.0
    gas_s: float = 60.0
    rise_s: float = 8.0
    noise: float = 0.6
    strength: float = 1.0
    per_humidity: float = 0.0
    labels: tuple = SMELLS

    @property
    def channels(self):
        climate = [Channel(name=role, role=role) for role in ("humidity", "temperature") if self.per_humidity]
        return (*(Channel(name=f"MQ{k}") for k in range(2, 6)), *climate)

    def readings(self, time_s, puffs, rng):
        gas = np.zeros((len(time_s), 4))
        for onset_s, label in puffs:
            age_s = time_s - onset_s
            rise = 1 - np.exp(-age_s.clip(0, self.gas_s) / self.rise_s)
            course = rise * np.exp(-(age_s - self.gas_s).clip(0) / (2 * self.rise_s))
            gas += np.outer(course, self.strength * rng.normal(1, 0.02, 4) * PATTERNS[label])
        humidity = 8 * np.sin(time_s / 90 + rng.uniform(0, 7))[:, None]
        counts = rng.normal([200, 150, 180, 220], 3) * (1 + gas) * np.exp(self.per_humidity * humidity)
        counts = rng.normal(counts, self.noise).round()
        return np.hstack([counts, 50 + humidity, rng.normal(22, 0.1, humidity.shape)])[:, : len(self.channels)]

    def dataset(self, repeats=10, seed=0):
        rng, time_s = np.random.default_rng(seed), np.arange(0, self.air_s + self.gas_s, 1 / self.rate_hz)
        exposures = (
            Exposure(Recording(f"{k}.csv", time_s, self.readings(time_s, [(self.air_s, x)], rng)), x, None, self.air_s)
            for k, x in enumerate(self.labels * repeats)
        )
        return Dataset(self.channels, tuple(exposures))

    def stream(self, labels, gap_s=200, first_s=100, rate_hz=None):
        """Each smell arrives between two samples."""
        rng, interval_s = np.random.default_rng(1), 1 / (rate_hz or self.rate_hz)
        starts_s = first_s + (self.gas_s + gap_s) * np.arange(len(labels) + 1)
        time_s = np.arange(0, starts_s[-1], interval_s)
        onsets_s = starts_s[:-1] + rng.uniform(0, interval_s, len(labels))
        return time_s, self.readings(time_s, zip(onsets_s, labels, strict=True), rng)

    def verdicts(self, time_s, readings):
        changes = LiveClassifier(model_of(self), self.channels).add(time_s, readings)
        said = groupby(changes, lambda status: status.label or status.faults or status.state)
        return [verdict for verdict, same in said if next(same).state in VERDICTS]


@cache
def model_of(nose):
    return train(nose.dataset())
