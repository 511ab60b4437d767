import pytest

from firmware_bridge.decoder import Decoder
from firmware_bridge.errors import LayoutError
from firmware_bridge.reference import data_line, header_line
from tests.firmware_bridge.decoding import decode, frames, gaps, values

HEADER = header_line([{"name": "MQ3", "unit": "volts", "load_ohm": 1000}, {"name": "air", "role": "temperature"}])


def stream(count, start=0):
    return b"".join(data_line(n, 500 * n, [1.25 + n, 21.5]) for n in range(start, start + count))


def test_first_frame_needs_no_wait():
    decoder = Decoder()
    assert values(decoder.feed(HEADER + stream(1), 0.0)) == [[1.25, 21.5]]
    assert decoder.described["MQ3"] == {"name": "MQ3", "unit": "volts", "circuit": {"load_ohm": 1000}}


def test_joining_late_waits_for_the_header_and_loses_nothing():
    decoder = Decoder()
    assert not [event for n in range(9) for event in decoder.feed(stream(1, n), n / 2)]
    assert len(frames(decoder.feed(HEADER + stream(1, 9), 4.5))) == 10
    assert decoder.channels == ("MQ3", "air")


def test_no_changed_or_dropped_byte_gets_through():
    layout = decode(HEADER + stream(3))[0].layout
    line = stream(1, 1)
    for place in range(len(line) - 2):
        for other in {b"", b"0", b"7", b",", b"\n", b"\xff"} - {line[place : place + 1]}:
            _, events = decode(stream(1) + line[:place] + other + line[place + 1 :] + stream(1, 2), layout)
            assert (values(events), gaps(events)) == ([[1.25, 21.5], [3.25, 21.5]], [("sequence", 1)])


def test_reflashed_board_is_not_read_under_the_old_names():
    layout = decode(HEADER + stream(3))[0].layout
    with pytest.raises(LayoutError, match="now sends air, MQ3"):
        decode(header_line([{"name": "air"}, {"name": "MQ3"}]) + stream(1), layout)
