"""Two labels with the same smell: whatever else follows the label, the interval must reach down to about chance."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from calibration.features.extraction import feature_table
from calibration.features.recipes import candidate_recipes
from enose.model.validation.controls import against_controls
from enose.model.validation.estimate import Controls, HeldOut
from enose.model.validation.study import Study
from enose.selection.from_exposures import select_sensors

CHANNELS = tuple(Channel(name=f"S{k}", unit="ohm") for k in range(3))
SMELL = np.array([0.8, 0.3, 0.5])


def sniff(rng, *, rate_hz=1, kept=1, noise=0.003, hum=0, step=0, slope=0, early_s=0, flutter=0, air_s=20, shift=0):
    time_s = np.arange(0, air_s + 30, 1 / rate_hz)
    time_s = time_s[(rng.random(len(time_s)) < kept) | (time_s == 0)]
    since_s = np.maximum(time_s - air_s + early_s - rng.random(), 0)[:, None]
    plume = 1 + flutter * rng.normal(size=since_s.shape)
    level = np.expm1(-since_s / 5) * plume * SMELL * rng.uniform(0.6, 1.4) * rng.lognormal(0, 0.08, 3)
    level += noise * rng.normal(size=level.shape) + (hum * np.sin(2 * time_s) + slope * time_s)[:, None] + shift
    level = np.round(level / step) * step if step else level
    return Exposure(Recording("", time_s, 3e4 * np.exp(level)), onset_s=air_s or None)


def two_labels(of_second, seed=0, **of_both):
    rng = np.random.default_rng(seed)
    exposures = (
        replace(sniff(rng, **of_both | (of_second if k % 2 else {})), label="AB"[k % 2], group=f"day{k // 12}")
        for k in range(60)
    )
    return Dataset(CHANNELS, tuple(exposures), group_name="day")


@pytest.mark.parametrize(
    ("nuisance", "of_both"),
    [
        ({"rate_hz": 0.95}, {}),
        ({"rate_hz": 4}, {}),
        ({"kept": 0.7}, {}),
        ({"noise": 0.006}, {}),
        ({"hum": 0.01}, {}),
        ({"step": 0.02}, {}),
        ({"slope": 0.004}, {}),
        ({"early_s": 2}, {}),
        ({"shift": 0.3}, {}),
        ({"noise": 0.006}, {"air_s": 0}),
        ({"rate_hz": 0.85}, {"air_s": 0}),
    ],
    ids=str,
)
def test_a_nuisance_that_follows_the_label_earns_nothing(nuisance, of_both):
    assert select_sensors(two_labels(nuisance, **of_both), 2).held_out.interval[0] <= 0.6


@pytest.mark.parametrize("air_s", [20, 0])
def test_a_restless_plume_is_no_nuisance(air_s):
    found = select_sensors(two_labels({"flutter": 0.03}, air_s=air_s), 2)
    assert found.held_out.interval[0] > 0.75 and not found.warnings


def test_sound_data_keeps_every_recipe():
    for seed in range(5):
        data = two_labels({}, seed, kept=0.9)
        assert len(Study.of(data).recipes) == len(candidate_recipes(data))


def test_shape_features_are_the_same_at_any_rate_and_with_rows_lost():
    def exposure(time_s):
        ohms = 3e4 * np.exp(np.expm1(-np.maximum(time_s[:, None] - 20, 0) / 8) * SMELL)
        return Exposure(Recording("", time_s, ohms), "A", onset_s=20)

    clocks = np.arange(51.0), np.arange(0, 51, 0.1), np.arange(0, 51, 1.3), np.delete(np.arange(51.0), [20, 24, 25, 33])
    data = Dataset(CHANNELS, tuple(map(exposure, clocks)))
    table = feature_table(data, candidate_recipes(data.take([0]))[0])
    np.testing.assert_allclose(table, np.broadcast_to(table[1], table.shape), atol=0.004)


@pytest.mark.parametrize(("baseline_only", "ceiling"), [(0.88, True), (0.85, False)])
def test_a_control_within_a_standard_error_of_doing_as_well_makes_a_ceiling(baseline_only, ceiling):
    labels, exposures = np.arange(100) % 2, [SimpleNamespace(clean_air=slice(0, 5))] * 100
    study = SimpleNamespace(labels=labels, dataset=SimpleNamespace(exposures=exposures))
    counts = {"split": "day", "groups": 5, "exposures": 100, "classes": ("a", "b"), "confusion": ((50, 0), (0, 50))}
    perfect = HeldOut(accuracy=1.0, balanced_accuracy=1.0, interval=(0.9, 1.0), **counts)
    assert against_controls(study, perfect, Controls(majority=0.5, baseline_only=baseline_only)).ceiling == ceiling
