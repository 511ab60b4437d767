"""One table with a label column."""

import numpy as np
import pandas as pd
import pytest

from enose.errors import AmbiguousData, InputError
from enose.io.data import read_data, why_unlabelled
from enose.io.save_layout import save_layout
from tests.io.samples import column, follow, groups, labels, lines, noted, read_text, waves, write


def long_table(runs, clock=True, **others):
    frame = pd.DataFrame(waves(10 * len(runs)), columns=["MQ2", "MQ3"])
    if clock:
        frame.insert(0, "time_s", range(len(frame)))
    return frame.assign(label=np.repeat(runs, 10), **{name: np.repeat(each, 10) for name, each in others.items()})


def read_frame(tmp_path, frame, **options):
    return read_text(tmp_path, frame.to_csv(index=False), **options)


@pytest.mark.parametrize("air", ["air", "Clean Air", ""])
@pytest.mark.parametrize("clock", [True, False])
def test_clean_air_between_labels_is_their_baseline(tmp_path, air, clock):
    dataset = read_frame(tmp_path, long_table([air, "tea", air, "wine", air], clock))
    assert [(e.label, e.onset_s, e.end_s) for e in dataset.exposures] == [("tea", 10, 19), ("wine", 30, 39)]
    assert [e.clean_air.stop for e in dataset.exposures] == [10, 5]


def test_against_one_smell_air_is_a_class_as_well(tmp_path):
    dataset = read_frame(tmp_path, long_table(["air", "tea", "air", "tea"]))
    assert [(e.label, e.onset_s) for e in dataset.exposures] == [("air", 5), ("tea", 10), ("air", 25), ("tea", 30)]
    assert all(e.clean_air.stop > 0 for e in dataset.exposures)


def test_a_file_for_each_smell_keeps_air_as_the_baseline(tmp_path):
    for name in ("tea", "wine"):
        long_table(["air", name]).to_csv(tmp_path / f"{name}.csv", index=False)
    assert [(e.label, e.clean_air.stop) for e in read_data(tmp_path).exposures] == [("tea", 10), ("wine", 10)]


def test_the_caller_settles_a_table_with_no_clock_and_no_labels(tmp_path):
    text = lines(["a", "b"], np.random.default_rng(0).uniform(1, 9, (30, 2)).round(3))
    assert [len(read_text(tmp_path, text, tabular=tabular).exposures) for tabular in (True, False)] == [30, 1]


def test_an_id_separates_exposures_with_one_label(tmp_path):
    frame = long_table(["tea", "tea", "air", "wine"], trial=[1, 2, 3, 4], bottle=list("aabb"), ppm=[5, 6, 0, 8])
    dataset = read_frame(tmp_path, frame)
    assert (labels(dataset), groups(dataset)) == (["tea", "tea", "air", "wine"], list("aabb"))
    assert [e.concentration_ppm for e in dataset.exposures] == [5, 6, 0, 8]
    assert dataset.sensors == ("MQ2", "MQ3")


def test_a_clock_that_starts_again_separates_exposures(tmp_path):
    frame = long_table(["tea", "tea", "wine"]).assign(time_s=list(range(10)) * 3)
    assert labels(read_frame(tmp_path, frame)) == ["tea", "tea", "wine"]


def test_a_phase_column_gives_the_marks(tmp_path):
    frame = long_table(["tea"] * 3 + ["wine"] * 3, phase=["baseline", "sampling", "purge"] * 2)
    assert [(e.label, e.onset_s, e.end_s) for e in read_frame(tmp_path, frame).exposures] == [
        ("tea", 10, 19),
        ("wine", 40, 49),
    ]


def test_a_label_written_once_holds_for_its_block(tmp_path):
    frame = long_table(["tea", "wine"])
    frame.loc[frame.index % 10 > 0, "label"] = ""
    assert [len(e.recording.time_s) for e in read_frame(tmp_path, frame).exposures] == [10, 10]


def test_shuffled_samples_are_not_taken_for_exposures(tmp_path):
    frame = long_table(["tea", "wine", "tea"]).sample(frac=1, random_state=0)
    assert labels(read_frame(tmp_path, frame)) == ["tea", "wine", "tea"]


