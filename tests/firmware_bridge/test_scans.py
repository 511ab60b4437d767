"""Rows of heater steps, gathered into scans."""

import json
import math
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firmware_bridge.decoder import Decoder
from firmware_bridge.errors import LayoutError
from firmware_bridge.frames import Frame, Gap
from firmware_bridge.layout import Layout
from tests.rigs import bosch
from tests.rigs.bosch import SLOW, STANDARD, as_bytes

CLIMATE = ("temperature", "humidity", "pressure")


def decode(lines, layout=None, live=False):
    decoder = Decoder(layout)
    reads = [(as_bytes([line]), n / 5) for n, line in enumerate(lines)] if live else [(as_bytes(lines), None)]
    events = [event for read in reads for event in decoder.feed(*read)] + decoder.finish()
    return decoder, [e for e in events if isinstance(e, Frame)], [e for e in events if isinstance(e, Gap)]


def naive_scans(rows, sensors):
    """Whenever every sensor has ended a scan since the last frame, the latest scan of each."""
    under_way, ended, frames = {}, {}, []
    for row in rows:
        under_way.setdefault(row.sensor, []).append(row.ohm)
        if row.step == 9:
            ended[row.sensor] = under_way.pop(row.sensor)
            if len(ended) == sensors:
                frames.append((row.ms / 1000, [ohm for sensor in range(sensors) for ohm in ended.pop(sensor)]))
    return frames


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    ("sketch", "profiles"),
    [
        (bosch.parallel_mode, [STANDARD]),
        (bosch.bsec, [SLOW]),
        (bosch.bsec, [STANDARD] * 8),
        (bosch.dev_kit, [STANDARD, SLOW, STANDARD]),
    ],
)
def test_boschs_examples_need_no_settings(sketch, profiles, live):
    rows = bosch.rows(["air"], profiles)
    decoder, frames, gaps = decode(sketch(rows), live=live)
    assert [(pytest.approx(f.time_s), list(f.values[:-3])) for f in frames] == naive_scans(rows, len(profiles))
    last = "step9" if len(profiles) == 1 else f"sensor{len(profiles) - 1}_step9"
    assert decoder.channels[-4:] == (last, *CLIMATE) and frames[0].values[-3:-1] == (25.5, 40.5)
    described = decoder.described[last]
    assert described["unit"] == "ohm" and not gaps
    assert described["heater"]["durations_s"][1:] == pytest.approx([0.14 * n for _, n in profiles[-1][1:]], abs=0.11)
    assert decode(sketch(rows), decoder.layout, live)[1] == frames


@cache
def printed(sketch, sensors):
    rows = bosch.rows(["air"], [STANDARD] * sensors, each_s=200)
    return sketch(rows), [ohms for _, ohms in naive_scans(rows, sensors)]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from([(bosch.parallel_mode, 1), (bosch.dev_kit, 2), (bosch.bsec, 2)]), st.integers(1, 150))
def test_joining_anywhere_gives_only_whole_scans(kind, start):
    lines, whole = printed(*kind)
    frames = decode(lines[start:])[1]
    assert len(frames) >= 2 and [list(f.values[:-3]) for f in frames][1:] == whole[1 - len(frames) :]
    assert not any(map(math.isnan, frames[0].values))


@pytest.mark.parametrize("lost", [23, 29, 20])
def test_a_lost_row_is_a_missing_reading_and_shifts_nothing(lost):
    rows = bosch.rows(["air"])
    frames = decode(bosch.parallel_mode(rows[:lost] + rows[lost + 1 :]))[1]
    expected = [math.nan if n == lost else row.ohm for n, row in enumerate(rows)]
    assert [value for frame in frames for value in frame.values[:10]] == pytest.approx(expected, nan_ok=True)


def test_the_others_go_on_when_a_sensor_dies_and_it_may_come_back():
    rows = bosch.rows(["air"], [STANDARD] * 2, each_s=900)
    frames = decode(bosch.dev_kit([row for row in rows if not (row.sensor and 30e3 < row.ms < 700e3)]))[1]
    dead = [frame for frame in frames if all(map(math.isnan, frame.values[10:20]))]
    assert len(dead) > 25 and not any(math.isnan(v) for f in (*frames[:2], *frames[-10:]) for v in f.values)


def test_after_a_reset_the_profile_is_measured_again():
    decoder, frames, gaps = decode(
        bosch.parallel_mode(bosch.rows(["air"])[:45]) + bosch.parallel_mode(bosch.rows(["air"], [SLOW]))
    )
    assert len(frames) == 4 + 4 and "reset" in [gap.reason for gap in gaps]
    assert decoder.described["step0"]["heater"]["durations_s"][2] == pytest.approx(22 * 0.14, abs=0.11)


