"""Messages on one topic: true frames are not taken for repeats, and boards without names are not mixed."""

import json
import random

import pytest

from firmware_bridge.decoder import Decoder
from firmware_bridge.errors import LayoutError
from firmware_bridge.fleet import Fleet
from firmware_bridge.layout import Layout
from tests.firmware_bridge.decoding import frames, gaps


def play(messages, reader=None, timed=True):
    """`messages` are (arrival, payload). Untimed, they come in one burst, as a backlog does."""
    reader, events = reader or Fleet(), []
    for arrival_s, payload in sorted(messages, key=lambda message: message[0]):
        text = payload if isinstance(payload, str) else json.dumps(payload)
        events += reader.message("nose", text.encode(), arrival_s if timed else 0.0)
    return reader, events + reader.finish()


def board(level, stamps, *, start_s=0.0, period_s=1.0, uptime_s=5.0, count=100):
    rng = random.Random(level)
    for n in range(count):
        own_s = uptime_s + n * period_s
        known = {"millis": round(1000 * own_s), "seq": round(own_s / period_s), "chipTag": f"AA:{level}"}
        readings = {"MQ2": level + rng.randint(-3, 3), "MQ3": level + 150 + rng.randint(-3, 3)}
        payload = {name: known[name] for name in stamps.split() if name != "csv"} | readings
        yield start_s + n * period_s, ",".join(map(str, payload.values())) if "csv" in stamps else payload


def by_device(events):
    levels = {}
    for frame in frames(events):
        levels.setdefault(frame.device, []).append(round(frame.values[0], -2))
    return sorted(levels.values())


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("stamps", ["millis", "seq", "millis seq", "csv millis"])
@pytest.mark.parametrize(
    "others",
    [
        [{"start_s": 0.3, "uptime_s": 3600}],
        [{"start_s": -0.3, "uptime_s": 90}],
        [{"start_s": 50.5, "uptime_s": 1}],
        [{"start_s": 20.1, "uptime_s": 700, "period_s": 0.5}],
        [{"start_s": 0.2, "uptime_s": 900}, {"start_s": 0.4, "uptime_s": 300}],
    ],
)
def test_boards_without_names_are_kept_apart(stamps, others, timed):
    boards = [board(300, stamps, count=160), *(board(500 + 200 * n, stamps, **how) for n, how in enumerate(others))]
    events = play([message for each in boards for message in each], timed=timed)[1]
    assert by_device(events) == [[300] * 160] + [[500 + 200 * n] * 100 for n in range(len(others))]
    assert not gaps(events)


def test_a_name_under_any_key_keeps_boards_apart():
    events = play([*board(300, "chipTag"), *board(500, "chipTag", start_s=0.5)])[1]
    assert by_device(events) == [[300] * 100, [500] * 100]


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("stamps", ["millis", "seq", "millis seq"])
@pytest.mark.parametrize("uptime_s", [1, 400])
@pytest.mark.parametrize("neighbour", [False, True])
def test_a_reset_or_an_outage_is_no_new_board(stamps, uptime_s, neighbour, timed):
    messages = [*board(300, stamps), *board(300, stamps, start_s=102, uptime_s=uptime_s)]
    messages += board(500, stamps, start_s=0.5, uptime_s=9000, count=210 * neighbour)
    events = play(messages, timed=timed)[1]
    assert by_device(events) == [[300] * 200] + [[500] * 210] * neighbour
    assert len(gaps(events)) == 1


def test_a_decoder_follows_one_board_and_names_the_other():
    decoder, events = play([*board(300, "millis"), *board(500, "millis", start_s=0.5, uptime_s=99)], Decoder())
    assert (by_device(events), decoder.others) == ([[300] * 100], {"nose#2"})
    assert "several boards" in decoder.warnings[0]


