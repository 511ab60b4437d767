"""Versioned documents and their migrations."""

import json
from typing import ClassVar

import numpy as np
import pytest

import enose
from enose.acquire.storage.journal import Journal
from enose.errors import InputError
from enose.io.profile import load_profile, parse_profile, profile_text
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


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("model-2", enose.load_model),
        ("regressor-1", enose.load_model),
        ("volterra-1b", enose.load_model),
        ("selection-1b", enose.Selection.load),
        ("target-selection-1", enose.TargetSelection.load),
    ],
)
def test_the_newest_file_of_each_format_has_every_field_that_is_written(name, load, tmp_path):
    """If a format has gained a field, store a new file beside the old, and name it here."""
    load(path := STORED / f"{name}.json").save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(path.read_bytes())


def test_a_profile_of_format_1_opens_with_every_section():
    profile = load_profile(STORED / "device-1.toml")
    assert (profile.channels[0].circuit.adc_floor_v, profile.channels[2].heater.celsius) == (0.15, (200, 320))
    assert (profile.link.baud, profile.commands.to_expose("tea"), profile.layout.scan_step) == (9600, "valve 2", "step")
    assert profile.data.rename_label == {"cofee": "coffee"} and parse_profile(profile_text(profile)) == profile


def test_a_journal_of_format_1_resumes_its_session():
    journal = Journal(STORED / "journal-1.jsonl")
    assert (journal.session.client_id, list(journal.session.recent)) == ("enose0123456789abcdef", [6, 7, 8])
    assert [message.payload for _, message in journal.backlog()] == [b"42,815,642"]
    assert (journal.lost_since("kitchen", 45), journal.lost_since("hall", 10)) == (3, 0)


def test_a_model_of_format_2_names_the_smells_of_its_stream():
    statuses = enose.run_gateway(STORED / "model-2.json", STORED / "stream.csv")
    assert list(dict.fromkeys(status.label for status in statuses if status.label)) == ["ethanol", "acetone"]


def test_a_regressor_and_its_selection_of_format_1_open():
    model, selection = (
        enose.load_model(STORED / "regressor-1.json"),
        enose.TargetSelection.load(STORED / "target-selection-1.json"),
    )
    (status,) = model.start(model.channels).add(0.0, np.array([1200.0, 1100.0]))
    assert status.values == pytest.approx({"co": 38.5715654})
    assert selection.sensors == model.sensors == ("MQ1", "MQ2") and selection.held_out.r2["co"] > 0.9
