"""What instruments and databases export, after their own documentation. All the readings are made up."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from enose.errors import AmbiguousData
from enose.io.data import read_data
from tests.io.samples import column, follow, labels, lines, noted, read_text, recording, roles, waves, write

VALUES = waves(24)
ROWS = [(f"2024-03-04T10:00:{2 * k:02}Z", 1709546400 + 2 * k, a, b) for k, (a, b) in enumerate(VALUES.tolist())]
LONG = [(name, row[0], row[1], row[column]) for name, column in (("mq2", 2), ("mq3", 3)) for row in ROWS]
ANNOTATIONS = (
    "#group,false,false,true,true,false,false,true,true,true\n"
    "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string\n"
    "#default,mean,,,,,,,,\n,result,table,_start,_stop,_time,_value,_field,_measurement,host\n"
)


def annotated(names):
    tables = ([["", "", n, ROWS[0][0], ROWS[-1][0], r[0], r[2 + n], *names(n), "pi"] for r in ROWS] for n in range(2))
    return "\n".join(ANNOTATIONS + lines(None, rows) for rows in tables)


def history(name):
    states = [{"state": str(value), "last_changed": stamp} for own, stamp, _, value in LONG if own == name]
    return [states[0] | {"entity_id": f"sensor.{name}", "attributes": {}}, *states[1:]]


EXPORTS = {
    "assistant.csv": lines(["entity_id", "state", "last_changed"], ([f"sensor.{n}", v, t] for n, t, _, v in LONG)),
    "assistant.json": json.dumps([history("mq2"), history("mq3")]),
    "thingspeak.json": json.dumps(
        {
            "channel": {
                "id": 9,
                "name": "nose",
                "field1": "mq2",
                "field2": "mq3",
                "created_at": "2020-01-01T00:00:00Z",
            },
            "feeds": [
                {"created_at": t, "entry_id": k, "field1": str(a), "field2": f"{b}\r\n"}
                for k, (t, _, a, b) in enumerate(ROWS)
            ],
        }
    ),
    "thingspeak.csv": lines(
        ["created_at", "entry_id", "mq2", "mq3", "latitude", "status"],
        (
            [t.replace("T", " ").replace("Z", " UTC"), k, a, f'"{b}\r\n\r\n"', "", ""]
            for k, (t, _, a, b) in enumerate(ROWS)
        ),
    ),
    "influx-fields.csv": annotated(lambda n: [f"mq{n + 2}", "air"]),
    "influx-measurements.csv": annotated(lambda n: ["value", f"mq{n + 2}"]),
    "influx-pivoted.csv": lines(
        ["", "result", "table", "_time", "_measurement", "mq2", "mq3"],
        (["", "_result", 0, t, "air", a, b] for t, _, a, b in ROWS),
    ),
    "influx-1.csv": lines(
        ["name", "tags", "time", "mq2", "mq3"], (["air", "", s * 10**9, a, b] for _, s, a, b in ROWS)
    ),
    "influx-1.json": json.dumps(
        {
            "results": [
                {
                    "series": [
                        {"name": "air", "columns": ["time", "mq2", "mq3"], "values": [[t, a, b] for t, _, a, b in ROWS]}
                    ]
                }
            ]
        }
    ),
    "influx.lp": "# DML\n" + "".join(f"air,host=pi {n}={v} {s * 10**9}\n" for n, _, s, v in LONG),
    "influx-wide.txt": "".join(f"air mq2={a},mq3={b} {s * 10**9}\n" for _, s, a, b in ROWS),
    "json-in-cell.csv": "".join(f'{t},"{{""mq2"":{a},""mq3"":{b}}}"\n' for t, _, a, b in ROWS),
    "json-in-string.jsonl": "".join(
        json.dumps({"host_ns": s * 10**9, "line": json.dumps({"mq2": a, "mq3": b})}) + "\n" for _, s, a, b in ROWS
    ),
    "header-later.txt": lines(None, ([t, a, b] for t, _, a, b in ROWS)).replace(
        ROWS[9][0], f"boot\nwhen,mq2,mq3\n{ROWS[9][0]}"
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_gives_the_same_recording(tmp_path, name):
    write(tmp_path / name, EXPORTS[name])
    dataset = read_data(tmp_path)
    (exposure,) = dataset.exposures
    assert [sensor.removeprefix("sensor.") for sensor in dataset.sensors] == ["mq2", "mq3"]
    assert_allclose(exposure.recording.readings[:, dataset.columns("gas")], VALUES)
    assert_allclose(exposure.recording.time_s, 2 * np.arange(24), atol=1e-5)
    assert exposure.unix_s == pytest.approx(ROWS[0][1], abs=1e-3)


def test_a_state_holds_until_it_changes(tmp_path):
    states = {
        "mq2": {0: 5, 10: 6, 20: 7, 30: 8, 40: 9},
        "mq3": {0.2: 1, 20.1: "unavailable", 40.3: 3},
        "door": {5: "on"},
    }
    rows = ([f"sensor.{n}", v, f"2024-03-04T10:00:{s:06.3f}Z"] for n, own in states.items() for s, v in own.items())
    dataset = read_text(tmp_path, lines(["entity_id", "state", "last_changed"], rows))
    assert_array_equal(column(dataset, "sensor.mq3"), [1, 1, np.nan, np.nan, 3])
    assert dataset.sensors == ("sensor.mq2", "sensor.mq3")


def test_sensors_that_are_polled_in_turn_share_a_row(tmp_path):
    rows = [[k + n / 4, f"s{n}", 10 * k + n] for k in range(20) for n in range(3) if (k, n) != (7, 1)]
    dataset = read_text(tmp_path, lines(["time_s", "sensor", "value"], rows))
    expected = 10.0 * np.arange(20)[:, None] + np.arange(3)
    expected[7, 1] = np.nan
    assert_array_equal(dataset.exposures[0].recording.readings[:, dataset.columns("gas")], expected)


def test_json_lines_keep_their_labels(tmp_path):
    records = (
        {"t": k, "env": {"temp": 20}, "mq2": a, "label": "tea" if k < 12 else "fig"} for k, (a, _) in enumerate(VALUES)
    )
    dataset = read_data(write(tmp_path / "log.jsonl", "\n".join(map(json.dumps, records))))
    assert (labels(dataset), roles(dataset)["env.temp"]) == (["tea", "fig"], "temperature")


def test_airsense(tmp_path):
    channels = "".join(f"{name}\tnote\t1.0\n" for name in ("W1C", "W5S", "Dilution", "Flow1", "Flow2", "Autosampler"))
    head = f"[FileInfo]\nChannels = 6\n\n[Channels]\n{channels}\n[Measurement-Method]\nSampleInterval = 0.5\n\n[Data]\n"
    rows = lines(None, ([*row, 1, 2.01, 0.1, 0, 0, k] for k, row in enumerate(VALUES)), "\t")
    dataset = read_data(write(tmp_path / "a.nos", f"{head}; 2024/3/4 10:00:00\n{rows}".replace("\n", "\r\n")))
    assert (dataset.sensors, dataset.exposures[0].unix_s) == (("W1C", "W5S"), ROWS[0][1])
    assert (column(dataset, "W5S").tolist(), dataset.exposures[0].recording.time_s[3]) == (VALUES[:, 1].tolist(), 1.5)


@pytest.mark.parametrize("rows", [1, 20])
@pytest.mark.parametrize("listed", ["1\n2\n" * 3, "tea\nfig\n" * 3, "label\n" + "tea\nfig\n" * 3, "1 2 1 2 1 2\n"])
def test_stacked_exposures_beside_their_labels(tmp_path, rows, listed):
    for split in ("train", "test"):
        write(tmp_path / f"X_{split}.csv", lines(None, waves(6 * rows)))
        write(tmp_path / f"y_{split}.csv", listed)
    dataset = read_data(tmp_path)
    assert (labels(dataset), len(dataset.sensors)) == (listed.split()[-6:] * 2, 2)
    assert_allclose(dataset.exposures[1].recording.readings[:, :2], waves(6 * rows)[rows : 2 * rows])


@pytest.mark.parametrize("names", [[], ["MQ2", "MQ3", "MQ4"]])
def test_sensors_in_rows(tmp_path, names):
    rows = ([*names[k : k + 1], *row] for k, row in enumerate(waves(40, 3).T))
    with pytest.raises(AmbiguousData) as doubt:
        read_data(write(tmp_path / "t.txt", lines(None, rows, " ")))
    dataset = follow(str(doubt.value.choices[0]), tmp_path / "t.txt")
    assert_allclose(dataset.exposures[0].recording.readings, waves(40, 3))
    assert dataset.sensors == tuple(names or ["column_1", "column_2", "column_3"])


def test_nothing_is_left_out_unnamed(tmp_path):
    write(tmp_path / "tea" / "1.csv", recording())
    write(
        tmp_path / "fig" / "1.json", json.dumps([{"time_s": k, "MQ2": a, "MQ3": b} for k, (a, b) in enumerate(VALUES)])
    )
    write(tmp_path / "lime" / "1.mat", "MATLAB")
    dataset = read_data(tmp_path)
    assert (labels(dataset), noted(dataset, "1.mat")) == (["fig", "tea"], True)


def test_a_rising_sensor_is_no_second_clock(tmp_path):
    rows = ([5000 + 250 * k, round(1.2 + k / 100, 2), *waves(30)[k]] for k in range(30))
    assert read_text(tmp_path, lines(["timestamp", "eth", "a", "b"], rows)).sensors == ("eth", "a", "b")


def test_one_hot_labels_and_labels_that_do_not_divide_the_rows(tmp_path):
    write(tmp_path / "X.csv", lines(None, waves(80)))
    write(tmp_path / "Y.csv", "tea,fig\n" + "1,0\n0,1\n" * 2)
    assert labels(read_data(tmp_path)) == ["tea", "fig"] * 2
    write(tmp_path / "X.csv", lines(None, waves(81)))
    assert "in a manifest.csv, with its file, label, onset_s and end_s" in read_data(tmp_path).rejected[0].reason
    write(tmp_path / "manifest.csv", "file,label,onset_s,end_s\nX.csv,tea,0,40\nX.csv,fig,41,80\n")
    assert labels(read_data(tmp_path)) == ["tea", "fig"]


def test_a_list_of_the_recordings_is_used_once_it_is_called_a_manifest(tmp_path):
    for name in ("s1", "s2"):
        write(tmp_path / f"{name}.csv", recording())
    listed = write(tmp_path / "meta.csv", "id,label\ns1,tea\ns2,fig\n")
    assert "call it manifest.csv, and call their column file" in read_data(tmp_path).rejected[0].reason
    listed.unlink()
    write(tmp_path / "manifest.csv", "file,label\ns1,tea\ns2,fig\n")
    assert labels(read_data(tmp_path)) == ["tea", "fig"]


def test_a_long_table_whose_clock_starts_again_with_each_trial(tmp_path):
    rows = [[n, "ab"[n], k, name, 100 * n + k] for n in range(2) for k in range(9) for name in ("MQ2", "MQ3")]
    dataset = read_text(tmp_path, lines(["trial", "label", "time_s", "sensor", "value"], rows[:5] + rows[6:]))
    assert (labels(dataset), column(dataset, "MQ3", 1).tolist()) == (["a", "b"], list(range(100, 109)))


def test_two_devices_in_one_log_are_not_mixed(tmp_path):
    rows = ([k, name, VALUES[k, n]] for k in range(24) for n, name in enumerate(["hall", "shed"]))
    dataset = read_text(tmp_path, lines(["time_s", "device", "MQ2"], rows))
    assert_allclose(dataset.exposures[0].recording.readings[:, dataset.columns("gas")], VALUES)


def test_a_labels_only_file_may_list_its_exposures(tmp_path):
    for name in ("tea", "fig"):
        write(tmp_path / f"{name}.csv", lines(["a", "b"], np.random.default_rng(0).uniform(1, 9, (30, 2))))
    with pytest.raises(AmbiguousData) as doubt:
        read_data(tmp_path)
    assert labels(follow(str(doubt.value), tmp_path)) == ["fig"] * 30 + ["tea"] * 30


def test_json_in_cells_keeps_the_readings_beside_a_bare_inf(tmp_path):
    cells = [f'"{{""MQ2"":{row}.5,""MQ3"":{"inf" if row % 2 else 7}}}"' for row in range(10)]
    dataset = read_data(write(tmp_path / "t.csv", lines(["time_s", "payload"], enumerate(cells))))
    assert column(dataset, "MQ2").tolist() == [row + 0.5 for row in range(10)]
    assert np.isnan(column(dataset, "MQ3")).tolist() == [False, True] * 5