@pytest.mark.parametrize(
    "stamp",
    [
        lambda n: {"ts": 1_798_000_000 + n // 5},
        lambda n: {"time": f"2027-01-01T10:{n // 300:02}:{n // 5 % 60:02}"},
        lambda n: {"uptime_s": round(n // 2 * 0.4, 1)},
        lambda n: {"seq": n % 100},
        lambda n: {"millis": 40 + n % 60 * 200},
    ],
)
@pytest.mark.parametrize("noise", [0, 0.5])
def test_equal_readings_are_no_repeats(stamp, noise):
    rng = random.Random(0)
    messages = [(n / 5, stamp(n) | {"MQ2": round(rng.gauss(311, noise)), "MQ3": 455}) for n in range(600)]
    fleet, events = play(messages)
    assert (len(frames(events)), len(fleet.decoders)) == (600, 1)


@pytest.mark.parametrize("stamps", ["millis", "seq"])
def test_messages_that_come_again_are_dropped(stamps):
    messages = list(board(300, stamps))
    fleet, events = play(messages + [(50.5, payload) for _, payload in messages[45:51]] + [(70.5, messages[70][1])])
    assert (len(frames(events)), fleet.skipped["duplicate"], gaps(events)) == (100, 7, [])


def test_a_board_that_restarts_for_each_message_is_one_board():
    rng = random.Random(0)
    messages = [(60.0 * n, {"millis": rng.randint(2100, 2900), "MQ2": 311 + n % 3, "MQ3": 455}) for n in range(80)]
    assert by_device(play(messages)[1]) == [[300] * 80]


@pytest.mark.parametrize("stamps", ["seq", "millis seq"])
def test_boards_whose_counters_agree_are_kept_apart(stamps):
    events = play([*board(300, stamps), *board(500, stamps, start_s=0.01)])[1]
    assert by_device(events) == [[300] * 100, [500] * 100]


@pytest.mark.parametrize("stamps", ["", "csv", "millis", "csv millis", "csv seq"])
@pytest.mark.parametrize(
    "other", [{"start_s": 0.01}, {"start_s": 40.5, "uptime_s": 45.4}, {"start_s": 0.2, "period_s": 0.5, "count": 200}]
)
def test_boards_that_no_stamp_tells_apart_are_never_mixed_in_silence(stamps, other):
    try:
        fleet, events = play([*board(300, stamps), *board(400, stamps, **other)])
        fleet.check()
    except LayoutError as refusal:
        assert "device_key" in str(refusal) and "single_board" in str(refusal)
    else:
        assert stamps not in ("", "csv") and [len(set(levels)) for levels in by_device(events)] == [1, 1]


def cycling(*levels):
    return lambda n, rng: levels[n % len(levels)] + rng.gauss(0, 2)


@pytest.mark.parametrize(
    ("level", "fields", "layout"),
    [
        (cycling(900, 200, 210, 220, 500, 520, 540, 880, 890, 895), {}, None),
        (cycling(200, 500, 900), {}, None),
        (cycling(200, 500, 900, 500), {}, None),
        (cycling(200, 200, 900, 900, 900), {}, None),
        (cycling(*[300] * 9, 20), {}, None),
        (cycling(200, 900), {"heater": lambda n: n % 2}, None),
        (cycling(200, 900), {"state": lambda n: ("purge", "sniff")[n % 2]}, None),
        (cycling(200, 900), {"seq": lambda n: n}, None),
        (cycling(200, 900), {}, Layout(single_board=True)),
        (lambda n, rng: rng.choice((0.01, 0.02)), {}, None),
        (lambda n, rng: rng.uniform(100, 900), {}, None),
    ],
)
def test_one_board_whose_readings_jump_is_not_refused(level, fields, layout):
    rng = random.Random(0)
    levels = [level(n, rng) for n in range(500)]
    messages = [(n, {k: f(n) for k, f in fields.items()} | {"MQ7": x, "MQ9": 2 * x}) for n, x in enumerate(levels)]
    fleet, events = play(messages, Fleet(layout))
    fleet.check()
    assert [frame.values[-2] for frame in frames(events)] == levels


def test_three_boards_that_look_like_a_heater_scan_are_pointed_out():
    fleet, _ = play([message for n in range(3) for message in board(300 + 200 * n, "", start_s=n / 4, count=30)])
    assert "devices in turn" in fleet.decoders["nose"].warnings[0]


def scans(level, first_step=0, start_s=0.0, key="gas_index", rows_a_step=1, **more):
    for n in range(200):
        step = (n // rows_a_step + first_step) % 10
        yield start_s + n, more | {key: step, "gas_resistance": level * (step + 1) * (1 + n % rows_a_step / 5)}


@pytest.mark.parametrize("first_step", [0, 1, 4, 9])
def test_two_boards_scans_are_not_mixed(first_step):
    with pytest.raises(LayoutError, match=r"two boards|scans now have"):
        play([*scans(1000), *scans(1500, first_step, 0.3)])[0].check()


@pytest.mark.parametrize(
    "messages",
    [
        [*scans(1000)],
        [*scans(1000, key="heater_step", rows_a_step=2)],
        [*scans(1000, key="heater_step", rows_a_step=3)],
        [*scans(1000, sensor_index=0), *scans(1500, 4, 0.3, sensor_index=1)],
    ],
)
def test_one_boards_scans_are_not_refused(messages):
    fleet, events = play(messages)
    fleet.check()
    assert len(frames(events)) >= 6 and not fleet.decoders["nose"].warnings


def test_a_board_that_starts_a_few_counts_ahead_is_another_board():
    events = play([*board(300, "seq"), *board(500, "seq", start_s=0.5, uptime_s=8)])[1]
    assert (by_device(events), gaps(events)) == ([[300] * 100, [500] * 100], [])


def test_losing_the_second_message_makes_no_second_board():
    first, _, *rest = board(300, "seq")
    events = play([first, *rest])[1]
    assert (by_device(events), gaps(events)) == ([[300] * 99], [("sequence", 1)])
