"""Damage, resets and limits: what is dropped is counted, and every hole is marked."""

import random
import tracemalloc

import msgspec
import pytest

from firmware_bridge.decoder import Decoder
from firmware_bridge.errors import LayoutError
from firmware_bridge.frames import Note
from firmware_bridge.layout import Layout
from firmware_bridge.limits import MAX_COLUMNS, MAX_JSON_DEPTH, MAX_LINE_BYTES
from tests.firmware_bridge.decoding import decode, frames, gaps, times, values
from tests.support import public_data

PLAIN = Layout(family="delimited", separator=",", columns=("a", "b"))
TIMED = Layout(family="delimited", separator=",", columns=("t", "a"), clock="t", clock_unit="ms")
COUNTED = Layout(family="delimited", separator=",", columns=("n", "a"), sequence="n")
BLOCK = Layout(family="block", columns=("a", "b", "c"))
JSON = Layout(family="json", columns=("a", "b"))


def test_what_precedes_the_first_newline_of_a_connection_is_no_frame():
    decoder = Decoder(PLAIN)
    decoder.join()
    events = decoder.feed(b"12,455\n311,455\n312,4", 0.0)
    decoder.interrupt("unplugged")
    decoder.join()
    events += decoder.feed(b"3,457\n314,458\n", 9.0)
    assert (values(events), times(events)) == ([[311, 455], [314, 458]], [0, 9])
    assert (gaps(events), decoder.skipped) == ([("unplugged", None)], {"cut": 3})


def test_a_loss_while_learning_keeps_its_place():
    decoder = Decoder()
    decoder.feed(b"311,455\n310,455\n")
    decoder.interrupt("unplugged")
    decoder.feed(b"311,454\n")
    assert [type(event).__name__ for event in decoder.finish()] == ["Frame", "Frame", "Gap", "Frame"]


@pytest.mark.parametrize(
    "bad", [b"1,\xff2", b"1,2\x00", b"1,2,3", b"1", b"1,2x", b"1,2.5.5", b"1,2.", b"1,2 3", b"1,1_0"]
)
def test_damaged_line_is_skipped_and_marked(bad):
    decoder, events = decode(b"1,2\n" * 300 + bad + b"\n" + b"1,2\n" * 300, PLAIN)
    assert (values(events), gaps(events), decoder.skipped.total()) == ([[1, 2]] * 600, [("damaged", None)], 1)


@pytest.mark.parametrize("ending", [b"\n", b"\r", b"\r\n", b"\n\r", b"\r\r\n"])
def test_line_endings(ending):
    assert values(decode(b"1,2" + ending + b"3,4" + ending, PLAIN)[1]) == [[1, 2], [3, 4]]


def test_latin_degree_sign_is_not_noise():
    decoder, events = decode(b"MQ3: 311, T: 22.5 \xb0C\n" * 3)
    assert (values(events), decoder.units) == ([[311, 22.5]] * 3, {"T": "°C"})


@pytest.mark.parametrize("wrap", [2**16, 2**30, 2**32])
def test_clock_wrap_is_no_gap(wrap):
    _, events = decode([f"{(wrap - 500 + 100 * n) % wrap},7" for n in range(12)], TIMED)
    assert [time_s - times(events)[0] for time_s in times(events)] == pytest.approx([n / 10 for n in range(12)])
    assert not gaps(events)


def test_time_of_day_runs_through_midnight():
    _, events = decode([f"{time},311,455" for time in ("23:59:58", "23:59:59", "00:00:00", "00:00:01")])
    assert (times(events), gaps(events)) == ([86398, 86399, 86400, 86401], [])


def test_reset_is_a_gap_and_time_goes_on():
    lines = [b"%d,7\n" % tick for tick in (5000, 5100, 5200, 3, 103)]
    _, events = decode(b"".join(lines), TIMED)
    assert (times(events), gaps(events)) == (pytest.approx([5, 5.1, 5.2, 5.3, 5.4]), [("reset", None)])
    live = Decoder(TIMED)
    events = [event for line, now in zip(lines, (0, 0.1, 0.2, 2.2, 2.3), strict=True) for event in live.feed(line, now)]
    assert times(events) == pytest.approx([5, 5.1, 5.2, 7.2, 7.3])


