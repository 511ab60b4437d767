"""Layouts that differ from the captures, each written by a template from the same readings."""

import math
import random
from unittest.mock import patch

import pytest

from firmware_bridge.decoder import Decoder
from firmware_bridge.decoding import learner
from firmware_bridge.layout import Layout
from tests.firmware_bridge.decoding import decode, frames, gaps, times, values

BARE = ("ch0", "ch1", "ch2")
NAMED = ("MQ2", "MQ3", "MQ135")
BOOT = "ets Jun  8 2016 00:22:57\nrst:0x1 (POWERON_RESET),boot:0x13\n" + "load:0x3fff0030,len:1184\n" * 3

# name: (what comes first, one frame, the channels, whether it has a clock)
VARIANTS = {
    "comma and space": ("", "{a}, {b}, {c}", BARE, False),
    "tabs": ("", "{a}\t{b}\t{c}", BARE, False),
    "aligning tabs": ("", "{a}\t\t{b}\t\t{c}", BARE, False),
    "trailing tab": ("MQ2\tMQ3\tMQ135\t", "{a}\t{b}\t{c}\t", NAMED, False),
    "trailing comma": ("", "{a},{b},{c},", BARE, False),
    "trailing space": ("", "{a} {b} {c} ", BARE, False),
    "trailing comma and space": ("", "{a}, {b}, {c}, ", BARE, False),
    "semicolons": ("MQ2;MQ3;MQ135", "{a};{b};{c};", NAMED, False),
    "decimal comma": ("MQ2;MQ3;MQ135", "{a};{b};{c_comma}", NAMED, False),
    "hashes": ("", "#{a}#{b}#{c}#", BARE, False),
    "decorated header": ("-- MQ2 --|-- MQ3 --|-- MQ135 --", "{a}|{b}|{c}", NAMED, False),
    "colons": ("", "{a}:{b}:{c}", BARE, False),
    "slashes": ("", "{a}/{b}/{c}", BARE, False),
    "pipes": ("", "{a} | {b} | {c}", BARE, False),
    "table with a rule": ("| MQ2 | MQ3 | MQ135 |\n|-----|-----|-----|", "| {a} | {b} | {c} |", NAMED, False),
    "fixed width": ("   MQ2    MQ3  MQ135", "{a:6} {b:6} {c:8}", NAMED, False),
    "zero padded": ("", "{a:05},{b:05},{c:+}", BARE, False),
    "exponents": ("", "{a:e},{b:E},{c:e}", BARE, False),
    "quoted": ('"MQ2","MQ3","MQ135"', '"{a}","{b}","{c}"', NAMED, False),
    "mixed separators": ("", "{a},{b};{c}", BARE, False),
    "angle brackets": ("", "<{a},{b},{c}>", BARE, False),
    "list": ("", "[{a}, {b}, {c}]", BARE, False),
    "tuple": ("", "({a}, {b}, {c})", BARE, False),
    "hash and dollar": ("", "#{a},{b},{c}$", BARE, False),
    "hash tag": ("", "#D,{a},{b},{c}", BARE, False),
    "control framing": ("", "\x02{a},{b},{c}\x03", BARE, False),
    "start and end": ("", "START,{a},{b},{c},END", BARE, False),
    "words first": ("", "Sensor values: {a} {b} {c}", BARE, False),
    "words then commas": ("", "Sensor values: {a}, {b}, {c}", BARE, False),
    "word then commas": ("", "DATA {a},{b},{c}", BARE, False),
    "word then tabs": ("", "raw\t{a}\t{b}\t{c}", BARE, False),
    "tag with a digit": ("", "S1,{a},{b},{c}", BARE, False),
    "tag and header": ("H,MQ2,MQ3,MQ135", "D,{a},{b},{c}", NAMED, False),
    "same tag on header": ("DATA:MQ2,MQ3,MQ135", "DATA:{a},{b},{c}", NAMED, False),
    "plx-daq": ("CLEARDATA\nLABEL,Time,MQ2,MQ3,MQ135", "DATA,TIME,{a},{b},{c}", NAMED, False),
    "comment header": ("# MQ2,MQ3,MQ135", "{a},{b},{c}", NAMED, False),
    "units row": ("MQ2,MQ3,MQ135\nppm,ppm,V", "{a},{b},{c}", NAMED, False),
    "units in cells": ("", "{a}ppm,{b} mV,{c}V", BARE, False),
    "banner of three words": ("Starting the sensors", "{a} {b} {c}", BARE, False),
    "banner of three clauses": ("Nose ready, heater on, please wait", "{a},{b},{c}", BARE, False),
    "label last": ("MQ2,MQ3,MQ135,label", "{a},{b},{c},{phase}", NAMED, False),
    "label first": ("label,MQ2,MQ3,MQ135", "{phase},{a},{b},{c}", NAMED, False),
    "unnamed state last": ("", "{a},{b},{c},{phase}", BARE, False),
    "unnamed state first": ("", "{phase},{a},{b},{c}", BARE, False),
    "saved index": (",MQ2,MQ3,MQ135", "{n},{a},{b},{c}", NAMED, False),
    "byte order mark": ("\ufeffMQ2,MQ3,MQ135", "{a},{b},{c}", NAMED, False),
    "counter": ("", "{n},{a},{b},{c}", BARE, False),
    "counter and millis": ("", "{n},{ms},{a},{b},{c}", BARE, True),
    "millis and counter": ("", "{ms},{n},{a},{b},{c}", BARE, True),
    "worded counter": ("", "Sample {n}: {a},{b},{c}", BARE, False),
    "header of channel numbers": ("ch1,ch2,ch3", "{a},{b},{c}", ("ch1", "ch2", "ch3"), False),
    "sensors as first level": ("", "MQ2/value {a}\nMQ3/value {b}\nMQ135/value {c}", NAMED, False),
    "voc index": ("", '{{"a":{a},"voc":{{"index":{b}}},"PM2.5":{c}}}', ("a", "voc.index", "PM2.5"), False),
    "millis last": ("", "{a},{b},{c},{ms}", BARE, True),
    "millis and colon": ("", "{ms}: {a},{b},{c}", BARE, True),
    "tag and millis": ("", "$GAS,{ms},{a},{b},{c}", BARE, True),
    "micros": ("", "{ms}000,{a},{b},{c}", BARE, True),
    "seconds": ("", "{s:.2f}\t{a}\t{b}\t{c}", BARE, True),
    "epoch": ("", "{epoch:.1f},{a},{b},{c}", BARE, True),
    "iso date": ("", "2026-03-02T{hms}Z,{a},{b},{c}", BARE, True),
    "date and time": ("Date,Time,MQ2,MQ3,MQ135", "02/03/2026,{hms},{a},{b},{c}", NAMED, True),
    "date with a space": ("", "2026-03-02 {hms},{a},{b},{c}", BARE, True),
    "date among spaces": ("", "2026/03/02 {hms} {a} {b} {c}", BARE, True),
    "time then commas": ("", "{hms} {a},{b},{c}", BARE, True),
    "named clock": ("Sample,Time (s),MQ2,MQ3,MQ135", "{n},{s},{a},{b},{c}", NAMED, True),
    "serial monitor": ("", "{hms} -> {a},{b},{c}", BARE, True),
    "esp-idf log": ("", "\x1b[0;32mI ({ms}) nose: {a},{b},{c}\x1b[0m", BARE, False),
    "boot rom": (BOOT, "{a},{b},{c}", BARE, False),
    "countdown": ("".join(f"{330 - n}\n" for n in range(330)), "{a},{b},{c}", BARE, False),
    "worded countdown": ("".join(f"Time left: {330 - n} s\n" for n in range(330)), "{a},{b},{c}", BARE, False),
    "minutes and seconds": ("".join(f"{n // 60}:{n % 60:02}\n" for n in range(330, 0, -1)), "{a},{b},{c}", BARE, False),
    "progress": ("".join(f"Step {n} of 99\n" for n in range(99)), "{a} {b} {c}", BARE, False),
    "calibration": ("".join(f"Calibrating: 3.{n} 4.{n % 7}\n" for n in range(50)), "{a},{b},{c}", BARE, False),
    "pairs with spaces": ("", "MQ2: {a} MQ3: {b} MQ135: {c}", NAMED, False),
    "pairs with tabs": ("", "MQ2:{a}\tMQ3:{b}\tMQ135:{c}\t", NAMED, False),
    "pairs with tab after colon": ("", "MQ2:\t{a}\tMQ3:\t{b}\tMQ135:\t{c}", NAMED, False),
    "pairs with units": ("", "MQ2 = {a} ppm | MQ3 = {b}mV | MQ135 = {c} kOhm", NAMED, False),
    "pairs with units and spaces": ("", "MQ2: {a} ppm  MQ3: {b} % MQ135: {c} *C", NAMED, False),
    "pairs with odd units": ("", "MQ2: {a} raw, MQ3: {b}adc, MQ135: {c} mg/dL", NAMED, False),
    "pairs with remarks": ("", "MQ2: {a} ({c}V), MQ3: {b} {phase}, MQ135: {c}", NAMED, False),
    "pairs after a tag": ("", "DATA,MQ2={a},MQ3={b},MQ135={c}", NAMED, False),
    "pairs after a heading": ("", "Readings: MQ2={a} MQ3={b} MQ135={c}", NAMED, False),
    "pairs after a word": ("", "NOSE MQ2={a} MQ3={b} MQ135={c}", NAMED, False),
    "pairs after a bracket": ("", "[DATA] MQ2:{a} MQ3:{b} MQ135:{c}", NAMED, False),
    "pairs with a clock": ("", "t={ms};state={phase};MQ2={a};MQ3={b};MQ135={c};", NAMED, True),
    "pairs with a time": ("", "Time: {hms}, MQ2: {a}, MQ3: {b}, MQ135: {c}", NAMED, True),
    "pairs with decimal commas": ("", "MQ2: {a},0; MQ3: {b},0; MQ135: {c_comma}", NAMED, False),
    "pairs in full width": ("", "MQ2\uff1a{a}℃\uff0cMQ3\uff1a{b}度 MQ135\uff1a{c}", NAMED, False),
    "pairs with arrows": ("", "MQ2 => {a}, MQ3 => {b}, MQ135 => {c}", NAMED, False),
    "pairs in brackets": ("", "MQ2[{a}] MQ3[{b}] MQ135[{c}]", NAMED, False),
    "pairs in an esp32's log": ("", "[ {ms}][I][main.cpp:88] loop(): MQ2={a} MQ3={b} MQ135={c}", NAMED, False),
    "block with decimal commas": ("", "MQ2: {a},0 ppm\nMQ3: {b},00\nMQ135: {c_comma}", NAMED, False),
    "block with two values a sensor": ("", "AIN0: {a}\nAIN1: {b}  =  {c}V", ("AIN0", "AIN1", "AIN1_2"), False),
    "block of phrases": ("", "Raw CO {a} ppb\teCO2 {b} ppm\nRaw H2 {c}", ("Raw CO", "eCO2", "Raw H2"), False),
    "esphome's log": (
        "",
        "\n".join(
            f"[D][sensor:094]: '{name}': Sending state {{{key}}} V with 2 decimals of accuracy"
            for name, key in zip(NAMED, "abc", strict=True)
        ),
        NAMED,
        False,
    ),
    "query string": ("", "MQ2={a}&MQ3={b}&MQ135={c}", NAMED, False),
    "unquoted keys": ("", "{{MQ2:{a},MQ3:{b},MQ135:{c}}}", NAMED, False),
    "names between values": ("", "MQ2,{a},MQ3,{b},MQ135,{c}", NAMED, False),
    "ratio names": ("", "Rs/R0 a:{a},Rs/R0 b:{b},Rs/R0 c:{c}", ("Rs/R0 a", "Rs/R0 b", "Rs/R0 c"), False),
    "numbered keys": ("", "0:{a} 1:{b} 2:{c}", ("0", "1", "2"), False),
    "block with a rule": ("MQ135: 1", "-----\nMQ2: {a}\nMQ3: {b}\nMQ135: {c}", NAMED, False),
    "block with a title": ("", "=== Reading {n} ===\nMQ2 = {a}\nMQ3 = {b}\nMQ135 = {c}", NAMED, False),
    "block with a clock": ("", "Time: {ms} ms\n  MQ2: {a}\n  MQ3: {b}\n  MQ135: {c}\nStatus: OK\n", NAMED, True),
    "block of uneven lines": ("", "MQ2: {a}, MQ3: {b}\nMQ135: {c}", NAMED, False),
    "block of bullets": ("", "Readings:\n- MQ2: {a}\n- MQ3: {b}\n- MQ135: {c}", NAMED, False),
    "block without colons": ("", "MQ2 {a}\nMQ3 {b}\nMQ135 {c}", NAMED, False),
    "block with units, no colons": ("", "MQ2\t{a} ppm\nMQ3\t{b} ppm\nMQ135\t{c} V\n", NAMED, False),
    "block of sentences": (
        "",
        "The CO is {a} ppm\nThe NO2 is {b} ppm\nThe VOC is {c} ppm",
        ("The CO is", "The NO2 is", "The VOC is"),
        False,
    ),
    "block with headings": ("", "MQ2: raw={a}\nMQ3: raw={b}\nMQ135: raw={c}", tuple(f"{n}.raw" for n in NAMED), False),
    "block with heading lines": (
        "",
        "MQ2:\n raw: {a}\nMQ3:\n raw: {b}\nMQ135:\n raw: {c}",
        tuple(f"{n}.raw" for n in NAMED),
        False,
    ),
    "block opened midway": ("S2: 5\nS3: 6", "S1: {a}\nS2: {b}\nS3: {c}", ("S1", "S2", "S3"), False),
    "teleplot": ("", ">MQ2:{a}\n>MQ3:{b}\n>MQ135:{c}", NAMED, False),
    "json after text": ("", 'Publishing: {{"MQ2":{a},"MQ3":{b},"MQ135":{c}}} ok', NAMED, False),
    "json after a word": ("", 'DATA {{"MQ2":{a},"MQ3":{b},"MQ135":{c}}}', NAMED, False),
    "json after a count": ("", '[{n}] sent {{"MQ2":{a},"MQ3":{b},"MQ135":{c}}}', NAMED, False),
    "json strings": ("", '{{"MQ2":"{a}","MQ3":"{b}","MQ135":"{c}","ok":true,"rssi":-6{n}}}', NAMED, False),
    "json epoch": ("", '{{"ts":{epoch_ms},"id":7,"MQ2":{a},"MQ3":{b},"MQ135":{c},}}', NAMED, True),
    "json message id": ("", '{{"id":{n},"MQ2":{a},"MQ3":{b},"MQ135":{c}}}', NAMED, False),
    "json status between": ("", '{{"heap":9{n}}}\n{{"MQ2":{a},"MQ3":{b},"MQ135":{c}}}', NAMED, False),
    "python dict": ("", "{{'MQ2': {a}, 'MQ3': {b}, 'MQ135': {c}, 'ok': True}}", NAMED, False),
    "indented json": (
        "",
        '{{\n  "MQ2": {a},\n  "x": {{\n    "y": {b}\n  }},\n  "MQ135": {c}\n}}',
        ("MQ2", "x.y", "MQ135"),
        False,
    ),
    "json named items": (
        "",
        '[{{"name":"A","v":{a}}},{{"name":"B","v":{b}}},{{"name":"C","v":{c}}}]',
        ("A.v", "B.v", "C.v"),
        False,
    ),
    "json per sensor": (
        "",
        '{{"sensor":"MQ2","value":{a}}}\n{{"sensor":"MQ3","value":{b}}}\n{{"sensor":"MQ135","value":{c}}}',
        NAMED,
        False,
    ),
    "csv per sensor": ("sensor,value", "MQ2,{a}\nMQ3,{b}\nMQ135,{c}", NAMED, False),
    "mqtt csv": ("lab/status online", "lab/nose {a},{b},{c}", BARE, False),
    "mqtt pairs": ("", "lab/nose MQ2={a} MQ3={b} MQ135={c}", NAMED, False),
    "mqtt busy status": (
        "",
        'tele/n/STATE {{"A":1,"B":2,"C":3,"D":{a}}}\ntele/n/SENSOR {{"MQ2":{a},"MQ3":{b},"MQ135":{c}}}',
        NAMED,
        False,
    ),
    "topics": ("", "home/nose/MQ2 {a}\nhome/nose/MQ3 {b}\nhome/nose/MQ135 {c}\nhome/nose/rssi -60", NAMED, False),
    "topics with json": ("", 'n/MQ2 {{"value":{a}}}\nn/MQ3 {{"value":{b}}}\nn/MQ135 {{"value":{c}}}', NAMED, False),
    "topics in groups": ("", "n/gas/MQ2 {a}\nn/gas/MQ3 {b}\nn/env/temp {c}", ("gas.MQ2", "gas.MQ3", "env.temp"), False),
    "numbered topics": ("", "n/adc/0 {a}\nn/adc/1 {b}\nn/adc/2 {c}", ("0", "1", "2"), False),
}


