from unittest.mock import patch

import pytest

from enose.acquire.events import Gap, Samples
from enose.errors import InputError
from enose.gateway.noses import Noses
from enose.model.contract import Engine
from enose.model.live.engine import LiveClassifier
from tests.model.streams import NOSE, PUFFS, model, stream


def live_noses():
    noses = Noses(model(), print)
    noses.start_clock(0.0)
    return noses


def samples(start, stop, device="", channels=NOSE.channels):
    recording = stream(100, [])
    time_s = recording.time_s[start:stop]
    return Samples(device, channels, time_s, recording.readings[start:stop, : len(channels)], time_s)


def test_a_silent_nose_is_a_fault_and_warms_up_again():
    noses = live_noses()
    for second in range(30):
        noses.add(samples(second, second + 1, "a"), second)
        noses.add(samples(second, second + 1, "b"), second)
    assert noses.check_silence(33) == []
    noses.add(samples(30, 35, "b"), 34)
    (fault,) = noses.check_silence(35)
    assert (fault.nose, fault.state, fault.faults["S1"]) == ("a", "fault", "silent")
    assert noses.check_silence(36) == []
    assert [status.state for status in noses.add(samples(30, 60, "a"), 37)] == ["warming-up", "clean-air"]


def test_a_model_with_no_baseline_does_not_claim_to_take_the_air_as_clean():
    recording = stream()
    lasting = slice(0, int(PUFFS[0].end_s))
    time_s = recording.time_s[lasting]
    with_baseline, without = Noses(model(), print), Noses(model(), print)
    for noses in (with_baseline, without):
        assert noses.add(Samples("", NOSE.channels, time_s, recording.readings[lasting], time_s))[-1].label
    assert [status.state for status in with_baseline.mark_clean_air(None)] == ["clean-air"]
    no_baseline = patch.object(LiveClassifier, "mark_clean_air", Engine.mark_clean_air)
    with no_baseline, pytest.raises(InputError, match="no baseline"):
        without.mark_clean_air(None)


def test_a_replay_that_never_warms_up_says_why():
    noses = Noses(model(), (notes := []).append)
    noses.add(samples(0, 5))
    assert noses.finish() == [] and "ended in warm-up" in notes[0]


def test_a_slow_nose_stops_being_called_silent():
    noses, faults = live_noses(), []
    for minute in range(12):
        noses.add(samples(minute, minute + 1), 60 * minute)
        faults.append(bool(noses.check_silence(60 * minute + 59)))
    assert not any(faults[4:])


def test_a_source_that_never_speaks_is_a_fault_and_one_of_strangers_an_error():
    noses = live_noses()
    assert [status.detail for now_s in (1, 60, 61) for status in noses.check_silence(now_s)] == ["no frames arrive"]
    noses.add(samples(0, 5, "stranger", NOSE.channels[:2]), 62)
    assert noses.check_silence(63) == []
    with pytest.raises(InputError, match="needs S3"):
        noses.check_silence(90)


@pytest.mark.parametrize("reason, states", [("reset", ["warming-up"]), ("sequence", [])])
def test_only_a_reset_interrupts_a_nose(reason, states):
    noses = Noses(model(), print)
    noses.add(samples(0, 30))
    noses.interrupt(Gap("", reason))
    assert [status.state for status in noses.add(samples(31, 33))] == states


def test_one_nose_that_loses_a_channel_is_a_fault_and_the_others_go_on():
    noses = live_noses()
    for name in "ab":
        noses.add(samples(0, 30, name))
    (fault,) = noses.add(samples(30, 35, "a", NOSE.channels[:2]))
    assert (fault.nose, fault.state) == ("a", "fault") and "needs S3" in fault.attention[0]
    assert noses.add(samples(30, 35, "b")) == [] and list(noses.passed_over) == ["a"]
