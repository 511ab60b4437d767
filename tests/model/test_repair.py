"""Whitening and repair, against plain reference implementations and on made-up arrays."""

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from enose.model.decision.ageing import disagreements, failed_sensors, with_failed
from enose.model.decision.repair import OWN_SHARE, RIDGE, Repair
from enose.model.decision.scaling import Scaler
from enose.model.decision.settings import Settings
from enose.model.decision.training_set import TrainingSet
from enose.model.learning.fitting import fit_classifier
from enose.model.validation.splits import folds

SENSORS, CLASSES = 8, 3
OWNERS = np.repeat(np.arange(SENSORS), 2)
PATTERNS, DRIFT = np.split(np.random.default_rng(0).normal(size=(CLASSES + 2, len(OWNERS))), [CLASSES + 1])


def exposures(count, seed, drift=(-1, 1), classes=CLASSES):
    """Log features: a pattern a class, a dose that moves all alike, and drift along one direction."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % classes
    dose, age = rng.normal(size=(count, 1)), rng.uniform(*drift, (count, 1))
    return 0.3 * PATTERNS[labels] + dose + 0.3 * age * DRIFT + 0.02 * rng.normal(size=(count, len(OWNERS))), labels


def classifier(**options):
    x, labels = exposures(120, 1)
    splits = folds(labels, np.arange(len(x)), 0)
    return fit_classifier(TrainingSet(x[None], labels, OWNERS), ("0", "1", "2"), Settings(10, 0.1, **options), splits)


def accuracy(model, x, labels):
    return np.mean([int(decision.label) for decision in model.decide_all(x)] == labels)


def test_whitening_outlasts_drift_that_goes_on_in_the_same_direction():
    later = exposures(150, 2, drift=(7, 9))
    assert accuracy(classifier(whiten=True), *later) > 0.85 > accuracy(classifier(), *later) + 0.1


def test_allowing_for_gain_makes_a_change_of_gain_count_less():
    rng, labels = np.random.default_rng(0), np.arange(90) % CLASSES
    x = 0.2 * np.exp(0.3 * PATTERNS[labels] + rng.normal(0, 0.3, (90, 1)) + rng.normal(0, 0.005, (90, len(OWNERS))))
    aged = x * np.exp(rng.normal(0, 0.2, SENSORS))[OWNERS]
    blind, wary = (Scaler.whitening(x, labels, OWNERS, gain_sd=gain_sd) for gain_sd in (0.0, 0.07))
    assert np.linalg.norm(wary(aged) - wary(x)) < 0.8 * np.linalg.norm(blind(aged) - blind(x))


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(1, 9))
def test_whitening_keeps_the_total_variance_and_ignores_units_whatever_the_shape(seed, count, width):
    rng = np.random.default_rng(seed)
    x, labels, owners = rng.normal(size=(count, width)), np.arange(count) % 2, np.arange(width) // 2
    other = x * np.exp(rng.normal(0, 3, width)) + rng.normal(size=width)
    z, same = (Scaler.whitening(each, labels, owners)(each) for each in (x, other))
    assert z.var(axis=0).sum() == pytest.approx(width) and z == pytest.approx(same, abs=1e-5)


def test_novelty_after_whitening_is_the_relative_distance_to_the_nearest_vector():
    svm = classifier(whiten=True).svm
    z, vectors = svm.scaler(exposures(20, 3, classes=4)[0]), np.array(svm.vectors)
    radii = (np.sqrt((each**2).sum(axis=1) + svm.softening) for each in (z, vectors))
    expected = (cdist(z, vectors, "sqeuclidean") / np.outer(*radii)).min(axis=1)
    assert svm.score_all(z).novelties == pytest.approx(expected) == [svm.score(row)[2] for row in z]


def test_a_repaired_sensor_gets_its_conditional_mean_and_the_others_stay():
    x, broken = exposures(120, 1)[0], exposures(10, 2)[0]
    broken[:, OWNERS == 3] += np.log(0.1)
    repaired, marked = Repair.fit(x[None], np.arange(120) % CLASSES, OWNERS)(broken)

    covariance = np.cov(x.T, bias=True) * (1 + OWN_SHARE * (OWNERS[:, None] == OWNERS)) + RIDGE * np.diag(x.var(axis=0))
    own, rest = OWNERS == 3, OWNERS != 3
    slopes = np.linalg.solve(covariance[rest][:, rest], covariance[rest][:, own])
    assert repaired[:, own] == pytest.approx(x.mean(axis=0)[own] + (broken - x.mean(axis=0))[:, rest] @ slopes)
    assert (repaired[:, rest] == broken[:, rest]).all() and (marked == (np.arange(SENSORS) == 3)).all()


@pytest.mark.parametrize(("count", "most"), [(12, 0.5), (20, 0.3), (200, 0.02)])
def test_sound_sensors_are_left_alone_even_when_they_are_noisy_and_the_exposures_few(count, most):
    x = np.random.default_rng(count).normal(size=(count + 200, len(OWNERS)))
    views = x[:count] + 0.05 * np.random.default_rng(0).normal(size=(3, count, len(OWNERS)))
    for training in (views[:1], views):
        assert Repair.fit(training, np.zeros(count, int), OWNERS)(x[count:])[1].any(axis=1).mean() < most


def test_a_rare_class_that_moves_one_sensor_alone_is_not_repaired():
    x, labels = exposures(200, 1)
    x[:4, OWNERS == 2] += 1
    labels[:4] = CLASSES
    assert not Repair.fit(x[None], labels, OWNERS)(x[:4])[1].any()


def test_a_small_array_has_no_repair_and_at_most_a_quarter_is_replaced():
    x, labels = exposures(60, 1)
    assert Repair.fit(x[None, :, :6], labels, OWNERS[:6]) is None
    noise = 5 * np.random.default_rng(0).normal(size=x.shape)
    assert Repair.fit(x[None], labels, OWNERS)(x + noise)[1].sum(axis=1).max() == SENSORS // 4


def test_repair_gives_the_label_at_once_but_recognises_only_once_the_sensor_is_known_to_have_failed():
    model, (x, labels) = classifier(whiten=True, repair=True), exposures(30, 2)
    x[:, OWNERS == 5] += np.log(0.1)
    assert accuracy(model, x, labels) == 1 > accuracy(msgspec.structs.replace(model, repair=None), x, labels)
    assert [model.decide(row).label for row in x] == list(map(str, labels))
    assert not any(decision.recognised for decision in model.decide_all(x))
    assert failed_sensors(disagreements(model, x)) == (5,)
    assert np.mean([decision.recognised for decision in with_failed(model, (5,)).decide_all(x)]) > 0.9


def test_one_smell_that_always_upsets_one_sensor_does_not_fail_it():
    x, labels = exposures(30, 2)
    x[:, OWNERS == 5] += 2
    assert failed_sensors(disagreements(classifier(whiten=True, repair=True), x[labels == 0])) == ()


def test_confidence_falls_with_the_distance_from_training():
    model = classifier(whiten=True)
    near, far = (model.decide_all(exposures(60, 2, drift=(age, age))[0]) for age in (0, 12))
    assert np.median([d.confidence for d in far]) < 0.8 < 0.95 < np.median([d.confidence for d in near])
