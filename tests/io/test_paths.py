"""Labels and groups from paths: read where one way fits, and asked about where several do."""

import re
from collections import Counter
from itertools import cycle, product
from pathlib import Path, PurePath

import pytest

from enose.errors import AmbiguousData, InputError
from enose.io.data import read_data, why_unlabelled
from enose.io.options import match_path
from tests.io.samples import follow, groups, labels, lines, noted, recording, waves, write


def tree(folder, template):
    """A recording at each path of the template, in which `<a|b>` stands for each of a and b."""
    parts = re.split("<(.*?)>", template)
    for chosen in product(*(part.split("|") for part in parts[1::2])):
        write(folder / (parts[0] + "".join(map(str.__add__, chosen, parts[2::2]))), recording(12))
    return folder


@pytest.mark.parametrize(
    ("template", "names", "group_count"),
    [
        ("<tea|wine>/<1|2>.csv", "tea wine", 0),
        ("<tea|wine>/<a|b>.csv", "tea wine", 0),
        ("<1|2>/<a|b>.csv", "1 2", 0),
        ("day<1|2>/<tea|wine>/r.csv", "tea wine", 2),
        ("<monday|friday>/<tea|wine>/r.csv", "tea wine", 2),
        ("<tea|wine>/2024-01-0<1|2>/r.csv", "tea wine", 2),
        ("<tea|wine>/bottle <1|2>/r.csv", "tea wine", 4),
        ("<tea|wine>/jar<1|2>/r.csv", "tea wine", 4),
        ("<tea|wine>/<1|2>/r.csv", "tea wine", 2),
        ("<20210301|20210308>_<tea|wine>/r.csv", "tea wine", 2),
        ("<train|test>/<tea|wine>/r.csv", "tea wine", 0),
        ("<tea|wine>_<train|test>.csv", "tea wine", 0),
        ("B<1|2>_<tea|wine>_F010.txt", "tea wine", 0),
        ("<tea|wine>.<5f3a|c01d>.csv", "tea wine", 0),
        ("<tea|wine><1|2>.csv", "tea wine", 0),
        ("day<1|2>/<tea|wine><1|2>.csv", "tea wine", 2),
        ("<NO|NO2|NH3>_03_10_0<1|2>.csv", "NO NO2 NH3", 0),
        ("<CO|CO2|H2S>.csv", "CO CO2 H2S", 0),
        ("<1-butanol|2-butanol|E10|diesel>_<1|2>.csv", "1-butanol 2-butanol E10 diesel", 0),
        ("<tea|wine>.2024030<4|5>_10<00|10>00.csv", "tea wine", 2),
        ("<tea|wine>_<1700000000|1700090000>.csv", "tea wine", 2),
        ("<tea|wine>_<05-01-24|06-01-24|1Mar2024|240301_101500>.csv", "tea wine", 4),
        ("<tea|wine>_session<1|2>_<1|2>.csv", "tea wine", 2),
    ],
)
def test_one_reading_fits(tmp_path, template, names, group_count):
    dataset = read_data(tree(tmp_path, template))
    assert Counter(labels(dataset)) == dict.fromkeys(names.split(), len(dataset.exposures) / len(names.split()))
    assert len(set(groups(dataset)) - {None}) == group_count


@pytest.mark.parametrize(
    ("template", "readings"),
    [
        ("<hall|shed>/<tea|wine>.<1|2>.csv", {"hall shed": 0, "tea wine": 2}),
        ("<hall|shed>/<tea|wine>/<1|2>.csv", {"hall shed": 2, "tea wine": 2}),
        (
            "<hall|shed>_<tea|wine>_<1|2>.csv",
            {"hall shed": 2, "tea wine": 2, "hall_tea hall_wine shed_tea shed_wine": 0},
        ),
        ("<tea|wine><1|2>_<1|2>.csv", {"tea wine": 0, "tea1 tea2 wine1 wine2": 0}),
        ("<1|2>-<lime|wine>_<1|2>.csv", {"lime wine": 0, "1-lime 1-wine 2-lime 2-wine": 0}),
        ("<tea|wine>_<1|2>/<1|2>.csv", {"tea wine": 4, "tea_1 tea_2 wine_1 wine_2": 0}),
    ],
)
def test_several_readings_are_offered_and_each_option_gives_its_own(tmp_path, template, readings):
    with pytest.raises(AmbiguousData) as doubt:
        read_data(tree(tmp_path, template))
    found = {}
    for choice in doubt.value.choices:
        dataset = follow(str(choice), tmp_path)
        found[" ".join(sorted(set(labels(dataset))))] = len(set(groups(dataset)) - {None})
        assert all(f"{label} ({count})" in choice.outcome for label, count in Counter(labels(dataset)).items())
    assert found == readings


