"""A few long runs of each label, and many runs in one recording."""

import numpy as np
import pandas as pd
import pytest

from enose.errors import InputError
from enose.io.data import read_data
from enose.model.inference.prediction import predict
from enose.model.learning.training import train
from enose.model.validation.study import Study
from tests.io.samples import groups, lines, noted, sniffs, write


def steady_runs(folder, names, count=300):
    rng = np.random.default_rng(0)
    for name in names:
        write(folder / f"{name}.csv", lines(["MQ2", "MQ3"], rng.normal(100 * len(name), 1, (count, 2)).round(2)))
    return folder


def test_two_runs_of_each_label_are_windows_grouped_by_run(tmp_path):
    study = Study.of(read_data(steady_runs(tmp_path, ["tea_1", "tea_2", "coffee_1", "coffee_2"])))
    assert (study.split, np.bincount(study.groups).tolist()) == ("run", [10] * 4)
    assert all(e.source.startswith(e.group) and len(e.recording.time_s) == 30 for e in study.dataset.exposures)


def test_windows_keep_the_clean_air_before_their_run(tmp_path):
    for seed, name in enumerate(["tea/1", "tea/2", "wine/1", "wine/2"]):
        write(tmp_path / f"{name}.csv", sniffs([60], 300, 360, seed))
    write(
        tmp_path / "manifest.csv",
        "file,label,onset_s\n" + "".join(f"{x}/{n}.csv,{x},60\n" for x in ("tea", "wine") for n in "12"),
    )
    windows = Study.of(read_data(tmp_path)).dataset.exposures
    assert (len(windows), {e.exposed.indices(90)[:2] for e in windows}) == (40, {(60, 90)})


def test_one_run_of_each_label_is_split_only_when_asked(tmp_path):
    steady_runs(tmp_path, ["tea", "coffee"])
    with pytest.raises(InputError, match=r"single run.*--group-column stretch"):
        Study.of(read_data(tmp_path))
    study = Study.of(read_data(tmp_path, group_column="stretch"))
    assert (study.split, study.groups.tolist()) == ("stretch", [0, 0, 1, 1, 2, 2, 3, 3, 4, 4] * 2)
    assert noted(study.dataset, "nothing about another session")


def test_a_model_knows_the_runs_whose_windows_it_learnt(tmp_path):
    steady_runs(tmp_path, ["tea_1", "tea_2", "tea_3", "coffee_1", "coffee_2"])
    model = train([file for file in tmp_path.iterdir() if file.stem != "tea_3"])
    found = predict(model, tmp_path).predictions
    assert [p.predicted for p in found] == ["coffee"] * 2 + ["tea"] * 3
    assert [p.in_training for p in found] == [True] * 4 + [False]


def test_short_runs_are_not_cut(tmp_path):
    with pytest.raises(InputError, match="too few usable exposures"):
        Study.of(read_data(steady_runs(tmp_path, ["tea_1", "tea_2", "coffee_1", "coffee_2"], 40)))


def test_runs_of_one_recording_are_held_out_by_stretch(tmp_path):
    names = np.repeat(["air", "tea", "air", "wine"] * 10, 10)
    frame = pd.DataFrame({"time_s": range(400), "MQ2": np.random.default_rng(0).normal(9, 1, 400), "label": names})
    dataset = read_data(write(tmp_path / "log.csv", frame.to_csv(index=False)))
    assert [groups(dataset).index(group) for group in groups(dataset)] == np.repeat(range(0, 20, 4), 4).tolist()
    assert noted(dataset, "one continuous recording")
