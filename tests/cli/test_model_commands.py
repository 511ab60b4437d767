"""train, predict and recalibrate, as a user runs them."""

import csv
import re

import pytest

from enose.model.model import Model
from tests.fuzz.model_file import STORED
from tests.model.noses import KNOWN, NOSE, later, recordings, trained, write_folder
from tests.rigs.command import call_enose, call_json
from tests.support import posix_only, public_data

SNIFFS = STORED.parent / "sniffs"


def test_train_writes_a_model_that_predict_uses_on_another_day(tmp_path):
    old, new = write_folder(recordings(), tmp_path / "old"), write_folder(later(9), tmp_path / "new")
    model = tmp_path / "model.json"

    report = call_json("train", old, "--out", model, "--sensors", "S1,S2,S4", "--window", 10)
    result = call_json("predict", model, new, "--out", tmp_path / "out.csv")

    assert (report["sensors"], report["window_s"]) == (["S1", "S2", "S4"], 10)
    assert report["held_out"]["accuracy"] == Model.load(model).held_out.accuracy > 0.9
    assert set(report["ppm"]) == set(KNOWN)
    assert result["held_out"]["exposures"] == len(result["predictions"]) == 9
    assert sum(p["predicted"] == p["label"] for p in result["predictions"]) >= 8
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["predicted"] for row in rows] == [p["predicted"] for p in result["predictions"]]


def test_train_and_export_count_the_same_support_vectors(tmp_path):
    said = call_enose("train", write_folder(recordings(), tmp_path / "data"), "--window", 10, cwd=tmp_path).stdout
    count = re.search(r"\d+ support vectors", said)[0]
    assert said.count("support vectors") == 1 and count in call_enose("export", "model.json", cwd=tmp_path).stdout


def test_predict_names_a_file_that_it_cannot_use(tmp_path):
    trained().save(tmp_path / "model.json")
    folder = write_folder(later(3), tmp_path / "new")
    (folder / "1.csv").write_text("")
    shown = call_enose("predict", tmp_path / "model.json", folder).stdout
    assert "1.csv" in shown and "2 exposures new to the model" in shown


@posix_only
def test_recalibrate_reports_before_and_after_and_leaves_the_old_model(tmp_path):
    trained().save(old := tmp_path / "old.json")
    content, few = old.read_bytes(), write_folder(later(9, NOSE.twin(2).aged(300), days=1), tmp_path / "few")
    (tmp_path / "link.json").symlink_to(old)

    refusal = call_enose("recalibrate", old, few, "--out", tmp_path / "link.json", "--force", code=2)
    report = call_json("recalibrate", old, few, "--out", tmp_path / "new.json")

    assert "never replaces" in refusal.stderr and old.read_bytes() == content
    assert report["before"]["exposures"] == report["after"]["exposures"] == 9
    assert Model.load(tmp_path / "new.json").svm != trained().svm


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", SNIFFS, "--out", STORED], "exists already"),
        (["predict", SNIFFS / "manifest.csv", SNIFFS], "not an enose model"),
        (["predict", STORED, SNIFFS / "absent"], "absent"),
    ],
)
def test_bad_input_gets_one_message(words, message):
    assert message in call_enose(*words, code=2).stderr


def test_wine_is_held_out_by_bottle_and_its_baseline_is_flagged(tmp_path):
    report = call_json("train", public_data("wine"), "--out", tmp_path / "model.json", "--window", 10)
    assert report["held_out"]["groups"] == 17 and report["held_out"]["accuracy"] > 0.8
    assert report["held_out"]["ceiling"] and "readings before the smell" in report["warnings"][0]
