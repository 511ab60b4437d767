"""Versioned documents and their migrations."""

import json
from typing import ClassVar

import pytest

from enose.errors import InputError
from enose.io.stored import Document, load_document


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
    assert load_document(tmp_path / "other.json", Third, Other) == Other()
