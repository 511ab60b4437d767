from dataclasses import replace

import msgspec
import numpy as np
import pytest

from enose.errors import InputError
from enose.model.inference.health import sensor_health
from enose.model.inference.prediction import predict
from enose.model.learning.fitting import OLD_PER_CLASS, RECENT_PER_CLASS
from enose.model.learning.recalibration import recalibrate
from enose.model.learning.training import train
from enose.model.model import Model
from tests.fuzz.model_file import STORED
from tests.model.noses import KNOWN, NOSE, STRANGER, later, marked, recordings, table, trained

TWIN = NOSE.twin(2).aged(300)


def ppm_error(model, data):
    pairs = zip(predict(model, data).predictions, data.exposures, strict=True)
    return np.median([abs(p.ppm / e.concentration_ppm - 1) if p.ppm else 1.0 for p, e in pairs])


def test_three_exposures_a_class_bring_a_model_to_an_aged_twin():
    few, test = later(9, TWIN, days=1), later(90, TWIN, first_day=6, seed=2)
    result = recalibrate(trained(), few)
    old, new = predict(trained(), test).held_out, predict(result.model, test).held_out

    assert new.accuracy > 0.85 > old.accuracy + 0.1
    assert new.false_rejections < 0.3 < old.false_rejections
    assert ppm_error(result.model, test) < 0.15 < ppm_error(trained(), test)
    assert (result.after.split, result.after.exposures) == ("exposure", 9) and result.model.held_out == result.after
    assert result.after.ceiling and result.after.ceiling_reason in result.warnings
    assert result.before.accuracy == predict(trained(), few).held_out.accuracy
    assert result.unrecognised == sum(not p.recognised for p in predict(trained(), few).predictions) > 0
    assert predict(result.model, few).held_out is None, "the new exposures are training data now"
    assert {s.state for s in sensor_health(result.model, test)} == {"ok"}


def test_the_estimate_is_held_out_so_wrong_labels_cannot_score_well():
    data = later(30, days=3)
    labels = np.random.default_rng(0).permutation([e.label for e in data.exposures]).tolist()
    shuffled = tuple(replace(e, label=label) for e, label in zip(data.exposures, labels, strict=True))
    after = recalibrate(trained(), replace(data, exposures=shuffled)).after
    assert after.split == "day" and after.accuracy < 0.6


def test_one_exposure_gives_a_model_but_no_estimate_and_the_other_classes_keep_their_ppm():
    result = recalibrate(trained(), marked(later(1, days=1, gases=KNOWN[:1]), concentration_ppm=None))
    assert result.after is None and result.model.held_out is None and result.learnt == {KNOWN[0]: 1}
    assert (result.model.classes, result.model.ppm) == (trained().classes, trained().ppm)
    assert result.retained.after >= result.retained.before - 0.02
    for words in ("cannot be estimated", "no new exposure of"):
        assert any(words in warning for warning in result.warnings)


def test_a_nose_that_has_moved_keeps_no_stale_ppm():
    result = recalibrate(trained(), marked(later(9, TWIN, days=1), concentration_ppm=None))
    assert not any(result.model.ppm) and any("no ppm" in warning for warning in result.warnings)


def test_a_new_label_becomes_a_class_and_a_known_one_may_be_spelt_in_any_case():
    new, old = later(6, gases=[STRANGER]), marked(later(1, days=1, gases=KNOWN[:1]), label=KNOWN[0].upper())
    result = recalibrate(trained(), replace(new, exposures=new.exposures + old.exposures))
    assert result.model.classes == (*trained().classes, STRANGER)
    assert any(f"New to the model: '{STRANGER}'" in warning for warning in result.warnings)
    assert predict(result.model, later(40, gases=NOSE.gas_names, seed=3)).held_out.accuracy > 0.85


def test_labels_that_make_the_model_forget_are_reported():
    wrong = marked(later(12, gases=KNOWN[:1]), label=KNOWN[1])
    result = recalibrate(trained(), wrong)
    assert result.retained.after < result.retained.before - 0.1
    assert any("fewer of its earlier exposures" in warning and KNOWN[0] in warning for warning in result.warnings)


def test_copies_are_not_tested_against_each_other():
    data = later(3, days=1)
    result = recalibrate(trained(), replace(data, exposures=data.exposures * 3))
    assert result.after is None and len(result.skipped) == 6


def test_data_that_teaches_nothing_is_refused():
    for data, message in [
        (recordings(), "was trained on"),
        (marked(later(3), label=None), "has no label"),
    ]:
        with pytest.raises(InputError, match=message):
            recalibrate(trained(), data)


def test_years_of_recalibration_follow_the_drift_in_a_model_of_bounded_size():
    rng, labels = np.random.default_rng(0), np.arange(60) % 3

    def month(number):
        values = 10 + np.eye(4)[labels] + 0.3 * number * np.array([1, -1, 0.5, 0]) + rng.normal(0, 0.1, (60, 4))
        return table(values, labels, [f"month {number}, half {row // 30}" for row in range(60)])

    first = model = train(month(0))
    for number in range(1, 13):
        model = recalibrate(model, month(number)).model
    assert len(model.memory.labels) == 3 * (OLD_PER_CLASS[1] + RECENT_PER_CLASS)
    assert predict(model, month(12)).held_out.accuracy > 0.95 > 0.7 > predict(first, month(12)).held_out.accuracy
    assert predict(model, month(0)).held_out.accuracy > 0.95


def test_a_model_of_format_1_is_recalibrated_from_its_vectors(tmp_path):
    old = Model.load(STORED)
    recalibrate(old, STORED.parent / "sniffs").model.save(tmp_path / "new.json")
    new = Model.load(tmp_path / "new.json")
    assert old.memory is None and max(new.memory.rounds) == 1
    assert all(p.predicted == p.label and p.recognised for p in predict(new, STORED.parent / "sniffs").predictions)


def test_recordings_of_other_sensors_are_refused():
    data = later(3)
    channels = tuple(msgspec.structs.replace(channel, name=f"other {channel.name}") for channel in data.channels)
    with pytest.raises(InputError, match="the model needs S1"):
        recalibrate(trained(), replace(data, channels=channels))