def test_sensors_in_turn_without_heater_steps_are_one_array():
    lines = [
        line
        for n in range(40)
        for line in (
            "BSEC outputs:",
            f"\tSensor num = {n % 4}",
            f"\tTime stamp = {310 + n // 4 * 3000 + n % 4 * 20}",
            f"\tIAQ = {50 + n % 7}.25",
            f"\tGas resistance = {1000 + n}.50",
        )
    ]
    decoder, frames, gaps = decode(lines)
    assert decoder.channels == ("sensor0", "sensor1", "sensor2", "sensor3") and not gaps
    assert [frame.values[1] for frame in frames] == [1001.5 + 4 * n for n in range(10)]
    assert frames[1].time_s - frames[0].time_s == pytest.approx(3) and "heater" not in decoder.described["sensor0"]


@pytest.mark.parametrize("states", [("HIGH", "LOW"), (5, 1.4)])
def test_an_mq7_gives_the_last_reading_of_each_heater_phase(states):
    def line(second):
        reading = {"time_s": second, "heater": states[second % 150 >= 60], "MQ7": 300 + second * 7 % 150}
        return json.dumps(reading | {"MQ9": 600 - second * 7 % 150})

    decoder, frames, _ = decode(map(line, range(20, 800)), Layout(scan_step="heater"))
    assert decoder.channels == ("MQ7_step0", "MQ7_step1", "MQ9_step0", "MQ9_step1") and len(frames) >= 4
    durations_s = decoder.described["MQ9_step1"]["heater"]["durations_s"]
    ends = {60: 300 + 59 * 7 % 150, 90: 300 + 149 * 7 % 150}
    assert sorted(durations_s) == [60, 90]
    assert {frame.values[:2] for frame in frames} == {tuple(ends[duration_s] for duration_s in durations_s)}


@pytest.mark.parametrize("step", [lambda n: n, lambda n: n // 20 % 3], ids=["counter", "phase"])
def test_other_columns_called_step_make_no_scans(step):
    lines = ["step,MQ2,MQ3", *(f"{step(n)},{300 + n * 37 % 101},{500 + n * 53 % 103}" for n in range(100))]
    decoder, frames, _ = decode(lines, live=True)
    assert (decoder.channels, len(frames)) == (("MQ2", "MQ3"), 100)


def test_a_heater_that_never_steps_gives_a_frame_for_each_row():
    decoder, frames, _ = decode(["heater step,MQ7", *(f"1,{300 + n * 37 % 101}" for n in range(50))])
    assert (decoder.channels, len(frames)) == (("MQ7",), 50)


def test_a_step_that_never_comes_round_is_refused():
    lines = ["heater step,MQ2,MQ3", *(f"{n},{300 + n * 37 % 101},{500 + n * 53 % 103}" for n in range(400))]
    with pytest.raises(LayoutError, match="no heater scans"):
        decode(lines)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(("status", "step"), [("0xa0", "Profile index"), ("0xa0", ""), ("0xb0", "")])
def test_the_examples_of_boschs_c_library_need_no_settings(status, step, live):
    rows = bosch.rows(["air"])
    header = "Sample, TimeStamp(ms), Temperature(deg C), Pressure(Pa), Humidity(%), Gas resistance(ohm), Status, "
    lines = [f"{n}, {r.ms}, 25.50, 100300.00, 40.50, {r.ohm}, {status}, {r.step}, {n}" for n, r in enumerate(rows)]
    frames = decode([f"{header}{step}, Measurement index"] * bool(step) + lines, live=live)[1]
    assert [(pytest.approx(f.time_s), list(f.values[:-3])) for f in frames] == naive_scans(rows, 1)


def test_the_number_of_a_profile_is_no_step():
    lines = [f"{r.ms},2,{r.step},{r.ohm}" for r in bosch.rows(["air"])]
    assert decode(["time_ms,profile index,gas index,gas resistance", *lines])[0].layout.scan_step == "gas index"


def test_text_between_the_rows_of_a_long_scan_is_no_change_of_layout():
    rows = bosch.rows(["air"], [STANDARD] * 8)
    lines = [each for line in bosch.bsec(rows) for each in [line] * (1 + line.startswith("BSEC outputs"))]
    decoder, frames, _ = decode(lines)
    assert (len(frames), decoder.warnings) == (len(naive_scans(rows, 8)), [])


@pytest.mark.parametrize(("layout", "warned"), [(None, True), (Layout(ignore=("heater_pwm",)), False)])
def test_a_heater_column_that_makes_no_scans_is_asked_about(layout, warned):
    decoder = decode(["heater_pwm,MQ7", *(f"255,{300 + n % 3}" for n in range(40))], layout)[0]
    assert any('scan_step = "heater_pwm"' in warning for warning in decoder.warnings) == warned
