from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.data.levels import ResistanceConverter
from enose.errors import InputError
from enose.io.data import read_data
from enose.simulate.board import VirtualBoard
from enose.simulate.dataset import record_dataset
from enose.simulate.nose import Puff, VirtualNose

IDEAL = VirtualNose(noise=0, drift=0, climate=0, flutter=0, adc_bits=24)


def levels(nose, recording):
    return np.log(ResistanceConverter(nose.channels).ohms(recording.readings)[:, : nose.sensors])


def fall(nose, puff, duration_s):
    level = levels(nose, nose.stream(duration_s, [puff]))
    return level[0] - level


def test_the_steady_response_is_the_stated_sensitivity_and_a_power_law():
    np.testing.assert_allclose(fall(IDEAL, Puff("acetone", 1, 900, 100), 900)[-1], IDEAL.sensitivity()[1], atol=1e-4)
    low, middle, high = map(IDEAL.sensitivity, (1e4, 1e5, 1e6))
    np.testing.assert_allclose(middle - low, high - middle, rtol=0.02)


def test_recovery_is_slower_than_the_rise_and_ends_at_the_baseline():
    share = fall(IDEAL, Puff("ethanol", 0, 500, 100), 2000) / IDEAL.sensitivity()[0]
    assert ((share[:500] < 0.9).sum(0) * 1.5 < (share[500:] > 0.1).sum(0)).all() and np.abs(share[-1]).max() < 1e-3


def test_a_strong_dose_rises_sooner_and_takes_minutes_to_go():
    weak, strong = (fall(IDEAL, Puff("ethanol", 0, 60, ppm), 600) for ppm in (10, 1000))
    weak, strong = weak / weak[60], strong / strong[60]
    assert (strong[5] > 1.2 * weak[5]).all() and (strong[120] > 1.5 * weak[120]).all()
    assert (strong[180] > 0.05).all()


def test_a_mixture_saturates():
    def steady(*doses):
        level = levels(IDEAL, IDEAL.stream(900, [Puff(gas, 1, 900, ppm) for gas, ppm in doses]))
        return level[0] - level[-1]

    np.testing.assert_allclose(steady(("ethanol", 30), ("ethanol", 70)), steady(("ethanol", 100)), atol=1e-5)
    apart = steady(("ethanol", 200)), steady(("acetone", 200))
    assert (steady(("ethanol", 200), ("acetone", 200)) < 0.85 * sum(apart)).all()


def test_a_slow_smell_is_the_sum_of_many_small_steps():
    steps = [Puff("ethanol", 10 + (n + 0.5) * 0.6, 500, 100 / 500) for n in range(500)]
    slow = IDEAL.stream(700, [Puff("ethanol", 10, 500, 100, build_s=300)])
    np.testing.assert_allclose(levels(IDEAL, slow), levels(IDEAL, IDEAL.stream(700, steps)), atol=2e-4)


def test_the_plume_flutters_on_all_sensors_together_and_only_while_it_is_there():
    puff = Puff("ethanol", 0, 900, 100)
    swings = fall(replace(IDEAL, flutter=1), puff, 1200) - fall(IDEAL, puff, 1200)
    assert swings[300:900].std(axis=0).min() > 0.01 and np.corrcoef(swings[300:900].T).min() > 0.8
    assert (np.diff(fall(replace(IDEAL, flutter=1), puff, 1200)[900:], axis=0) <= 1e-6).all()


def test_a_board_plays_slow_and_lasting_smells():
    settings = "sensors=2,gases=2,speed=0,noise=0,flutter=0,first_s=100,build_s=600,exposure_s=3000,every_s=4000"
    lines = VirtualBoard.parse(f"sim:{settings},duration_s=3000").lines(1)[1:]
    rise = np.array([float(line.split(b",")[3]) for line in lines])
    rise -= rise[0]
    assert abs(rise[100]) < 3 and 0 < rise[200] < 0.5 * rise[900] and rise[2999] == pytest.approx(rise[900], rel=0.1)


def test_sensors_of_one_part_are_near_duplicates():
    nose = VirtualNose(sensors=64, gases=20)
    parts = np.array([channel.part for channel in nose.channels[:64]])
    alike, same_part = np.corrcoef(nose.sensitivity().T), parts[:, None] == parts
    assert alike[same_part & ~np.eye(64, dtype=bool)].min() > 0.9 > np.quantile(alike[~same_part], 0.9)


def test_humidity_lowers_the_resistance_and_drift_moves_it_from_day_to_day():
    humid, drifting = VirtualNose(noise=0, drift=0), VirtualNose(noise=0, climate=0)
    week = humid.stream(7 * 86_400, rate_hz=0.001)
    assert np.corrcoef(week.readings[:, -1], levels(humid, week).mean(axis=1))[0, 1] < -0.7
    assert levels(drifting, drifting.stream(7 * 86_400, rate_hz=1 / 86_400)).std(axis=0).min() > 0.005


def test_twins_and_aged_boards_differ_but_are_the_same_design():
    nose, puff = VirtualNose(sensors=32, noise=0), Puff("ethanol", 1, 60, 100)
    for other in nose.twin(), nose.aged(90):
        ours, theirs = fall(nose, puff, 60)[-1], fall(other, puff, 60)[-1]
        assert np.corrcoef(ours, theirs)[0, 1] > 0.6 and np.abs(theirs / ours - 1).mean() > 0.05


@given(st.integers(1, 1024), st.integers(1, 50), st.integers(0, 2**31 - 1))
def test_any_nose_gives_repeatable_counts_inside_its_rails(sensors, gases, seed):
    first, again = (VirtualNose(sensors, gases, seed).dataset(2, 2).exposures[1].recording.readings for _ in range(2))
    counts = first[:, :sensors]
    assert (first == again).all() and (counts == counts.round()).all() and counts.min() > 0 and counts.max() < 4095


def test_each_day_holds_every_gas_equally_often():
    exposures = VirtualNose().dataset(40, 5).exposures
    assert set(np.unique([f"{e.group} {e.label}" for e in exposures], return_counts=True)[1]) == {2}
    assert len({tuple(e.label for e in exposures[start : start + 8]) for start in range(0, 40, 8)}) > 1


def test_a_recorded_data_set_reads_back_as_it_was_made(tmp_path):
    nose = VirtualNose(sensors=5)
    made, read = nose.dataset(16, 2), read_data(record_dataset(nose, tmp_path, 16, 2))
    assert [c for c in read.channels if c.role != "time"] == list(nose.channels)
    for ours, theirs in zip(made.exposures, read.exposures, strict=True):
        facts = ("label", "group", "onset_s", "end_s", "concentration_ppm")
        assert [getattr(ours, fact) for fact in facts] == [getattr(theirs, fact) for fact in facts]
        np.testing.assert_array_equal(theirs.recording.readings[:, -7:], ours.recording.readings)
    with pytest.raises(InputError, match="holds recordings already"):
        record_dataset(nose, tmp_path)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: VirtualNose(sensors=10**6),
        lambda: VirtualNose(noise=np.nan),
        lambda: IDEAL.stream(1e12),
        lambda: IDEAL.dataset(3, 5),
        lambda: IDEAL.stream(10, [Puff("ethanol", 1, 5, -1)]),
        lambda: VirtualBoard.parse("sim:build_s=60"),
        lambda: IDEAL.dataset(gases=["tea"]),
    ],
)
def test_what_cannot_be_simulated_is_refused(ask):
    with pytest.raises(InputError):
        ask()
