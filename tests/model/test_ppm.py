import numpy as np
import pytest
from sklearn.linear_model import Ridge

from enose.model.decision.ppm import PpmCurve, fit_ppm


@pytest.mark.parametrize("width", [4, 90])
def test_a_power_law_is_inverted_as_by_scikit_learns_ridge(width):
    rng = np.random.default_rng(0)
    ppm = np.exp(rng.uniform(3, 6, 40))
    z = np.outer(np.log(ppm), rng.uniform(0.3, 1, width)) + 0.05 * rng.normal(size=(40, width))
    curve = fit_ppm(z[None], ppm, np.arange(40) % 4, "day", np.zeros(width, int))
    assert curve.error < 0.05 and (curve.low_ppm, curve.high_ppm, curve.split) == (ppm.min(), ppm.max(), "day")
    oracles = [Ridge(40 * ridge).fit(z, np.log(ppm)).predict(z) for ridge in np.logspace(-4, 1, 11)]
    assert any(np.allclose(curve.log_ppm(z), oracle) for oracle in oracles)


def test_one_sensor_that_drifts_later_does_not_take_the_estimate_with_it():
    rng = np.random.default_rng(0)
    log_ppm = rng.uniform(3, 6, 80)
    z = log_ppm[:, None] + 0.05 * rng.normal(size=(80, 16))
    z[:, 1] = z[:, 0] + 0.2 * (z[:, 1] - z[:, 0])
    curve = fit_ppm(z[None], np.exp(log_ppm), np.arange(80) % 4, "day", np.arange(16) // 2)
    z[:, :2] += 0.5
    assert np.abs(curve.log_ppm(z) - log_ppm).mean() < 0.1


def test_features_that_say_nothing_of_the_dose_give_no_curve():
    rng = np.random.default_rng(0)
    assert (
        fit_ppm(
            rng.normal(size=(1, 60, 30)), np.exp(rng.uniform(3, 6, 60)), np.arange(60) % 6, "day", np.arange(30) // 4
        )
        is None
    )


def test_no_estimate_lies_outside_the_range():
    curve = PpmCurve(weights=(1.0,), offset=0.0, low_ppm=10.0, high_ppm=100.0, error=0.1, split="day")
    estimates = [curve.estimate(np.log([ppm])) for ppm in (8, 9.5, 50, 105, 120, 1e300)]
    assert estimates == [None, 10, pytest.approx(50), 100, None, None]
