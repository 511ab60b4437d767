"""The live engine in a room, on two simulated noses with unlike physics."""

import math
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from calibration.data.exposures import Recording
from tests.rigs.langmuir import DAY_S, Smell
from tests.rigs.rooms import NOSES, at_each_second, model_of, play, score_lasting, score_sniffs, sniffs, twin


@pytest.fixture(params=NOSES)
def nose(request):
    return NOSES[request.param]


@pytest.fixture(params=["ticks", "format 1"])
def model(request, nose):
    return model_of(nose) if request.param == "ticks" else msgspec.structs.replace(model_of(nose), live=None)


def lasting(nose, onset_s=100, end_s=math.inf, duration_s=900):
    return nose.stream(duration_s, [Smell(nose.gas_names[0], onset_s, end_s)])


def part(recording, first_s, last_s=math.inf):
    rows = (recording.time_s >= first_s) & (recording.time_s < last_s)
    return recording.time_s[rows], recording.readings[rows]


def said(changes, first_s, last_s):
    return {status.label or status.state for status in at_each_second(changes, first_s, last_s)}


@pytest.mark.parametrize("length_s, every_s", [(30, 300), (8, 200), (30, 60), (8, 60)])
def test_short_long_and_overlapping_sniffs_get_their_label_early(nose, length_s, every_s):
    counts, delays_s = score_sniffs(model_of(nose), nose, length_s, every_s, 12)
    assert counts["right"] >= 11 and not counts["wrong"]
    assert np.median(delays_s) < 8


@pytest.mark.parametrize("ramp_s", [0, 600, 3600])
def test_a_smell_that_stays_or_builds_keeps_its_label(nose, ramp_s):
    right, clean_s = score_lasting(model_of(nose), nose, nose.gas_names[1], ramp_s, 600)
    assert right >= 0.95 and clean_s == 0


@pytest.mark.parametrize("ramp_s", [0, 600])
def test_a_model_of_format_1_never_calls_a_smell_clean_air(nose, ramp_s):
    old = msgspec.structs.replace(model_of(nose), live=None)
    assert score_lasting(old, nose, nose.gas_names[1], ramp_s, 900)[1] == 0


def test_the_verdict_changes_with_the_smell(nose):
    first, second = nose.gas_names[:2]
    changes = play(model_of(nose), nose, nose.stream(900, [Smell(first, 100, 400), Smell(second, 400, 900)]))
    assert said(changes, 110, 400) == {first} and said(changes, 500, 900) == {second}
    assert {status.label for status in changes} == {None, first, second}


def test_intensity_and_ppm_follow_the_dose(nose):
    smells = sniffs(nose, 30, 500, 8)
    changes = play(model_of(nose), nose, nose.stream(4100, smells))
    last = [at_each_second(changes, s.onset_s + 25, s.onset_s + 26)[0] for s in smells]
    errors = [abs(math.log(status.ppm / 100 / s.dose)) for status, s in zip(last, smells, strict=True) if status.ppm]
    assert len(errors) >= 6 and np.median(errors) < 0.2
    assert all(0.4 < status.intensity < 2 for status in last)


@pytest.mark.parametrize("outage", ["lost frames", "reset", "silence"])
def test_a_smell_outlives_an_outage(nose, model, outage):
    recording, live = lasting(nose), model.start(nose.channels)
    changes = live.add(*part(recording, 0, 200))
    changes += {"lost frames": list, "reset": lambda: live.restart() or [], "silence": live.silence}[outage]()
    changes += live.add(*part(recording, 215))
    assert "clean-air" not in said(changes, 110, 900) and said(changes, 400, 900) == {nose.gas_names[0]}


def test_cold_heaters_after_a_reset_are_no_smell(nose, model):
    recording, live = nose.stream(900), model.start(nose.channels)
    changes = live.add(*part(recording, 0, 200))
    live.restart()
    time_s, readings = part(recording, 200)
    readings[:, : nose.sensors] *= 1 + 0.8 * np.exp((200 - time_s) / 60)[:, None]
    changes += live.add(time_s, readings)
    assert [status.state for status in changes] == ["warming-up", "clean-air"] * 2


def test_a_start_in_a_smell_is_not_clean_air_until_the_smell_has_gone(nose, model):
    recording = nose.stream(2600, [Smell(nose.gas_names[0], 0, 900), Smell(nose.gas_names[1], 2500, 2530)])
    changes = model.start(nose.channels).add(*part(recording, 300))
    assert said(changes, 301, 900) <= {"warming-up", "unrecognised", "sampling", "recovering"}
    assert "since the start" in at_each_second(changes, 890, 891)[0].attention[-1]
    assert said(changes, 2400, 2500) == {"clean-air"} and not at_each_second(changes, 2400, 2401)[0].attention
    assert {status.label for status in changes} == {None, nose.gas_names[1]}


