"""What every command prints about its DATA."""

import json
import os
import re
from itertools import product
from pathlib import Path

import pytest

from enose.cli.data import data_words, load_data
from enose.cli.options import Columns
from enose.cli.terminal import Terminal
from enose.io.data import read_data
from enose.shell import command_line
from tests.io.samples import groups, labels, lines, recording, waves, write
from tests.rigs.command import call_enose


def test_columns_guesses_and_skipped_files_are_shown_beside_the_json(tmp_path, capsys):
    write(tmp_path / "tea" / "1.csv", lines(["MQ2", "MQ3", "Temp"], waves(20, 3)))
    write(tmp_path / "tea" / "2.csv", "")
    load_data(Terminal(as_json=True), [tmp_path], None, Columns(ignore="mq3"))
    printed = capsys.readouterr()
    assert printed.out == ""
    for words in ("Sensors: MQ2\n", "Temperature: Temp", "Not sensors: MQ3", "1 Hz was assumed", "2.csv: it is empty"):
        assert words in printed.err


def test_the_next_command_gets_the_same_options():
    assert data_words([Path("a")], None, Columns(label_column="kind")) == ["a", "--label-column", "kind"]


def test_each_column_option_reaches_the_reader(tmp_path):
    rows = [[f"g{k // 40}", "ab"[k // 20 % 2], 2 * k, *values] for k, values in enumerate(waves(80, 3))]
    path = write(tmp_path / "t.csv", lines(["w", "x", "y", "MQ2", "MQ3", "MQ4"], rows))
    options = ["--label-column", "x", "--group-column", "w", "--time-column", "y", "--ignore", "MQ3"]
    done = call_enose("calibrate", path, *options, "--json")
    assert [json.loads(done.stdout)[key] for key in ("gases", "sensors")] == [["a", "b"], ["MQ2", "MQ4"]]
    assert "Clock: y" in done.stderr
    assert re.search(r"2 labels, 2 sensors, 2 \w+\n", done.stderr)
    assert " ".join(options) in done.stderr


def rooms(folder):
    for room, label in product(("hall", "shed"), ("tea", "fig", "junk")):
        write(folder / room / f"{label}.1.csv", recording())
    return folder


def test_a_question_ends_the_command_and_its_answer_can_be_saved(tmp_path):
    asked = call_enose("inspect", rooms(tmp_path), code=2)
    assert command_line(["--pattern", "{label}.*"]) in asked.stderr
    call_enose(
        "inspect", tmp_path, "--pattern", "{label}.*", "--drop-label", "junk", "--rename-label", "fig=lime", "--save"
    )
    dataset = read_data(tmp_path)
    assert (labels(dataset), groups(dataset)) == (["lime", "tea"] * 2, ["hall", "hall", "shed", "shed"])


def test_on_a_terminal_the_user_is_asked_and_the_next_command_gets_the_answer(tmp_path, monkeypatch):
    controller, follower = pytest.importorskip("pty").openpty()
    os.write(controller, b"7\n2\n")
    with os.fdopen(follower) as keyboard, os.fdopen(os.dup(follower), "w") as screen:
        monkeypatch.setattr("sys.stdin", keyboard)
        monkeypatch.setattr("sys.stdout", screen)
        dataset = load_data(Terminal(), [rooms(tmp_path)], None, columns := Columns(), describe=False)
    os.close(controller)
    assert (set(labels(dataset)), data_words([], None, columns)) == ({"tea", "fig", "junk"}, ["--pattern", "{label}.*"])
