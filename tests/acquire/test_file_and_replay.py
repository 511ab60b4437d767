"""Reading a file and replaying it give the same channels, times and readings, or ask the same question."""

import random
from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enose
from enose.errors import InputError
from firmware_bridge.errors import BridgeError
from firmware_bridge.schema.placeholders import is_placeholder

SENSORS = ["MQ2", "MQ-3", "mq135_mv", "TGS2600 (kohm)", "s4", "A0", "CO", "NO2", "VOC", "Alcohol", "Gas_Resistance"]
CLIMATE = ["Temperature", "temp_c", "T", "Humidity", "RH", "Pressure"]
OTHERS = ["rssi", "battery", "Altitude", "pump", "heater", "heap"]
MISSING = ["nan", "NaN", "", "ovf", "null", "N/A", "#N/A", "error", "-999", "-9999", "-127", "9.9e37"]
CLOCKS = {
    "seconds": (["time_s", "time", "Time (s)", "t", "elapsed"], lambda s: f"{s:.3f}"),
    "millis": (["millis", "t_ms", "time", "timestamp", "uptime", "Laufzeit"], lambda s: round(1000 * s) + 1234),
    "millis after days": (["millis", "time", "uptime"], lambda s: round(1000 * s) + 1_700_000_000),
    "micros": (["micros", "time_us", "time"], lambda s: round(1e6 * s) + 1000),
    "unix": (["time", "timestamp", "epoch"], lambda s: f"{1.76e9 + s:.3f}"),
    "unix ms": (["time", "ts"], lambda s: round(1000 * s) + 1_760_000_000_000),
    "iso": (["time", "date"], lambda s: datetime.fromtimestamp(1.76e9 + s, UTC).isoformat(timespec="milliseconds")),
}


def write_table(path, rng):
    """A seeded table, and the true times and gas readings in it."""
    rows, period_s = rng.randint(60, 260), rng.choice([0.05, 0.1, 0.25, 0.5, 1, 2])
    kind = rng.choice(list(CLOCKS))
    period_s = max(period_s, 0.1) if kind == "millis after days" else period_s
    names, spell = CLOCKS[kind]
    columns = {rng.choice(names): [spell(period_s * row) for row in range(rows)]}
    if rng.random() < 0.3:
        columns[rng.choice(["seq", "index", "count", "sample_no"])] = list(range(1, rows + 1))
    truth = []
    for name in rng.sample(SENSORS, rng.randint(2, 5)):
        level = rng.uniform(200, 3000)
        columns[name] = [round(level + rng.gauss(0, 5), rng.choice([0, 2])) for _ in range(rows)]
        truth.append(list(columns[name]))
        if rng.random() < 0.4:
            row = rng.randrange(5, rows - 1)
            columns[name][row], truth[-1][row] = rng.choice(MISSING), np.nan
    named = rng.random() < 0.8
    for name in (rng.sample(CLIMATE, rng.randint(0, 2)) + rng.sample(OTHERS, rng.randint(0, 2))) * named:
        columns[name] = [round(30 + rng.gauss(0, 1), 1) for _ in range(rows)]
    lines = [list(columns)] * named + list(zip(*columns.values(), strict=True))
    separator = rng.choice(",;\t")
    path.write_text("".join(separator.join(map(str, line)) + "\n" for line in lines))
    return period_s * np.arange(rows), np.array(truth).T


def read(path, device=None):
    dataset = enose.read_data(path, device=device, find_onsets=False)
    recording = dataset.exposures[0].recording
    return measured(dataset.channels, recording.time_s, recording.readings)


def replay(path, device=None):
    with enose.open_feed(path, device) as feed:
        parts = [event for event in feed if isinstance(event, enose.Samples)]
    time_s, readings = (np.concatenate([getattr(part, field) for part in parts]) for field in ("time_s", "readings"))
    return measured(parts[0].channels, time_s, readings)


def measured(channels, time_s, readings):
    kept = [i for i, channel in enumerate(channels) if channel.role not in ("time", "sequence", "ignore")]
    described = [
        ("" if is_placeholder(c.name) else c.name, c.role, c.unit, c.part) for c in map(channels.__getitem__, kept)
    ]
    return described, time_s - time_s[0], readings[:, kept]


@pytest.mark.parametrize("seed", range(60))
def test_a_file_and_its_replay_agree(tmp_path, seed):
    path = tmp_path / "table.csv"
    time_s, gas = write_table(path, random.Random(seed))
    from_file, from_stream = read(path), replay(path)
    assert from_file[0] == from_stream[0]
    assert_allclose(from_file[2], from_stream[2])
    for channels, times, readings in (from_file, from_stream):
        assert_allclose(times, time_s, atol=1e-3)
        assert_allclose(readings[:, [role == "gas" for _, role, *_ in channels]], gas)


@pytest.mark.parametrize("way", [read, replay])
@pytest.mark.parametrize(
    ("setting", "step_s"),
    [('[layout]\nclock_unit = "s"', 20), ('[layout]\nclock_unit = "ms"', 0.02), ("rate_hz = 50", 0.02)],
)
def test_a_clock_that_fits_two_units_is_asked_about(tmp_path, way, setting, step_s):
    path, profile = tmp_path / "table.csv", tmp_path / "profile.toml"
    path.write_text("time,MQ2,MQ3\n" + "".join(f"{20 * k},{300 + k % 3},{400 + k % 5}\n" for k in range(80)))
    with pytest.raises((InputError, BridgeError), match=r"rate_hz.*clock_unit"):
        way(path)
    profile.write_text(setting)
    assert_allclose(np.diff(way(path, profile)[1]), step_s)
