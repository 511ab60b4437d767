"""The reference firmware, and the circuit and the network of every sketch."""

import json
import os
import re
import shutil
import subprocess

import msgspec
import numpy as np
import pytest
import serial

from calibration.data.channels import Channel, Circuit
from calibration.data.levels import ResistanceConverter
from enose.errors import InputError
from enose.export.boards import BOARDS
from enose.export.exporting import export_model
from enose.firmware import write_firmware
from enose.io.profile import Profile
from firmware_bridge.decoder import Decoder
from firmware_bridge.errors import BridgeError
from firmware_bridge.reference import data_line, header_line
from tests.export import models
from tests.export.machines import HERE
from tests.firmware_bridge.decoding import decode, frames, gaps, times, values
from tests.rigs.arduino import build_for_uno, build_simulator, run_uno
from tests.support import enose_json, open_pty, program, run_enose

SENSORS = ("MQ2", "MQ3", "MQ135", "TGS2600", "TGS2602", "TGS2611")
SENSOR_OHMS = (1_000, 2_200, 4_700, 10_000, 22_000, 47_000)
LOAD_OHM = 4_700
MILLIVOLTS = [round(5000 * LOAD_OHM / (LOAD_OHM + ohms)) for ohms in SENSOR_OHMS]


def resistances(decoder, events):
    channels = [msgspec.convert(decoder.described[name], Channel) for name in decoder.channels]
    return ResistanceConverter(channels).ohms(np.array(values(events)))


def test_uno_measures_known_resistances_through_pyserial(tmp_path):
    write_firmware(tmp_path / "nose", SENSORS, load_ohm=LOAD_OHM, rate_hz=10)
    command = [build_simulator(tmp_path), build_for_uno(tmp_path / "nose", tmp_path / "build"), 5.6, *MILLIVOLTS]
    master, slave = open_pty()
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


def test_command_writes_a_sketch_and_keeps_an_edited_one(tmp_path):
    result = enose_json("firmware", "--out", "bench", "--sensors", "MQ3,MQ135", "--load-ohm", 1000, cwd=tmp_path)
    assert result["pins"] == {"MQ3": "A0", "MQ135": "A1"}
    assert '{"MQ135", A1, 1000.0, 1.0}' in (tmp_path / "bench" / "bench.ino").read_text("utf-8")
    assert "--force" in run_enose("firmware", "--out", "bench", code=2, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("folder", "options", "cause"),
    [
        ("my nose", {}, "folder"),
        ("nose", {"sensors": ['a"}; //']}, "cannot name"),
        ("nose", {"sensors": ["a", "A"]}, "same name"),
        ("nose", {"sensors": []}, "1 to 6"),
        ("nose", {"board": "z80"}, "Choose from uno"),
        ("nose", {"mqtt": "mqtt://pi/nose"}, "board with Wi-Fi"),
        ("nose", {"board": "esp32", "mqtt": "mqtt://me:sec/ret@pi/nose"}, "^(?!.*sec/ret).*no login"),
        ("nose", {"board": "esp32", "mqtt": "mqtt://pi/+"}, "needs a topic"),
        ("nose", {"board": "esp32", "mqtt": "mqtt://localhost/nose"}, "the board itself"),
        ("nose", {"load_ohm": float("nan")}, "ohms"),
        ("nose", {"rate_hz": 100}, "rate"),
    ],
)
def test_bad_settings_write_nothing(tmp_path, folder, options, cause):
    with pytest.raises((InputError, BridgeError), match=cause):
        write_firmware(tmp_path / folder, **options)
    assert not list(tmp_path.iterdir())


def run_as(board, sketch, folder, seconds, pin_mv=1250):
    """What a sketch for another board prints on the simulated Uno, with stand-ins for that board's core."""
    adc, libraries = BOARDS[board].adc, folder / "libraries"
    shutil.copytree(HERE / "esp32", libraries / "WiFi")
    sketch.write_text(
        f"#define {BOARDS[board].macros[0]}\n#define analogReadMilliVolts(pin) {pin_mv}\n"
        "#define analogReadResolution(bits) resolution = bits\nint resolution = 10;\n"
        f"#define analogRead(pin) (({pin_mv}L << resolution) / {round(1000 * adc.reference_v)})\n"
        + sketch.read_text("utf-8")
    )
    elf = build_for_uno(sketch.parent, folder / "build", libraries=libraries)
    return run_uno(build_simulator(folder), elf, seconds=seconds)[0]


def log_in(sketch):
    secrets = sketch.with_name("arduino_secrets.h")
    secrets.write_text(secrets.read_text("utf-8").replace('""', '"hunter2"').replace('R"()"', 'R"(PEM)"'))


def published(sent):
    return [line.split(b" ", 3)[1:] for line in sent.split(b"\r\n")[:-1] if line.startswith(b"@")]