def readings(count, seed=0):
    noise = random.Random(seed)
    rises = [1 - math.exp(-max(0, n - 5) / 6) for n in range(count)]
    return [
        [round(310 + 90 * r + noise.gauss(0, 2)), round(1455 + 600 * r + noise.gauss(0, 4)), round(1.5 + r, 2)]
        for r in rises
    ]


def frame_texts(template, rows):
    for n, (a, b, c) in enumerate(rows):
        s = 40 + n / 2
        hms = f"10:{s // 60:02.0f}:{s % 60:06.3f}"
        clocks = {"s": s, "ms": round(1000 * s), "epoch": 1.8e9 + s, "epoch_ms": round(1.8e12 + 1000 * s), "hms": hms}
        phase = "air" if n < 14 else "coffee"
        yield template.format(n=n, a=a, b=b, c=c, c_comma=str(c).replace(".", ","), phase=phase, **clocks) + "\n"


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize("count", [20, 66])
def test_file(name, count):
    first, template, channels, has_clock = VARIANTS[name]
    rows = readings(count)
    data = (first + "\n" + "".join(frame_texts(template, rows))).encode()
    decoder, events = decode(data)
    assert (decoder.channels, values(events)) == (channels, rows)
    assert times(events)[-1] - times(events)[0] == pytest.approx((count - 1) * (0.5 if has_clock else 1))
    assert not gaps(events)
    assert not decoder.warnings
    assert values(decode(data, decoder.layout)[1])[-count:] == rows


