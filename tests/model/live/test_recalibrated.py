"""Recalibration renews what runs live."""

from dataclasses import replace

import numpy as np
import pytest

from calibration.data.exposures import Dataset, Exposure, Recording
from enose.model.learning.recalibration import recalibrate
from enose.model.model import Model
from tests.model.live.test_level_models import CHANNELS, STAGES, level_model, spoiling
from tests.rigs.rooms import NOSES, at_each_second, model_of, play, score_sniffs, sniffs, twin


def few(nose, labels, each=3):
    data = nose.dataset(labels=labels)
    rows = [[k for k, e in enumerate(data.exposures) if e.label == name][:: 15 // each][:each] for name in labels]
    return data.take(np.concatenate(rows))


@pytest.mark.parametrize("nose", NOSES.values(), ids=NOSES)
def test_three_exposures_of_each_smell_carry_a_model_to_a_twin_board(nose, tmp_path):
    other = twin(nose)
    recalibrate(model_of(nose), few(other, nose.gas_names)).model.save(tmp_path / "new.json")
    model = Model.load(tmp_path / "new.json")
    smells = sniffs(other, 30, 300, 12)
    changes = play(model, other, other.stream(3700, smells))
    said = [at_each_second(changes, s.onset_s + 25, s.onset_s + 26)[0] for s in smells]
    assert sum(status.label == s.gas for status, s in zip(said, smells, strict=True)) >= 11
    assert np.median([abs(x.ppm / 100 / s.dose - 1) for x, s in zip(said, smells, strict=True) if x.ppm]) < 0.25
    assert not any(status.attention for status in changes)


def test_one_smell_on_a_twin_board_does_not_vouch_for_the_others():
    nose = NOSES["virtual"]
    model = recalibrate(model_of(nose), few(twin(nose), nose.gas_names[:1])).model
    assert not score_sniffs(model, twin(nose), 30, 200, 12)[0]["wrong"]
    assert "recalibrate" in play(model, nose, twin(nose).stream(60))[-1].attention[0]


def test_a_new_class_is_detected_live():
    nose = NOSES["Langmuir"]
    model = recalibrate(model_of(nose, nose.gas_names[:3]), few(nose, nose.gas_names[3:])).model
    counts, _ = score_sniffs(model, nose, 30, 200, 12)
    assert counts["right"] >= 11 and not counts["wrong"]


def test_a_level_model_learns_another_board():
    def run(seed):
        time_s, readings, stage = spoiling(seed)
        return time_s, readings * [1.0, 1.4, 0.7], stage

    def share_right(model):
        time_s, readings, stage = run(31)
        said = at_each_second(model.start(CHANNELS).add(time_s, readings), 0, 18_000)[::60]
        return np.mean([status.label == STAGES[k] for status, k in zip(said, stage, strict=True)])

    time_s, readings, stage = run(30)
    whole = Exposure(Recording("", time_s, readings), group="new")
    parts = (
        replace(whole, recording=Recording(name, time_s[stage == k], readings[stage == k]), label=name)
        for k, name in enumerate(STAGES)
    )
    renewed = recalibrate(level_model(), Dataset(CHANNELS, tuple(parts))).model
    assert share_right(level_model()) < 0.5 < 0.8 < share_right(renewed)
