import numpy as np
import pytest

from enose.errors import InputError
from enose.identification.fitting import METHODS, identify
from enose.identification.signals import Signals
from tests import volterra_naive as naive
from tests.support import public_data

PAPER = {"order": 2, "memory": 3}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_papers_kernel(method):
    result = identify(Signals.of(*naive.paper_case()), method=method, **PAPER)
    np.testing.assert_allclose(result.kernel, naive.PAPER_KERNEL, atol=1e-7)
    assert result.held_out_nrmse < 1e-7
    assert result.outputs[0].dead_time_s == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e-5, 1.0, 1e4])
def test_signed_kernels_off_the_digit_grid(method, scale):
    kernel = np.random.default_rng(3).normal(size=9) * scale
    u, y = naive.paper_case(kernel=kernel)
    result = identify(Signals.of(u, y + 7 * scale), method=method, **PAPER)
    np.testing.assert_allclose(result.kernel, kernel, atol=1e-6 * scale)
    assert result.summary()["offset"] == pytest.approx(7 * scale)


@pytest.mark.parametrize("method", METHODS[1:])
def test_searches_agree_with_least_squares_on_noisy_and_on_smooth_data(method):
    for signals, options in (
        (Signals.of(*naive.paper_case(noisy=True)), PAPER),
        (
            Signals.of(*naive.slow_sensor(samples=1500)),
            {"order": 2, "memory": 5},
        ),
    ):
        found, exact = (identify(signals, method=name, **options).outputs[0] for name in (method, "lstsq"))
        np.testing.assert_allclose(found.estimated, exact.estimated, atol=1e-4 * exact.measured.std())
        assert found.convergence[0] > 100 * found.convergence[-1]


def test_noise_never_shifts_the_papers_kernel():
    for seed in range(20):
        result = identify(Signals.of(*naive.paper_case(seed, samples=400, noisy=True)), **PAPER)
        assert (result.model.direction, result.outputs[0].dead_time_s) == ("forward", 0)


@pytest.mark.parametrize("options", [PAPER, {"memory": 3}, {}])
def test_dead_time_and_order_are_found(options):
    u, y = naive.paper_case(samples=2000)
    result = identify(Signals.of(u, np.roll(y, 37), rate_hz=2), **options)
    assert result.held_out_nrmse < 1e-6
    assert (result.outputs[0].dead_time_s, result.model.outputs[0].series[0].order) == (18.5, 2)


def test_several_inputs_and_outputs_of_order_three():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(1500, 2)) * [1, 100] + [0, 500]
    design = naive.products(naive.lagged(inputs, 2), 3)
    kernels = rng.normal(size=(design.shape[1], 2)) / design.std(axis=0)[:, None]
    result = identify(Signals.of(inputs, design @ kernels), order=3, memory=2)
    for output, kernel in zip(result.model.outputs, kernels.T, strict=True):
        np.testing.assert_allclose(output.series[0].kernel, kernel, rtol=1e-5)


@pytest.mark.parametrize(("time_constant", "delay"), [(5, 0), (20, 8), (45, 30)])
def test_defaults_give_a_slow_sensors_times(time_constant, delay):
    result = identify(Signals.of(*naive.slow_sensor(1, 6000, time_constant, delay), rate_hz=2))
    fit, t90_s = result.outputs[0], (delay + time_constant * np.log(10)) / 2
    assert result.model.direction == "forward"
    assert result.held_out_nrmse < 0.02 < 0.2 < fit.static_nrmse
    assert fit.dead_time_s == pytest.approx(delay / 2, abs=1.5)
    assert [fit.steps[0].times.response_s, fit.steps[0].times.recovery_s] == pytest.approx([t90_s] * 2, rel=0.05)
    assert not result.warnings


@pytest.mark.parametrize("onset", [15, 100])
def test_a_single_step_gives_its_time_and_says_what_was_not_tested(onset):
    ppm = np.repeat([0.0, 50.0], [onset, 1000 - onset])
    reading = naive.lag_filter(ppm, 20, 5) + np.random.default_rng(0).normal(0, 0.2, 1000)
    result = identify(Signals.of(ppm, reading, rate_hz=1))
    assert result.outputs[0].steps[0].times.response_s == pytest.approx(5 + 20 * np.log(10), rel=0.05)
    assert "never change in the held-out stretch" in " ".join(result.warnings)


def test_too_few_lags_give_no_response_time():
    result = identify(Signals.of(*naive.slow_sensor()), order=2, memory=5)
    assert result.held_out_nrmse < 0.5
    assert not result.outputs[0].steps


