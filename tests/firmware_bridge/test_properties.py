import math
from unittest.mock import patch

from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.json import encode

from firmware_bridge.decoder import Decoder
from firmware_bridge.formats.delimited import Delimited
from firmware_bridge.formats.lines import stream_line
from firmware_bridge.formats.registry import FAMILIES
from firmware_bridge.layout import Layout
from firmware_bridge.reference import data_line, header_line
from tests.firmware_bridge.decoding import CAPTURES, EXPECTED, decode, values
from tests.fuzz.decoder import check

readings = st.floats(-1e9, 1e9, width=32).map(lambda value: float(f"{value:.6g}")) | st.integers(0, 65535).map(float)
tables = st.integers(2, 8).flatmap(
    lambda width: st.lists(st.lists(readings, min_size=width, max_size=width), min_size=4, max_size=12)
)
WRITERS = {
    "delimited": lambda pairs: ",".join(value for _, value in pairs),
    "pairs": lambda pairs: " ".join(f"{name}={value}" for name, value in pairs),
    "block": lambda pairs: "\r\n".join(f"{name}: {value}" for name, value in pairs),
    "json": lambda pairs: "{" + ",".join(f'"{name}":{value}' for name, value in pairs) + "}",
    "topics": lambda pairs: "\r\n".join(f"nose/{name} {value}" for name, value in pairs),
}


@given(tables, st.sampled_from(list(WRITERS)), st.data())
def test_round_trip_through_every_family(table, family, data):
    names = tuple(f"MQ{place}" for place in range(len(table[0])))
    table = [[311.5] * len(names), [310.5] * len(names), *table]
    table[-1][data.draw(st.integers(0, len(names) - 1))] = None
    lines = [
        WRITERS[family](
            [(name, str(math.nan if value is None else value)) for name, value in zip(names, row, strict=True)]
        )
        for row in table
    ]
    decoder, events = decode([",".join(names), *lines])
    assert (decoder.layout.family, decoder.channels, values(events)) == (family, names, table)


@given(tables, st.integers(0, 2**32))
def test_round_trip_through_the_reference_format(table, start):
    data = header_line([{"name": f"s{place}"} for place in range(len(table[0]))])
    data += b"".join(data_line(start + n, start + 100 * n, row) for n, row in enumerate(table))
    _, events = decode(data)
    assert (values(events), len(events)) == (table, len(table))  # so there is no gap


FIELDS = ["1", "-2.5", "3e2", "nan", "NaN", "", " 4", "+5", "06", "7.", ".8", "1e999", "a", "n", "1 2", "1,5", "-", "e"]


@settings(max_examples=300)
@given(
    st.sampled_from([",", " ", "\t", ";", ",;"]),
    st.sampled_from(["", "S,", "1"]),
    st.sampled_from(["", ",", ">"]),
    st.lists(st.lists(st.sampled_from(FIELDS[:5] * 6 + FIELDS), min_size=2, max_size=3), min_size=1, max_size=3),
)
def test_the_fast_path_agrees_with_reading_line_by_line(separator, tag, ending, rows):
    layout = Layout(family="delimited", separator=separator, tag=tag, ending=ending, columns=("x", "y"))
    lines = [(tag + separator[0].join(row) + ending).encode() for row in rows]
    quick = Delimited(layout).read_many(b"\n".join(lines) + b"\n")
    if quick is not None:
        plain = Delimited(layout)
        assert encode(quick) == encode([row for line in lines for row in plain.read(stream_line(line, None)) or ()])


@given(
    st.sampled_from(["a: {}\nb = {} V\nc:{}\n", "=====\na: {}\nb: {}V\nc: {}\n\n", '{{"x":{{"a":{}}},"y":[{},{}]}}\n']),
    st.lists(st.tuples(*[st.sampled_from(["1", "-2.5", "30"] * 20 + FIELDS)] * 3), max_size=30),
    st.integers(8, 200),
)
def test_blocks_and_nested_json_read_alike_in_any_size_of_read(template, rows, size):
    layout = decode(template.format(1, 2, 3).encode() * 4)[0].layout
    data = "".join(template.format(*row) for row in rows).encode()
    quick, plain = Decoder(layout), Decoder(layout)
    events = [event for start in range(0, len(data), size) for event in quick.feed(data[start : start + size])]
    with patch.object(FAMILIES[layout.family], "read_many", return_value=None):
        assert (encode(events), quick.skipped) == (encode(plain.feed(data)), plain.skipped)


@settings(max_examples=150)
@given(st.sampled_from(list(EXPECTED)), st.lists(st.tuples(st.integers(0, 600), st.binary(max_size=3)), max_size=8))
@example("space_separated.txt", [(76, b"")])
def test_no_exception_but_ours_from_a_spoilt_capture(name, changes):
    data = bytearray((CAPTURES / name).read_bytes()[:1200])
    for place, other in changes:
        data[place : place + 2] = other
    check(bytes(data))


@given(st.binary(max_size=300) | st.text('0123456789.,;:= \t\n\n{}[]"ae-*$/', max_size=300).map(str.encode))
def test_no_exception_but_ours_from_any_bytes(data):
    check(data)


def test_inputs_on_which_the_fast_paths_once_disagreed():
    check(b"a: *1 ppm  b: 2, c: 3\n" * 3 + b"a: 1 ppm  b: 2, c: 3\n")
    check(b"S1 0 1449 1.5\nS11e-320309 1456 1.5\nS1 308 1455 1.5\nS1 310 1452 1.5\n")
