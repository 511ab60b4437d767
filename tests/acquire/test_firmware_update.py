"""A device that changes its columns while it is read: every later reading is kept under its name, or we stop."""

import csv
import json
import math
import random
from contextlib import suppress
from pathlib import Path

import pytest

import enose
from enose.errors import InputError
from firmware_bridge.errors import LayoutError
from firmware_bridge.transports.contract import Chunk, Source
from tests.firmware_bridge.decoding import CAPTURES

LEVELS = {"MQ2": 300, "MQ3": 500, "MQ135": 700, "MQ7": 900, "Alcohol": 1100}
OLD = ["MQ2", "MQ3", "MQ135"]
CHANGES = {
    "added": [*OLD, "MQ7"],
    "inserted": ["MQ7", *OLD],
    "removed": OLD[:2],
    "renamed": ["MQ2", "Alcohol", "MQ135"],
    "replaced": ["MQ7", "Alcohol"],
    "reordered": OLD[::-1],
    "same": OLD,
}
FORMS = {
    "csv": lambda row: ",".join(map(str, row.values())),
    "json": json.dumps,
    "pairs": lambda row: " ".join(f"{name}={value}" for name, value in row.items()),
    "block": lambda row: "\n".join(f"{name}: {value}" for name, value in row.items()) + "\n",
    "topics": lambda row: "\n".join(f"nose/{name} {value}" for name, value in row.items()),
}


def run(form, names, frames, clock=False):
    rows = [{"millis": 500 * n + 40} if clock else {} for n in range(frames)]
    rows = [row | {name: LEVELS[name] + n * 7 % 5 for name in names} for n, row in enumerate(rows)]
    return ["booting", *[",".join(rows[0])] * (form == "csv"), *map(FORMS[form], rows)]


class Trickle(Source):
    """A live device that sends a line in each read, a tenth of a second apart."""

    name = "board"

    def __init__(self, lines):
        self._lines, self._ahead_s = iter("\n".join(lines).split("\n")), 0.0

    def read(self, timeout_s):
        if (line := next(self._lines, None)) is None:
            raise EOFError
        self._ahead_s += 0.1
        return [Chunk(f"{line}\r\n".encode(), age_s=-self._ahead_s)]


def record(source, out, device=None):
    """Each name's readings over all the files, whose times must not go back."""
    readings, times = {}, []
    for path in enose.record_log(source, out, device).files:
        with Path(path).open() as file:
            for row in csv.DictReader(line for line in file if line[0] != "#"):
                times.append(float(row.pop("time_s")))
                for name in (name for name in row if row[name] != "nan"):
                    readings.setdefault(name, []).append(float(row[name]))
    assert times == sorted(times)
    return readings


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("form", FORMS)
def test_every_reading_is_kept_under_its_name(tmp_path, form, change, live):
    lines = run(form, OLD, 70, form == "csv") + run(form, CHANGES[change], 80, form == "csv")
    readings = record(Trickle(lines) if live else lines, tmp_path)
    sent = {name: 70 * (name in OLD) + 80 * (name in CHANGES[change]) for name in {*OLD, *CHANGES[change]}}
    slack = 2 if form in ("block", "topics") else 0  # the frames at either end of the change have no clear bounds
    assert readings.keys() == sent.keys()
    for name, values in readings.items():
        assert sent[name] - slack <= len(values) <= sent[name]
        assert all(0 <= value - LEVELS[name] < 5 for value in values)


def test_a_change_of_format_and_of_unnamed_columns(tmp_path):
    lines = run("csv", OLD, 70)[2:] + run("csv", CHANGES["added"], 70)[2:] + run("json", OLD, 70)
    counts = {name: len(values) for name, values in record(lines, tmp_path).items()}
    assert counts == {"ch0": 140, "ch1": 140, "ch2": 140, "ch3": 70} | dict.fromkeys(OLD, 70)


@pytest.mark.parametrize("form", ["csv", "json", "pairs"])
def test_a_saved_profile_takes_a_new_sensor_and_refuses_other_ones(tmp_path, form):
    profile = enose.probe_source(run(form, OLD, 40)).profile
    grown = record(run(form, OLD, 40) + run(form, CHANGES["added"], 40), tmp_path / "grown", profile)
    assert (len(grown["MQ2"]), len(grown["MQ7"])) == (80, 40)
    with pytest.raises(LayoutError, match=r"now sends MQ2, Alcohol, MQ135.*enose probe"):
        record(run(form, OLD, 40) + run(form, CHANGES["renamed"], 40), tmp_path / "other", profile)
    assert len(next((tmp_path / "other").glob("log-*.csv")).read_text().splitlines()) == 41


def test_chatter_and_an_occasional_field_change_nothing(tmp_path):
    lines = run("json", OLD, 70) + [f"R0 = {n % 3 + 10.5}" for n in range(20)] + run("json", OLD, 70)
    for n in (100, 110, 120):
        lines[n] = lines[n].replace("}", ', "iaq": 51}')
    with enose.open_feed(lines, notes=True) as feed:
        events = list(feed)
    assert {len(event.channels) for event in events if isinstance(event, enose.Samples)} == {3}
    assert feed.health.frames == 140
    assert any("iaq comes less often" in getattr(event, "text", "") for event in events)


def test_labelled_exposures_are_not_recorded_across_a_change(tmp_path):
    (tmp_path / "capture.txt").write_text("\n".join(run("json", OLD, 70) + run("json", CHANGES["added"], 70)) + "\n")
    with pytest.raises(InputError, match="changed its channels"):
        enose.record_exposures(tmp_path / "capture.txt", tmp_path / "out", enose.Plan(["tea"]))


@pytest.mark.parametrize("seed", range(25))
def test_any_two_spoilt_captures_in_a_row_give_whole_frames_or_our_error(seed):
    rng = random.Random(seed)
    data = bytearray().join(path.read_bytes() * 3 for path in rng.sample(sorted(CAPTURES.glob("*.txt")), 2))
    for start in rng.sample(range(len(data)), rng.choice([0, 5, 30])):
        data[start : start + rng.randrange(12)] = rng.choice([b"", b"\n", b"7", b"\xff"])
    latest_s = {}
    with suppress(LayoutError), enose.open_feed([data[at : at + 300] for at in range(0, len(data), 300)]) as feed:
        for event in (event for event in feed if isinstance(event, enose.Samples)):
            assert event.readings.shape == (len(event.time_s), len(event.channels))
            assert event.time_s[0] >= latest_s.get(event.device, -math.inf)
            latest_s[event.device] = event.time_s[-1]