@pytest.mark.parametrize("garbled", [90_600, 909_000_600])
def test_one_garbled_clock_reading_does_not_move_the_rest(garbled):
    decoder, ticks = Decoder(TIMED), [garbled if n == 6 else 9_000_000 + 100 * n for n in range(10)]
    events = [event for n, tick in enumerate(ticks) for event in decoder.feed(b"%d,7\n" % tick, n / 10)]
    assert times(events) == pytest.approx([9000 + n / 10 for n in range(10)], abs=1e-6)
    assert len(gaps(events)) == 1


def test_a_device_whose_header_is_like_a_recordings_keeps_its_settings():
    assert decode(["time_s,a,b", "0,1,2", "1,1,2"], Layout(ignore=("b",)))[0].channels == ("a",)


def test_clock_shows_a_missing_frame_and_follows_a_new_rate():
    assert gaps(decode([f"{100 * n},7" for n in range(30) if n != 20], TIMED)[1]) == [("clock", None)]
    slower = [100 * n for n in range(30)] + [2900 + 1000 * n for n in range(1, 200)]
    assert len(gaps(decode([f"{tick},7" for tick in slower], TIMED)[1])) < 10


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((254, 255, 0, 1), []),
        ((65534, 65535, 1, 2), [("sequence", 1)]),
        ((5, 6, 10, 11), [("sequence", 3)]),
        ((700, 701, 0, 1), [("reset", None)]),
    ],
)
def test_counter(counts, expected):
    _, events = decode([f"{count},7" for count in counts], COUNTED, rate_hz=2)
    assert gaps(events) == expected
    assert times(events)[-1] == (3 + sum(lost or 0 for _, lost in expected)) / 2


def test_time_is_clock_then_rate_then_arrival():
    def timed(layout, rate_hz, arrivals_s):
        decoder = Decoder(layout, rate_hz=rate_hz)
        events = [event for n, now in enumerate(arrivals_s) for event in decoder.feed(b"%d000,7\n" % (3 * n), now)]
        return decoder.time_base, times(events)

    assert timed(TIMED, 4, (50, 57)) == ("clock", [0, 3])
    assert timed(PLAIN, 4, (50, 57)) == ("rate", [0, 0.25])
    assert timed(PLAIN, None, (50, 57, 20, 21)) == ("arrival", [50, 57, 57, 58])
    assert timed(PLAIN, None, (None, None)) == ("assumed", [0, 1])


def test_blocks_are_never_made_of_two_rounds():
    lines = ["a: 1", "b: 1", "a: 2", "b: 2", "c: 2", "a: 3", "c: 3", "b: 4", "c: 4", "a: 5", "b: nan", "c: 5"]
    assert values(decode(lines, BLOCK)[1]) == [[2, 2, 2], [5, None, 5]]


def test_a_dead_sensor_does_not_silence_the_rest():
    assert values(decode(["a: 1", "Read failed", "c: 3"] * 6, BLOCK)[1])[0] == [1, None, 3]
    assert values(decode(["a=1,b=2"] * 6, Layout(family="pairs", columns=("a", "b", "c")))[1]) == [[1, 2, None]] * 6


def play_rounds(orders, timed):
    """Each sensor sends the number of the round."""
    decoder = Decoder(Layout(family="topics", topic="nose/+", columns=("a", "b", "c")))
    return [
        event
        for n, order in enumerate(orders)
        for place, name in enumerate(order)
        for event in decoder.message(f"nose/{name}", b"%d" % n, 10 * n + place / 100 if timed else None)
    ]


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("short", ["bc", "c", "ac", "ab", "a", "b"])
@pytest.mark.parametrize("when", [0, 1, 4])
def test_lost_messages_never_join_two_rounds(timed, short, when):
    events = play_rounds([short if n == when else "abc" for n in range(9)], timed)
    assert values(events) == [[n] * 3 for n in range(9) if n != when]
    assert gaps(events) == [("damaged", None)] * bool(when)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("order", ["acb", "bac", "bca", "cab", "cba"])
def test_a_round_out_of_order_is_a_frame(timed, order):
    assert values(play_rounds(["abc", "abc", order, "abc"], timed)) == [[n] * 3 for n in range(4)]


