import os
import pty
import subprocess
import tty

import msgspec
import numpy as np
import pytest
import serial

from calibration.data.channels import Channel
from calibration.data.levels import ResistanceConverter
from enose.errors import InputError
from enose.firmware import write_firmware
from firmware_bridge.decoder import Decoder
from firmware_bridge.errors import BridgeError, LayoutError
from firmware_bridge.reference import data_line, header_line
from tests.firmware_bridge.decoding import decode, frames, gaps, times, values
from tests.rigs.arduino import build_for_uno, build_simulator, run_uno
from tests.support import enose_json, run_enose

SENSORS = ("MQ2", "MQ3", "MQ135", "TGS2600", "TGS2602", "TGS2611")
SENSOR_OHMS = (1_000, 2_200, 4_700, 10_000, 22_000, 47_000)
LOAD_OHM = 4_700
MILLIVOLTS = [round(5000 * LOAD_OHM / (LOAD_OHM + ohms)) for ohms in SENSOR_OHMS]
HEADER = header_line([{"name": "MQ3", "unit": "volts", "load_ohm": 1000}, {"name": "air", "role": "temperature"}])


def resistances(decoder, events):
    channels = [msgspec.convert(decoder.described[name], Channel) for name in decoder.channels]
    return ResistanceConverter(channels).ohms(np.array(values(events)))


def test_uno_measures_known_resistances_through_pyserial(tmp_path):
    write_firmware(tmp_path / "nose", SENSORS, load_ohm=LOAD_OHM, rate_hz=10)
    command = [build_simulator(tmp_path), build_for_uno(tmp_path / "nose", tmp_path / "build"), 5.6, *MILLIVOLTS]
    master, slave = pty.openpty()
    tty.setraw(slave)
    decoder, events = Decoder(), []
    decoder.join()
    with (
        serial.Serial(os.ttyname(slave), 115200, timeout=0.2) as port,
        subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=master) as board,
    ):
        running, data = True, b""
        while running or data:
            running, data = board.poll() is None, port.read(4096)
            events += decoder.feed(data)
    os.close(master)
    os.close(slave)
    assert board.returncode == 0
    events += decoder.finish()

    assert decoder.channels == SENSORS
    assert len(frames(events)) >= 54
    assert not gaps(events)
    assert set(decoder.skipped) <= {"cut"}
    assert np.median(np.diff(times(events))) == pytest.approx(0.1, abs=0.002)
    # One count in 1024 is a little over 1% of the largest resistance.
    np.testing.assert_allclose(resistances(decoder, events) / SENSOR_OHMS, 1, rtol=0.015)


def test_esp32_branch_reports_millivolts_behind_a_divider(tmp_path):
    """Espressif's core is not packaged, so the branch runs on the Uno with a stand-in for its calibrated read."""
    path = write_firmware(tmp_path / "nose", ["MQ3"], board="esp32", load_ohm=LOAD_OHM)
    path.write_text("#define ESP32\n#define analogReadMilliVolts(pin) (pin == 36 ? 1250 : 0)\n" + path.read_text())
    sent, _ = run_uno(build_simulator(tmp_path), build_for_uno(path.parent, tmp_path / "build"), seconds=0.7)
    np.testing.assert_allclose(resistances(*decode(sent)), [[LOAD_OHM]] * 2)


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


def test_command_writes_a_sketch_and_keeps_an_edited_one(tmp_path):
    result = enose_json("firmware", "--out", "bench", "--sensors", "MQ3,MQ135", "--load-ohm", 1000, cwd=tmp_path)
    assert result["pins"] == {"MQ3": "A0", "MQ135": "A1"}
    assert '{"MQ135", A1, 1000.0, 1.0}' in (tmp_path / "bench" / "bench.ino").read_text()
    assert "--force" in run_enose("firmware", "--out", "bench", code=2, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("folder", "options", "cause"),
    [
        ("my nose", {}, "folder"),
        ("nose", {"sensors": ['a"}; //']}, "cannot name"),
        ("nose", {"sensors": ["a", "A"]}, "same name"),
        ("nose", {"sensors": []}, "1 to 6"),
        ("nose", {"board": "mega"}, "uno, esp32"),
        ("nose", {"load_ohm": float("nan")}, "ohms"),
        ("nose", {"rate_hz": 100}, "rate"),
    ],
)
def test_bad_settings_write_nothing(tmp_path, folder, options, cause):
    with pytest.raises((InputError, BridgeError), match=cause):
        write_firmware(tmp_path / folder, **options)
    assert not list(tmp_path.iterdir())
