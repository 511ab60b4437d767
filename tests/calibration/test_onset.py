import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from calibration.data.levels import Input
from calibration.errors import InputError
from calibration.features.extraction import Recipe
from calibration.features.onset import Detector, Phase, Thresholds
from calibration.features.onset_fit import find_exposures, fit_onset_thresholds, with_detected_onsets
from calibration.features.running import Trend
from calibration.features.settling import Settling

CHANNELS = (Channel(name="a", unit="ohm"), Channel(name="b", unit="ohm"))
RECIPE = Recipe(inputs=tuple(map(Input, CHANNELS)), steps=5, step_s=2.0, baseline_s=5.0)
THRESHOLDS = Thresholds(
    onset=(0.05, 0.05),
    direction=(-1, -1),
    flat_s=(60.0, 60.0),
    floor=(None, None),
    full_scale=(None, None),
    track_s=10.0,
    hold_s=200.0,
)
SNIFF = [Phase.RESPONDING, Phase.RECOVERING, Phase.CLEAN_AIR]
START = [Phase.WARMING_UP, Phase.CLEAN_AIR]


def levels_of(time_s, puffs=(), noise=0.002, seed=0):
    """Two sensors that answer each (onset, end) in 4 s and recover in 15 s."""
    gas = np.zeros(len(time_s))
    for onset_s, end_s in puffs:
        rise = 1 - np.exp(-(np.clip(time_s, onset_s, end_s) - onset_s) / 4)
        gas += rise * np.exp(-np.maximum(time_s - end_s, 0) / 15)
    return 10 - np.outer(gas, [1.0, 0.4]) + np.random.default_rng(seed).normal(0, noise, (len(time_s), 2))


def phases(time_s, levels, thresholds=THRESHOLDS):
    detector, seen = Detector(thresholds), {}
    for now_s, sample in zip(time_s, levels, strict=True):
        phase = detector.add(now_s, sample)
        if not seen or phase is not list(seen.values())[-1]:
            seen[now_s] = phase
    return list(seen), list(seen.values())


def dataset(air_s=20, noise=0.002):
    time_s = np.arange(air_s + 30.0)
    readings = [np.exp(levels_of(time_s, [(air_s, 1e3)], noise, seed)) for seed in range(12)]
    return Dataset(CHANNELS, tuple(Exposure(Recording("", time_s, r), onset_s=air_s or None) for r in readings))


def test_the_trend_is_the_difference_of_two_weighted_means():
    rng = np.random.default_rng(0)
    time_s, levels = np.cumsum(rng.uniform(0.1, 3, 40)), rng.normal(size=(40, 2))
    trend = Trend(8.0)
    change = [trend.add(*sample) for sample in zip(time_s, levels, strict=True)][-1]
    quick = np.average(levels, axis=0, weights=np.exp(time_s - time_s[-1]))
    slow = np.average(levels[:-1], axis=0, weights=np.exp(time_s[:-1] / 8))
    assert change == pytest.approx(quick - slow)


@pytest.mark.parametrize("rate_hz", [0.5, 1, 20])
def test_each_exposure_is_found_once_at_any_rate(rate_hz):
    time_s = np.arange(0, 500, 1 / rate_hz)
    times, seen = phases(time_s, levels_of(time_s, [(50, 110), (300, 330)]))
    assert seen == START + SNIFF * 2
    assert 50 < times[2] <= 52 and 110 < times[3] < 120 and 300 < times[5] <= 302


@given(st.floats(-2, 2), st.floats(3, 500))
def test_a_heater_warming_up_is_never_an_onset(size, time_constant_s):
    time_s = np.arange(600.0)
    _, seen = phases(time_s, levels_of(time_s, noise=0) + size * np.exp(-time_s / time_constant_s)[:, None])
    assert seen == START


def test_warm_up_waits_for_the_slope_to_fall():
    time_s = np.arange(400.0)
    times, _ = phases(time_s, levels_of(time_s) - 2 * np.exp(-time_s / 40)[:, None])
    assert 90 < times[1] < 150


def test_a_lasting_step_becomes_the_baseline_and_its_end_is_no_exposure():
    time_s = np.arange(1400.0)
    times, seen = phases(time_s, levels_of(time_s, [(50, 700), (1100, 1130)]))
    assert seen == [*START, Phase.RESPONDING, Phase.CLEAN_AIR, Phase.RECOVERING, Phase.CLEAN_AIR, *SNIFF]
    assert times[3] == pytest.approx(50 + THRESHOLDS.hold_s, abs=3)


def test_one_wild_reading_is_taken_back():
    time_s = np.arange(100.0)
    levels = levels_of(time_s, [(55, 100)])
    levels[50, 0] += 5
    times, seen = phases(time_s, levels)
    assert (times[2:], seen[2:]) == ([50, 51, 56], [Phase.RESPONDING, Phase.CLEAN_AIR, Phase.RESPONDING])