def test_a_pico_measures_a_known_resistance_behind_its_divider(tmp_path):
    sketch = write_firmware(tmp_path / "nose", ["MQ3"], board="pico", load_ohm=LOAD_OHM)
    np.testing.assert_allclose(resistances(*decode(run_as("pico", sketch, tmp_path, 0.7))), [[LOAD_OHM]] * 2, 2e-3)


def test_an_esp32_sends_its_frames_over_mqtt_and_keeps_the_login(tmp_path):
    options = {"board": "ESP32-S3", "load_ohm": LOAD_OHM, "mqtt": "mqtts://pi/bench"}
    sketch = write_firmware(tmp_path / "nose", ["MQ3"], **options)
    log_in(sketch)
    assert "hunter2" not in write_firmware(sketch.parent, ["MQ3"], **options, force=True).read_text("utf-8")
    messages = published(run_as("esp32s3", sketch, tmp_path, 1.2))
    assert {(retain, topic) for retain, topic, _ in messages} == {(b"0", b"bench")}
    lines = b"".join(payload + b"\n" for *_, payload in messages)
    np.testing.assert_allclose(resistances(*decode(lines)), [[LOAD_OHM]] * 3)


def test_an_exported_esp32_publishes_its_state_and_names_a_pin_at_the_floor(tmp_path):
    library = tmp_path / "libraries" / "Enose"
    model = models.with_odd_names(models.model("stored"))
    export_model(model, library, target="arduino", board="esp32", mqtt="mqtt://pi/kitchen")
    log_in(sketch := library / "examples" / "Nose" / "Nose.ino")
    first, online, *_, last = published(run_as("esp32", sketch, tmp_path, 8, pin_mv=142))
    assert (json.loads(first[2])["state"], online) == ("warming-up", [b"1", b"kitchen/availability", b"online"])
    assert json.loads(last[2])["faults"] == dict.fromkeys(models.NAMES, "railed")


@pytest.mark.parametrize(("stated", "valid"), [({}, False), ({"adc_floor_v": 0}, True)])
def test_the_floor_of_an_esp32_is_a_rail_even_where_its_sketch_does_not_state_it(stated, valid):
    circuit = {"load_ohm": 1000, "adc_reference_v": 3.1, "divider": 0.5} | stated
    header = header_line([{"name": name, "unit": "millivolts"} | circuit for name in "ab"])
    low, high = resistances(*decode(header + data_line(0, 0, [142, 277.8])))[0]
    assert (np.isfinite(low), high) == (valid, pytest.approx(8000, rel=1e-3))


@pytest.mark.parametrize("name", BOARDS)
def test_every_sketch_is_safe_for_its_board_and_compiles_for_no_unlike_one(name, tmp_path):
    board = BOARDS[name]
    export = export_model(models.STORED, tmp_path, target="arduino", board=name)
    assert any("3.3 V" in warning for warning in export.warnings) == (board.adc.pin_max_v < 5)
    for sketch in write_firmware(tmp_path / "nose", ["MQ3"], board=name), tmp_path / "examples/Nose/Nose.ino":
        drawn = re.findall(r": ([\d.]+) V, sensor, (?:(\d+) ohm, )?pin \w+, (\d+) ohm", sketch.read_text("utf-8"))
        pin_v = [float(supply) * int(lower) / (int(upper or 0) + int(lower)) for supply, upper, lower in drawn]
        assert 2.5 <= max(pin_v) <= board.adc.reference_v <= board.adc.pin_max_v
        for other in BOARDS.values():
            command = [program("g++"), "-E", "-xc++", f"-D{other.macros[0]}", f"-I{tmp_path / 'src'}", "-M", sketch]
            builds = subprocess.run(command, capture_output=True).returncode == 0
            assert builds == (other == board or (name == "uno" and other.adc == board.adc))


def test_a_circuit_that_cannot_be_safe_and_right_is_refused(tmp_path):
    def export(board, **circuit):
        channels = tuple(Channel(name=f"S{n}", unit="volts", circuit=Circuit(**circuit)) for n in (1, 2, 3))
        return export_model(models.STORED, tmp_path, target="arduino", board=board, device=Profile(channels=channels))

    with pytest.raises(InputError, match=r"5 V with no divider, and the pins of the pico take 3\.3 V"):
        export("pico", load_ohm=10_000)
    with pytest.raises(InputError, match=r"reads nothing below 0\.15 V"):
        export("esp32", load_ohm=1000, divider=0.5)
    assert not list(tmp_path.iterdir())
    assert export("pico", load_ohm=10_000, supply_v=3.3).wiring["S1"] == "3.3 V, sensor, pin A0, 10000 ohm, GND"


def test_an_edit_that_makes_the_firmware_unsafe_does_not_compile(tmp_path):
    sketch = write_firmware(tmp_path / "nose", ["MQ3", "MQ4"], board="esp32")
    sketch.write_text(sketch.read_text("utf-8").replace("39, 10000.0, 0.5", "39, 10000.0, 1.0"))
    with pytest.raises(AssertionError, match="more on a pin than it takes"):
        run_as("esp32", sketch, tmp_path, 0)
