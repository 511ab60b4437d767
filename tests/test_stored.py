"""Versioned documents and their migrations."""

import json
from typing import ClassVar

import numpy as np
import pytest

import enose
from enose.errors import InputError
from enose.io.stored import Document, load_document
from tests.support import ROOT

STORED = ROOT / "tests" / "stored"


def in_seconds(content):
    return content | {"window_s": content["window_ms"] / 1000}


def with_steps(content):
    return content | {"steps": round(content["window_s"] * 2)}


class Third(Document, frozen=True):
    FORMAT: ClassVar[str] = "enose-trial"
    MIGRATIONS = (in_seconds, with_steps)
    window_s: float
    steps: int


class Other(Document, frozen=True):
    FORMAT: ClassVar[str] = "enose-other"


def stored(folder, **content):
    (path := folder / "trial.json").write_text(json.dumps({"format": "enose-trial"} | content))
    return path


@pytest.mark.parametrize(
    "content",
    [{"version": 1, "window_ms": 1500}, {"version": 2, "window_s": 1.5}, {"version": 3, "window_s": 1.5, "steps": 3}],
)
def test_every_version_opens_and_is_saved_as_the_latest(tmp_path, content):
    path = stored(tmp_path, **content)
    before = path.read_bytes()
    assert Third.load(path) == Third(1.5, 3)
    assert path.read_bytes() == before
    Third.load(path).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["version"] == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"version": 1}, "damaged.*window_ms"),
        ({"version": 1, "window_ms": "long"}, "damaged"),
        ({"version": 4}, "newer enose"),
        ({"version": 0}, "not an enose trial file"),
        ({"version": 9, "format": "enose-other"}, "not an enose trial file"),
    ],
)
def test_what_cannot_be_migrated_is_explained(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        Third.load(stored(tmp_path, **content))


def test_the_format_picks_among_several_kinds(tmp_path):
    Other().save(tmp_path / "other.json")
    assert load_document(tmp_path / "other.json", {Third.FORMAT: pytest.fail, Other.FORMAT: lambda: Other}) == Other()


def test_a_model_of_format_2_names_the_smells_of_its_stream():
    statuses = enose.run_gateway(STORED / "model-2.json", STORED / "stream.csv")
    assert list(dict.fromkeys(status.label for status in statuses if status.label)) == ["ethanol", "acetone"]


def test_a_regressor_and_its_selection_of_format_1_open():
    model, selection = (
        enose.load_model(STORED / "regressor-1.json"),
        enose.TargetSelection.load(STORED / "target-selection-1.json"),
    )
    (status,) = model.start(model.channels).add(0.0, np.array([1200.0, 1100.0]))
    assert status.values == pytest.approx({"co": 40.6234089})
    assert selection.sensors == model.sensors == ("MQ1", "MQ2") and selection.held_out.r2["co"] > 0.9
