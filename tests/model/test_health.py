from dataclasses import replace

import msgspec
import numpy as np
import pytest

from enose.model.inference.health import sensor_health
from tests.model.noses import edited, later, marked, trained


def troubles(data):
    return {s.sensor: s for s in sensor_health(trained(), data) if s.state != "ok"}


def scaled(column, baseline=1.0, response=1.0):
    def change(readings):
        level = np.log((4096 - readings[:, column]) / readings[:, column])
        air = level[:15].mean()
        readings[:, column] = 4096 / (1 + baseline * np.exp(air + response * (level - air)))

    return change


@pytest.mark.parametrize("exposures", [3, 60])
def test_an_unchanged_nose_is_healthy(exposures):
    assert troubles(later(exposures)) == {}


def test_a_larger_dose_is_not_drift_whether_or_not_it_was_written_down():
    strong = later(ppm=(220, 250))
    assert troubles(strong) == troubles(marked(strong, concentration_ppm=None)) == {}


def test_each_kind_of_trouble_is_laid_on_its_own_sensor():
    data = later()
    for change in (
        scaled(0, baseline=2),
        scaled(1, response=0.5),
        scaled(2, response=0.02),
        lambda r: r[:, 3].fill(4095),
    ):
        data = edited(data, change)
    channels = list(data.channels)
    channels[4] = msgspec.structs.replace(channels[4], name="other")

    found = troubles(replace(data, channels=tuple(channels)))

    states = {sensor: health.state for sensor, health in found.items()}
    assert states == {"S1": "drifted", "S2": "drifted", "S3": "dead", "S4": "dead", "S5": "missing"}
    assert found["S1"].baseline_ratio == pytest.approx(2, rel=0.15)
    assert found["S2"].response_ratio == pytest.approx(0.5, rel=0.15)


def test_without_labels_baselines_and_stuck_sensors_are_still_judged():
    data = edited(edited(marked(later(), label=None), scaled(0, baseline=0.4)), lambda r: r[:, 5].fill(700))
    assert {sensor: health.state for sensor, health in troubles(data).items()} == {"S1": "drifted", "S6": "dead"}