def test_a_stray_name_does_not_hide_the_other_reading(tmp_path):
    write(tree(tmp_path, "<hall|shed>/<tea|wine>_<1|2|3>.csv") / "hall" / "log.csv", recording())
    with pytest.raises(AmbiguousData):
        read_data(tmp_path)


def test_a_model_needs_no_answer_but_gets_no_doubtful_labels(tmp_path):
    dataset = read_data(tree(tmp_path, "<hall|shed>/<tea|wine>.<1|2>.csv"), tabular=False)
    assert set(labels(dataset)) == {None}
    assert "--pattern" in why_unlabelled(dataset)
    assert noted(dataset, "No labels were taken")


def test_data_folders_that_each_hold_label_folders(tmp_path):
    for name in ("fruit/fig/fig", "fruit/lime/lime", "herbs/dill/dill", "herbs/mint/mint"):
        tree(tmp_path, name + ".<1|2>.csv")
    assert labels(read_data([tmp_path / "fruit", tmp_path / "herbs"]))[::2] == ["fig", "lime", "dill", "mint"]


@pytest.mark.parametrize(
    ("pattern", "path", "found"),
    [
        ("{group}/{label}.*", "/a/hall/tea.1.csv", ("tea", "hall")),
        ("{group}\\{label}", "hall/tea.csv", ("tea", "hall")),
        ("{label}/*/*", "a/tea/b/1.csv", ("tea", None)),
        ("*_{label}.csv", "2024_03_tea.CSV", ("tea", None)),
        ("*_{label}_*", "B1_tea_F010_R1.txt", ("tea", None)),
        ("x_{label}.csv", "x_green_tea.csv", ("green_tea", None)),
        ("{label}_{number}*", "green_tea_12.csv", ("green_tea", None)),
        ("({label})*", "(a+b) 1.csv", ("a+b", None)),
        ("{label}_*", "tea_1/r.csv", None),
    ],
)
def test_patterns(pattern, path, found):
    assert match_path(pattern, PurePath(path)) == found


def test_a_pattern_that_fits_no_file_or_not_all(tmp_path):
    write(tree(tmp_path, "<tea|wine>_<1|2>.csv") / "odd.csv", recording())
    (left_out,) = read_data(tmp_path, pattern="{label}_*").rejected
    assert Path(left_out.name).name == "odd.csv"
    with pytest.raises(InputError, match=r"no file fits.*odd\.csv"):
        read_data(tmp_path, pattern="{label}-*")
    with pytest.raises(InputError, match="must be the end of a path") as refusal:
        read_data(tmp_path, pattern="{smell}_*")
    assert len(follow(str(refusal.value), tmp_path).exposures) == 4


def test_folders_that_look_like_occasions_are_labels_when_told(tmp_path):
    dataset = read_data(tree(tmp_path, "day<0|5>/<1|2>.csv"))
    assert labels(follow(why_unlabelled(dataset).partition(" or ")[0], tmp_path)) == ["day0", "day0", "day5", "day5"]


def test_dates_in_names_date_the_exposures(tmp_path):
    dataset = read_data(tree(tmp_path, "<tea|wine>_1970-01-02_00-01-40.csv"))
    assert [e.unix_s for e in dataset.exposures] == [86500, 86500]


def with_column(folder, name, cells):
    for label, number in product(("tea", "wine"), "12"):
        rows = ([k, *row, cells(label, k)] for k, row in enumerate(waves(30)))
        write(folder / f"{label}_{number}.csv", lines(["time_s", "MQ2", "MQ3", name], rows))
    return folder


