import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power
from scipy.spatial.distance import pdist
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from enose.errors import InputError
from enose.model.decision import smo
from enose.model.decision.scaling import Scaler
from enose.model.decision.scorer import Scorer, held_out_labels
from enose.model.decision.settings import Settings
from enose.model.validation.splits import fold_numbers, folds, thin
from tests.support import ROOT


def blobs(seed, count, classes, sensors=5, features=3, apart=0.6):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(count) % classes)
    table = apart * rng.normal(size=(classes, sensors, features))[labels] + rng.normal(size=(count, sensors, features))
    return table, labels, fold_numbers(labels, np.arange(count), seed)


def scorer_of(table, labels, fold_sets):
    x = table.reshape(len(table), -1)
    return Scorer(Scaler.fit(x)(x), np.repeat(np.arange(table.shape[1]), table.shape[2]), labels, fold_sets)


def predictions(table, labels, numbers, subset, c, width):
    return held_out_labels(scale(table[:, subset].reshape(len(table), -1)), labels, numbers, Settings(c, width))


def reference(table, labels, numbers, subset, c, width):
    x = scale(table[:, subset].reshape(len(table), -1))
    return cross_val_predict(SVC(C=c, gamma=width / x.shape[1]), x, labels, cv=PredefinedSplit(numbers))


@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 3, 7]),
    st.sampled_from([0.5, 10.0, 300.0]),
    st.sampled_from([0.05, 0.3, 3.0]),
)
def test_predictions_are_those_of_scikit_learn(seed, classes, c, width):
    table, labels, numbers = blobs(seed, 90, classes)
    subset = np.array([0, 2, 3])
    scorer = scorer_of(table, labels, [numbers])
    predicted = predictions(table, labels, numbers, subset, c, width)
    # Both stop at a tolerance, so an exposure right on a boundary may fall either way.
    assert np.sum(predicted != reference(table, labels, numbers, subset, c, width)) <= 1
    # Ranking counts no votes, so it misses an exposure that loses a pair and still has the most.
    right = np.mean(predicted == labels)
    assert right - (0.15 if classes > 3 else 0.07) < scorer.score(subset, Settings(c, width)).accuracy < right + 0.05


def test_more_support_vectors_than_the_cache_holds():
    count = int(1.15 * smo.CACHE_FLOATS**0.5)
    table, labels, _ = blobs(0, count, 2, sensors=2, features=2, apart=0.05)
    numbers, subset = np.arange(count) % 2, np.arange(2)
    predicted = predictions(table, labels, numbers, subset, 0.3, 1.0)
    assert np.mean(predicted == reference(table, labels, numbers, subset, 0.3, 1.0)) > 0.995


def test_a_class_that_is_all_in_one_fold_is_never_predicted_there():
    table, labels, numbers = blobs(1, 80, 4, apart=2)
    numbers[labels == 1] = 0
    subset = np.arange(5)
    predicted = predictions(table, labels, numbers, subset, 10.0, 0.3)
    np.testing.assert_array_equal(predicted, reference(table, labels, numbers, subset, 10.0, 0.3))


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_a_subset_is_dropped_exactly_when_it_cannot_reach_the_floor(seed, floor):
    table, labels, numbers = blobs(seed, 60, 4)
    scorer = scorer_of(table, labels, [numbers, numbers[::-1].copy()])
    whole, cut = scorer.score(np.arange(3), Settings(10.0, 0.3)), scorer.score(np.arange(3), Settings(10.0, 0.3), floor)
    assert (cut.accuracy is None) == (whole.smoothed < floor)
    assert cut.smoothed >= whole.smoothed - 1e-9


def test_many_classes_are_scored_from_their_neighbours_about_as_from_all_pairs():
    table, labels, numbers = blobs(0, 400, 40, apart=1.2)
    scorer = scorer_of(table, labels, [numbers])
    for subset in ([0, 1], [0, 1, 2], [0, 1, 2, 3, 4]):
        exact = np.mean(reference(table, labels, numbers, subset, 10.0, 0.3) == labels)
        assert scorer.score(subset, Settings(10.0, 0.3)).accuracy == pytest.approx(exact, abs=0.05)


def test_nan_is_refused_rather_than_scored():
    table, labels, numbers = blobs(0, 30, 2)
    table[3, 1, 1] = np.nan
    with pytest.raises(InputError, match="NaN"):
        scorer_of(table, labels, [numbers])


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_folds_test_each_exposure_once_and_never_split_a_group(seed, count):
    rng = np.random.default_rng(seed)
    labels, groups = rng.integers(0, 3, 200), rng.integers(0, count, 200)
    splits = folds(labels, groups, seed)
    assert len(splits) == min(5, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(200))
    assert all(len(test) and not set(groups[train]) & set(groups[test]) for train, test in splits)


def test_groups_of_one_class_each_are_spread_over_the_folds():
    groups = np.repeat(np.arange(15), 4)
    for _, test in folds(groups % 3, groups, 0):
        assert sorted(set(groups[test] % 3)) == [0, 1, 2]


def test_thinning_keeps_small_classes_whole():
    labels = np.repeat([0, 1], [1000, 20])
    rows = thin(labels, np.arange(1020) % 2, 100, 0)
    assert np.bincount(labels[rows]).tolist() == [80, 20]


def test_decorrelating_is_each_sensors_own_affair_and_matches_the_matrix_root():
    rng = np.random.default_rng(0)
    x, owners = rng.normal(size=(200, 6)) @ rng.normal(size=(6, 6)) + 5, np.array([0, 1, 0, 2, 1, 0])
    scaler = Scaler.fit(x, owners)
    for sensor in range(3):
        own = scale(x[:, owners == sensor])
        white = own @ fractional_matrix_power(own.T @ own / 200 + 0.11 * np.eye(own.shape[1]), -0.5)
        np.testing.assert_allclose(pdist(scaler(x)[:, owners == sensor]), pdist(white / white.std()), atol=1e-9)
    np.testing.assert_allclose(scaler(x[7]), scaler(x)[7], atol=1e-12)


def test_the_kernels_give_the_same_predictions_as_plain_python():
    script = (
        "from tests.selection.test_scorer import *; table, labels, numbers = blobs(3, 24, 3);"
        "print(predictions(table, labels, numbers, [0, 1], 10.0, 0.3).tolist())"
    )
    plain = subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    table, labels, numbers = blobs(3, 24, 3)
    assert json.loads(plain) == predictions(table, labels, numbers, [0, 1], 10.0, 0.3).tolist()


def test_many_classes_get_the_labels_of_scikit_learn():
    table, labels, numbers = blobs(2, 300, 30, apart=1.0)
    case = table, labels, numbers, np.arange(4), 10.0, 0.3
    assert np.sum(predictions(*case) != reference(*case)) <= 2
