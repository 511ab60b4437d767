import tracemalloc

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calibration.data.exposures import Recording
from calibration.features.compensation import Compensation
from calibration.features.extraction import feature_table
from calibration.features.onset_fit import with_detected_onsets
from enose.errors import InputError
from enose.model.learning.training import train
from enose.model.live.engine import LiveClassifier
from enose.model.model import Model
from enose.simulate.nose import Puff
from tests.model.streams import KNOWN, NOSE, PUFFS, model, stream

START = ["warming-up", "clean-air"]
SNIFF = ["sampling", "detected", "recovering", "clean-air"]


def classify(recording, channels=NOSE.channels, trained=None):
    live = LiveClassifier(trained or model(), channels)
    return live.add(recording.time_s, recording.readings) + live.finish()


def states(changes):
    return [status.state for status in changes]


@pytest.mark.parametrize("rate_hz", [1, 4, 10])
def test_each_exposure_gets_one_right_label_at_the_training_rate_or_faster(rate_hz):
    changes = classify(stream(rate_hz=rate_hz))
    assert states(changes) == START + SNIFF * 3
    assert [s.label for s in changes if s.state == "detected"] == [puff.gas for puff in PUFFS]
    assert all((s.label is None) == (s.confidence is None) == (s.state != "detected") for s in changes)


def test_at_half_the_training_rate_each_exposure_still_gets_one_verdict_with_the_right_class():
    verdicts = [status.label or status.nearest for status in classify(stream(rate_hz=0.5))]
    assert list(filter(None, verdicts)) == [puff.gas for puff in PUFFS]


def test_a_model_of_recordings_with_no_clean_air_works_live():
    trained = train(NOSE.dataset(60, 4, gases=KNOWN, baseline_s=0), window_s=15)
    assert [s.label for s in classify(stream(), trained=trained) if s.label] == [puff.gas for puff in PUFFS]


def test_live_features_are_those_of_training(monkeypatch):
    trained, seen = model(), []
    decide = Model.decide
    monkeypatch.setattr(Model, "decide", lambda self, features: seen.append(features) or decide(self, features))
    dataset = NOSE.dataset(6, 1, gases=KNOWN, seed=5)
    for exposure in dataset.exposures:
        classify(exposure.recording)
    expected = feature_table(with_detected_onsets(dataset, trained.recipe, trained.onset), trained.recipe)
    assert np.array(seen) == pytest.approx(expected, abs=1e-9)


@settings(max_examples=15)
@given(
    st.lists(st.integers(0, 400), max_size=30), st.lists(st.tuples(st.integers(0, 399), st.integers(1, 12)), max_size=3)
)
def test_batches_make_no_difference(cuts, outages):
    recording = stream(400)
    for start, length in outages:
        recording.readings[start : start + length, start % 6] = np.nan
    live, cuts = LiveClassifier(model(), NOSE.channels), sorted(cuts)
    batches = zip(np.split(recording.time_s, cuts), np.split(recording.readings, cuts), strict=True)
    assert [status for batch in batches for status in live.add(*batch)] + live.finish() == classify(recording)


def test_channels_are_matched_by_name():
    recording = stream(200)
    shuffled = Recording("", recording.time_s, recording.readings[:, ::-1])
    assert classify(shuffled, NOSE.channels[::-1]) == classify(recording)
    with pytest.raises(InputError, match="needs S1"):
        LiveClassifier(model(), NOSE.channels[1:])


def test_a_smell_unlike_any_class_has_no_label():
    recording = stream(200)
    recording.readings[:, ::2] = stream(200, []).readings[:, ::2]
    verdict = classify(recording)[3]
    assert (verdict.state, verdict.label, verdict.nearest in KNOWN) == ("unrecognised", None, True)


@pytest.mark.parametrize("value, problem", [(np.nan, "missing"), (4095, "railed"), (0, "railed"), (None, "flat")])
def test_a_bad_channel_is_named_and_the_nose_comes_back(value, problem):
    recording = stream(1000, [Puff(KNOWN[0], 800, 830, 120)])
    recording.readings[50:700, 2] = recording.readings[50, 2] if value is None else value
    changes = classify(recording)
    assert states(changes) == [*START, "fault", *START, *SNIFF]
    assert changes[2].faults == {"S3": problem}


@pytest.mark.parametrize("value", [np.nan, 4095, 1000])
def test_a_channel_that_is_dead_from_the_start_never_gives_a_label(value):
    recording = stream()
    recording.readings[:, 0] = value
    changes = classify(recording)
    assert not {"detected", "unrecognised"} & set(states(changes))
    assert list(changes[-1].faults) == ["S1"]


def test_a_rail_during_an_exposure_spoils_only_that_exposure():
    recording = stream(600)
    recording.readings[65:85, 1] = 4095
    assert states(classify(recording)) == [*START, "sampling", "fault", "recovering", "clean-air", *SNIFF]


def test_odd_lost_and_wild_readings_and_unused_channels_do_not_matter():
    recording = stream(300)
    recording.readings[::7, 0] = recording.readings[:, -1] = np.nan
    recording.readings[40, 3] = 4000
    trained = msgspec.structs.replace(model(), recipe=msgspec.structs.replace(model().recipe, compensation=None))
    changes = classify(recording, trained=trained)
    assert states(changes) == [*START, "sampling", "clean-air", *SNIFF]


def test_humidity_is_watched_when_the_model_compensates_for_it():
    compensation = Compensation(
        humidity="humidity", temperature="temperature", centre=(45, 22), coefficients=((0, 0, 0),) * 6
    )
    trained = msgspec.structs.replace(
        model(), recipe=msgspec.structs.replace(model().recipe, compensation=compensation)
    )
    recording = stream(200, [])
    recording.readings[50:, -1] = np.nan
    assert classify(recording, trained=trained)[-1].faults == {"humidity": "missing"}


def test_a_hole_in_the_stream_means_a_new_warm_up():
    recording = stream(200)
    kept = (recording.time_s < 63) | (recording.time_s > 150)
    changes = classify(Recording("", recording.time_s[kept], recording.readings[kept]))
    assert states(changes) == [*START, "sampling", *START]


@pytest.mark.parametrize("duration_s, last", [(68, "sampling"), (75, "detected")])
def test_a_stream_that_ends_early_is_judged_only_on_most_of_a_window(duration_s, last):
    assert classify(stream(duration_s))[-1].state == last


def test_a_day_of_clean_air_gives_no_detection_and_takes_no_memory():
    live, changes, sizes = LiveClassifier(model(), NOSE.channels), [], []
    for hour in range(24):
        recording = stream(3600, [], start_s=3600 * hour, seed=hour)
        if hour == 21:
            tracemalloc.start()
        changes += live.add(recording.time_s, recording.readings)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert states(changes) == START
    assert sizes[-1] - sizes[-2] < 20_000


def test_bad_samples_are_refused():
    live = LiveClassifier(model(), NOSE.channels)
    with pytest.raises(InputError, match="8 readings"):
        live.add(0.0, np.ones(3))
    with pytest.raises(InputError, match="time goes back"):
        live.add(np.array([1.0, 0.0]), np.ones((2, 8)))