@pytest.mark.parametrize("name", VARIANTS)
def test_live(name):
    first, template, channels, _ = VARIANTS[name]
    rows, decoder = readings(36, seed=1), Decoder()
    texts = [f"{line}\n" for line in first.splitlines()] + list(frame_texts(template, rows))
    events = [event for n, text in enumerate(texts) for event in decoder.feed(text.encode(), n / 2)]
    assert (decoder.channels, values(events)) == (channels, rows)


@pytest.mark.parametrize(
    "name", ["comma and space", "tag and millis", "pairs with units", "json strings", "trailing comma"]
)
def test_a_cut_line_that_runs_into_the_next_is_no_wrong_frame(name):
    rows = readings(20)
    texts = list(frame_texts(VARIANTS[name][1], rows))
    layout = decode("".join(texts).encode())[0].layout
    # Digits before an untagged line's first number cannot be told from it.
    for cut in range(len(str(rows[1][0])) + 1, len(texts[1]) - 1):
        _, events = decode((texts[0] + texts[1][:cut] + texts[2] + texts[3]).encode(), layout)
        assert values(events) in ([rows[0], rows[3]], [rows[0], rows[2], rows[3]]), texts[1][:cut]
        assert gaps(events)


@pytest.mark.parametrize(
    "name",
    [
        "teleplot",
        "block of uneven lines",
        "block without colons",
        "block with headings",
        "json per sensor",
        "csv per sensor",
    ],
)
def test_a_cut_round_is_not_finished_with_a_later_one(name):
    first, template, _, _ = VARIANTS[name]
    rows = readings(20)
    texts = list(frame_texts(template, rows))
    layout = decode((first + "\n" + "".join(texts)).encode())[0].layout
    for cut in range(1, len(texts[9]) - 1):
        found = values(decode((texts[8] + texts[9][:cut] + texts[12] + texts[13]).encode(), layout)[1])
        assert found in ([rows[8], rows[13]], [rows[8], rows[12], rows[13]]), texts[9][:cut]


