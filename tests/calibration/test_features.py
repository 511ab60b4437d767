import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.data.channels import Channel, Circuit
from calibration.data.exposures import Dataset, Exposure, Recording
from calibration.data.levels import Input, Levels, ResistanceConverter
from calibration.errors import InputError
from calibration.features.extraction import Recipe, Window, exposure_baseline, feature_table, feature_tables
from calibration.features.recipes import candidate_recipes
from calibration.features.summaries import FEATURES

OHM = Channel(name="a", unit="ohm")
UNO = Channel(name="a", unit="counts", circuit=Circuit(load_ohm=10_000, adc_bits=10, adc_reference_v=5))


def recipe_of(steps, step_s=1.0, features=tuple(FEATURES)):
    return Recipe(inputs=(Input(OHM),), features=features, steps=steps, step_s=step_s, baseline_s=3.0)


def dataset_of(time_s, levels, onset_s):
    return Dataset((OHM,), (Exposure(Recording("x", time_s, np.exp(levels)[:, None]), onset_s=onset_s),))


def naive_features(time_s, levels, onset_s, steps):
    samples = [(t, x) for t, x in zip(time_s, levels, strict=True) if not math.isnan(x)]
    air = [(math.exp(t / 3.0), x) for t, x in samples if t < onset_s]
    baseline = sum(w * x for w, x in air) / sum(w for w, _ in air) if air else samples[0][1]
    steps_of = {k: [x for t, x in samples if t >= onset_s and k <= t - onset_s + 0.01 < k + 1] for k in range(steps)}
    changes = {k: np.mean(xs) - baseline for k, xs in steps_of.items() if xs}
    if not changes:
        return [math.nan] * len(FEATURES)
    quarters = [0.0]
    for q in range(4):
        quarters.append(np.mean([d for k, d in changes.items() if k * 4 // steps == q] or quarters[-1]))
    slopes = np.diff(list(changes.values())) / np.diff(list(changes))
    slopes, bends = (
        np.abs(slopes) if len(slopes) else np.zeros(1),
        np.abs(np.diff(slopes)) if len(slopes) > 1 else np.zeros(1),
    )
    return [
        quarters[1],
        quarters[4],
        quarters[2] - quarters[1],
        quarters[4] - quarters[2],
        math.asinh(min(changes.values()) * 100),
        math.asinh(max(changes.values()) * 100),
        math.log(slopes.mean() + 1e-4),
        np.log(slopes + 1e-4).mean(),
        math.log(bends.mean() + 1e-4),
        np.log(bends + 1e-4).mean(),
        baseline + np.mean(list(changes.values())),
    ]


def wandering(seed, count=60):
    rng = np.random.default_rng(seed)
    levels = 9 + rng.normal(0, 0.1, count).cumsum()
    levels[1:][rng.random(count - 1) < 0.2] = np.nan
    return rng.exponential(0.7, count).cumsum(), levels


@given(st.integers(0, 10**6), st.integers(1, 40), st.sampled_from([0, 1, 10]))
def test_features_equal_the_naive_ones_with_gaps_and_missing_samples(seed, steps, air):
    time_s, levels = wandering(seed)
    got = feature_table(dataset_of(time_s, levels, time_s[air]), recipe_of(steps))[0, 0]
    np.testing.assert_allclose(got, naive_features(time_s, levels, time_s[air], steps), atol=1e-7)


@given(st.integers(0, 10**6))
def test_one_sample_at_a_time_gives_the_features_of_training(seed):
    time_s, levels = wandering(seed)
    baseline = exposure_baseline(dataset_of(time_s, levels, time_s[10]).exposures[0], levels[:, None], 3.0)
    window = Window(recipe_of(12), time_s[10], baseline)
    for k in range(10, 60):
        window.add(time_s[k], levels[k, None])
    whole = feature_table(dataset_of(time_s, levels, time_s[10]), recipe_of(12))[0]
    np.testing.assert_allclose(window.features(), whole, atol=1e-7)


def test_several_recipes_in_one_pass_equal_each_alone():
    data = dataset_of(*wandering(1), 5.0)
    recipes = [recipe_of(8, 0.5), recipe_of(20), recipe_of(20, features=("lowest",))]
    for table, recipe in zip(feature_tables(data, recipes), recipes, strict=True):
        np.testing.assert_allclose(table, feature_table(data, recipe), atol=1e-9)


def sniff(rate_hz, length_s=40.0):
    time_s = np.arange(0, 10 + length_s, 1 / rate_hz)
    return time_s, 10 - 2 * (1 - np.exp(-np.maximum(time_s - 10, 0) / 8))


def test_features_survive_another_sample_rate_and_ignore_what_follows_the_window():
    fast, slow, long = (
        feature_table(dataset_of(*sniff(*how), 10.0), recipe_of(20)) for how in ((50,), (10,), (50, 400))
    )
    np.testing.assert_allclose(slow, fast, atol=0.02, rtol=0.03)
    np.testing.assert_allclose(long, fast, atol=1e-9)


def lengths_dataset(lengths):
    exposures = (
        Exposure(Recording("x", *(lambda t, x: (t, np.exp(x)[:, None]))(*sniff(1, s))), label, onset_s=10.0)
        for label, s in lengths
    )
    return Dataset((OHM,), tuple(exposures))


def test_no_window_is_long_enough_for_the_length_of_a_recording_to_tell_its_label():
    data = lengths_dataset([("short", 20 + k) for k in range(20)] + [("long", 60 + k) for k in range(20)])
    assert max(recipe.window_s for recipe in candidate_recipes(data)) <= 24
    with pytest.raises(InputError, match="too many have ended"):
        candidate_recipes(data, window_s=50)


def test_lengths_that_do_not_follow_the_label_allow_the_median_window():
    data = lengths_dataset([(label, 20 + k) for k in range(21) for label in "ab"])
    assert max(recipe.window_s for recipe in candidate_recipes(data)) == 30


def test_absolute_levels_are_offered_only_without_clean_air():
    data = lengths_dataset([("a", 20), ("b", 20)])
    unmarked = replace(data, exposures=tuple(replace(e, onset_s=None) for e in data.exposures))
    assert not any("level" in recipe.features for recipe in candidate_recipes(data))
    assert any("level" in recipe.features for recipe in candidate_recipes(unmarked))


def test_the_divider_gives_resistance_and_none_at_the_rails():
    np.testing.assert_allclose(
        ResistanceConverter([UNO]).ohms(np.array([[512.0], [256], [0], [1023]]))[:, 0], [10_000, 30_000, np.nan, np.nan]
    )


def test_a_3v3_reference_is_not_taken_for_the_5v_supply():
    circuit = Circuit(load_ohm=1000, supply_v=5, adc_bits=12, adc_reference_v=3.3, divider=0.66)
    assert ResistanceConverter([Channel(name="a", unit="counts", circuit=circuit)]).ohms(
        np.array([1024.0])
    ) == pytest.approx(3000)


def test_unknown_units_stay_finite_at_zero_and_below_but_an_overflow_is_no_reading():
    plain = Channel(name="a")
    levels = Levels([Input(plain, 2.0)], [plain])(np.array([[0.0], [-2], [2**32 - 1]]))[:, 0]
    np.testing.assert_allclose(levels, [0, -math.asinh(1), np.nan])


def test_channels_are_matched_by_name_and_converted_by_their_own_unit():
    here = [Channel(name="other"), Channel(name="A", unit="kohm")]
    assert Levels([Input(UNO)], here)(np.array([1.0, 10.0])) == pytest.approx(math.log(10_000))
    assert Levels([Input(UNO)], [Channel(name="a")])(np.array([512.0])) == pytest.approx(math.log(10_000))
    with pytest.raises(InputError, match="the model needs a"):
        Levels([Input(UNO)], here[:1])
    with pytest.raises(InputError, match="is in volts here"):
        Levels([Input(UNO)], [Channel(name="a", unit="volts")])
