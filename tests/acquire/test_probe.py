import json
import math

import pytest

from enose.acquire.events import Samples
from enose.acquire.feed import open_feed
from enose.acquire.probe import probe_source
from enose.errors import InputError
from enose.io.profile import parse_profile, profile_text, save_profile
from enose.simulate.board import reference_header, reference_lines
from enose.simulate.nose import VirtualNose
from tests.support import ROOT

CAPTURES = ROOT / "tests" / "firmware_bridge" / "captures"
EXPECTED = json.loads((CAPTURES / "expected.json").read_text())["files"]


def plain(values):
    return [None if math.isnan(value) else value for value in values]


@pytest.mark.parametrize("name", [name for name, facts in EXPECTED.items() if not facts.get("needs_profile")])
def test_every_capture_is_understood_and_reads_the_same_with_the_saved_profile(name):
    facts, learnt = EXPECTED[name], probe_source(CAPTURES / name)
    for found in learnt, probe_source(CAPTURES / name, parse_profile(profile_text(learnt.profile))):
        assert (found.frames, len(found.channels)) == (facts["valid_frames"], len(facts["channels"]))
        assert (plain(found.first), plain(found.last)) == (facts["first_frame"], facts["last_frame"])


def test_finishing_the_saved_profile_gives_names_and_resistances():
    text = profile_text(probe_source(CAPTURES / "csv_millis.txt").profile).replace('name = "ch0"', 'name = "MQ3"')
    for key in ("[circuit]", "load_ohm", "supply_v", "adc_", "unit"):
        text = text.replace(f"# {key}", key)
    found = probe_source(CAPTURES / "csv_millis.txt", parse_profile(text))
    assert (found.channels[0], found.last[0], found.rate_hz) == ("MQ3", 451, 4)
    assert found.ohms[0] == pytest.approx(10_000 * (1024 - 451) / 451)


def test_a_profile_saved_for_one_capture_is_not_applied_to_its_neighbour(tmp_path):
    save_profile(tmp_path / "device.toml", probe_source(CAPTURES / "csv_header.txt").profile)
    (tmp_path / "other.txt").write_bytes((CAPTURES / "csv_plain.txt").read_bytes())
    assert probe_source(tmp_path / "other.txt").frames == 24


@pytest.mark.parametrize("rate_hz", [0.02, 0.1, 1000])
def test_the_virtual_nose_is_understood_at_any_rate(rate_hz):
    found = probe_source(f"sim:sensors=2,speed=0,rate_hz={rate_hz},duration_s={100 / rate_hz}")
    assert (found.channels[:2], found.frames, found.rate_hz) == (["S1", "S2"], 100, rate_hz)


def test_a_slow_boards_many_headers_are_not_taken_for_its_frames(tmp_path):
    nose = VirtualNose(sensors=2)
    made = nose.stream(1200, rate_hz=1 / 60)
    lines = reference_lines(0, made.time_s, made.readings)
    (tmp_path / "slow.txt").write_bytes(b"".join(reference_header(nose) * 12 + line for line in lines))
    found = probe_source(tmp_path / "slow.txt")
    assert (found.profile.channels, found.frames) == (nose.channels, 20)


def test_saving_a_profile_drops_no_column(tmp_path):
    lines = (
        f"raw={300 + n * 37 % 101} ppm={1 + n * 53 % 103 / 10} altitude={70 + n * 7 % 11 / 10}\n" for n in range(30)
    )
    (tmp_path / "capture.txt").write_text("".join(lines))
    learnt = probe_source(tmp_path / "capture.txt")
    again = probe_source(tmp_path / "capture.txt", parse_profile(profile_text(learnt.profile)))
    assert {c.name: c.role for c in again.profile.channels} == {"raw": "gas", "ppm": "gas", "altitude": "ignore"}
    assert again.last == learnt.last


def test_real_time_replay_gives_the_same_frames_in_parts(tmp_path):
    (tmp_path / "a.csv").write_text("time_s,MQ2\n" + "".join(f"{n / 50},{300 + n * 37 % 101}\n" for n in range(20)))
    with open_feed(tmp_path / "a.csv", real_time=True) as feed:
        times = [at for event in feed if isinstance(event, Samples) for at in event.time_s]
    assert times == pytest.approx([n / 50 for n in range(20)])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (ROOT / "tests", "is a folder"),
        (ROOT / "LICENSE", "no frames from"),
        ("sim:sensor=3", "no setting 'sensor'"),
        ("sim:sensors=many", "Expected `int`"),
        ("sim:sensors=0", "sensors from 1"),
        ("sim:rate_hz=nan", "rate_hz from"),
    ],
)
def test_a_bad_source_gets_one_clear_message(source, message):
    with pytest.raises(InputError, match=message):
        probe_source(source)
