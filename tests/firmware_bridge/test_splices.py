"""A reset in mid-line invents no reading, and a true jump is not taken for one."""

import random

import pytest

from firmware_bridge.decoder import Decoder
from tests.firmware_bridge.decoding import frames, times, values


def play(data, size):
    decoder = Decoder()
    events = [
        event for start in range(0, len(data), size) for event in decoder.feed(data[start : start + size].encode())
    ]
    return decoder, events + decoder.finish()


@pytest.mark.parametrize("size", [1, 40, 10**6])
@pytest.mark.parametrize("boot", ["", "\r\nready\r\n"])
@pytest.mark.parametrize("form", ["{1},{2},{3}", "{1} {2} {3}", "{0},{1},{2},{3}", "a={1} b={2} c={3}"])
@pytest.mark.parametrize("levels", [(311, 455, 197), (998, 40, 1001), (20480, 77, 31000)])
def test_no_frame_is_invented(levels, form, boot, size):
    rng, data, clock, whole = random.Random(0), "", 0, 0
    for n in range(400):
        clock += 1000
        line = form.format(clock, *(level + rng.randint(-3, 3) for level in levels))
        if n >= 80 and n % 10 == 0:
            data, clock = data + line[: rng.randrange(1, len(line))] + boot, 0
        else:
            data, whole = data + line + "\r\n", whole + 1
    events = play(data, size)[1]
    assert all(
        abs((value or level) - level) <= 3 for row in values(events) for value, level in zip(row, levels, strict=True)
    )
    assert len(frames(events)) >= whole - 32 * (not boot)
    assert times(events)[-1] < 500


@pytest.mark.parametrize("size", [1, 10**6])
@pytest.mark.parametrize(
    "column",
    [
        [311] * 70 + [3311] * 9,
        [311] * 70 + [5200] + [311] * 9,
        [311] * 70 + [31] * 9,
        [3110, 311] * 40,
        [3, 33, 3] * 30,
    ],
)
def test_steps_spikes_and_cycles_are_kept(column, size):
    rows = [[value, 455 + n % 3, value] for n, value in enumerate(column)]
    assert values(play("MQ2,MQ3,MQ4\n" + "".join("{},{},{}\n".format(*row) for row in rows), size)[1]) == rows


@pytest.mark.parametrize(
    ("first", "channels"),
    [("t_ms,MQ3,MQ135", ("MQ3", "MQ135")), ("0,233,318", ("ch0", "ch1")), ("an,nan,nan", ("ch0", "ch1"))],
)
def test_a_connections_first_line_may_be_the_header_but_never_a_frame(first, channels):
    decoder = Decoder()
    decoder.join()
    lines = [first, *(f"{100 + 500 * n},{233 + n % 3},318" for n in range(20))]
    events = decoder.feed("".join(f"{line}\r\n" for line in lines).encode()) + decoder.finish()
    assert (decoder.channels, len(frames(events)), decoder.skipped["cut"]) == (channels, 20, first[0] != "t")
