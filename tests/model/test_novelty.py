import numpy as np
import pytest
from scipy.spatial.distance import pdist

from enose.model.decision.novelty import choose_landmarks, fit_recognition, plain_stretch
from enose.model.decision.scaling import Scaler


def test_the_limit_rejects_the_asked_share_of_new_draws():
    rng = np.random.default_rng(0)
    recognition = fit_recognition(list(rng.exponential(size=(5, 800))), 0.05)
    assert np.mean(rng.exponential(size=50_000) > recognition.limit) == pytest.approx(0.05, abs=0.01)
    assert recognition.false_rejections == pytest.approx(0.05, abs=0.01)


def test_the_reported_rate_shows_a_group_that_is_unlike_the_rest():
    folds = [*np.random.default_rng(0).uniform(1, 2, (3, 100)), np.full(100, 10.0)]
    assert fit_recognition(folds, 0.05).false_rejections == 0.25


def test_a_handful_of_exposures_gives_a_limit_beyond_the_largest():
    assert fit_recognition([np.array([1.0, 2.0]), np.array([3.0])], 0.05).limit > 3


def test_the_stretch_gives_back_the_distances_of_plainly_standardised_features():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 7)) @ rng.normal(size=(7, 7))
    x[:, 1] = 3.0
    scaler = Scaler.fit(x, np.array([0, 0, 0, 1, 1, 2, 1]))
    assert pdist(scaler(x) * plain_stretch(scaler, x)) == pytest.approx(pdist(Scaler.fit(x)(x)))


def test_landmarks_go_to_the_farthest_rows_and_never_repeat_one():
    z = np.array([[0.0], [1.0], [10.0], [10.0], [4.0]])
    assert choose_landmarks(z, np.array([0]), 9).tolist() == [2, 4, 1]
