"""`--log`: which stretches of a stream become rows of the manifest."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.data.channels import Channel
from enose.acquire.events import Samples
from enose.errors import InputError
from enose.gateway.commands import Label, parse_command
from enose.gateway.smell_log import AIR_S, SmellLog
from enose.io.data import read_data
from enose.io.manifest import read_manifest
from enose.model.live.status import Status
from tests.support import posix_only

CHANNELS = (Channel(name="MQ2"), Channel(name="MQ3"))
SCRIPT = [
    Status(0, "warming-up"),
    Status(10, "clean-air"),
    Status(100, "sampling"),  # a glitch, with no verdict
    Status(102, "clean-air"),
    Status(200, "sampling"),
    Status(205, "unrecognised"),
    Status(208, "detected", "tea", 0.6, ask=True),
    Status(215, "detected", "tea", 0.9),
    Status(230, "recovering"),
    Status(250, "sampling"),  # before the air is clean again
    Status(255, "detected", "wine", 0.9),
    Status(270, "detected", "tea", 0.9),
    Status(290, "recovering"),
]


def play(log, cuts=(), script=SCRIPT, end=300):
    """Each reading is its own time, so a file shows where it came from."""
    named = []
    for time_s in np.split(np.arange(float(end)), sorted(cuts)):
        samples = Samples("", CHANNELS, time_s, np.column_stack([time_s, time_s + 1000]), time_s + 1.7e9)
        named += log.add(samples, [status for status in script if status.time in time_s])
    return named


@given(st.sets(st.integers(1, 299), max_size=40))
def test_each_smell_is_a_recording_with_the_last_clean_air_before_it(tmp_path_factory, cuts):
    with SmellLog(folder := tmp_path_factory.mktemp("log"), print) as log:
        named = play(log, cuts)
    entries = read_manifest(folder)
    assert [(e.predicted, e.ask, e.label) for e in entries] == [
        ("tea", True, None),
        ("wine", False, None),
        ("tea", False, None),
    ]
    assert [s.exposure for s in named if s.exposure] == [entries[k].file for k in (0, 0, 0, 1, 2)]
    for entry, (onset, end) in zip(entries, [(200, 230), (250, 270), (270, 290)], strict=True):
        time_s, readings, _ = np.loadtxt(folder / entry.file, delimiter=",", skiprows=1).T
        assert readings[time_s < entry.onset_s].tolist() == list(range(199 - int(AIR_S), 200))
        assert readings[time_s >= entry.onset_s].tolist() == list(range(onset, end))


def test_a_lasting_smell_has_a_bounded_file(tmp_path):
    with SmellLog(tmp_path, print) as log:
        play(log, range(100, 5000, 100), SCRIPT[:7], 5000)
    (entry,) = read_manifest(tmp_path)
    assert 1000 < len((tmp_path / entry.file).read_text("utf-8").splitlines()) < 1100


def test_labels_reach_the_manifest_also_after_a_restart(tmp_path):
    with SmellLog(tmp_path, print) as log:
        first = next(status.exposure for status in play(log) if status.exposure)
        log.label(Label("=green, tea"))
    with SmellLog(tmp_path, print) as log:
        log.label(Label("coffee", first))
        for command, why in [
            (Label("tea"), "no such smell"),
            (Label("tea", "x.csv"), "lists no"),
            (Label(" "), "1 to"),
        ]:
            with pytest.raises(InputError, match=why):
                log.label(command)
    assert [exposure.label for exposure in read_data(tmp_path).exposures] == ["coffee", None, "=green, tea"]


@posix_only
def test_a_manifest_that_cannot_be_written_loses_no_smell(tmp_path):
    (tmp_path / "manifest.csv").mkdir()
    with SmellLog(tmp_path, (notes := []).append) as log:
        play(log)
        (tmp_path / "manifest.csv").rmdir()
    assert "not up to date" in notes[0]
    assert [(e.predicted, e.ask) for e in read_manifest(tmp_path)] == [("tea", True), ("wine", False), ("tea", False)]


@pytest.mark.parametrize(
    "name, payload", [("label", b"\xff"), ("label", b'{"lable": "a"}'), ("label", b"a" * 5000), ("reset", b"")]
)
def test_a_bad_command_is_refused(name, payload):
    with pytest.raises(InputError, match="label"):
        parse_command(name, None, payload)
