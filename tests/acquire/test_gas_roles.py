"""Only gas sensors become gas sensors, whatever else a device prints. The lines follow real firmware's wording."""

import json

import pytest

from enose import probe_source
from enose.io.profile import parse_profile, profile_text


def tasmota(n, kind="MQT: tele/nose/"):
    stamp = f"10:{n // 6:02}:{n % 6 * 10:02}"
    time = {"Time": f"2026-03-01T{stamp}"}
    state = {"UptimeSec": 10 * n, "Heap": 26, "Sleep": 50, "LoadAvg": 19, "MqttCount": 1}
    state["Wifi"] = {"AP": 1, "Channel": 6, "RSSI": 70 + n % 5, "Signal": -62, "LinkCount": 1}
    sensor = {"ANALOG": {"A0": 413 - n % 4}, "BME680": {"Temperature": 22.8, "DewPoint": 9.6, "Gas": 120 + n % 3 / 4}}
    return (
        f"{stamp}.012 {kind}STATE = {json.dumps(time | state)}\n{stamp}.031 {kind}SENSOR = {json.dumps(time | sensor)}"
    )


def esphome(n, start, form="'{}' >> {} {}"):
    values = [("MQ3", 0.8 + n % 3 / 100, "V"), ("MQ 7", 0.6 + n % 2 / 100, "V"), ("Kitchen", 21.5, "°C")]
    values += [("Antenna", -60 - n % 3, "dBm"), ("Window", 300 + n % 7, "lx")]
    return "\n".join(start.format(n=n) + form.format(*value) for value in values)


OLD_ESPHOME = "'{}': Sending state {} {} with 2 decimals of accuracy"
CAPTURES = {
    "tasmota": (tasmota, ["ANALOG.A0", "BME680.Gas"]),
    "tasmota without a broker": (lambda n: tasmota(n, "RSL: "), ["ANALOG.A0", "BME680.Gas"]),
    "esphome": (lambda n: esphome(n, "\x1b[0;36m[D][sensor:125]: "), ["MQ3", "MQ 7"]),
    "esphome's client": (lambda n: esphome(n, "[12:00:{n:02}.103][S][sensor]: "), ["MQ3", "MQ 7"]),
    "older esphome": (lambda n: esphome(n, "[12:00:{n:02}][D][sensor:094]: ", OLD_ESPHOME), ["MQ3", "MQ 7"]),
    "clocks in sentences": (
        lambda n: (
            f"Reading started at {2400 * n + 40} and will finish at {2400 * n + 405}\n"
            f"Reading completed at {2400 * n + 410}\nHumidity = 44.3 %\nGas = {83 + n % 3 / 4} KOhms\n"
        ),
        ["Gas"],
    ),
    "clocks and counters of any name": (
        lambda n: f"MQ2={311 + n % 3} stempel={500 * n + 812} MQ3={455 + n % 2} vez={n} MQ4={200 + n % 5}",
        ["MQ2", "MQ3", "MQ4"],
    ),
    "housekeeping": (
        lambda n: json.dumps(
            {"voc_index": 100 + n % 3, "meas_index": n * 7 % 256, "iaqAccuracy": 1, "freeHeap": 20_000 - n % 9}
            | {"bootCount": 4, "light": 80 + n % 4, "interval_ms": 500, "cpuFreq": 240, "NO2": 12 + n % 2}
        ),
        ["voc_index", "NO2"],
    ),
    "tasmota with a power meter and a light sensor": (
        lambda n: json.dumps(
            {"ANALOG": {"A1": 413 - n % 4, "Illuminance1": 30 + n % 3}, "errors": 0}
            | {"ENERGY": {"Today": 0.1, "Power": 40 + n % 5, "Voltage": 230}, "INA219": {"Voltage": 5.02}}
        ),
        ["ANALOG.A1"],
    ),
    "baselines under the names of readings": (
        lambda n: (
            f"TVOC {20 + n % 3} ppb\teCO2 {420 + n % 4} ppm\nRaw H2 {13000 + n % 5} \tRaw Ethanol {18000 + n % 3}"
            + "\n****Baseline values: eCO2: 0x8973 & TVOC: 0x8AAE" * (n % 10 == 3)
        ),
        ["TVOC", "eCO2", "Raw H2", "Raw Ethanol"],
    ),
    "a resistance that climbs evenly": (
        lambda n: f"CO={3 + n % 2} Resistance={80_000 + 500 * n}",
        ["CO", "Resistance"],
    ),
}


@pytest.mark.parametrize("name", CAPTURES)
def test_the_gas_channels_are_the_gas_sensors(name):
    line, gas = CAPTURES[name]
    lines = list(map(line, range(40)))
    learnt = probe_source(lines)
    assert ([channel.name for channel in learnt.profile.channels if channel.role == "gas"], learnt.frames) == (gas, 40)
    assert not learnt.other_devices
    assert probe_source(lines, parse_profile(profile_text(learnt.profile))).profile == learnt.profile


def test_the_climate_is_that_of_the_air():
    others = {"ESP32": {"Temperature": 53.3}, "SGP30": {"aHumidity": 9.01}, "chip_temp": 48.5, "SeaPressure": 1013.2}
    air = {"Temperature": 22.8, "Humidity": 44.3, "Pressure": 1003.1}
    learnt = probe_source([json.dumps(others | {"BME680": air | {"Gas": 120 + n % 3 / 4}}) for n in range(40)])
    used = [channel.name for channel in learnt.profile.channels if channel.role != "ignore"]
    assert used == [f"BME680.{name}" for name in (*air, "Gas")]
