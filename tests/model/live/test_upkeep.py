"""Repair, ageing and questions in the live engine, on two simulated noses with unlike physics."""

import msgspec
import numpy as np
import pytest

from calibration.data.exposures import Recording
from enose.model.live.settings import OTHER
from enose.model.live.upkeep import largest_sizes
from tests.rigs.rooms import FIRST_S, NOSES, model_of, play, sniffs

EVERY_S, COUNT = 300, 12


@pytest.fixture(params=NOSES)
def nose(request):
    return NOSES[request.param]


def run(model, nose, gains=1.0, gases=None):
    """Return each smell with its statuses, when each sensor's response is multiplied by its gain."""
    smells = sniffs(nose, 30, EVERY_S, COUNT, gases)
    smelt, air = (nose.stream(FIRST_S + COUNT * EVERY_S, some) for some in (smells, ()))
    readings, gas = smelt.readings.copy(), slice(nose.sensors)
    readings[:, gas] = air.readings[:, gas] * (smelt.readings / air.readings)[:, gas] ** gains
    changes = play(model, nose, Recording("", smelt.time_s, readings))
    return [(smell, [s for s in changes if 0 < s.time - smell.onset_s <= EVERY_S - 1]) for smell in smells]


def outcomes(results):
    return [{status.label == smell.gas for status in statuses if status.label} for smell, statuses in results]


def test_a_sound_nose_needs_no_attention_and_asks_little(nose):
    results = run(model_of(nose), nose)
    assert not any(status.attention for _, statuses in results for status in statuses)
    assert sum(any(status.ask for status in statuses) for _, statuses in results) <= 1


@pytest.mark.parametrize(("gain", "lost"), [(0.1, 4), (0.4, 5)])
def test_the_other_sensors_stand_in_for_one_that_has_lost_its_gain(nose, gain, lost):
    results = run(model_of(nose), nose, np.where(np.arange(nose.sensors) == 1, gain, 1))
    assert outcomes(results).count({True}) >= COUNT - lost and not any(False in each for each in outcomes(results))
    assert results[-1][1][-1].attention[0].startswith(nose.channels[1].name)


def test_a_model_that_decides_on_windows_names_the_sensor_too():
    nose = NOSES["virtual"]
    results = run(msgspec.structs.replace(model_of(nose), live=None), nose, np.where(np.arange(6) == 1, 0.3, 1))
    assert outcomes(results)[-4:] == [{True}] * 4
    assert results[-1][1][-1].attention[0].startswith(nose.channels[1].name)


def test_a_nose_whose_responses_have_moved_asks_once_and_says_what_to_record(nose):
    results = run(model_of(nose), nose, np.resize([0.45, 1.5], nose.sensors))
    assert [any(status.ask for status in statuses) for _, statuses in results].count(True) == 1
    advice = results[-1][1][-1].attention[-1]
    assert "enose recalibrate" in advice and all(gas in advice for gas in nose.gas_names)


def test_each_smell_has_its_own_largest_size_and_a_stranger_has_none():
    classifier = model_of(NOSES["virtual"]).live.classifier
    known, largest = classifier.memory.exemplars, largest_sizes(classifier)
    strongest = [np.exp(known.features[:, known.labels == k, -1].max()) for k in range(len(classifier.classes))]
    assert [largest[name] for name in classifier.classes] == pytest.approx(1.5 * np.array(strongest), rel=0.15)
    one_is_made_up = msgspec.structs.replace(classifier, classes=(OTHER, *classifier.classes[1:]))
    assert largest_sizes(one_is_made_up)[OTHER] == np.inf  # as in C


def test_an_unknown_smell_is_not_repaired_into_a_known_one(nose):
    results = run(model_of(nose, nose.gas_names[:3]), nose, gases=nose.gas_names[3:])
    assert sum(map(bool, outcomes(results))) <= 1