def test_a_system_with_no_linear_part():
    u, _ = naive.paper_case()
    result = identify(Signals.of(u, np.roll(u * np.roll(u, 1), 9)))
    assert result.held_out_nrmse < 1e-6
    assert result.outputs[0].dead_time_s == 9


def test_a_dead_time_past_the_search_is_named():
    signals = Signals.of(*naive.slow_sensor(samples=6000, delay=150), rate_hz=1)
    assert "--max-dead-time" in " ".join(identify(signals, order=1).warnings)
    assert identify(signals, order=1, max_dead_time_s=300).outputs[0].dead_time_s == pytest.approx(151, abs=1)


def array_of_sensors(delay):
    gases = np.column_stack([naive.doses(seed, 5000) for seed in (1, 2)])
    rng = np.random.default_rng(0)
    sensors = [naive.lag_filter(gases @ rng.uniform(size=2), rng.uniform(20, 50), delay) for _ in range(6)]
    return np.column_stack(sensors) + rng.normal(0, 0.1, (5000, 6)), gases


@pytest.mark.parametrize(("delay", "waits"), [(5, (5, 20)), (40, (40, 55))])
def test_the_inverse_is_recognised_and_waits_no_longer_than_it_must(delay, waits):
    sensors, gases = array_of_sensors(delay)
    result = identify(Signals.of(sensors, gases[:, 0], rate_hz=1))
    fit = result.outputs[0]
    assert result.model.direction == "inverse"
    assert waits[0] <= fit.dead_time_s <= waits[1]
    assert result.held_out_nrmse < 0.1 < 0.4 < fit.static_nrmse
    assert np.nanmin(fit.estimated) == 0
    # An estimate may use no reading later than its dead time.
    early = result.model.predict(sensors[:4000])[:, 0]
    known = 4000 - int(fit.dead_time_s)
    np.testing.assert_allclose(early[:known], fit.estimated[:known], atol=1e-9)
    assert np.isnan(early[known:]).all()


def test_nothing_is_chosen_on_the_held_out_stretch():
    ppm, reading = naive.slow_sensor()
    first = identify(Signals.of(ppm, reading))
    ppm[2400:], reading[2400:] = -ppm[2400:], np.random.default_rng(0).normal(size=1600)
    second = identify(Signals.of(ppm, reading))
    assert second.model.outputs[0].series == first.model.outputs[0].series
    assert second.held_out_nrmse > 1
    assert "a poor fit" in " ".join(second.warnings)
    assert "left the range" in " ".join(second.warnings)


def test_refit_uses_all_samples_and_keeps_the_honest_error():
    u, y = naive.paper_case(noisy=True)
    tested, refitted = (identify(Signals.of(u, y), refit=refit, **PAPER) for refit in (False, True))
    design = np.column_stack([np.ones(1000), naive.products(naive.lagged(u, 3), 2)])
    np.testing.assert_allclose(refitted.kernel, np.linalg.lstsq(design[2:], y[2:], rcond=None)[0][1:], atol=1e-8)
    assert refitted.held_out_nrmse == tested.held_out_nrmse


def test_a_baseline_that_settles_is_followed():
    ppm, reading = naive.slow_sensor(samples=6000)
    result = identify(Signals.of(ppm, reading + 300 * np.exp(-np.arange(6000) / 900)))
    assert result.outputs[0].regularization.drifting
    assert result.held_out_nrmse < 0.15


def test_gaps_and_missing_values_leave_the_kernel_exact():
    u, y = naive.paper_case(samples=2000)
    rng = np.random.default_rng(1)
    u[rng.choice(2000, 40)], y[rng.choice(2000, 40)] = np.nan, np.inf
    kept = np.delete(np.arange(2000), [*range(300, 420), *rng.choice(2000, 60)])
    result = identify(Signals.of(u[kept], y[kept], time_s=kept / 10), **PAPER)
    np.testing.assert_allclose(result.kernel, naive.PAPER_KERNEL, atol=1e-8)
    assert result.held_out_nrmse < 1e-8
    assert "gap" in result.warnings[0]
    assert "missing" in result.warnings[1]


