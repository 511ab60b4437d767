import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from enose.errors import InputError
from enose.model.decision.fitting import fit_svm
from enose.model.decision.scaling import Scaler
from enose.model.decision.svm import Svm


def blobs(classes, seed, each=12, width=3, spread=1.0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(classes), each))
    return spread * rng.normal(size=(classes, width))[labels] + rng.normal(size=(len(labels), width)), labels


def fit(z, labels, c=10.0, gamma=0.5, stretch=(1.0, 2.0, 0.5), **options):
    scaler = Scaler.fit(z)
    return fit_svm(z, labels, np.ones(len(z)), scaler=scaler, stretch=np.array(stretch), c=c, gamma=gamma, **options)


@given(st.sampled_from([2, 3, 4, 6, 11]), st.integers(0, 999), st.sampled_from([0.1, 1.0, 100.0]))
def test_labels_and_margins_are_those_of_scikit_learn(classes, seed, c):
    z, labels = blobs(classes, seed)
    probes = 2 * np.random.default_rng(seed).normal(size=(60, 3))
    oracle = SVC(C=c, gamma=0.5, decision_function_shape="ovo").fit(z, labels)
    svm = msgspec.json.decode(msgspec.json.encode(fit(z, labels, c)), type=Svm)

    scores = svm.score_all(probes)

    values = oracle.decision_function(probes)
    clear = np.abs(values).reshape(len(probes), -1).min(axis=1) > 0.01  # both solvers stop at a tolerance
    assert scores.winners[clear].tolist() == oracle.predict(probes)[clear].tolist()
    duels = np.full((len(probes), classes, classes), np.inf)
    first, second = np.triu_indices(classes, 1)
    duels[:, first, second] = -values[:, None] if classes == 2 else values
    duels[:, second, first] = -duels[:, first, second]
    assert scores.margins == pytest.approx(duels[np.arange(len(probes)), scores.winners].min(axis=1), abs=0.01)
    assert np.array([svm.score(probe) for probe in probes]) == pytest.approx(np.column_stack(scores), abs=1e-9)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_tied_votes_go_as_in_scikit_learn_among_fifty_classes():
    z, labels = blobs(50, seed=0, each=5)
    probes = np.random.default_rng(1).normal(size=(400, 3))
    svm = fit(z, labels)

    scores, expected = svm.score_all(probes), SVC(C=10, gamma=0.5).fit(z, labels).predict(probes).tolist()

    assert (scores.margins < 0).sum() > 20, "the case must hold samples that no class wins outright"
    assert scores.winners.tolist() == [svm.score(probe)[0] for probe in probes] == expected


def test_a_decision_value_of_exactly_zero_goes_as_in_scikit_learn():
    z, labels, far = np.array([[-1.0], [1.0]]), np.array([0, 1]), np.array([[1e3]])
    oracle = SVC(C=1, gamma=0.5).fit(z, labels)
    assert oracle.decision_function(far) == 0
    assert fit(z, labels, c=1, stretch=[1.0]).score(far[0])[0] == oracle.predict(far)[0]


def test_novelty_equals_its_definition():
    z, labels = blobs(4, seed=3)
    probes, svm = np.random.default_rng(0).normal(size=(30, 3)), fit(z, labels)
    assert len(svm.vectors) == len(z), "in a small set, every exposure is kept"
    axis = np.linalg.svd(z * svm.stretch)[2][0] / svm.stretch
    assert abs(axis @ svm.discount) == pytest.approx(0.75**0.5, abs=1e-4)
    distances = (
        cdist(probes * svm.stretch, z * svm.stretch, "sqeuclidean") - ((probes[:, None] - z) @ svm.discount) ** 2
    )
    nearest = np.sort([distances[:, labels == k].min(axis=1) for k in range(4)], axis=0)
    assert svm.score_all(probes).novelties == pytest.approx(nearest[0] / np.sqrt(nearest[1]))


@pytest.mark.parametrize("cap", [3, 10, 25])
def test_a_capped_svm_keeps_to_its_cap_and_still_separates(cap):
    z, labels = blobs(3, seed=2, each=600, spread=2.5)
    full, small = fit(z[:600], labels[:600]), fit(z[:600], labels[:600], max_vectors=cap)
    z, labels = z[600:], labels[600:]
    assert len(small.vectors) <= cap < full.support_count
    assert np.mean(small.score_all(z).winners == labels) > np.mean(full.score_all(z).winners == labels) - 0.06


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_missing_feature_gets_no_decision(bad):
    with pytest.raises(InputError, match="missing or infinite"):
        fit(*blobs(2, seed=0)).score(np.array([0.0, bad, 0.0]))
