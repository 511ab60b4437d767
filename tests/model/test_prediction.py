from dataclasses import replace

import msgspec
import numpy as np
import pytest

from enose.errors import InputError
from enose.model.inference.prediction import predict
from tests.model.noses import STRANGER, edited, later, marked, recordings, table, trained


def test_training_exposures_give_no_accuracy_even_under_other_names():
    result = predict(trained(), marked(recordings(), group="elsewhere"))
    assert result.held_out is None
    assert all(p.in_training for p in result.predictions)
    assert "trained on 75" in result.warnings[0]


def test_accuracy_counts_only_new_groups_where_there_are_any():
    same_days = later(12, first_day=0, seed=7)
    mixed = replace(same_days, exposures=recordings().exposures + same_days.exposures + later(9).exposures)
    test = predict(trained(), mixed).held_out
    assert (test.exposures, test.split) == (9, "day")
    result = predict(trained(), same_days)
    assert (result.held_out.exposures, result.held_out.split) == (12, "exposure")
    assert "No day here is new" in result.warnings[0]


def test_an_unknown_gas_is_rejected_more_than_known_ones_and_gets_no_ppm():
    result = predict(trained(), later(40, gases=[STRANGER]))
    rejected = [p for p in result.predictions if not p.recognised]
    assert len(rejected) > 10 and all(p.ppm is None and p.predicted in trained().classes for p in rejected)
    assert result.held_out is None and f"does not know {STRANGER}" in result.warnings[0]
    assert predict(trained(), later(90)).held_out.false_rejections < 0.15


def test_ppm_is_close_inside_the_calibrated_range_and_absent_outside():
    data = later(45, ppm=(60, 200))
    pairs = [
        (p.ppm, e.concentration_ppm) for p, e in zip(predict(trained(), data).predictions, data.exposures, strict=True)
    ]
    errors = [abs(ppm / true - 1) for ppm, true in pairs if ppm]
    assert len(errors) > 38 and np.median(errors) < 0.12
    for doses in [(10, 20), (500, 900)]:
        predictions = predict(trained(), later(ppm=doses)).predictions
        assert {p.ppm for p in predictions if p.predicted == p.label} == {None}


def test_channels_are_matched_by_name():
    data = later(9)
    order = np.arange(len(data.channels))[::-1]
    flipped = edited(data, lambda readings: np.copyto(readings, readings[:, order].copy()))
    channels = tuple(msgspec.structs.replace(c, name=c.name.lower()) for c in data.channels[::-1])
    assert predict(trained(), replace(flipped, channels=channels)) == predict(trained(), data)


def test_unmarked_recordings_get_their_onset_from_the_detector():
    data = later(15, baseline_s=90)
    result = predict(trained(), marked(data, onset_s=None, end_s=None))
    assert result.held_out.accuracy > 0.9
    assert result.warnings == ("The onset was detected, not marked, in 15 recordings.",)


def test_each_unusable_exposure_is_named_and_the_rest_are_unchanged():
    clean = later(8)
    data = edited(clean, lambda readings: readings[:, 0].fill(np.nan), [1])
    data = edited(data, lambda readings: readings[:, 2].fill(4095), [3])
    data = edited(data, lambda readings: readings[:, 3].fill(1000), [4])
    short = replace(data.exposures[6], end_s=data.exposures[6].onset_s + 1)
    data = replace(data, exposures=(*data.exposures[:6], short, data.exposures[7]))

    result = predict(trained(), data)

    reasons = {r.name: r.reason for r in result.skipped}
    for row, words in {
        1: "S1 has no valid reading",
        3: "S3 is at a rail",
        4: "S4 stays at 1000",
        6: "lasts 1 s",
    }.items():
        assert words in reasons.pop(data.exposures[row].source)
    assert not reasons
    assert result.predictions == predict(trained(), clean.take([0, 2, 5, 7])).predictions


def test_data_that_the_model_cannot_read_is_refused():
    data = later(3)
    renamed = replace(data, channels=(msgspec.structs.replace(data.channels[0], name="other"), *data.channels[1:]))
    for bad, message in [
        (renamed, "the model needs S1"),
        (table(np.ones((2, 6)), "ab", "11"), "trained on time series"),
        (edited(data, lambda readings: readings[:, 0].fill(np.nan)), "no exposure can be used"),
    ]:
        with pytest.raises(InputError, match=message):
            predict(trained(), bad)
