"""What each column is taken for, and when each row was taken."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from enose.errors import InputError
from enose.io.roles import guess_channel
from tests.io.samples import column, lines, noted, read_text, roles, waves, write

NAMES = {
    "gas": [
        "MQ-3",
        "TGS2600",
        "CO",
        "NO2",
        "Gas_Resistance",
        "R1",
        "W1C",
        "H",
        "VOC index",
        "MQ3_rise_time",
        "传感器1",
    ],
    "temperature": ["Temp.", "TEMPERATURE", "temp_c", "T (°C)", "airTemp", "DHT22_T", "环境温度"],
    "humidity": ["Humidity", "humd", "RH", "rh_%", "relativehumidity", "Luftfeuchte", "相对湿度"],
    "pressure": ["Pressure", "press_hPa"],
    "time": ["time_s", "Time (ms)", "millis", "Minute", "TimeStamp", "created_at", "时间"],
    "sequence": ["index", "Unnamed: 0", "Serial Number", "seq", "#"],
    "ignore": ["id", "sample_id", "Altitude", "pump", "Label", "batch"],
}


@pytest.mark.parametrize("role", NAMES)
def test_roles_from_names(role):
    assert [name for name in NAMES[role] if guess_channel(name).role != role] == []


def test_units_and_parts_from_names():
    assert (guess_channel("mq135 (kΩ)").unit, guess_channel("mq135 (kΩ)").part) == ("kohm", "MQ-135")
    assert guess_channel("Time [ms]").unit == "ms"


def test_counters_clocks_and_ids_are_found_by_what_they_hold(tmp_path):
    rng = np.random.default_rng(0)
    others = [np.arange(60), np.arange(60) % 50, np.cumsum(rng.integers(245, 256, 60)), rng.permutation(60)]
    rows = np.column_stack([*others, np.arange(60), rng.normal(5, 1, 60), waves(60, 1)])
    dataset = read_text(tmp_path, lines(["", "k", "up", "key", "s1", "NO", "VOC"], rows))
    assert dataset.sensors == ("s1", "NO", "VOC")
    assert np.median(np.diff(dataset.exposures[0].recording.time_s)) == pytest.approx(0.25, abs=0.01)


def test_options_overrule_names(tmp_path):
    rows = np.column_stack([np.arange(20), np.arange(20) ** 1.5, waves(20)])
    dataset = read_text(tmp_path, lines(["time", "when", "a", "b"], rows), time_column="WHEN", ignore=["B"])
    assert roles(dataset) == {"time": "ignore", "when": "time", "a": "gas", "b": "ignore"}
    with pytest.raises(InputError, match="no column 'c' to ignore"):
        read_text(tmp_path, lines(["time", "when", "a", "b"], rows), ignore=["c"])


def test_features_belong_to_the_sensor_in_their_name(tmp_path):
    dataset = read_text(tmp_path, lines(["MQ2_mean", "MQ2_max", "MQ3_mean", "MQ3_max"], waves(20, 4)))
    assert dataset.sensors == ("MQ2", "MQ3")
    assert len(read_text(tmp_path, lines(["MQ2_a", "MQ2_b", "MQ3_a", "MQ3_b"], waves(20, 4))).sensors) == 4


def test_text_in_a_sensor_is_missing_and_noted(tmp_path):
    dataset = read_text(tmp_path, "time_s,a\n0,5\n1,oops\n2,7\n3,6\n4,5\n")
    assert_allclose(column(dataset, "a"), [5, np.nan, 7, 6, 5])
    assert noted(dataset, "'oops'")


def test_a_code_for_no_reading_is_missing(tmp_path):
    dataset = read_text(tmp_path, "time_s,a,b\n0,5,-150\n1,-200,-200\n2,7,-90\n3,6,4\n")
    assert_allclose(column(dataset, "a"), [5, np.nan, 7, 6])
    assert_allclose(column(dataset, "b"), [-150, -200, -90, 4])


def test_a_tab_before_each_line_is_no_column(tmp_path):
    dataset = read_text(tmp_path, lines(None, (["", *row] for row in waves(30)), "\t"))
    assert_allclose(dataset.exposures[0].recording.readings, waves(30))


STAMPS = pd.date_range("2024-02-01 23:59:50", periods=12, freq="2s")
UNIX_S = (STAMPS - pd.Timestamp(0)).total_seconds().to_numpy()
CLOCKS = {
    **{
        form: ("time", STAMPS.strftime(form))
        for form in (
            "%Y-%m-%dT%H:%M:%S",
            "%Y-%m-%d %H:%M:%S.%f+01:00",
            "%Y-%m-%d %H:%M:%S UTC",
            "%Y-%m-%d %H:%M:%S CEST",
            "%Y/%m/%d %H:%M:%S",
            "%d.%m.%Y %H:%M:%S",
            "%m/%d/%Y %I:%M:%S %p",
            "%d/%m/%y %H:%M:%S",
            "%d %b %Y %H:%M:%S",
            "%a %b %d %H:%M:%S %Y",
            "%H:%M:%S",
            "%H.%M.%S",
            "%I:%M:%S %p",
        )
    },
    "date and time apart": ("Date,Time", STAMPS.strftime("%d/%m/%Y,%H:%M:%S")),
    "any name": ("logged", STAMPS.strftime("%Y-%m-%d %H:%M:%S")),
    "unix": ("timestamp", UNIX_S),
    "unix ms": ("timestamp", (UNIX_S * 1000).astype(int)),
    "spreadsheet days": ("time", UNIX_S / 86400 + 25569),
    "millis": ("millis", np.arange(12) * 2000),
    "ms with no unit": ("time", np.arange(12) * 2000),
    "minutes": ("Time (min)", np.arange(12) / 30),
    "stopwatch": ("time", [f"00:{2 * row:02}.5" for row in range(12)]),
    "reset": ("time_s", [0, 2, 4, 6, 8, 10, 0, 2, 4, 6, 8, 10]),
    "stray stamp": ("time_s", [0, 2, 4, 6, 8, 1, 12, 14, 16, 18, 20, 22]),
    "missing stamp": ("time_s", [0, 2, 4, "", 8, 10, 12, 14, 16, 18, 20, ""]),
    "coarse": ("time_s", [0, 0, 4, 4, 8, 8, 12, 12, 16, 16, 20, 20]),
}


@pytest.mark.parametrize("how", CLOCKS)
def test_clock_spellings(tmp_path, how):
    name, stamps = CLOCKS[how]
    dataset = read_text(
        tmp_path, lines([name, "a", "b"], ([s, *row] for s, row in zip(stamps, waves(12), strict=True)))
    )
    time_s = dataset.exposures[0].recording.time_s
    assert_allclose(time_s - time_s[0], np.arange(12) * 2, atol=2e-3)
    assert dataset.sensors == ("a", "b")


def test_date_and_time_between_blanks_under_one_name(tmp_path):
    rows = ([s, *row] for s, row in zip(STAMPS.strftime("%Y-%m-%d %H:%M:%S"), waves(12), strict=True))
    dataset = read_text(tmp_path, lines(["time", "a", "b"], rows, " "))
    assert_allclose(column(dataset, "b"), waves(12)[:, 1])
    assert dataset.exposures[0].recording.time_s[1] - dataset.exposures[0].recording.time_s[0] == 2


def test_newest_first_is_turned(tmp_path):
    dataset = read_text(tmp_path, lines(["time_s", "a", "b"], np.column_stack([np.arange(20), waves(20)])[::-1]))
    assert_allclose(column(dataset, "a"), waves(20)[:, 0])


def test_without_a_clock_the_rate_is_the_profiles_or_one_hertz(tmp_path):
    text = lines(["a", "b"], waves(30))
    assumed = read_text(tmp_path, text)
    assert assumed.exposures[0].recording.time_s[-1] == 29
    assert noted(assumed, "1 Hz")
    write(tmp_path / "device.toml", "rate_hz = 10")
    assert read_text(tmp_path, text).exposures[0].recording.time_s[-1] == pytest.approx(2.9)


def test_a_clock_of_unclear_unit_is_read_once_the_profile_gives_it(tmp_path):
    text = lines(["time", "a", "b"], ([20 * k, *row] for k, row in enumerate(waves(30))))
    with pytest.raises(InputError, match=r'clock_unit = "s" or "ms" under \[layout\]'):
        read_text(tmp_path, text)
    write(tmp_path / "device.toml", '[layout]\nclock_unit = "ms"')
    assert read_text(tmp_path, text).exposures[0].recording.time_s[1] == 0.02


@pytest.mark.parametrize("name", ["Flowrate (L/min)", "AH", "door_open", "dht_age_s"])
def test_what_a_rig_logs_beside_its_sensors_is_no_sensor(tmp_path, name):
    assert read_text(tmp_path, lines(["MQ2", "MQ3", name], waves(40, 3))).sensors == ("MQ2", "MQ3")


def test_a_switch_is_no_sensor(tmp_path):
    rows = [[row, *values, int(row > 20)] for row, values in enumerate(waves(40))]
    assert read_text(tmp_path, lines(["time_s", "MQ2", "MQ3", "window"], rows)).sensors == ("MQ2", "MQ3")


def test_a_unit_in_any_letter_case(tmp_path):
    dataset = read_text(tmp_path, lines(["MQ2", "pressure"], [[f"{a} KOhms", f"{b} KPa"] for a, b in waves(40)]))
    assert roles(dataset) == {"MQ2": "gas", "pressure": "pressure"}


def test_a_column_of_time_offsets_is_not_the_clock(tmp_path):
    offsets = np.random.default_rng(0).random(40)
    rows = [[f"2024-03-01 10:{row:02}:00", offsets[row], *values] for row, values in enumerate(waves(40))]
    dataset = read_text(tmp_path, lines(["date", "time offset [s]", "MQ2", "MQ3"], rows))
    assert dataset.exposures[0].recording.time_s.tolist() == list(range(0, 2400, 60))