@pytest.mark.parametrize("order", [["tea"] * 15 + ["wine"] * 15, ["tea", "wine"] * 15])
def test_one_row_for_each_exposure(tmp_path, order):
    values = np.random.default_rng(0).uniform(1, 9, (30, 3)).round(3)
    rows = ([row + 1, *values[row], label] for row, label in enumerate(order))
    dataset = read_text(tmp_path, lines(["id", "a", "b", "c", "drink"], rows))
    assert (dataset.tabular, labels(dataset), dataset.sensors) == (True, order, ("a", "b", "c"))
    assert len({exposure.source for exposure in dataset.exposures}) == 30


def test_rows_of_alternating_days_are_exposures_without_labels_too(tmp_path):
    assert read_frame(tmp_path, features().assign(day=["mon", "tue", "wed"] * 20)).tabular


def test_one_hot_columns_are_the_label_and_codes_are_no_sensor(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (12, 2)), columns=["a", "b"])
    dataset = read_frame(tmp_path, frame.assign(tea=[1, 0] * 6, wine=[0, 1] * 6))
    assert (labels(dataset), dataset.sensors) == (["tea", "wine"] * 6, ("a", "b"))
    assert read_frame(tmp_path, frame.assign(label=["tea", "wine"] * 6, code=[3, 7] * 6)).sensors == ("a", "b")


def features(rows=60):
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (rows, 4)).round(3), columns=["a", "b", "c", "d"])


def test_facts_about_the_sample_are_neither_sensors_nor_the_label(tmp_path):
    sick = np.arange(60) % 2
    frame = features().assign(Sex=list("MMF") * 20, weeks=3 * sick + np.arange(60) % 3, CO=np.arange(60) % 5)
    dataset = read_frame(tmp_path, frame.assign(Outcome=sick))
    assert (labels(dataset), dataset.sensors) == (list("01") * 30, ("a", "b", "c", "d", "CO"))


def test_a_value_for_each_run_is_no_sensor(tmp_path):
    frame = long_table(["tea", "wine"] * 10, acidity=np.arange(20) ** 1.1)
    assert read_frame(tmp_path, frame).sensors == ("MQ2", "MQ3")


def test_columns_that_could_be_the_label_are_named(tmp_path):
    dataset = read_frame(tmp_path, features().assign(fruit=list("xy") * 30, look=list("pqr") * 20))
    assert "'fruit' or 'look'" in why_unlabelled(dataset)


def test_a_tag_on_every_line_is_no_label_though_one_is_damaged(tmp_path):
    frame = long_table([1, 1]).drop(columns="label").assign(tag=["TA", "data", "data"] + ["DATA"] * 17)
    assert labels(read_frame(tmp_path, frame)) == [None]


def test_steady_samples_with_no_clock_are_not_taken_for_exposures(tmp_path):
    frame = (features(200) / 10 + 300).assign(label=np.repeat(["tea", "wine"], 100))
    assert labels(read_frame(tmp_path, frame)) == ["tea", "wine"]


@pytest.mark.parametrize("order", [["time_s", "sensor"], ["sensor", "time_s"]])
def test_a_row_for_each_reading_of_each_sensor(tmp_path, order):
    wide = long_table(["tea", "wine"])
    stacked = wide.melt(["time_s", "label"], var_name="sensor").sort_values(order)
    dataset = read_frame(tmp_path, stacked)
    assert (labels(dataset), dataset.sensors) == (["tea", "wine"], ("MQ2", "MQ3"))
    assert column(dataset, "MQ3", 1).tolist() == wide.MQ3[10:].tolist()
    lossy = read_frame(tmp_path, stacked.drop(index=[4, 26]))
    np.testing.assert_array_equal(column(lossy, "MQ2"), wide.MQ2[:10].mask(wide.time_s == 4))
    np.testing.assert_array_equal(column(lossy, "MQ3"), wide.MQ3[:10].mask(wide.time_s == 6))
    with pytest.raises(InputError, match="cannot be lined up"):
        read_frame(tmp_path, stacked.drop(index=4, columns="time_s"))


def test_air_that_is_not_between_the_smells_is_a_class(tmp_path):
    assert labels(read_frame(tmp_path, long_table(["air", "tea", "wine", "beer"]))) == ["air", "tea", "wine", "beer"]


