"""Made-up BME688 readings, in the forms in which Bosch's kit saves them and its example sketches print them."""

import json
from typing import NamedTuple

import numpy as np

TICK_MS = 140
STANDARD = ((320, 5), (100, 2), (100, 10), (100, 30), (200, 5), (200, 5), (200, 5), (320, 5), (320, 5), (320, 5))
SLOW = ((210, 24), (265, 2), (265, 22), (320, 2), (320, 22), (265, 24), (210, 24), (155, 24), (100, 24), (155, 24))
"""Heater profiles: each step's temperature, and its length in ticks."""
SMELLS = {"air": np.zeros(10), "coffee": np.linspace(0.2, 1.2, 10), "lemon": np.linspace(1.2, 0.2, 10)}


class Row(NamedTuple):
    ms: int
    sensor: int
    step: int
    ohm: float
    smell: str


def rows(smells, profiles=(STANDARD,), *, each_s=108.0, awake=1, asleep=0, seed=0):
    """Each smell for `each_s`, on a sensor for each profile. It scans `awake` times, and sleeps for `asleep` scans."""
    rng, made = np.random.default_rng(seed), []
    for sensor, profile in enumerate(profiles):
        ms, scans = 1000 + 3 * sensor, 0
        while ms < 1000 * each_s * len(smells):
            for step, (celsius, ticks) in enumerate(profile):
                ms += ticks * TICK_MS
                smell = smells[min(int(ms / 1000 / each_s), len(smells) - 1)]
                level = 17.5 - celsius / 50 + sensor / 10 - SMELLS[smell][step] + rng.normal(0, 0.03)
                made.append(Row(ms - int(rng.integers(2)) * 100, sensor, step, round(float(np.exp(level)), 2), smell))
            scans += 1
            ms += (scans % awake == 0) * asleep * TICK_MS * sum(ticks for _, ticks in profile)
    return sorted(made)


def kit_file(made, profiles=(STANDARD,), tags=None, seed=None):
    """The text of a .bmerawdata file. `tags` gives the number of each smell."""
    keys = "sensor_index timestamp_since_poweron temperature pressure relative_humidity resistance_gassensor"
    keys += " heater_profile_step_index label_tag error_code"
    config = {
        "heaterProfiles": [
            {"id": f"heater_{n}", "timeBase": TICK_MS, "temperatureTimeVectors": p} for n, p in enumerate(profiles)
        ],
        "sensorConfigurations": [{"sensorIndex": n, "heaterProfile": f"heater_{n}"} for n in range(len(profiles))],
    }
    block = [[r.sensor, r.ms, 25.5, 1000.5, 40.5, r.ohm, r.step, (tags or {}).get(r.smell, 0), 0] for r in made]
    body = {"dataColumns": [{"key": key} for key in keys.split()], "dataBlock": block}
    header = {"seedPowerOnOff": seed} if seed else {}
    return json.dumps({"configBody": config, "rawDataHeader": header, "rawDataBody": body}, indent="\t")


def label_file(names):
    return json.dumps({"labelInformation": [{"labelTag": tag, "labelName": name} for tag, name in names.items()]})


def parallel_mode(made):
    header = "TimeStamp(ms), Temperature(deg C), Pressure(Pa), Humidity(%), Gas resistance(ohm), Status, Gas index"
    return [header, *(f"{r.ms}, 25.50, 100050.00, 40.50, {r.ohm:.2f}, b0, {r.step}" for r in made)]


def dev_kit(made):
    """It also prints the ticks within a step, whose gas readings are not valid."""
    lines = [
        "TimeStamp(ms),Sensor Index,Temperature(deg C),Pressure(Pa),Humidity(%),Gas Resistance(ohm),Gas Index,"
        "Meas Index,idac,Status,Gas Valid,Heater Stable"
    ]
    for n, r in enumerate(made):
        for ohm, status in ((7e3, "80,0,0"), (7e3, "90,0,16"), (7e3, "80,0,0"), (r.ohm, "b0,32,16")):
            lines.append(f"{r.ms},{r.sensor},25.50,100050.00,40.50,{ohm:.2f},{r.step},{n % 256},{n % 90},{status}")
    return lines


def bsec(made):
    """BSEC2 adds its class estimates to the last step of a scan."""
    lines, several = ["BSEC library version 2.6.1.0"], any(r.sensor for r in made)
    for r in made:
        fields = {"Sensor num": r.sensor} if several else {}
        fields |= {"Time stamp": r.ms, "Temperature": "25.50", "Pressure": "1000.50", "Humidity": "40.50"}
        fields |= {"Gas resistance": f"{r.ohm:.2f}", "Gas index": f"{r.step:.2f}"}
        if r.step == 9:
            fields |= {"Accuracy": 3, "Class 1 probability": "97.00%", "Class 2 probability": "3.00%"}
        lines += ["BSEC outputs:", *(f"\t{name} = {value}" for name, value in fields.items())]
    return lines


def as_bytes(lines):
    return "".join(f"{line}\r\n" for line in lines).encode()


def rows_of(path):
    """The rows of a real kit file, read the plain way."""
    body = json.loads(path.read_text())["rawDataBody"]
    keys = ("timestamp_since_poweron", "sensor_index", "heater_profile_step_index", "resistance_gassensor")
    indices = [[column["key"] for column in body["dataColumns"]].index(key) for key in keys]
    return [Row(*(row[index] for index in indices), "") for row in body["dataBlock"]]