def test_pauses_keep_rounds_apart_in_any_order():
    chance = random.Random(0)
    orders = ["abc", "abc"] + [chance.sample("abc", chance.choice((2, 3, 3, 3))) for _ in range(300)]
    rows = values(play_rounds(orders, timed=True))
    assert all(len(set(row) - {None}) == 1 for row in rows)
    assert [row[0] for row in rows if None not in row] == [n for n, order in enumerate(orders) if len(order) == 3]


def test_a_lost_line_does_not_shift_a_patterns_columns():
    layout = Layout(family="regex", pattern=r"v(\d)", frame_end="end", columns=("a", "b"))
    data = b"v1\nv2\nend\nv\xff3\nv4\nend\nv6\nend\nv7\nv8\nend\n"
    assert values(decode(data, layout)[1]) == [[1, 2], [7, 8]]


def test_json_keeps_missing_values_in_their_column():
    lines = ['{"b":2,"a":1}', '{"b":2}', '{"a":ovf,"b":2}', '{"a":,"b":2}', '{"a":null,"b":"2"}', '{"a":1e999,"b":2}']
    assert values(decode(lines, JSON)[1])[:5] == [[1, 2]] + [[None, 2]] * 4


def test_an_unfinished_indented_document_does_not_swallow_the_next():
    lines = ["{", '"a": 1,', "{", '"a": 3,', '"b": 4', "}", "{", '{"a":5,"b":6}']
    assert values(decode(lines, JSON)[1]) == [[3, 4], [5, 6]]


def test_a_header_in_another_order_moves_the_columns():
    assert values(decode(["a,b", "1,2", "b,a", *["2,1"] * 300], PLAIN)[1]) == [[1, 2]] * 301


def test_a_saved_layout_refuses_a_header_of_other_sensors():
    saved = decode(["MQ2,MQ3", "1,2", "1,2"])[0].layout
    with pytest.raises(LayoutError, match="MQ7, MQ9"):
        decode(["MQ7,MQ9", "1,2"], saved)


def test_a_device_that_changes_its_layout_is_reported():
    decoder, _ = decode(["1,2"] + ["1,2,3"] * 200, PLAIN)
    assert len(decoder.warnings) == 1
    assert "'1,2,3'" in decoder.warnings[0]


@pytest.mark.parametrize(
    ("declared", "channels", "first"),
    [
        ("A B C", ("A", "B", "C"), [311, 455, 0]),
        ("A B fan:ignore", ("A", "B"), [311, 455]),
        ("t:time A B fan:ignore", ("A", "B"), [311, 455]),
        ("ramp A B C", ("ramp", "A", "B", "C"), [0, 311, 455, 0]),
        ("A ch1 ch2", ("A", "ch1", "ch2"), [311, 455, 0]),
    ],
)
def test_unnamed_columns_take_the_profiles_channels_by_position(declared, channels, first):
    entries = [(*word.split(":"), "gas")[:2] for word in declared.split()]
    lines = [f"{250 * n},311,455,0" for n in range(20)]
    decoder, events = decode(lines, declared=entries)
    assert (decoder.channels, values(events)[0]) == (channels, first)
    again, repeated = decode(lines, decoder.layout, declared=entries)
    assert (again.channels, repeated) == (channels, events)


def test_named_columns_take_the_profiles_channels_by_name():
    declared = [("MQ3", "gas"), ("fan", "gas"), ("mq2", "ignore"), ("when", "time", "min")]
    decoder, events = decode(["mq2,when,mq3,fan", "1,2,3,4", "1,4,3,4"], declared=declared)
    assert (decoder.channels, values(events)[0], times(events)) == (("MQ3", "fan"), [3, 4], [120, 240])


def test_a_profile_with_another_count_is_refused():
    with pytest.raises(LayoutError, match="3 readings without names, but the profile has 2"):
        decode(["1,2,3"] * 3, declared=[("A", "gas"), ("B", "gas")])


@pytest.mark.parametrize("layout", [None, JSON, PLAIN, Layout(pattern=r"v(\d)")])
def test_a_recording_replays_under_its_devices_profile(layout):
    _, events = decode(["# started", "time_s,a,b", "0.5,1,", "1.0,nan,2", "# gap unplugged", "9.0,1,2"], layout)
    assert (values(events), times(events)) == ([[1, None], [None, 2], [1, 2]], [0.5, 1, 9])
    assert gaps(events) == [("recorded", None)]