def test_the_user_can_say_that_a_lasting_change_is_clean_air(nose, model):
    recording, live = nose.stream(5000), model.start(nose.channels)
    recording.readings[recording.time_s > 100, : nose.sensors : 2] *= 1.6
    changes = live.add(*part(recording, 0, 4000))
    assert said(changes, 200, 4000) == {"unrecognised"} and "over an hour" in changes[-1].attention[-1]
    assert [status.state for status in live.mark_clean_air() + live.add(*part(recording, 4000))] == ["clean-air"]


def test_a_week_of_weather_raises_no_alarm(nose, model):
    changes = play(model, nose, nose.stream(7 * DAY_S, rate_hz=1 / 60))
    assert [status.state for status in changes] == ["warming-up", "clean-air"]


def test_a_smell_that_builds_over_half_a_day_is_not_clean_air_until_it_has_gone(nose):
    smell = Smell(nose.gas_names[1], 3600, 20 * 3600, 1.5, 12 * 3600)
    changes = play(model_of(nose), nose, nose.stream(DAY_S, [smell], rate_hz=1 / 60))
    standing = at_each_second(changes, 13 * 3600, 20 * 3600)[::600]
    assert {status.label or status.state for status in standing} <= {smell.gas, "unrecognised"}
    assert changes[-1].state == "clean-air" and {status.label for status in changes} <= {None, smell.gas}


def test_a_spell_of_cleaner_air_leaves_no_smell_behind(nose, model):
    recording = nose.stream(1800)
    spell = np.interp(recording.time_s, [100, 400, 700, 760], [1, 0.8, 0.8, 1])
    recording.readings[:, : nose.sensors] *= spell[:, None]
    changes = play(model, nose, recording)
    assert said(changes, 1000, 1800) == {"clean-air"} and not any(status.label for status in changes)


def test_a_new_model_takes_over_in_the_middle_of_a_smell(nose):
    recording, model = lasting(nose), model_of(nose)
    old, new = model.start(nose.channels), model.start(nose.channels)
    old.add(*part(recording, 0, 400))
    new.take_over(old)
    assert said(new.add(*part(recording, 400)), 420, 900) == {nose.gas_names[0]}


def test_an_unknown_smell_gets_no_label(nose):
    counts, _ = score_sniffs(model_of(nose, nose.gas_names[:3]), nose, 30, 200, 10, nose.gas_names[3:])
    assert counts["unlabelled"] >= 9


def test_an_unknown_smell_that_saturates_the_sensors_gets_no_label():
    nose = NOSES["virtual"]
    changes = play(model_of(nose, nose.gas_names[:3]), nose, nose.stream(400, [Smell(nose.gas_names[3], 100, 400, 30)]))
    assert changes[-1].state == "unrecognised" and not any(status.label for status in changes)


def edited_sniffs(model, nose, edit):
    smells = sniffs(nose, 30, 300, 8)
    recording = nose.stream(2500, smells)
    changes = play(model, nose, Recording("", recording.time_s, edit(recording.readings)))
    truth = [smells[int((status.time - 100) // 300)].gas for status in changes if status.label]
    assert [status.label for status in changes if status.label] == truth
    return changes


def test_a_twin_board_is_noticed_and_gives_no_wrong_label_or_ppm(nose, model):
    changes = edited_sniffs(model, twin(nose), lambda readings: readings)
    assert "recalibrate" in changes[-1].attention[0] and not any(status.ppm for status in changes)


@pytest.mark.parametrize("factor", [1 / 4, 5 / 4096])
def test_another_scale_is_a_fault(nose, model, factor):
    scale = np.where([channel.role == "gas" for channel in nose.channels], factor, 1)
    changes = edited_sniffs(model, nose, lambda readings: readings * scale)
    assert {status.state for status in changes} <= {"warming-up", "fault"} and "scale" in changes[-1].attention[0]


def test_swapped_sensors_are_named(nose, model):
    order, clean = np.arange(len(nose.channels)), nose.stream(10).readings[0, : nose.sensors]
    pair = sorted([clean.argmin(), clean.argmax()])
    order[pair] = order[pair[::-1]]
    changes = edited_sniffs(model, nose, lambda readings: readings[:, order])
    assert not any(status.label for status in changes) and "recalibrate" in changes[-1].attention[0]
    if not nose.channels[0].circuit:  # with unlike load resistors, the resistances are not exchanged
        assert "{} and {} look swapped".format(*(nose.channels[k].name for k in pair)) in changes[-1].attention[0]


def test_a_dead_sensor_that_still_has_noise_is_named(nose, model):
    def kill(readings):
        readings[:, 1] = nose.stream(2500).readings[:, 1]
        return readings

    changes, name = edited_sniffs(model, nose, kill), nose.channels[1].name
    assert name in changes[-1].attention[0]


def test_ordinary_drift_is_no_fault(nose):
    aged = replace(nose.stream(2500, sniffs(nose, 30, 300, 8)))
    aged.readings[:, : nose.sensors] *= 0.85
    changes = play(model_of(nose), nose, aged)
    assert "fault" not in {status.state for status in changes} and any(status.label for status in changes)
