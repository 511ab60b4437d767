"""Data with no clean air, and the figure that `train` prints for a stream."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from enose.io.data import read_data
from enose.model.inference.prediction import predict
from enose.model.learning.recalibration import recalibrate
from enose.model.learning.training import train
from enose.model.model import Model
from tests.rigs.rooms import NOSES, at_each_second, model_of, score_sniffs
from tests.support import public_data

CHANNELS = tuple(Channel(name=name, unit="kohm") for name in "abc")
STAGES = ("fresh", "stale", "spoilt")


def spoiling(seed):
    """A simulated run of 300 minutes that passes through three stages, each of its own length."""
    rng, time_s = np.random.default_rng(seed), 60.0 * np.arange(300)
    ends_s = np.array([rng.uniform(40, 140), rng.uniform(160, 260)]) * 60
    progress = np.interp(time_s, [0, *ends_s, time_s[-1]], range(4))
    levels = 4 - np.outer(progress, [0.3, 0.1, -0.2]) + rng.normal(0, 0.01, 3) + rng.normal(0, 0.005, (300, 3))
    return time_s, np.exp(levels), ends_s.searchsorted(time_s)


def runs(seeds):
    exposures = [
        Exposure(Recording(f"{run}-{name}", time_s[stage == k], readings[stage == k]), name, f"run {run}")
        for run in seeds
        for time_s, readings, stage in [spoiling(run)]
        for k, name in enumerate(STAGES)
    ]
    return Dataset(CHANNELS, tuple(exposures), group_name="run")


@cache
def level_model():
    return train(runs(range(8)))


def test_predict_gives_each_recording_the_verdict_that_stands_longest_in_its_replay():
    model, data = level_model(), runs(range(20, 24))
    pieces = [  # cut anywhere, so that the verdict changes inside some
        Exposure(Recording(f"{seed}-{start}", time_s[start : start + 50], gain * readings[start : start + 50]))
        for seed, gain in [(30, 1), (31, 1), (32, 4)]
        for time_s, readings, _ in [spoiling(seed)]
        for start in range(0, 300, 50)
    ]
    data = replace(data, exposures=(*data.exposures, *pieces))
    replayed = []
    for exposure in data.exposures:
        time_s = exposure.recording.time_s
        if time_s[0] == 0:
            engine, changes = model.start(CHANNELS), []
        changes += engine.add(time_s, exposure.recording.readings)
        standing = np.searchsorted([status.time for status in changes], time_s, "right") - 1
        replayed.append(Counter(changes[k].label for k in standing).most_common(1)[0][0])

    assert [p.predicted if p.recognised else None for p in predict(model, data).predictions] == replayed
    assert set(replayed) == {*STAGES, None}


def test_recalibration_judges_a_level_model_as_predict_does():
    result = recalibrate(level_model(), runs(range(20, 23)))
    assert result.model.replays and (result.before.accuracy, result.after.accuracy) == (1, 1)


def test_a_wrong_label_in_a_run_is_the_only_suspect():
    data = runs(range(8))
    model = train(replace(data, exposures=(replace(data.exposures[0], label="spoilt"), *data.exposures[1:])))
    assert [suspect.source for suspect in model.suspects] == ["0-fresh"]


def test_a_level_model_runs_from_its_first_sample_and_delivers_its_printed_figure(tmp_path):
    level_model().save(tmp_path / "model.json")
    model, right = Model.load(tmp_path / "model.json"), []
    for seed in range(20, 26):
        time_s, readings, stage = spoiling(seed)
        changes = model.start(CHANNELS).add(time_s, readings)
        assert (changes[0].time, changes[0].label) == (0, "fresh")
        right += [s.label == STAGES[k] for s, k in zip(at_each_second(changes, 0, 18_000)[::60], stage, strict=True)]
    assert np.mean(right) > 0.9
    assert model.held_out_live.accuracy == pytest.approx(np.mean(right), abs=0.04)


def test_time_is_a_control_and_levels_are_no_cause_for_a_warning():
    model = level_model()
    assert 0.5 < model.controls.time_only < model.held_out_live.accuracy
    assert not any("baseline" in warning for warning in model.warnings)


def test_a_level_model_can_start_in_any_stage():
    time_s, readings, _ = spoiling(20)
    assert level_model().start(CHANNELS).add(time_s[-15:], readings[-15:])[0].label == "spoilt"


def test_a_level_model_gives_no_label_on_another_scale():
    time_s, readings, _ = spoiling(20)
    changes = level_model().start(CHANNELS).add(time_s, readings * 4)
    assert [status.state for status in changes] == ["unrecognised"] and "scale" in changes[0].attention[0]


def test_a_level_model_names_a_dead_sensor_that_still_has_noise():
    time_s, readings, _ = spoiling(20)
    readings[:, 0] = readings[0, 0] * np.random.default_rng(0).normal(1, 0.005, 300)
    changes = level_model().start(CHANNELS).add(time_s, readings)
    assert changes[-1].faults == {"a": "unresponsive"} and changes[-1].time < time_s[-1] / 3


def test_the_live_figure_counts_what_the_engine_misses():
    nose = NOSES["Langmuir"]
    data = nose.dataset(6, 3, labels=("coffee", "smoke", "sugar"))  # sugar moves no sensor
    model = train(data)
    score = model.held_out_live
    assert model.held_out.accuracy == 1 and (score.missed, score.no_label[2], score.wrong) == (6, 6, 0)
    assert score.accuracy == pytest.approx((12 - score.unrecognised) / 18) and "sugar (6 of 6)" in model.warnings[0]
    assert model_of(nose).held_out_live.false_alarms_per_hour == 0 and model_of(nose).held_out_live.verdict_s < 8


def test_three_exposures_of_each_smell_on_two_days_are_enough_to_run():
    nose = NOSES["Langmuir"]
    model = train(nose.dataset(3, 2))
    assert model.held_out_live.wrong == 0 and score_sniffs(model, nose, 30, 300, 8)[0]["right"] >= 6


def test_shuffled_labels_give_a_live_figure_near_chance():
    data = NOSES["Langmuir"].dataset(8, 4)
    names = np.random.default_rng(0).permutation([exposure.label for exposure in data.exposures])
    shuffled = tuple(replace(e, label=str(name)) for e, name in zip(data.exposures, names, strict=True))
    score = train(replace(data, exposures=shuffled)).held_out_live
    assert score.accuracy < 0.45 and not score.usable


@pytest.mark.parametrize(
    "name, evidence, accuracy, verdict_s", [("beef", "ticks", 0.82, 60), ("home-activity", "windows", 0.8, 600)]
)
def test_the_data_decides_how_public_recordings_run_live(name, evidence, accuracy, verdict_s):
    model = train(read_data(public_data(name)))
    assert (model.live.air, model.live.evidence) == (None, evidence)
    assert model.held_out_live.accuracy > accuracy and model.held_out_live.verdict_s <= verdict_s
    assert model.held_out.accuracy > accuracy and model.replays == (evidence == "ticks")
    assert name != "beef" or not model.suspects