@pytest.mark.parametrize("air_s", [0, 8, 120])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_fitted_thresholds_find_exposures_and_nothing_else(air_s, noise):
    thresholds = fit_onset_thresholds(dataset(air_s, noise), RECIPE)
    time_s = np.arange(3000.0)
    drift = 0.2 * np.sin(time_s / 3000)[:, None]
    _, seen = phases(time_s, levels_of(time_s, [(2000, 2030)], noise, seed=99) + drift, thresholds)
    assert seen == START + SNIFF
    assert thresholds.track_s <= air_s / 2 or not air_s


def test_training_onsets_move_to_where_the_detector_fires():
    data = dataset()
    assert {e.onset_s for e in with_detected_onsets(data, RECIPE, fit_onset_thresholds(data, RECIPE)).exposures} == {21}
    airless = dataset(air_s=0)
    assert {e.onset_s for e in with_detected_onsets(airless, RECIPE, THRESHOLDS).exposures} == {1}
    deaf = replace(THRESHOLDS, onset=(9.0, 9.0))
    assert with_detected_onsets(data, RECIPE, deaf).exposures == data.exposures


@pytest.mark.parametrize("rate_hz", [1, 50])
def test_unmarked_recordings_get_their_marks(rate_hz):
    time_s = np.arange(0, 700, 1 / rate_hz)
    levels = levels_of(time_s, [(60, 100), (350, 380), (650, 800)])
    levels[5:9, 1] = np.nan
    first, second, unfinished = find_exposures(time_s, levels)
    assert first + second == pytest.approx((60, 100, 350, 380), abs=2.5)
    assert unfinished == (pytest.approx(650, abs=2.5), None)


@pytest.mark.parametrize("puffs, slope, noise", [([], 0, 0.01), ([], 0, 0), ([], 0.01, 0.002), ([(0, 200)], 0, 0.002)])
def test_noise_drift_and_recordings_that_start_in_gas_get_no_marks(puffs, slope, noise):
    time_s = np.arange(300.0)
    assert find_exposures(time_s, levels_of(time_s, puffs, noise) + slope * time_s[:, None]) == []


def test_thresholds_check_themselves():
    with pytest.raises(InputError, match="positive"):
        replace(THRESHOLDS, onset=(0.0, 1.0))
    with pytest.raises(InputError, match="once for each"):
        replace(THRESHOLDS, direction=(1,))


@pytest.mark.parametrize("noise", [0.0, 0.03])
def test_settling_needs_no_model(noise):
    time_s = np.arange(900.0)
    levels = levels_of(time_s, noise=noise) - 3 * np.exp(-time_s / 60)[:, None]
    levels[:, 1] = np.nan
    settling, steady, slopes = Settling(2), [], []
    for sample in zip(time_s, levels, strict=True):
        steady.append(settling.add(*sample))
        slopes.append(settling.slope_per_min[0])
    assert not any(steady[:100]) and all(steady[600:])
    assert slopes[60] == pytest.approx(3 / np.e, rel=0.35)


@settings(max_examples=60, deadline=None)
@example(38, 100, 3.0, True)
@given(st.integers(0, 2**32 - 1), st.integers(0, 150), st.sampled_from([0.0, 0.01, 0.3, 3.0]), st.booleans())
def test_any_signal_gives_ordered_exposures_within_the_recording(seed, count, noise, coarse):
    rng = np.random.default_rng(seed)
    time_s = np.cumsum(rng.choice([0.0, 1.0, 1.0, 1.0, 30.0], count))
    steps = np.cumsum(rng.normal(size=(count, 3)) * (rng.random((count, 1)) < 0.08), axis=0)
    levels = steps + noise * rng.normal(size=(count, 3)) * (np.arange(count)[:, None] > rng.integers(30))
    levels = np.round(levels) if coarse else np.where(rng.random((count, 3)) < 0.02, np.nan, levels)
    spans = find_exposures(time_s, levels)
    assert all(
        time_s[0] <= onset_s <= (time_s[-1] if end_s is None else end_s) <= time_s[-1] for onset_s, end_s in spans
    )
    assert spans == sorted(spans, key=lambda span: span[0])


def test_a_channel_of_loud_noise_does_not_hide_the_onset():
    rng, time_s = np.random.default_rng(0), np.arange(100.0)
    response = np.where(time_s < 20, 0, np.exp(-(time_s - 20) / 60)) + rng.normal(0, 0.01, 100)
    ((onset_s, _),) = find_exposures(time_s, np.column_stack([response, 2.0 * rng.integers(0, 3, 100)]))
    assert onset_s == pytest.approx(20, abs=2)