@pytest.mark.parametrize("sampling", ["gaps", "uneven", "halved"])
def test_a_slow_sensor_keeps_its_times_under_bad_sampling(sampling):
    ppm, reading = naive.slow_sensor(2, 12_000, time_constant=40, delay=12)
    kept = {
        "gaps": np.delete(np.arange(12_000), np.r_[2000:2700, 5000:5010, 9000:9500]),
        "uneven": np.cumsum(np.random.default_rng(0).integers(2, 7, 2900)),
        "halved": np.r_[0:6000, 6000:12_000:2],
    }[sampling]
    result = identify(Signals.of(ppm[kept], reading[kept], time_s=kept / 10))
    assert result.held_out_nrmse < 0.08
    assert result.outputs[0].steps[0].times.response_s == pytest.approx(1.2 + 4 * np.log(10), rel=0.05)
    assert result.warnings


@pytest.mark.parametrize("method", ["lstsq", "aaco"])
@pytest.mark.parametrize("u", [np.arange(1000) // 7 % 2 * 1.0, np.sin(np.arange(1000) / 3)], ids=["on-off", "sine"])
def test_an_input_that_cannot_tell_terms_apart_is_named(u, method):
    result = identify(Signals.of(u, naive.products(naive.lagged(u, 3), 2) @ naive.PAPER_KERNEL), method=method, **PAPER)
    assert result.held_out_nrmse < 1e-5
    assert "one of many" in result.warnings[-1]


U, Y = naive.paper_case(samples=300)


@pytest.mark.parametrize(
    ("u", "y", "options", "message"),
    [
        (np.full(300, 0.1), Y, {}, "input 'u' is constant"),
        (np.column_stack([U, np.r_[np.zeros(200), U[200:]]]), Y, {}, "input 'u2' is constant"),
        (U, np.zeros(300), PAPER, "output 'y' is constant"),
        (U, np.r_[Y[:180], np.zeros(120)], PAPER, "held-out stretch"),
        (np.full(300, np.nan), Y, {}, "no values"),
        (U[:12], Y[:12], {}, "too few samples"),
        (U, Y, {"order": 2, "memory": 20}, "230 terms need at least 470"),
        (U, Y, {"order": 3, "memory": 10**6}, "the limit is 2,000"),
        (U, Y, {"order": 4}, "from 1 to 3"),
        (U, Y, {"memory": 0}, "at least 1"),
        (U, Y, {"method": "newton"}, "choose from lstsq"),
        (U, Y, {"fit_fraction": 1}, "from 0.1 to 0.95"),
        (U, Y, {"dead_time_s": 100}, "from 0 to 60 s"),
        (U, Y, {"max_dead_time_s": np.nan}, "dead time"),
        (U, Y[1:], {}, "300 samples of the inputs but 299"),
        (np.zeros((300, 129)), Y, {}, "the limit is 128"),
    ],
)
def test_refusals(u, y, options, message):
    with pytest.raises(InputError, match=message):
        identify(Signals.of(u, y), **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_odd_recordings_give_a_measured_model_or_a_refusal(seed):
    rng = np.random.default_rng(seed)
    samples, count = int(rng.choice([20, 30, 60, 250])), int(rng.choice([1, 2, 6]))
    values = rng.normal(size=(samples, count + 1)).cumsum(axis=0) * 10.0 ** rng.integers(-9, 9, count + 1)
    if rng.random() < 0.3:
        values = (values > np.quantile(values, rng.random(), axis=0)) * 1.0
    values[rng.random(values.shape) < rng.choice([0, 0, 0.02, 0.3])] = np.nan
    time_s = np.cumsum(rng.choice([1, 1, 1, rng.choice([0, 1, 2, 1.37, 500])], samples))
    options = {"order": rng.choice([None, 1, 2, 3]), "memory": rng.choice([None, None, 1, 4])}
    signals = Signals.of(values[:, 1:], values[:, 0], time_s=time_s)
    try:
        result = identify(signals, direction=rng.choice([None, "forward", "inverse"]), **options)
    except InputError as error:
        assert any(cause in str(error) for cause in ("too few", "constant", "no values", "limit"))
    else:
        assert np.isfinite([*result.kernel, result.held_out_nrmse]).all()
        assert result.held_out_nrmse < 0.7 or "held-out" in " ".join(result.warnings)


def test_dynamic_mixtures():
    table = public_data("dynamic-mixtures") / "ethylene_co.csv"
    forward = identify(Signals.read(table, ["co_ppm", "ethylene_ppm"], ["s1", "s5", "s11"]))
    assert max(output.held_out_nrmse for output in forward.model.outputs) < 0.25
    inverse = identify(Signals.read(table, "s*", "co_ppm"))
    assert inverse.held_out_nrmse < 0.22
    assert inverse.outputs[0].dead_time_s <= 20