@pytest.mark.parametrize("seed", range(30))
def test_a_responding_sensor_is_never_taken_for_a_clock(seed):
    noise = random.Random(seed)
    size, pace = noise.uniform(50, 3000), noise.uniform(3, 40)
    rows = [
        [round(k * (300 + size * (1 - math.exp(-n / pace))) + noise.gauss(0, 1)) for k in (1, 0.6, 2)]
        for n in range(24)
    ]
    assert values(decode(",".join(map(str, row)) for row in rows)[1]) == rows


@pytest.mark.parametrize("row", ["{r1},{r2},{r3}", "{r1},{r2}", "{creep:.2f},{r1}.5,7", "5,5,5", "{r1}"])
def test_ramps_and_constants_are_readings(row):
    lines = [row.format(r1=100 + n, r2=200 + n, r3=300 + n, creep=44.1 + 0.07 * n) for n in range(40)]
    assert len(decode(lines)[0].channels) == row.count(",") + 1


RAMPS = {
    "exact": lambda n: 200 + 3 * n,
    "uneven": lambda n: 200 + 5 * n + n % 3,
    "nearly a counter": lambda n: int(300 + 1.25 * n),
    "16 bits": lambda n: 9000 + 16 * n + n * n % 5,
    "ohms that nearly keep milliseconds": lambda n: round(50_000 * (1 - math.exp(-(n + 5) / 60))),
}


