import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, lfilter

from calibration.errors import InputError
from calibration.volterra import basis, terms
from calibration.volterra.accumulation import accumulate, states_at, term_blocks
from calibration.volterra.basis import Lags, Laguerre
from calibration.volterra.regression import Regularization, solve
from calibration.volterra.series import Ensemble, Series, Structure, step_times
from tests import volterra_naive as naive

orders, seeds = st.integers(1, 3), st.integers(0, 1000)


def fit(structure, inputs, output):
    equations = accumulate(structure, inputs.reshape(len(inputs), -1), output)
    return equations.series(structure, solve(*equations.system(Regularization())))


@given(st.integers(1, 6), orders, seeds)
def test_terms_come_in_the_kernels_order(count, order, seed):
    states = np.random.default_rng(seed).normal(size=(count, 7))
    design = terms.design(states, order)
    assert len(design) == terms.term_count(count, order) + 1
    np.testing.assert_allclose(design[1:].T, naive.products(list(states), order))


@pytest.mark.parametrize(("count", "order"), [(3, 2), (16, 2), (23, 2), (8, 3), (11, 3)])
def test_shared_sums_give_the_whole_gram_matrix(count, order):
    design = terms.design(np.random.default_rng(0).normal(size=(count, 30)), order)
    np.testing.assert_allclose(terms.gram_matrix(design, count, order), design @ design.T, atol=1e-9)


@given(st.integers(1, 4), st.integers(1, 5), orders, seeds)
def test_a_rewritten_polynomial_has_the_same_values(axes, count, order, seed):
    rng = np.random.default_rng(seed)
    matrix, centre, states = rng.normal(size=(axes, count)), rng.normal(size=count), rng.normal(size=(count, 9))
    coefficients = rng.normal(size=terms.term_count(axes, order) + 1)
    tensor = terms.to_tensor(terms.substitute(coefficients, order, matrix, centre), count, order)
    expected = coefficients @ terms.design(matrix @ (states - centre[:, None]), order)
    np.testing.assert_allclose(terms.evaluate(tensor, states), expected, atol=1e-9)


@given(st.floats(0, 0.99), st.integers(1, 6), seeds)
def test_laguerre_filters_follow_their_equations_across_blocks(pole, size, seed):
    u = np.random.default_rng(seed).normal(3, size=150)
    bank, steps = Laguerre(size, pole, "linear", (0.0,), ((1.0,),)), np.r_[0:20, 100:150:3]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(basis, "_BLOCK_VALUES", 32)
        states = states_at(bank, u[:, None], steps)
    np.testing.assert_allclose(states, naive.laguerre(u, pole, size)[:, steps], atol=1e-9)


def test_laguerre_filters_are_orthonormal():
    bank = Laguerre(4, 0.8, "linear", (0.0,), ((1.0,),))
    responses = np.vstack([bank.impulse_responses(weights) for weights in np.eye(4)])
    np.testing.assert_allclose(responses @ responses.T, np.eye(4), atol=0.01)


@given(st.integers(1, 2), st.integers(1, 3), orders, seeds)
def test_the_fit_is_numpys_least_squares(count, memory, order, seed):
    rng = np.random.default_rng(seed)
    inputs, output = rng.normal(1, 2, size=(1500, count)), rng.normal(size=1500)
    design = np.column_stack([np.ones(1500), naive.products(naive.lagged(inputs, memory), order)])[memory - 1 :]
    expected = np.linalg.lstsq(design, output[memory - 1 :], rcond=None)[0]
    series = fit(Structure(basis=Lags(memory), order=order), inputs, output)
    np.testing.assert_allclose([series.offset, *series.kernel], expected, atol=1e-9)
    np.testing.assert_allclose(series.predict(inputs)[memory - 1 :], design @ expected, atol=1e-8)


def test_a_very_smooth_input_far_from_zero_keeps_the_fit():
    rng = np.random.default_rng(1)
    u = 10 + lfilter(*butter(3, 0.05), rng.normal(size=6000))
    design = naive.products(naive.lagged(u, 6), 2)
    kernel = rng.normal(size=design.shape[1])
    assert np.linalg.cond(design[5:]) ** 2 > 1e17  # past what plain normal equations can do
    series = fit(Structure(basis=Lags(6), order=2), u, design @ kernel)
    np.testing.assert_allclose(series.kernel, kernel, atol=1e-3)


def test_one_pulse_in_a_long_recording_is_enough():
    u = np.zeros(200_000)
    u[123_456] = 1.0
    series = fit(Structure(basis=Lags(3), order=1), u, np.convolve(u, [1, 2, 3])[: len(u)])
    np.testing.assert_allclose(series.kernel, [1, 2, 3], atol=1e-6)


def test_a_ridge_is_chosen_for_noise_and_not_for_an_exact_system():
    u, y = naive.paper_case(samples=300)
    structure = Structure(basis=Lags(8), order=2)
    assert accumulate(structure, u[:, None], y).choose_regularization()[0] == Regularization()
    noise = np.random.default_rng(5).normal(size=300)
    assert accumulate(structure, u[:, None], noise).choose_regularization()[0].ridge > 0


def test_censoring_moves_the_fit_towards_the_line_under_a_floor():
    u = np.random.default_rng(0).normal(size=(3000, 1))
    structure, output = Structure(basis=Lags(1), order=1), np.maximum(1 + 2 * u[:, 0], 0)
    equations = accumulate(structure, u, output)
    assert equations.kernel(solve(*equations.system(Regularization())))[1] < 1.5
    for _ in range(10):
        equations.censor(lambda: term_blocks(structure, u, output, equations.axes), Regularization(), 0.0)
    np.testing.assert_allclose(equations.kernel(solve(*equations.system(Regularization()))), [1, 2], atol=1e-3)


def test_a_sloping_baseline_is_kept_at_its_last_level():
    u, y = naive.paper_case()
    equations = accumulate(Structure(basis=Lags(3), order=2), u[:, None], y + np.linspace(0, 50, 1000))
    regularization, _ = equations.choose_regularization()
    assert regularization.drifting
    offset, *kernel = equations.kernel(solve(*equations.system(Regularization(drifting=True))))
    np.testing.assert_allclose(kernel, naive.PAPER_KERNEL, atol=1e-6)
    assert offset == pytest.approx(50, abs=0.05)


def test_step_times_of_a_first_order_lag():
    pole = np.exp(-1 / 30)
    bank = Laguerre(1, pole, "linear", (0.0,), ((1.0,),))
    series = Series(basis=bank, order=1, delay=11, offset=0.0, kernel=((1 - pole) / np.sqrt(1 - pole**2),))
    times = step_times(Ensemble(series=(series,)), np.array([0.0]), np.array([5.0]), interval_s=0.5)
    assert times.change == pytest.approx(5.0, rel=1e-4)
    # The filter answers in the step that it is fed, so a delay of 11 steps is a dead time of 10.
    assert [times.response_s, times.recovery_s] == pytest.approx([0.5 * (10 + 30 * np.log(10))] * 2, abs=0.01)


def test_the_term_limit():
    assert Structure(basis=Lags(20), order=3).terms(1) == 1770
    with pytest.raises(InputError, match="2,023 terms; the limit is 2,000"):
        Structure(basis=Lags(21), order=3).terms(1)
