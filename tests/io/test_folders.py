"""Manifest folders, label folders, and recordings with no marks."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from enose.errors import InputError
from enose.inspection import inspect_data
from enose.io.data import read_data
from enose.io.manifest import Entry, append_entry
from tests.io.samples import column, groups, labels, lines, recording, sniffs, waves, write
from tests.support import ROOT


def folder(path, manifest, files="ab"):
    for seed, name in enumerate(files):
        write(path / f"{name}.csv", recording(seed=seed))
    write(path / "manifest.csv", manifest)
    return path


def marks(dataset):
    return [(e.label, e.group, e.onset_s, e.end_s, e.concentration_ppm) for e in dataset.exposures]


@pytest.mark.parametrize(
    "manifest",
    [
        "file,label,group,onset_s,end_s,concentration_ppm\na.csv,tea,g1,5.5,20,100\nb.csv,green tea,g2,6,21,\n",
        "My runs\n\nLabel;End (s);File;Onset (s);PPM;Group\ntea;20;A.CSV;5,5;100;g1\ngreen  tea ;21;.\\b.csv;6;;g2\n",
        "file,label,group,onset_s,end_s,ppm\na.csv,tea,g1,5.5,20,100\n#c.csv,x,g,1,2,3\nb.csv,green tea,g2,6,21\n",
        "a.csv,tea,g1,5.5,20,100\nb.csv,green tea,g2,6,21,\n",
    ],
)
def test_manifest_forms(tmp_path, manifest):
    assert marks(read_data(folder(tmp_path, manifest))) == [
        ("tea", "g1", 5.5, 20, 100),
        ("green tea", "g2", 6, 21, None),
    ]


@pytest.mark.parametrize("manifest", ["file,label\na.csv,tea 1\nb.csv,2\n", "a.csv,tea 1\nb.csv,2\n"])
def test_the_smallest_manifest(tmp_path, manifest):
    assert labels(read_data(folder(tmp_path, manifest))) == ["tea 1", "2"]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("file,label\na.csv,tea\ngone.csv,tea\n", r"gone\.csv, which does not exist"),
        ("file,label,onset_s\na.csv,tea,soon\n", "'soon'"),
        ("file,label,onset_s,end_s\na.csv,tea,9,5\n", "not after its onset"),
        ("file,label\na.csv,tea\nb.csv,tea, green\nb.csv,x\n", "more than 2 fields"),
        ("file,kind\na.csv,tea\n", "file and label"),
        ("file,label,onset_s\na.csv,tea,900\n", "outside the recording"),
    ],
)
def test_manifest_slips_are_named(tmp_path, manifest, message):
    with pytest.raises(InputError, match=message):
        read_data(folder(tmp_path, manifest))


def test_exposures_in_one_file_share_no_sample(tmp_path):
    first, second = read_data(folder(tmp_path, "file,label,onset_s,end_s\na.csv,x,25,30\na.csv,y,5,10\n")).exposures
    assert (first.label, first.recording.time_s[[0, -1]].tolist()) == ("y", [0, 17])
    assert (second.label, second.recording.time_s[[0, -1]].tolist()) == ("x", [18, 39])
    assert first.source != second.source


def test_windows_on_one_exposure_share_a_group(tmp_path):
    manifest = "file,label,onset_s,end_s\na.csv,x,0,10\na.csv,x,5,15\na.csv,x,15,25\nb.csv,x,5,10\nb.csv,x,30,35\n"
    found = groups(read_data(folder(tmp_path, manifest)))
    assert found[0] is not None
    assert found == [found[0]] * 3 + [None, None]


def test_days_become_groups_once_each_label_has_two(tmp_path):
    for name, label, day in zip("abcd", "xyxy", ["2024-03-04"] * 2 + ["2024-03-05"] * 2, strict=True):
        write(tmp_path / f"{name}.csv", recording(seed=ord(name)))
        append_entry(tmp_path, Entry(f"{name}.csv", label, onset_s=5, day=day))
        if name == "b":
            assert groups(read_data(tmp_path)) == [None, None]
            assert "All exposures are of one day" in str(inspect_data(tmp_path).findings)
    dataset = read_data(tmp_path)
    assert (groups(dataset), dataset.group_name) == (["2024-03-04"] * 2 + ["2024-03-05"] * 2, "day")


def test_appending_keeps_an_edited_manifest(tmp_path):
    folder(tmp_path, "Label;File;Onset (s);Remark\ntea;a.csv;5,5;window open, windy\n")
    append_entry(tmp_path, Entry("b.csv", "=1+1", "g", 6, 21))
    assert marks(read_data(tmp_path)) == [("tea", None, 5.5, None, None), ("=1+1", "g", 6, 21, None)]
    assert "window open, windy" in (tmp_path / "manifest.csv").read_text()


def test_one_file_finds_its_manifest_and_profile(tmp_path):
    write(tmp_path / "x" / "a.txt", lines(None, waves(40)))
    write(tmp_path / "manifest.csv", "file,label,onset_s\nx/a.txt,tea,5\nx/gone.txt,tea,5\n")
    write(tmp_path / "device.toml", 'rate_hz = 2\n[[channel]]\nname = "p"\n[[channel]]\nname = "q"\nunit = "kOhm"')
    dataset = read_data(tmp_path / "x" / "a.txt")
    assert (marks(dataset), dataset.sensors) == ([("tea", None, 5, None, None)], ("p", "q"))
    assert labels(read_data(write(tmp_path / "x" / "new.txt", lines(None, waves(40))))) == [None]


def test_label_folders_among_strays_and_in_any_column_order(tmp_path):
    values = waves(30)
    write(tmp_path / "Tea" / "1.csv", lines(["MQ2", "MQ3"], values))
    write(tmp_path / "Tea" / "2.CSV", lines(["mq3 ", "MQ2"], values[:, ::-1], ";"))
    write(tmp_path / " tea" / "3.csv", lines(["", "MQ2", "MQ3"], np.column_stack([np.arange(30), values])))
    write(tmp_path / "wine" / "1.txt", lines(None, values))
    write(tmp_path / "wine" / "2.csv", lines(["MQ2", "MQ3"], values))
    for stray in (".DS_Store", "Tea/._1.csv", "Tea/~$1.xlsx", "Thumbs.db", "__MACOSX/Tea/1.csv", "README.txt", "a.png"):
        write(tmp_path / stray, "\0\5stray")
    write(tmp_path / "wine" / "empty.csv", "")
    write(tmp_path / "prices.csv", "part,price\nfan,3\npump,9\n")
    dataset = read_data(tmp_path)
    assert (labels(dataset), dataset.sensors) == (["Tea"] * 3 + ["wine"] * 2, ("MQ2", "MQ3"))
    for exposure in range(5):
        assert_allclose(column(dataset, "MQ3", exposure), values[:, 1])
    assert sorted(Path(r.name).name for r in dataset.rejected) == ["empty.csv", "prices.csv"]


def test_one_file_for_each_label_except_for_a_model(tmp_path):
    for name in ("tea", "green coffee"):
        write(tmp_path / f"{name}.csv", recording())
    assert labels(read_data(tmp_path)) == ["green coffee", "tea"]
    assert labels(read_data(tmp_path, tabular=False)) == [None, None]


def test_numbered_folders_are_labels(tmp_path):
    for name in ("1/a", "1/b", "2/a", "2/b"):
        write(tmp_path / f"{name}.csv", recording())
    assert labels(read_data(tmp_path)) == ["1", "1", "2", "2"]
    assert labels(read_data([tmp_path / "2", tmp_path / "1"])) == ["2", "2", "1", "1"]


def test_folders_with_different_circuits_meet_in_ohms(tmp_path):
    for name, unit, reading in (("tea", "kohm", 2), ("wine", "ohm", 2000)):
        write(tmp_path / name / "1.csv", lines(["a"], [[reading]] * 5))
        write(tmp_path / name / "device.toml", f'[[channel]]\nname = "a"\nunit = "{unit}"')
    dataset = read_data(tmp_path)
    assert [column(dataset, "a", exposure)[0] for exposure in (0, 1)] == [2000, 2000]


def test_onsets_are_found_and_clean_air_gets_the_typical_one(tmp_path):
    for seed, (name, onsets_s) in enumerate([("tea/1", [60]), ("tea/2", [80]), ("tea/3", [70]), ("air/1", [])]):
        write(tmp_path / f"{name}.csv", sniffs(onsets_s, 30, 200, seed))
    dataset = read_data(tmp_path)
    assert_allclose([e.onset_s for e in dataset.exposures], [70, 60, 80, 70], atol=3)
    assert_allclose([e.end_s for e in dataset.exposures], [100, 90, 110, 100], atol=4)
    assert {e.onset_s for e in read_data(tmp_path, find_onsets=False).exposures} == {None}


def test_exposures_found_in_one_recording_share_a_group(tmp_path):
    for name in ("tea/1", "tea/2"):
        write(tmp_path / f"{name}.csv", sniffs([100, 400, 700], 30, 1000))
    found = groups(read_data(tmp_path))
    assert found == [found[0]] * 3 + [found[3]] * 3
    assert found[0] != found[3]


def test_nothing_to_read(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_data(tmp_path / "gone")
    write(tmp_path / "data.zip", "PK")
    with pytest.raises(InputError, match=r"no recordings, only files such as data\.zip"):
        read_data(tmp_path)


def test_a_folder_recorded_by_the_first_version_opens():
    dataset = read_data(ROOT / "tests" / "stored" / "recording")
    assert dataset.sensors == ("S1", "S2")
    assert all(channel.gives_resistance for channel in dataset.gas_channels)
    assert all(e.label and e.clean_air.stop > 0 and e.end_s > e.onset_s for e in dataset.exposures)


def test_the_profile_of_another_nose_in_a_folder_above_is_passed_over(tmp_path):
    write(tmp_path / "device.toml", "".join(f'[[channel]]\nname = "TGS{n}"\nunit = "ohm"\n' for n in (2600, 2602)))
    write(tmp_path / "other" / "a.csv", recording())
    write(tmp_path / "own" / "a.csv", recording().replace("MQ", "A"))
    assert [read_data(tmp_path / name).sensors for name in ("other", "own")] == [("MQ2", "MQ3"), ("TGS2600", "TGS2602")]