@pytest.mark.parametrize("ramp", RAMPS)
@pytest.mark.parametrize("live", [False, True])
def test_a_sensor_that_warms_up_is_no_clock_or_counter(ramp, live):
    rows, decoder = [[RAMPS[ramp](n), 311 + n % 2, 455] for n in range(30)], Decoder()
    events = [e for n, row in enumerate(rows) for e in decoder.feed(b"%d,%d,%d\n" % tuple(row), n if live else None)]
    assert values(events + decoder.finish()) == rows


def test_a_fast_clock_is_told_from_a_ramp_by_going_on():
    lines = [f"{2000 + 5 * n},311,455" for n in range(300)]
    assert decode(lines)[0].layout.clock == "clock"
    assert "ch0 climbs steadily" in decode(lines[:30])[0].warnings[0]


def test_t_beside_h_is_a_temperature():
    assert decode(f"t={22 + n / 10:.1f} h=44.0" for n in range(30))[0].channels == ("t", "h")


def test_a_time_without_leading_zeros():
    _, events = decode(f"2026/3/2 9:{s // 60}:{s % 60},311,455" for s in range(50, 80))
    assert times(events) == [9 * 3600 + s for s in range(50, 80)]


def test_a_number_is_never_left_out_as_text():
    assert not frames(decode(["Received '311,455,197' with RSSI -71"] * 20)[1])


