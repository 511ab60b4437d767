"""Sources in open air, with clean air before them, that differ only in how restless their plumes are."""

from functools import cache

import numpy as np
import pytest

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from enose.model.learning.training import train
from tests.rigs.rooms import at_each_second

CHANNELS = tuple(Channel(name=name, unit="kohm") for name in "abc")
FLUTTER = {"background": 0.0, "steady": 0.03, "gusty": 0.3}
STEP_S, ONSET_S = 20.0, 1200.0


def plume(label, length_s, after_s, seed):
    rng, time_s = np.random.default_rng(seed), np.arange(0, ONSET_S + length_s + after_s, STEP_S)
    supply = (label != "background") * rng.uniform(0.3, 1) * np.exp(FLUTTER[label] * rng.normal(size=len(time_s)))
    present = (time_s > ONSET_S) & (time_s <= ONSET_S + length_s)
    gas = np.convolve(supply * present, 0.5 ** np.arange(1, 12))[: len(time_s)]
    levels = 3 - np.outer(gas, [1.0, 0.7, 0.4] * np.exp(rng.normal(0, 0.1, 3))) + rng.normal(0, 0.001, (len(time_s), 3))
    return Recording(str(seed), time_s, np.exp(levels))


@cache
def model():
    exposures = (
        Exposure(plume(label, 2400, 0, k), label, f"day {k // 6}", ONSET_S) for k, label in enumerate([*FLUTTER] * 10)
    )
    return train(Dataset(CHANNELS, tuple(exposures), group_name="day"), window_s=1200)


@pytest.mark.parametrize("label", ["steady", "gusty"])
def test_windows_decide_where_single_ticks_cannot(label):
    assert model().live.evidence == "windows" and model().held_out_live.accuracy > 0.9
    recording = plume(label, 7200, 1200, 99)
    changes = model().start(CHANNELS).add(recording.time_s, recording.readings)
    assert np.mean([status.label == label for status in at_each_second(changes, 1800, 8400)]) > 0.95
    assert changes[-1].state == "clean-air"
