"""The `iio:` source, on a made-up sysfs tree that follows the kernel's documentation."""

import shutil

import pytest

from enose.acquire.probe import probe_source
from enose.io.profile import Profile
from firmware_bridge.errors import BridgeError
from firmware_bridge.transports.contract import LinkDown
from firmware_bridge.transports.iio import IioSource
from firmware_bridge.transports.settings import Link
from tests.support import posix_only

pytestmark = posix_only
CHIPS = {
    "ads1115": "voltage0_raw=8000 voltage0_scale=0.125 voltage1_raw=4000 voltage1_scale=0.0625 "
    "voltage0-voltage1_raw=4000 voltage0-voltage1_scale=0.125 voltage0_sampling_frequency=860",
    "mcp3008": "voltage0_raw=512 voltage1_raw=100 voltage1_offset=-4 voltage_scale=3.25 voltage-voltage_scale=3.25",
    "bme680": "temp_input=22890 temp_raw=2289 temp_scale=10 humidityrelative_input=44.36 pressure_input=100.33 "
    "resistance_input=83800",
    "sgp30": "concentration_voc_input=busy concentration_co2_input=0.0004 concentration_h2_raw=13119",
    "adxl345": "accel_x_raw=3",
}


def add_device(root, number, chip, attributes, address=None):
    folder = root / "devices" / (address or f"1-004{number}") / f"iio-device{number}"
    folder.mkdir(parents=True)
    (folder / "name").write_text(f"{chip}\n")
    for name, value in (word.split("=") for word in attributes.split()):
        (folder / f"in_{name}").write_text(f"{value}\n")
    (root / "bus").mkdir(exist_ok=True)
    (root / "bus" / f"iio:device{number}").symlink_to(folder)
    return folder


def opened(root):
    source = IioSource(f"iio:{root / 'bus'}", Link(poll_interval_s=0.001))
    source.open()
    return source


def test_every_chip_gives_its_roles_units_and_values(tmp_path):
    for number, (chip, attributes) in enumerate(CHIPS.items()):
        add_device(tmp_path, number, chip, attributes)
    found = probe_source(f"iio:{tmp_path / 'bus'}", Profile(rate_hz=50), duration_s=0.3)
    channels = {
        c.name: (c.role, c.unit, str(value)) for c, value in zip(found.profile.channels, found.last, strict=True)
    }
    assert channels == {
        "ads1115_voltage0_mv": ("gas", "millivolts", "1000.0"),
        "ads1115_voltage1_mv": ("gas", "millivolts", "250.0"),
        "bme680_humidity": ("humidity", None, "44.36"),
        "bme680_pressure_hpa": ("pressure", None, "1003.3"),
        "bme680_resistance_ohm": ("gas", "ohm", "83800.0"),
        "bme680_temperature_c": ("temperature", None, "22.89"),
        "mcp3008_voltage0_mv": ("gas", "millivolts", "1664.0"),
        "mcp3008_voltage1_mv": ("gas", "millivolts", "312.0"),
        "sgp30_concentration_co2": ("gas", None, "0.0004"),
        "sgp30_concentration_h2_raw": ("gas", None, "13119.0"),
        "sgp30_concentration_voc": ("gas", None, "nan"),
    }
    assert found.time_base == "clock"


def test_both_scales_of_climate_and_an_adc_without_a_reference(tmp_path):
    add_device(tmp_path, 0, "bme680", "humidityrelative_input=44360 pressure_input=1003.3")
    add_device(tmp_path, 1, "mcp3008", "voltage0_raw=512 voltage_scale=invalid")
    assert list(opened(tmp_path).read(1)[0].items())[1:] == [
        ("bme680_humidity", 44.36),
        ("bme680_pressure_hpa", 1003.3),
        ("mcp3008_voltage0_counts", 512),
    ]


@pytest.mark.parametrize("numbers", [(0, 1), (1, 0)])
def test_twin_chips_keep_their_names_when_the_kernel_numbers_them_anew(tmp_path, numbers):
    for number, address, counts in zip(numbers, ("1-0048", "1-0049"), (1, 2), strict=True):
        add_device(tmp_path, number, "ads1115", f"voltage0_raw={counts} voltage0_scale=1", address)
    frame = opened(tmp_path).read(1)[0]
    assert (frame["ads1115_1-0048_voltage0_mv"], frame["ads1115_1-0049_voltage0_mv"]) == (1, 2)


def test_no_device_names_the_cure_and_a_lost_one_is_retried(tmp_path):
    with pytest.raises(BridgeError, match="dtoverlay"):
        opened(tmp_path)
    folder = add_device(tmp_path, 0, "bme680", "resistance_input=1")
    source = opened(tmp_path)
    shutil.rmtree(folder)
    with pytest.raises(LinkDown, match="wiring"):
        source.read(1)


def test_motion_sensors_and_power_monitors_are_left_alone(tmp_path):
    add_device(tmp_path, 0, "adxl355", "accel_x_raw=3 temp_raw=1800 temp_scale=20")
    add_device(tmp_path, 1, "ina219", "voltage1_raw=1250 voltage1_scale=4 power2_raw=5")
    add_device(tmp_path, 2, "bme680", "resistance_input=83800")
    assert list(opened(tmp_path).read(1)[0]) == ["time_s", "bme680_resistance_ohm"]