def test_a_clock_is_found_among_rising_sensors():
    rises = [round(3000 * (1 - math.exp(-n / 9))) for n in range(20)]
    decoder, _ = decode(f"{100 * n},{300 + r},{200 + 2 * r},{900 + r}" for n, r in enumerate(rises))
    assert decoder.channels == BARE


def test_jittery_clock_is_found():
    noise = random.Random(0)
    lines = [f"{1100 * n + noise.randrange(200)},{a},{b}" for n, (a, b, _) in enumerate(readings(40))]
    decoder, events = decode(lines)
    assert (decoder.channels, decoder.layout.clock_unit, gaps(events)) == (("ch0", "ch1"), "ms", [])


def test_one_frame_a_minute_settles_by_the_third():
    decoder = Decoder()
    counts = [len(frames(decoder.feed(b"%d,31%d,455\n" % (60_000 * n, n % 2), 60.0 * n))) for n in range(4)]
    assert (counts, decoder.channels) == ([0, 0, 3, 1], ("ch0", "ch1"))


def test_t_is_a_temperature_unless_it_keeps_time():
    assert decode(f"T:{22.4 + n / 100:.2f},MQ3:{a}" for n, (a, _, _) in enumerate(readings(20)))[0].channels == (
        "T",
        "MQ3",
    )


