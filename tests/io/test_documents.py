"""Tables in JSON."""

import json

import pytest

from enose.errors import InputError
from enose.io.data import read_data
from tests.io.samples import column, groups, labels, noted, recording, waves, write


def sample(values):
    sensors = [{"name": name, "units": "N/A"} for name in ("MQ2", "MQ3")]
    return json.dumps({"signature": "0", "payload": {"interval_ms": 250, "sensors": sensors, "values": values}})


def test_edge_impulse_windows_of_one_recording_share_a_group(tmp_path):
    for number, name in enumerate(["tea.mon.s1", "tea.mon.s2", "tea.tue.s1", "wine.mon.s1"]):
        write(tmp_path / "training" / f"{name}.csv.4r{number}q.json", sample(waves(20).tolist()))
    dataset = read_data(tmp_path)
    assert labels(dataset) == ["tea", "tea", "tea", "wine"]
    assert [groups(dataset).index(group) for group in groups(dataset)] == [0, 0, 2, 3]
    assert column(dataset, "MQ3").tolist() == waves(20)[:, 1].tolist()
    assert dataset.exposures[0].recording.time_s[4] == 1


@pytest.mark.parametrize("dump", [json.dumps, lambda records: "\n".join(map(json.dumps, records))])
def test_records_in_a_list_or_one_on_each_line(tmp_path, dump):
    records = [{"time_s": row, "MQ2": a, "MQ3": b} for row, (a, b) in enumerate(waves(20).tolist())]
    assert column(read_data(write(tmp_path / "log.json", dump(records))), "MQ3").tolist() == waves(20)[:, 1].tolist()


def test_a_document_may_be_one_long_line(tmp_path, monkeypatch):
    monkeypatch.setattr("enose.io.text.MAX_LINE_BYTES", 2**12)
    dataset = read_data(write(tmp_path / "log.json", sample(waves(800).tolist())), find_onsets=False)
    assert len(column(dataset, "MQ2")) == 800


def test_a_model_beside_tables_is_passed_over_by_name(tmp_path):
    write(tmp_path / "a.csv", recording())
    write(tmp_path / "model.json", '{"format":"enose-model"}')
    write(tmp_path / "other.json", "{}")
    dataset = read_data(tmp_path)
    assert [r.name for r in dataset.rejected] == [str(tmp_path / "other.json")]
    assert noted(dataset, "model.json")


@pytest.mark.parametrize("text", ["{}", "[]", "[{}]", sample([[1]]), sample([]), '{"a":' * 100_000, "[" * 100_000])
def test_other_json_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="Export it"):
        read_data(write(tmp_path / "log.json", text))
