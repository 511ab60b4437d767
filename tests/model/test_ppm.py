import numpy as np
import pytest

from enose.model.decision.ppm import Doses, PpmCurve, fit_curves


def power_law(width, count=40, seed=0):
    rng = np.random.default_rng(seed)
    ppm = np.exp(rng.uniform(3, 6, count))
    return np.outer(np.log(ppm), rng.uniform(0.3, 1, width)) + 7 + 0.05 * rng.normal(size=(count, width)), ppm


def fit(x, ppm, recent=None):
    doses = Doses(ppm, np.arange(len(ppm)) % 4, "day")
    return fit_curves(x[None], np.zeros(len(ppm), int), np.arange(x.shape[1]) // 2, doses, recent)[0]


def miss(curve, x, ppm):
    return np.abs(curve.log_ppm(x) - np.log(ppm)).mean()


@pytest.mark.parametrize("width", [1, 4, 90, 400])
def test_a_power_law_is_inverted_and_the_stated_error_holds_on_new_exposures(width):
    x, ppm = power_law(width, 140)
    curve = fit(x[:40], ppm[:40])
    assert (curve.low_ppm, curve.high_ppm, curve.split) == pytest.approx((ppm[:40].min(), ppm[:40].max(), "day"))
    assert miss(curve, x[40:], ppm[40:]) < min(2 * curve.error, 0.15 / width**0.25)


def test_one_sensor_that_drifts_later_does_not_take_the_estimate_with_it():
    x, ppm = power_law(16, 80)
    x[:, 1] = x[:, 0] + 0.2 * (x[:, 1] - x[:, 0])
    assert miss(fit(x, ppm), x + 0.3 * (np.arange(16) < 2), ppm) < 0.1


def test_exposures_in_which_no_gas_arrived_do_not_bend_the_curve():
    x, ppm = power_law(8)
    spoilt = x.copy()
    spoilt[:2] = 0
    assert miss(fit(spoilt, ppm), x, ppm) < 0.04


def test_recent_exposures_move_the_curve_to_a_new_gain():
    x, ppm = power_law(8, 80)
    x[40:] += np.linspace(0.2, 0.6, 8)
    assert miss(fit(x[:40], ppm[:40]), x[40:], ppm[40:]) > 0.4
    renewed = fit(x[:43], ppm[:43], np.arange(43) >= 40)
    assert miss(renewed, x[43:], ppm[43:]) < 0.05 and renewed.error < 0.1


def test_features_that_say_nothing_of_the_dose_give_no_curve():
    rng = np.random.default_rng(0)
    assert fit(rng.normal(size=(60, 30)), np.exp(rng.uniform(3, 6, 60))) is None


def test_no_estimate_lies_outside_the_range():
    curve = PpmCurve(weights=(1.0,), offset=0.0, low_ppm=10.0, high_ppm=100.0, error=0.1, split="day")
    estimates = [curve.estimate(np.log([ppm])) for ppm in (8, 9.5, 50, 105, 120, 1e300)]
    assert estimates == [None, 10, pytest.approx(50), 100, None, None]