def test_a_flickering_count_is_no_heater_cycle():
    assert not decode(f"{1 + n % 2},455" for n in range(40))[0].warnings


def test_nmea_checksum():
    decoder, events = decode(["$GAS,1,2*56", "$GAS,2,1*56", "$GAS,3,1*56", "$GAS,1,2*56"])
    assert (values(events), decoder.skipped) == ([[1, 2], [2, 1], [1, 2]], {"checksum": 1})


@pytest.mark.parametrize(
    ("layout", "frame", "channels"),
    [
        (Layout(pattern=r"A(?P<MQ2>\d+)B(?P<MQ3>\d+)C(?P<MQ135>[\d.]+)"), "A{a}B{b}C{c}", NAMED),
        (Layout(pattern=r"<([\d.]+)>"), "x<{a}>y<{b}>z<{c}>", BARE),
        (Layout(pattern=r"^([\d.]+)$"), "{a}\n{b}\n{c}\n", BARE),
        (Layout(pattern=r"v=([\d.]+)", frame_end="^go", columns=NAMED), "go {n}\nv={a}\nnoise\nv={b}\nv={c}", NAMED),
        (Layout(pattern=r"\((?P<ms>\d+)\) (\d+)-(\d+)-(\S+)"), "({ms}) {a}-{b}-{c}", ("ch1", "ch2", "ch3")),
        (Layout(columns=("t", *NAMED), clock="t"), "{ms},{a},{b},{c}", NAMED),
        (Layout(pivot_index="ch0", pivot_value="ch1"), "0,{a}\n1,{b}\n2,{c}", ("step0", "step1", "step2")),
        (Layout(tag="B"), "B,{a},{b},{c}\nS,1,2,3,4,{a}", BARE),
        (Layout(family="topics", topic="n/#"), "n/x/a {a}\nn/x/b {b}\nn/y/a {c}", ("x.a", "x.b", "y.a")),
    ],
)
def test_settings_of_the_user(layout, frame, channels):
    decoder, events = decode("".join(frame_texts(frame, readings(20))).encode(), layout)
    assert (decoder.channels, values(events)) == (channels, readings(20))
    assert decoder.layout.complete


@pytest.mark.parametrize("chatter", ["{n}", "Time left: {n} s", "Looking for the network, try {n} failed"])
def test_a_long_boot_is_read_a_few_times_and_delays_no_frame(chatter):
    decoder, texts = Decoder(), [chatter.format(n=n) + "\n" for n in range(300, 0, -1)]
    with patch.object(learner, "find_layout", wraps=learner.find_layout) as looks:
        for n, text in enumerate([*texts, *frame_texts("{a},{b},{c}", readings(4))]):
            events = decoder.feed(text.encode(), float(n))
    assert values(events) == readings(4)
    assert looks.call_count < 50
