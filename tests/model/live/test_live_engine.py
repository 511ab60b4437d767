import tracemalloc
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from calibration.data.exposures import Recording
from calibration.features.compensation import Compensation
from calibration.features.running import in_ticks, smell_features
from calibration.features.tracking_fit import Trace
from enose.errors import InputError
from enose.model.decision.classifier import Classifier
from enose.model.learning.live_smells import evidence_ticks
from enose.model.learning.training import train
from enose.model.live.engine import LiveClassifier
from enose.model.live.ticks import TickEngine
from enose.simulate.nose import Puff
from tests.model.streams import KNOWN, NOSE, PUFFS, model, stream

START = ["warming-up", "clean-air"]
SNIFF = ["sampling", "detected", "recovering", "clean-air"]


def classify(recording, channels=NOSE.channels, trained=None):
    live = LiveClassifier(trained or model(), channels)
    return live.add(recording.time_s, recording.readings) + live.finish()


def states(changes):
    return [state for state, _ in groupby(status.state for status in changes)]


def labels(changes):
    return [label for label, _ in groupby(status.label for status in changes) if label]


@pytest.mark.parametrize("rate_hz", [0.5, 1, 4, 10])
def test_each_exposure_gets_one_right_label_at_any_rate(rate_hz):
    changes = classify(stream(1200, rate_hz=rate_hz))
    assert [state for state in states(changes) if state != "clean-air"] == ["warming-up", *SNIFF[:-1] * 3]
    assert changes[-1].state == "clean-air"
    assert labels(changes) == [puff.gas for puff in PUFFS]
    assert all((s.label is None) == (s.confidence is None) == (s.state != "detected") for s in changes)


def test_a_model_of_recordings_that_begin_at_the_onset_works_live():
    trained = train(NOSE.dataset(60, 4, gases=KNOWN, baseline_s=0), window_s=15)
    assert labels(classify(stream(), trained=trained)) == [puff.gas for puff in PUFFS]


def test_live_features_are_those_of_training(monkeypatch):
    trained, seen, decide = model(), [], Classifier.decide
    monkeypatch.setattr(Classifier, "decide", lambda self, features: seen.append(features) or decide(self, features))
    exposure = NOSE.dataset(1, 1, gases=KNOWN, seed=5).exposures[0]
    classify(exposure.recording)
    levels = trained.recipe.levels(NOSE.channels)(exposure.recording.readings)
    trace = Trace.of(exposure, levels, trained.live.tick_s, trained.recipe.baseline_s)
    expected = smell_features(evidence_ticks(trace, trained.live.air).drive)
    assert np.array(seen[:3]) == pytest.approx(expected[:3], abs=0.02)


@given(st.lists(st.floats(0, 3), min_size=1, max_size=40), st.floats(0.1, 5))
def test_ticks_of_a_stream_are_those_of_a_recording(steps_s, tick_s):
    class Collector(TickEngine):
        def _tick(self, time_s, levels):
            seen.append((time_s, *levels))
            return []

        def _report_clean_air(self):
            pass

    seen, time_s, readings = [], np.cumsum(steps_s), stream(len(steps_s), []).readings
    onset, live = replace(model().onset, flat_s=(1e6,) * 6), replace(model().live, tick_s=tick_s)
    Collector(model().recipe, onset, live, NOSE.channels).add(time_s, readings)
    expected = in_ticks(time_s, model().recipe.levels(NOSE.channels)(readings), tick_s)
    assert np.array(seen) == pytest.approx(np.column_stack(expected))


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


@pytest.mark.parametrize("value", [np.nan, 1000])
def test_each_status_comes_with_its_own_sample_though_the_caller_reuses_its_buffer(value):
    recording = stream(900, PUFFS[:1], rate_hz=10)
    recording.readings[2003:, 2] = value
    live, buffer, changes = LiveClassifier(model(), NOSE.channels), np.empty(len(NOSE.channels)), []
    for time_s, buffer[:] in zip(recording.time_s, recording.readings, strict=True):
        changes += (new := live.add(time_s, buffer))
        assert all(status.time == time_s for status in new)
    assert changes == classify(recording)
    assert changes[-1].state == "fault"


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
    recording = stream(1300, [Puff(KNOWN[0], 800, 830, 120)])
    recording.readings[50:700, 2] = recording.readings[50, 2] if value is None else value
    changes = classify(recording)
    assert states(changes) == [*START, "fault", *START, *SNIFF]
    assert changes[2].faults == {"S3": problem}


@pytest.mark.parametrize("value", [np.nan, 4095, 1000])
def test_a_channel_that_is_dead_from_the_start_never_gives_a_label(value):
    recording = stream()
    recording.readings[:, 0] = value
    changes = classify(recording)
    assert not labels(changes)
    assert list(changes[-1].faults) == ["S1"]


def test_a_rail_during_an_exposure_spoils_only_that_exposure():
    recording = stream(600)
    recording.readings[61:95, 1] = 4095
    changes = classify(recording)
    assert "fault" in states(changes) and labels(changes) == [PUFFS[1].gas]


def test_odd_lost_and_wild_readings_and_unused_channels_do_not_matter():
    recording = stream(100)
    recording.readings[::7, 0] = recording.readings[:, -1] = np.nan
    recording.readings[30, 3] = 4000
    changes = classify(recording, trained=replace(model(), recipe=replace(model().recipe, compensation=None)))
    assert labels(changes) == [PUFFS[0].gas] and not {"unrecognised", "fault"} & set(states(changes))
    assert [s.state for s in changes if s.time < 60][-1] == "clean-air"


def test_humidity_is_watched_when_the_model_compensates_for_it():
    compensation = Compensation(
        humidity="humidity", temperature="temperature", centre=(45, 22), coefficients=((0, 0, 0),) * 6
    )
    trained = replace(model(), recipe=replace(model().recipe, compensation=compensation))
    recording = stream(200, [])
    recording.readings[50:, -1] = np.nan
    assert classify(recording, trained=trained)[-1].faults == {"humidity": "missing"}


@pytest.mark.parametrize("duration_s, last", [(68, "sampling"), (75, "detected")])
def test_a_window_is_judged_at_the_end_of_a_stream_only_if_it_is_nearly_full(duration_s, last):
    assert classify(stream(duration_s), trained=replace(model(), live=None))[-1].state == last


def test_memory_does_not_grow():
    live, sizes = LiveClassifier(model(), NOSE.channels), []
    tracemalloc.start()
    for part in range(3):
        recording = stream(900, [Puff(KNOWN[0], 900 * part + 50, 900 * part + 80, 100)], start_s=900 * part)
        live.add(recording.time_s, recording.readings)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[-2] < 10_000


def test_bad_samples_are_refused():
    live = LiveClassifier(model(), NOSE.channels)
    with pytest.raises(InputError, match="8 readings"):
        live.add(0.0, np.ones(3))
    with pytest.raises(InputError, match="time goes back"):
        live.add(np.array([1.0, 0.0]), np.ones((2, 8)))
