"""`inspect --save`, and editing a manifest."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from enose.errors import InputError
from enose.io.data import read_data
from enose.io.manifest import Entry, append_entry, edit_entry, read_manifest
from enose.io.save_layout import save_layout
from tests.io.samples import column, labels, lines, recording, sniffs, waves, write

RUNS = np.repeat(["air", "tea", "air", "junk", "air", "wine", "air"], 10)
LAYOUTS = {
    "paths": (
        {
            f"{room}/{label}.{n}.csv": sniffs([30], 20, 100, n)
            for room in "ab"
            for label in ("tea", "win")
            for n in (1, 2)
        },
        {"pattern": "{group}/{label}.*", "rename_label": {"win": "wine"}, "ignore": ["c_ohm"]},
    ),
    "runs": (
        {"log.csv": lines(["when", "MQ2", "MQ3", "kind"], ([2 * k, *row, RUNS[k]] for k, row in enumerate(waves(70))))},
        {"label_column": "kind", "time_column": "when", "drop_label": ["junk"]},
    ),
    "runs with no air": (
        {"log.csv": lines(["MQ2", "label"], zip(waves(60)[:, 0], np.repeat([1, 2, 1], 20), strict=True))},
        {},
    ),
    "rows": (
        {"t.csv": lines(["a", "b", "label"], ([*row, k // 6] for k, row in enumerate(waves(18))))},
        {"rows": "exposure"},
    ),
    "sensors": ({f"{label}/1.txt": lines(None, waves(40, 3).T) for label in ("tea", "fig")}, {"rows": "sensor"}),
    "days": ({f"{label}_2024030{n}.csv": recording() for label in ("tea", "fig") for n in "12"}, {}),
    "two units": (
        {
            f"{label}/1.csv": lines(["MQ2", "MQ3"], [[unit, "ohm"], *waves(40)])
            for label, unit in (("tea", "kohm"), ("fig", "ohm"))
        },
        {},
    ),
    "dropped under its old name": (
        {f"{label}/1.csv": recording() for label in ("tea", "fig", "te")},
        {"rename_label": {"te": "tea"}, "drop_label": ["te"]},
    ),
}


def facts(dataset):
    gas = dataset.columns("gas")
    exposures = [(e.label, e.group, e.unix_s, e.recording.readings[e.exposed, gas].tolist()) for e in dataset.exposures]
    return dataset.sensors, dataset.tabular, exposures, [e.clean_air for e in dataset.exposures]


@pytest.mark.parametrize("name", LAYOUTS)
def test_what_is_saved_is_read_alike_with_no_options(tmp_path, name):
    files, options = LAYOUTS[name]
    for path, text in files.items():
        write(tmp_path / path, text)
    before = facts(read_data(tmp_path, **options))
    written = save_layout(tmp_path, **options)
    assert [path.name for path in written] == ["manifest.csv", "device.toml"][name == "rows" :]
    assert facts(read_data(tmp_path)) == before
    with pytest.raises(InputError, match="--force"):
        save_layout(tmp_path)
    save_layout(tmp_path, force=True)
    assert facts(read_data(tmp_path)) == before


def test_a_row_that_is_set_aside_is_named_and_is_no_clean_air(tmp_path):
    write(tmp_path / "a.csv", recording())
    for entry in (Entry("a.csv", "tea", None, 5, 15, set_aside="lid open"), Entry("a.csv", "fig", None, 25, 35)):
        append_entry(tmp_path, entry)
    dataset = read_data(tmp_path)
    assert (labels(dataset), dataset.exposures[0].recording.time_s[0]) == (["fig"], 21)
    assert [r.reason for r in dataset.rejected] == ["it was set aside: lid open"]


def test_an_edit_keeps_the_users_columns_and_notices_a_change(tmp_path):
    write(tmp_path / "manifest.csv", "File;Class;Remark\na.csv;;windy, cold\n")
    append_entry(tmp_path, Entry("b.csv", None, predicted="tea", ask=True))
    first, second = read_manifest(tmp_path)
    edit_entry(tmp_path, 0, first, Entry("a.csv", "fig"))
    assert read_manifest(tmp_path) == [replace(first, label="fig"), second]
    assert (first.extra, second.predicted, second.ask) == ({"Remark": "windy, cold"}, "tea", True)
    with pytest.raises(InputError, match="has changed"):
        edit_entry(tmp_path, 0, first, first)


def test_no_row_is_lost_between_writers(tmp_path):
    append_entry(tmp_path, first := Entry("first.csv", "tea"))

    def work(number):
        append_entry(tmp_path, Entry(f"{number}.csv", None))
        edit_entry(tmp_path, 0, first, first)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(9)))
    assert len(read_manifest(tmp_path)) == 10


def test_a_manifest_is_read_without_pandas(tmp_path):
    write(tmp_path / "manifest.csv", "file,label,onset_s\na.csv,tea,5\n")
    code = "from enose.io.manifest import *; import sys\n"
    code += "print(read_manifest(Path(sys.argv[1]))[0].onset_s, 'pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split() == ["5.0", "False"]


def test_a_target_may_be_a_column_of_the_manifest(tmp_path):
    write(tmp_path / "a.csv", recording())
    write(tmp_path / "manifest.csv", "file,Brix,ppm\na.csv,11.5,40\n")
    dataset = read_data(tmp_path, targets=["brix", "concentration_ppm"])
    assert (set(column(dataset, "brix")), set(column(dataset, "concentration_ppm"))) == ({11.5}, {40})
    with pytest.raises(InputError, match="no column 'acid' to predict"):
        read_data(tmp_path, targets=["acid"])


@pytest.mark.parametrize("separator", [",", ";"])
def test_rewriting_a_manifest_keeps_its_comments_in_place(tmp_path, separator):
    text = "Kitchen trials\n# jars rinsed, twice\nfile|label\n# monday\na.csv|tea\n#b.csv leaked\nc.csv|fig\n// end\n"
    path = write(tmp_path / "manifest.csv", text.replace("|", separator))
    append_entry(tmp_path, Entry("d.csv", "tea"))
    edit_entry(tmp_path, 1, Entry("c.csv", "fig"), Entry("c.csv", "wine"))
    starts = [line.partition(",")[0] for line in path.read_text().splitlines()]
    assert "|".join(starts) == "Kitchen trials|# jars rinsed|file|# monday|a.csv|#b.csv leaked|c.csv|// end|d.csv"
    assert [entry.label for entry in read_manifest(tmp_path)] == ["tea", "wine", "tea"]


def test_a_manifest_of_only_comments_takes_its_first_row(tmp_path):
    path = write(tmp_path / "manifest.csv", "file,label\n# rinse the jars\n")
    append_entry(tmp_path, Entry("a.csv", "tea"))
    assert "# rinse the jars\n" in path.read_text()
    assert read_manifest(tmp_path) == [Entry("a.csv", "tea")]


def test_a_manifest_in_a_code_page_is_not_garbled_by_a_new_row(tmp_path):
    header = "file,label,group,day,onset_s,end_s,concentration_ppm\n"
    write(tmp_path / "manifest.csv", header + "a.csv,jabłko,,,,,\n", "cp1250")
    write(tmp_path / "device.toml", 'encoding = "cp1250"')
    for name in ("b.csv", "c.csv"):
        append_entry(tmp_path, Entry(name, "чай"))
    assert [entry.label for entry in read_manifest(tmp_path)] == ["jabłko", "чай", "чай"]
    for number, name in enumerate("abc"):
        write(tmp_path / f"{name}.csv", recording(seed=number))
    assert labels(read_data(tmp_path)) == ["jabłko", "чай", "чай"]
