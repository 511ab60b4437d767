import numpy as np
import pytest

from calibration.features.compensation import CleanAir, fit_compensation


def clean_air(effect, seed=0, day_drift=0.0):
    rng, airs = np.random.default_rng(seed), []
    for day in range(8):
        for _ in range(6):
            climate = np.array([40.0 + 2 * day, 22.0]) + rng.normal(size=2) * [6, 2] + rng.normal(size=(20, 2)) * 0.1
            levels = np.column_stack([effect(*climate.T), np.zeros(20)]) + day * day_drift
            airs.append(CleanAir.of(day, climate, 10 + levels + rng.normal(size=2) * 0.001))
    return airs


def test_it_finds_the_effect_despite_drift_that_follows_the_humidity_from_day_to_day():
    found = fit_compensation(clean_air(lambda h, t: -0.01 * h - 0.02 * t + 1e-4 * h * t, day_drift=0.05), "rh", "t")
    humidity, temperature = found.centre
    assert found.coefficients[0] == pytest.approx((-0.01 + 1e-4 * temperature, -0.02 + 1e-4 * humidity, 1e-4), rel=0.3)
    assert found.coefficients[0][0] == pytest.approx(-0.01 + 1e-4 * temperature, rel=0.03)
    assert found.coefficients[1] == (0, 0, 0), "the second sensor ignores the climate"


def test_there_is_none_where_the_climate_explains_nothing():
    assert fit_compensation(clean_air(lambda h, t: 0 * h), "rh", "t") is None


def test_there_is_none_without_clean_air_or_climate_readings():
    for samples in (np.empty((0, 2)), np.full((9, 2), np.nan)):
        assert fit_compensation([CleanAir.of(day, samples, samples) for day in range(9)], "rh", "t") is None