@pytest.mark.parametrize(("folder", "pattern", "width"), [("wine", "*/*.txt", 8), ("smellnet", "*/*/*.csv", 12)])
def test_public_recordings_replay_whole(folder, pattern, width):
    for path in sorted(public_data(folder).glob(pattern))[::20]:
        data = path.read_bytes()
        decoder, events = decode(data)
        assert (len(decoder.channels), len(frames(events))) == (width, data.count(b"\n") - (folder == "smellnet"))


@pytest.mark.parametrize("layout", [None, PLAIN])
def test_a_line_that_never_ends_takes_bounded_memory(layout):
    decoder, chunk = Decoder(layout), b"1" * 2**16
    tracemalloc.start()
    for _ in range(500):
        decoder.feed(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * MAX_LINE_BYTES
    assert str(MAX_LINE_BYTES) in decoder.explain()
    assert values(decoder.feed(b",2\n3,4\n3,4\n") + decoder.finish()) == [[3, 4]] * 2
    assert decoder.skipped == {"too long": 1}


@pytest.mark.parametrize(
    ("data", "layout", "cause"),
    [
        (b"", None, "nothing arrived"),
        (b"1,2", None, "no whole line"),
        (b"\xf8\x80x\n" * 9, None, "baud rate"),
        (b"Bench nose rev 3\n", None, "'Bench nose rev 3'"),
        (b"1;2\n" * 9, PLAIN, "do not fit"),
        (b'n/gas {"id":"b","x":1,"y":2}\n' * 9, Layout(select={"id": "a"}), "select"),
        ((b"1," * MAX_COLUMNS + b"1\n") * 2, None, f"at most {MAX_COLUMNS} columns"),
        ((b'{"a":' * 5000 + b"1" + b"}" * 5000 + b"\n") * 2, None, f"limit of {MAX_JSON_DEPTH} levels"),
        (b'{"a":' * 17 + b"1" + b"}" * 17 + b"\n", JSON, f"limit of {MAX_JSON_DEPTH} levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_frames_are_explained(data, layout, cause):
    decoder, events = decode(data, layout)
    assert not frames(events)
    assert cause in decoder.explain()


def test_the_widest_frame_is_read():
    assert len(decode([",".join(["311"] * MAX_COLUMNS)] * 3)[0].channels) == MAX_COLUMNS


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pattern": "("}, "not a regular expression"),
        ({"pattern": "x"}, "needs a group"),
        ({"columns": ["a", "a"]}, "twice"),
        ({"columns": ["a"], "clock": "t"}, "names 't'"),
        ({"pivot_index": "a"}, "both"),
        ({"family": "xml"}, "none of"),
        ({"ignore": ["x"]}, "names 'x'"),
        ({"select": {"x": 1}}, "names 'x'"),
        ({"ignore": ["ch0", "ch1"]}, "left as a reading"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises((LayoutError, msgspec.ValidationError), match=cause):
        decode(["1,2"] * 3, msgspec.convert(settings, Layout))


@pytest.mark.parametrize(
    ("usual", "rare"),
    [
        ('{"MQ2":311,"MQ3":455}', '{"MQ2":311,"MQ3":455,"temp":21.5}'),
        ("MQ2=311 MQ3=455", "MQ2=311 MQ3=455 temp=21.5"),
        ("n/MQ2 311\nn/MQ3 455", "n/temp 21.5"),
        ('{"sensor":"MQ2","value":311}\n{"sensor":"MQ3","value":455}', '{"sensor":"temp","value":21.5}'),
    ],
)
def test_a_reading_that_has_no_column_is_kept_as_a_note(usual, rare):
    decoder, events = decode([*[usual] * 70, rare, *[usual] * 9, rare, usual], follow_changes=True)
    assert [event.text for event in events if isinstance(event, Note)] == [rare] * 2
    assert decoder.channels == ("MQ2", "MQ3") and "temp" in decoder.warnings[0]


def test_a_pattern_that_stops_fitting_ends_in_an_error():
    layout = Layout(pattern=r"v=(\d+) (\d+)")
    decode((["v=311 455"] + ["heap 9000"] * 120) * 3, layout, follow_changes=True)[0].check()
    with pytest.raises(LayoutError, match=r"'w=311'.*probe it again"):
        decode(["v=311 455"] * 70 + ["w=311"] * 120, layout, follow_changes=True)[0].check()
