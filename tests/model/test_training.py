import msgspec
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from calibration.features.extraction import feature_table
from enose.errors import InputError
from enose.model.inference.prediction import predict
from enose.model.learning.training import train
from tests.model.noses import KNOWN, NOSE, edited, later, recordings, table, trained


def test_the_estimate_is_by_day_and_holds_on_later_days():
    model = trained()
    assert (model.held_out.split, model.held_out.exposures, model.held_out.groups) == ("day", 75, 5)
    assert model.held_out.accuracy > 0.9 and model.held_out_live.accuracy > 0.9
    assert model.controls.majority == pytest.approx(1 / 3, abs=0.05)
    assert predict(model, later()).held_out.accuracy > 0.9


def test_the_same_seed_gives_the_same_model():
    data = later(18, days=3)
    assert train(data) == train(data)


@pytest.mark.parametrize("classes", [2, 5])
def test_it_predicts_as_a_scikit_learn_pipeline_with_its_settings(classes):
    rng = np.random.default_rng(classes)
    labels = np.arange(300) % classes
    data = table(5 + rng.normal(size=(classes, 4))[labels] + rng.normal(size=(300, 4)), labels, np.arange(300) // 25)
    model = train(data.take(range(100)))
    features = feature_table(data, model.recipe)[..., 0]
    assert model.repair is not None
    model, scale = msgspec.structs.replace(model, repair=None), FunctionTransformer(model.svm.scaler)
    oracle = make_pipeline(scale, SVC(C=model.svm.c, gamma=model.svm.gamma)).fit(features[:100], labels[:100])
    features = features[np.abs(model.svm.score_all(model.svm.scaler(features)).margins) > 0.01]  # not the ties
    assert len(features) > 280
    assert [d.label for d in model.decide_all(features)] == list(map(str, oracle.predict(features)))


def test_labels_that_only_tell_the_group_score_no_better_than_chance():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 10
    values = rng.normal(size=(40, 6))[groups] + 0.05 * rng.normal(size=(400, 6))
    model = train(table(values, groups % 2, groups))
    assert model.held_out.accuracy < 0.7
    strangers = table(rng.normal(size=(200, 6)), np.arange(200) % 2, np.full(200, 99))
    assert np.mean([p.confidence for p in predict(model, strangers).predictions]) < 0.72


def test_confidence_matches_accuracy_on_new_data():
    rng = np.random.default_rng(1)
    labels = np.arange(3600) % 3
    data = table(20 + 1.5 * np.eye(3)[labels] + rng.normal(size=(3600, 3)), labels, np.arange(3600) // 60)
    predictions = predict(train(data.take(range(600))), data.take(range(600, 3600))).predictions
    chances, right = np.array([(p.confidence, p.predicted == p.label) for p in predictions]).T
    for third in np.array_split(np.argsort(chances), 3):
        assert chances[third].mean() == pytest.approx(right[third].mean(), abs=0.07)
    assert np.mean([not p.recognised for p in predictions]) == pytest.approx(0.05, abs=0.02)


def test_a_class_from_one_day_only_is_learnt_but_counts_as_wrong():
    data = later(36, days=4)
    first = data.exposures[0].group
    model = train(data.take(i for i, e in enumerate(data.exposures) if e.label != KNOWN[0] or e.group == first))
    own = model.classes.index(KNOWN[0])
    assert model.held_out.confusion[own][own] == 0
    assert any(KNOWN[0] in warning and "wrong" in warning for warning in model.warnings)


def test_a_small_model_keeps_to_its_caps_and_has_its_own_estimate():
    model = train(recordings(), sensors=["s1", "S3", "S4"], window_s=10, max_vectors=12, max_features=2)
    assert model.sensors == ("S1", "S3", "S4") and model.recipe.window_s == pytest.approx(10)
    assert len(model.svm.vectors) <= 12 and len(model.recipe.features) == 2
    low, high = model.held_out.interval
    assert low - 0.1 < predict(model, later(90)).held_out.accuracy < high


def test_a_sensor_that_was_asked_for_is_never_dropped_quietly():
    with pytest.raises(InputError, match=r"'S2' cannot be used: .*flat"):
        train(edited(later(), lambda readings: readings[:, 1].fill(900)), sensors=["S1", "S2"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensors": ["S9"]}, "no sensor 'S9'"),
        ({"sensors": []}, "no sensor was named"),
        ({"sensors": ["S1"], "selection": "selection.json"}, "not both"),
        ({"selection": "absent.json"}, "no such file"),
        ({"false_rejections": 5}, "a share"),
        ({"false_rejections": float("nan")}, "a share"),
        ({"max_vectors": 2}, "at least as many vectors"),
        ({"max_features": 0}, "at least 1 feature"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        train(recordings(), **options)


def humid_bursts(dataset, seed):
    """Humidity that wanders within each recording, and moves each sensor's ln R in proportion."""
    rng, gains = np.random.default_rng(seed), np.array([-0.02, -0.005, -0.03, -0.01, -0.025, -0.015])

    def breathe(readings):
        swing = np.cumsum(rng.normal(size=len(readings))) * 8
        ratio = (4096 - readings[:, :6]) / readings[:, :6] * np.exp(swing[:, None] * gains)
        readings[:, :6] = 4096 / (1 + ratio)
        readings[:, 7] += swing

    return edited(dataset, breathe)


def test_compensation_is_used_where_humidity_hurts_and_not_elsewhere():
    assert [channel.role for channel in NOSE.channels[6:]] == ["temperature", "humidity"]
    data, new = humid_bursts(recordings(), 0), humid_bursts(later(90), 1)
    model, blind = (train(version, sensors=["S1", "S2"]) for version in (data, data.without_channels(["humidity"])))

    assert model.recipe.compensation and not blind.recipe.compensation
    assert not train(later(days=3), sensors=["S1", "S2"]).recipe.compensation
    assert predict(model, new).held_out.accuracy > predict(blind, new).held_out.accuracy + 0.1
    skipped = predict(model, edited(new, lambda readings: readings[:, 7].fill(np.nan), [0])).skipped
    assert [r.reason for r in skipped] == ["has no valid reading of humidity or temperature"]