def test_a_label_column_of_steps_is_asked_about_and_then_gives_the_marks(tmp_path):
    with pytest.raises(AmbiguousData, match="so does the column 'label'") as doubt:
        read_data(with_column(tmp_path, "label", lambda _, k: ["baseline", "sniff", "purge"][k // 10]))
    by_path, by_column = (follow(str(choice), tmp_path) for choice in doubt.value.choices)
    assert [(e.label, e.onset_s, e.end_s) for e in by_path.exposures][1:3] == [("tea", 10, 19), ("wine", 10, 19)]
    assert "sniff" in labels(by_column)


@pytest.mark.parametrize(
    ("name", "cells", "sensors"),
    [("odor", lambda _, k: 300 + k * k % 7, 3), ("label", lambda *_: 0, 2), ("class", lambda label, _: label, 2)],
)
def test_a_column_that_cannot_contradict_the_paths(tmp_path, name, cells, sensors):
    dataset = read_data(with_column(tmp_path, name, cells))
    assert (labels(dataset), len(dataset.sensors)) == (["tea", "tea", "wine", "wine"], sensors)


def test_labels_are_renamed_merged_and_dropped(tmp_path):
    tree(tmp_path, "<lemon|lemonn|tea|wine>/1.csv")
    dataset = read_data(tmp_path, rename_label={"Lemonn": "lemon", "tea": "wine", "wine": "tea"})
    assert labels(dataset) == ["lemon", "lemon", "wine", "tea"]
    dataset = read_data(tmp_path, drop_label=["TEA", "lemonn"])
    assert (labels(dataset), noted(dataset, "'tea' was dropped")) == (["lemon", "wine"], True)
    for options in ({"drop_label": "beer"}, {"rename_label": {"beer": "ale"}}):
        with pytest.raises(InputError, match=r"no label 'beer'.*lemon, lemonn, tea"):
            read_data(tmp_path, **options)


def test_a_pattern_may_name_only_the_group(tmp_path):
    dataset = read_data(tree(tmp_path, "<tea|wine>/<ann|bob>_<1|2>.csv"), pattern="{group}_*")
    assert (labels(dataset)[::2], groups(dataset)[::2]) == (["tea", "tea", "wine", "wine"], ["ann", "bob"] * 2)


def test_logs_of_one_day_are_still_held_out_by_file(tmp_path):
    for hour in "12":
        rows = ([k, *row, "ab"[k // 10 % 2]] for k, row in enumerate(waves(40)))
        write(tmp_path / f"log_20240301_1{hour}00.csv", lines(["time_s", "MQ2", "MQ3", "label"], rows))
    assert read_data(tmp_path).group_name == "file"


def test_sessions_that_each_hold_one_label_are_no_groups(tmp_path):
    tree(tree(tmp_path, "tea_day1_<1|2>.csv"), "wine_day2_<1|2>.csv")
    assert set(groups(read_data(tmp_path))) == {None}


def test_a_word_that_only_some_names_have_is_asked_about(tmp_path):
    with pytest.raises(AmbiguousData) as doubt:
        read_data(tree(tmp_path, "<|new->try1-<fig|tea|wine>_<1|2>.csv"))
    assert Counter(labels(follow(str(doubt.value.choices[-1]), tmp_path))) == {"fig": 4, "tea": 4, "wine": 4}


def test_a_word_that_belongs_to_one_label_is_not(tmp_path):
    assert len(set(labels(read_data(tree(tmp_path, "<tea|green_tea|black_tea|wine>_<1|2>.csv"))))) == 4


def one_file_each(folder, sequences, interval_s=1):
    for name, sequence in zip(("fig", "tea", "wine"), cycle(sequences.split(", "))):
        cells = [value for value in sequence.split() for _ in range(10)]
        rows = ([row * interval_s, *values, cells[row]] for row, values in enumerate(waves(len(cells))))
        write(folder / f"{name}.csv", lines(["time_s", "MQ2", "MQ3", "label"], rows))
    return folder


@pytest.mark.parametrize(
    "steps",
    [
        *("step1 step2 step3", "baseline inject settle", "air sample purge", "fill sniff vent", "A B C A B C"),
        *("1 2 3", "0 1 0 1", "1 2 3, 2 3 1, 1 2", "0 1 2, 0 1 2 3"),
    ],
)
def test_one_file_a_label_beside_a_column_of_steps_is_asked_about(tmp_path, steps):
    with pytest.raises(AmbiguousData) as doubt:
        read_data(one_file_each(tmp_path, steps))
    by_path, by_column = (follow(str(choice), tmp_path) for choice in doubt.value.choices)
    assert (labels(by_path), by_path.sensors) == (["fig", "tea", "wine"], ("MQ2", "MQ3"))
    assert steps.split()[1] in labels(by_column)


@pytest.mark.parametrize(
    ("runs", "interval_s"),
    [("air gin air rum", 1), ("gin rum ale, rum gin ale, ale rum gin", 1), ("0 1, 0 2, 0 3", 1), ("1 2 3", 600)],
)
def test_a_column_that_is_no_steps_gives_the_labels(tmp_path, runs, interval_s):
    found = labels(read_data(one_file_each(tmp_path, runs, interval_s)))
    assert set(found) == set(runs.replace(",", "").split()) - {"air"}
