import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from calibration.data.channels import Channel, Circuit
from enose.acquire.events import Gap, Samples, concatenate
from enose.acquire.feed import open_feed
from enose.acquire.logs.record import record_log
from enose.acquire.logs.writer import LogWriter
from enose.acquire.storage.csv_rows import sample_rows
from enose.acquire.storage.folder import source_arguments
from enose.errors import InputError
from enose.io.data import read_data
from enose.io.profile import Profile, load_profile
from enose.simulate.nose import VirtualNose
from firmware_bridge.transports.contract import Chunk, Source
from tests.rigs.recorder import bare_line, events, logged, readings

CHANNELS = (Channel(name="MQ2"), Channel(name="MQ3"))


def samples(readings, channels=CHANNELS, start_s=0):
    time_s = start_s + np.arange(len(readings), dtype=float)
    return Samples("", channels, time_s, np.array(readings, dtype=float), time_s + 1.8e9)


@given(arrays(float, (3, 2), elements=st.floats(allow_infinity=False)) | arrays("int64", (3, 2)).map(np.float64))
def test_every_reading_is_written_exactly(readings):
    rows = [line.split(",")[1:] for line in sample_rows(samples(readings)).decode().splitlines()]
    np.testing.assert_array_equal(np.array(rows, dtype=float), readings)


def test_files_rotate_and_together_hold_every_frame(tmp_path):
    source = "sim:sensors=3,speed=0,duration_s=250"
    log = record_log(source, tmp_path, rotate_s=100)
    with open_feed(source) as feed:
        sent = concatenate([event for event in feed if isinstance(event, Samples)])
    assert len(log.files) == 3 and logged(tmp_path) == list(map(tuple, sent.readings))
    assert load_profile(tmp_path / "device.toml").channels == VirtualNose(sensors=3).channels
    assert read_data(tmp_path).sensors == ("S1", "S2", "S3")


def test_a_log_replays_with_its_gaps_its_missing_readings_and_its_channels(tmp_path):
    channels = (Channel(name="MQ2", unit="kohm", part="MQ-2"), Channel(name="MQ3", part="MQ-3"))
    readings = np.random.default_rng(0).normal(50, 1, (40, 2))
    readings[7, 0] = np.nan
    with LogWriter(tmp_path) as log_writer:
        for event in samples(readings[:20], channels), Gap("", "reset"), samples(readings[20:], channels, 20):
            log_writer.write(event)
    with open_feed(log_writer.files[0]) as feed:
        heard = list(feed)
    replayed = concatenate([event for event in heard if isinstance(event, Samples)])
    np.testing.assert_array_equal(replayed.readings, readings)
    assert replayed.channels == channels and sum(isinstance(event, Gap) for event in heard) == 1


def test_a_second_run_keeps_the_first_and_trims_its_cut_row(tmp_path):
    with LogWriter(tmp_path) as first:
        first.write(samples([[1, 2]]))
    with first.files[0].open("a") as file:
        file.write("1,512,3")
    with LogWriter(tmp_path) as second:
        second.write(samples([[3, 4]]))
    assert first.files[0].read_text() == "time_s,MQ2,MQ3\n0.0,1,2\n" and logged(tmp_path) == [(1, 2), (3, 4)]


def test_the_last_source_is_known_after_a_power_cut(tmp_path):
    with LogWriter(tmp_path) as log_writer:
        log_writer.log_start("COM3", "device.toml")
    with (tmp_path / "events.log").open("a") as file:
        file.write('{"utc":"20')
    assert source_arguments(tmp_path) == ["COM3", "--device", "device.toml"]


def test_a_boot_message_that_looks_like_a_row_does_not_end_a_log(tmp_path, monkeypatch):
    class Booting(Source):
        name, reads = "board", iter([b"10,20\n", b"".join(map(bare_line, range(40)))])

        def read(self, timeout_s):
            if data := next(self.reads, None):
                return [Chunk(data)]
            raise EOFError

    monkeypatch.setattr("enose.acquire.logs.draft.AFTER_S", -1)
    record_log(Booting(), tmp_path, Profile(channels=tuple(Channel(name=name) for name in ("MQ2", "MQ3", "MQ4"))))
    assert logged(tmp_path) == [readings(n) for n in range(40)]


def test_two_recorders_cannot_share_a_folder(tmp_path):
    with LogWriter(tmp_path), pytest.raises(InputError, match="another recorder"), LogWriter(tmp_path):
        pass


def test_another_circuit_cannot_join_a_folder(tmp_path):
    def log(load_ohm):
        with LogWriter(tmp_path) as log_writer:
            log_writer.write(samples([[1]], (Channel(name="MQ2", unit="volts", circuit=Circuit(load_ohm=load_ohm)),)))

    log(1000)
    with pytest.raises(InputError, match="another unit or circuit"):
        log(10_000)


def test_a_devices_own_events_are_kept(tmp_path):
    rows = [f"{300 + n * 37 % 101},{500 + n * 53 % 103}\n" for n in range(30)]
    (tmp_path / "capture.txt").write_text("".join([*rows[:10], "valve open\n", *rows[10:]]))
    record_log(tmp_path / "capture.txt", tmp_path / "out")
    assert [(note["time_s"], note["text"]) for note in events(tmp_path / "out", "note")] == [(9, "valve open")]
    assert "1 Hz is assumed" in events(tmp_path / "out", "news")[-1]["text"]
