"""Simulated long runs of two gases that wander, on sensors of which only the first three respond."""

from functools import cache

import numpy as np
from scipy.signal import lfilter

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from enose.regression.training import train_regressor

SENSORS = tuple(Channel(name=f"MQ{k}") for k in range(1, 7))
TARGETS = ("co", "ethylene")
CHANNELS = (*SENSORS, *(Channel(name=name, role="ignore") for name in (*TARGETS, "noise")))
GAINS = np.array([[0.5, 0.05, 0.3, 0, 0, 0], [0.05, 0.5, 0.3, 0, 0, 0]])


def run(seed, seconds=400):
    rng = np.random.default_rng(seed)
    ppm = np.column_stack(
        [
            np.interp(np.arange(seconds), np.arange(0, seconds + 40, 40), knots)
            for knots in rng.uniform(0, 100, (2, len(range(0, seconds + 40, 40))))
        ]
    )
    response = np.log1p(ppm / 50) @ GAINS
    lagging = lfilter([0.3], [1, -0.7], response, axis=0, zi=0.7 * response[:1])[0]
    readings = 900 * np.exp(lagging + rng.normal(0, 0.005, 6) + rng.normal(0, 0.003, response.shape))
    return Recording(
        f"run{seed}", np.arange(float(seconds)), np.column_stack([readings, ppm, rng.normal(size=seconds)])
    )


def runs(count=5, grouped=True, first=0):
    exposures = (Exposure(run(k), group=f"day{k}" if grouped else None) for k in range(first, first + count))
    return Dataset(CHANNELS, tuple(exposures), group_name="day")


@cache
def regressor():
    return train_regressor(runs(), TARGETS)