def test_repeats_of_a_sample_are_held_out_together(tmp_path):
    values = np.random.default_rng(0).uniform(1, 9, (24, 2)).round(3)
    rows = ([f"s{row // 3}", *values[row], row // 12] for row in range(24))
    dataset = read_text(tmp_path, lines(["sample_id", "a", "b", "class"], rows))
    assert (dataset.tabular, groups(dataset)) == (True, [f"s{row // 3}" for row in range(24)])


def test_options_name_the_label_and_the_group(tmp_path):
    frame = long_table([1, 2, 1, 2], site=[7, 7, 8, 8]).rename(columns={"label": "ripe"})
    dataset = read_frame(tmp_path, frame, label_column="Ripe", group_column="site")
    assert (labels(dataset), groups(dataset), dataset.sensors) == (list("1212"), list("7788"), ("MQ2", "MQ3"))
    with pytest.raises(InputError, match=r"no column 'kind'\. Its columns are time_s, MQ2"):
        read_frame(tmp_path, frame, label_column="kind")


def test_sheets_are_groups_or_labels(tmp_path):
    with pd.ExcelWriter(tmp_path / "cuts.xlsx") as book:
        for name in ("rib", "shin"):
            long_table([1, 2]).rename(columns={"time_s": "time_h"}).to_excel(book, sheet_name=name, index=False)
    dataset = read_data(tmp_path / "cuts.xlsx")
    assert (labels(dataset), len(set(groups(dataset))), dataset.group_name) == (list("1212"), 2, "sheet")
    with pd.ExcelWriter(tmp_path / "runs.xlsx") as book:
        for name in ("Green tea 1", "Green tea 2", "wine 1", "wine 2"):
            long_table([1]).drop(columns="label").to_excel(book, sheet_name=name, index=False)
    assert labels(read_data(tmp_path / "runs.xlsx")) == ["Green tea", "Green tea", "wine", "wine"]
    write(tmp_path / "manifest.csv", "file,label\nruns.xlsx,tea\n")
    assert noted(read_data(tmp_path / "runs.xlsx"), "Only the first sheet")


def test_a_few_smooth_rows_of_each_label_are_asked_about(tmp_path):
    with pytest.raises(AmbiguousData) as doubt:
        read_frame(tmp_path, long_table(["tea", "wine", "fig"], clock=False))
    counts = [len(follow(str(choice), tmp_path).exposures) for choice in doubt.value.choices]
    assert counts == [30, 3] == [int(choice.outcome.split()[0]) for choice in doubt.value.choices]


def test_a_label_that_is_renamed_to_air_becomes_the_baseline(tmp_path):
    dataset = read_frame(tmp_path, long_table([0, 1, 0, 2]), rename_label={"0": "air", "1": "tea"})
    assert [(e.label, e.onset_s) for e in dataset.exposures] == [("tea", 10), ("2", 30)]


def test_a_label_column_of_many_numbers_names_the_target_option(tmp_path):
    dataset = read_frame(tmp_path, features().assign(target=np.arange(60) ** 1.1))
    assert (set(labels(dataset)), dataset.sensors) == ({None}, ("a", "b", "c", "d"))
    assert column(follow(why_unlabelled(dataset), tmp_path), "target", 2) == pytest.approx(2**1.1)


def test_a_named_label_column_of_many_numbers_does_not_fall_back_on_the_file_names(tmp_path):
    for name in ("rib", "shin"):
        long_table([1] * 20, count=np.arange(20) / 7).to_csv(tmp_path / f"{name}.csv", index=False)
    dataset = read_data(tmp_path, label_column="count")
    assert (set(labels(dataset)), "--target count" in why_unlabelled(dataset)) == ({None}, True)


def test_a_plain_word_among_sensor_names_is_no_sensor_until_the_profile_says_so(tmp_path):
    frame = features().set_axis(["MQ2", "MQ3", "MQ4", "MQ5"], axis=1)
    dataset = read_frame(tmp_path, frame.assign(Brix=frame.MQ2 * 3, label=["tea", "fig"] * 30))
    assert "Brix" not in dataset.sensors
    (profile,) = save_layout(tmp_path)
    profile.write_text(profile.read_text().replace('"Brix"\nrole = "ignore"', '"Brix"\nrole = "gas"'))
    assert "Brix" in read_data(tmp_path).sensors


def test_runs_whose_target_varies_stay_whole_and_are_held_out_by_file(tmp_path):
    for name in ("rib", "shin"):
        long_table([1, 2], count=[3.5, 4.5]).to_csv(tmp_path / f"{name}.csv", index=False)
    dataset = read_data(tmp_path, targets=["count"])
    assert (labels(dataset), dataset.group_name, dataset.sensors) == ([None, None], "file", ("MQ2", "MQ3"))
