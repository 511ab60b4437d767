import itertools
from functools import cache

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firmware_bridge.decoder import Decoder
from firmware_bridge.frames import Frame, Note
from firmware_bridge.layout import Layout
from tests.firmware_bridge.decoding import CAPTURES, EXPECTED, decode, frames, gaps, times, values

PROFILES = {
    "tagged_colon_state.txt": Layout(ignore=("ch7", "ch8")),
    "csv_long_heater_steps.txt": Layout(pivot_index="Step", pivot_value="Gas(ohm)"),
    "esp_idf_log.txt": Layout(pattern=r"counts: (\d+)"),
    "mqtt_json_flat.txt": Layout(select={"id": "nose-1"}),
}
every_capture = pytest.mark.parametrize("name", EXPECTED)


def check(name, decoder, events):
    expected, rows = EXPECTED[name], values(events)
    assert (len(rows), rows[0], rows[-1]) == (expected["valid_frames"], expected["first_frame"], expected["last_frame"])
    assert sum(None in row for row in rows) == expected["frames_with_missing"]
    assert sum(lost or 0 for _, lost in gaps(events)) == expected.get("lost_frames", 0)
    assert times(events) == sorted(times(events))
    if name != "semicolon_start_64ch.txt":  # only a profile can name its last two columns
        assert list(decoder.channels) == expected["channels"]


@every_capture
def test_capture_gives_what_is_expected(name):
    expected = EXPECTED[name]
    assert (name in PROFILES) == expected.get("needs_profile", False)
    decoder, events = decode((CAPTURES / name).read_bytes(), PROFILES.get(name))
    check(name, decoder, events)
    assert bool(decoder.layout.clock) == ("time_column" in expected or "heater" in name)
    assert decoder.layout.sequence == expected.get("sequence_column", "")
    assert not decoder.warnings
    if "first_time" in expected:
        assert times(events)[0] == expected["first_time"] / 1000
    if "units" in expected:
        assert [decoder.units.get(channel) for channel in decoder.channels] == expected["units"]
    if "events" in expected:
        seen = itertools.accumulate(isinstance(event, Frame) for event in events)
        notes = [{"after_frame": n, "text": e.text} for n, e in zip(seen, events, strict=True) if isinstance(e, Note)]
        assert notes == expected["events"]


@every_capture
def test_saved_layout_reads_the_same_without_guessing(name):
    data = (CAPTURES / name).read_bytes()
    learnt, _ = decode(data, PROFILES.get(name))
    decoder = Decoder(msgspec.convert(msgspec.to_builtins(learnt.layout), Layout))
    assert decoder.channels == learnt.channels
    check(name, decoder, decoder.feed(data))


@every_capture
@pytest.mark.parametrize("seconds_a_line", [0.001, 0.3, 60])
def test_live_at_any_pace(name, seconds_a_line):
    decoder, events = Decoder(PROFILES.get(name)), []
    for number, line in enumerate((CAPTURES / name).read_bytes().splitlines(keepends=True)):
        if EXPECTED[name]["transport"] == "mqtt":
            topic, _, payload = line.strip().partition(b" ")
            events += decoder.message(topic.decode(), payload, number * seconds_a_line)
        else:
            events += decoder.feed(line, number * seconds_a_line)
    assert frames(events) or seconds_a_line < 1
    check(name, decoder, events + decoder.finish())


@cache
def read_whole(name):
    data = (CAPTURES / name).read_bytes() * 4
    decoder, events = decode(data, PROFILES.get(name))
    return data, repr(events), decoder.skipped


@every_capture
@settings(max_examples=4)
@given(sizes=st.lists(st.integers(1, 300), min_size=1, max_size=8))
def test_any_split_of_the_bytes(name, sizes):
    data, expected, skipped = read_whole(name)
    decoder, events, place = Decoder(PROFILES.get(name)), [], 0
    for size in itertools.cycle(sizes):
        events += decoder.feed(data[place : (place := place + size)])
        if place >= len(data):
            break
    assert repr(events + decoder.finish()) == expected
    assert decoder.skipped == skipped


@pytest.mark.parametrize(
    ("name", "count", "width", "warned"),
    [
        ("tagged_colon_state.txt", 21, 9, False),
        ("csv_long_heater_steps.txt", 2, 13, False),
        ("esp_idf_log.txt", 15, 2, True),
        ("mqtt_json_flat.txt", 20, 4, False),
    ],
)
def test_without_the_profile_it_needs(name, count, width, warned):
    decoder, events = decode((CAPTURES / name).read_bytes())
    assert (len(frames(events)), len(decoder.channels), bool(decoder.warnings)) == (count, width, warned)
