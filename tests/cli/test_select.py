import json
import os
import re
import shlex
import subprocess
import sys

import pytest

import enose
from tests.rigs.command import call_enose, call_json
from tests.support import ENOSE, ROOT, public_data

MATRIX = "gas,a,b,c,d\nx,9,0.1,1,1\ny,0.1,9,1,1.1\nz,0.1,0.2,1,0.9\n"


def test_a_matrix_gives_its_front_and_a_selection_that_opens(tmp_path):
    (tmp_path / "s.csv").write_text(MATRIX)
    found = call_json("select", "--matrix", "s.csv", "--size", 2, "--out", "out", cwd=tmp_path)
    assert found["sensors"] == ["a", "b"]
    assert found["exact"]
    assert enose.Selection.load(tmp_path / "out" / "selection.json").sensors == ("a", "b")
    assert (
        "exists already"
        in call_enose("select", "--matrix", "s.csv", "--size", 3, "--out", "out", cwd=tmp_path, code=2).stderr
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "either DATA"),
        (["nowhere"], "nowhere"),
        (["--matrix", "s.csv"], "needs --size"),
        (["--matrix", "s.csv", "--size", 5], "out of range"),
        (["--matrix", "s.csv", "--size", 0], "out of range"),
        (["--matrix", "s.csv", "--size", 2, "--algorithm", "best"], "ga-qpso"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, words, message):
    (tmp_path / "s.csv").write_text(MATRIX)
    done = call_enose("select", *words, "--json", cwd=tmp_path, code=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_the_main_job_on_home_activity(tmp_path):
    data = public_data("home-activity")
    found = call_json("select", data, "--size", 4, "--algorithm", "ga-qpso", "--out", "s", cwd=tmp_path)
    assert len(found["sensors"]) == 4
    assert found["held_out"]["split"] == "day"
    assert found["held_out"]["accuracy"] > 0.75 > 0.6 > max(filter(None, found["controls"].values()))
    assert not found["held_out"]["ceiling"] and not found["warnings"]
    trained = call_json("train", data, "--selection", "s/selection.json", "--out", "m.json", cwd=tmp_path)
    assert trained["held_out"]["confusion"] == found["held_out"]["confusion"]
    assert len(call_json("predict", "m.json", data, cwd=tmp_path)["predictions"]) == 97


def test_a_selection_of_format_1_opens_whole():
    path = ROOT / "tests" / "stored" / "selection-1.json"
    selection, stored = enose.Selection.load(path), json.loads(path.read_text("utf-8"))
    assert list(selection.sensors) == stored["sensors"]
    assert selection.held_out.accuracy == stored["held_out"]["accuracy"]
    assert [member.price for member in selection.front] == [member["price"] for member in stored["front"]]


def test_every_command_has_an_example_that_uses_its_own_options():
    from typer.testing import CliRunner

    from enose.cli.app import COMMANDS, app

    for name in COMMANDS:
        text = CliRunner().invoke(app, [name, "--help"]).output
        example, options = re.search(rf"Example: enose {name}\b(.*?)(?:\n\n|\Z)", text, re.S), text.split("Options:")[1]
        assert example, name
        assert all(word in options for word in shlex.split(example[1]) if word.startswith("--")), name


def test_help_imports_no_numerical_library():
    done = subprocess.run([sys.executable, "-X", "importtime", *ENOSE[1:], "--help"], capture_output=True, text=True)
    assert "select" in done.stdout
    assert not re.findall(r"\| +(numpy|numba|pandas|sklearn|matplotlib)$", done.stderr, re.M)


def test_every_public_name_loads():
    assert [name for name in enose.__all__ if not callable(getattr(enose, name))] == []


def test_a_users_own_calibration_module_is_named(tmp_path):
    (tmp_path / "calibration.py").write_text("")
    done = subprocess.run(
        [sys.executable, "-c", "import enose"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    assert "your own module called 'calibration' hides" in done.stderr


def test_a_closed_pipe_does_not_cost_the_result(tmp_path):
    (tmp_path / "s.csv").write_text(MATRIX)
    words = [*ENOSE, "select", "--matrix", "s.csv", "--size", "2", "--out", "out"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert (tmp_path / "out" / "selection.json").exists()
