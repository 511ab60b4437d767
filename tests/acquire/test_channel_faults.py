"""The health of each channel, as `watch`, `probe` and the studio show it."""

import numpy as np
import pytest

from calibration.data.channels import Channel, Circuit
from enose.acquire.events import Samples
from enose.acquire.monitor import Monitor

UNO = {"unit": "counts", "circuit": Circuit(load_ohm=1e4, adc_bits=10, adc_reference_v=5)}
NOISE = np.random.default_rng(0).integers(-2, 3, 60)


def snapshot(channel, values, part=60, other=None):
    channels, time_s = (channel, other or Channel(name="good")), np.arange(60.0)
    samples = Samples("", channels, time_s, np.column_stack([values + np.zeros(60), 500 + NOISE]), time_s)
    monitor = Monitor(samples[:part])
    for start in range(0, 60, part):
        monitor.add(samples[start : start + part])
    return monitor.snapshot()


@pytest.mark.parametrize("part", [1, 7, 60])
@pytest.mark.parametrize(
    ("settings", "values", "fault"),
    [
        ({}, 300 + NOISE, None),
        ({}, 4095, "railed"),
        ({}, 0, "railed"),
        ({}, 2048, "stuck"),
        ({}, np.r_[300 + NOISE[:30], [77] * 30], "stuck"),
        ({}, np.r_[[77] * 55, 300 + NOISE[:5]], None),
        ({}, np.nan, "missing"),
        ({"name": "TVOC"}, 0, "stuck"),
        ({"role": "temperature"}, 22, None),
        (UNO, 1023, "railed"),
        (UNO, 1500 + NOISE, "impossible"),
        (UNO, np.r_[1500, 1501, 900 + NOISE[2:]], "impossible"),
        (UNO | {"unit": "volts"}, 812 + NOISE, "impossible"),
    ],
)
def test_each_fault_is_named(settings, values, fault, part):
    now = snapshot(Channel(**{"name": "MQ3"} | settings), values, part)
    assert [channel.fault for channel in now.channels] == [fault, None]
    assert (f"is {fault}" in now.state) == bool(fault) == bool(now.channels[0].problem)
    assert not (now.steady and fault in ("railed", "impossible"))


def test_counts_beyond_the_adc_discredit_every_resistance_from_it():
    channel, other = Channel(name="a", **UNO), Channel(name="b", **UNO)
    assert snapshot(channel, 512, other=other).ohms["a"] == pytest.approx(1e4)
    assert snapshot(channel, 1500 + NOISE, other=other).ohms == {}
