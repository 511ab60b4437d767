"""Matrices, parts lists, and what is written."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose.errors import InputError
from enose.io.matrix import read_matrix, write_matrix
from enose.io.output import csv_text, safe_name, write_file
from enose.io.parts import Part, read_parts
from enose.io.text import fold, tidy
from tests.io.samples import write


@pytest.mark.parametrize(
    "text",
    [
        "gas,2600,2602\nCO,0.5,1.25\nNO,0,2\n",
        "Sensitivities\n\nGAS;2600;2602;\nCO;0,5;1,25;\nNO;0;2;\n",
        ",gas,2600,2602,remark\n0,CO,0.5,1.25,dry\n1,NO,0,2,\n",
        ",2600,2602\nCO,0.5,1.25\nNO,0,2\n",
        "sensor,CO,NO\n2600,0.5,0\n2602,1.25,2\n",
    ],
)
def test_matrix_forms(tmp_path, text):
    matrix = read_matrix(write(tmp_path / "S.csv", text))
    assert (matrix.gases, matrix.sensors, matrix.values.tolist()) == (
        ("CO", "NO"),
        ("2600", "2602"),
        [[0.5, 1.25], [0, 2]],
    )


def test_a_matrix_of_bare_numbers(tmp_path):
    assert read_matrix(write(tmp_path / "S.csv", "0.5,1\n2,3\n")).values.tolist() == [[0.5, 1], [2, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gas,a,b\nCO,1,-2\nNO,1,1\n", "b for CO is negative"),
        ("gas,a,b\nCO,1,2\nNO,,1\n", "a for NO is empty"),
        ("gas,a,b\nCO,1,2\nNO,1\n", "b for NO is empty"),
        ("gas,a,b\nCO,1,nan\nNO,1,nan\n", "b for CO is empty"),
        ("gas,a,b\nCO,1,high\nNO,1,1\n", "'high'"),
        ("gas,a,A\nCO,1,2\n", "sensor 'a' more than once"),
        ("gas,a,b\nCO,1,2\nco,1,2\n", "gas 'CO' more than once"),
        ("gas,a,b\n", "no rows"),
    ],
)
def test_matrix_slips_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(write(tmp_path / "S.csv", text))


NAMES = st.lists(st.text("=+-@#'\";,|/% a1é咖", min_size=1, max_size=6), min_size=2, max_size=4, unique_by=fold).filter(
    lambda names: all(name == " ".join(name.split()) for name in names)
)


@given(NAMES, NAMES)
def test_any_names_are_read_back_and_none_is_a_formula(tmp_path_factory, gases, sensors):
    path = tmp_path_factory.getbasetemp() / "S.csv"
    values = np.random.default_rng(0).random((len(gases), len(sensors)))
    write_matrix(path, gases, sensors, values, force=True)
    matrix = read_matrix(path)
    assert (list(matrix.gases), list(matrix.sensors)) == (gases, sensors)
    assert matrix.values.tolist() == values.tolist()
    assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(io.StringIO(path.read_text())) for cell in row)


def test_numbers_stay_numbers_and_text_stays_text():
    assert csv_text([[-1.5, None, "\t=cmd()", "a;=b"]]) == '-1.5,,\'=cmd(),"a;=b"\n'
    assert tidy("'=cmd()") == "=cmd()"


@given(st.text() | st.sampled_from(["..", "../x", "/etc", "C:\\x", "NUL", "-rf", "咖" * 200]))
def test_a_label_cannot_leave_its_folder(label):
    name = safe_name(label)
    assert Path(name).parts == (name,)
    assert name[0] not in ".-" and name.upper() != "NUL" and not set(name) & set('\\:*?"<>|')
    assert len(name.encode()) < 200


def test_a_file_is_replaced_only_when_forced(tmp_path):
    path = write(tmp_path / "mine.csv", "mine")
    with pytest.raises(InputError, match="--force"):
        write_file(path, "new", force=False)
    assert path.read_text() == "mine"
    write_file(path, "new", force=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("mine.csv", "new")]


@pytest.mark.parametrize(
    "text",
    [
        "sensor,price,power_mw\nMQ-3,2.5,750\nS2,14,\n",
        "Part;Heater power (W);Cost (EUR)\nmq3;0,75;2,50 €\ns2;;14 €\n",
        "name,price,power\nMQ3,$2.50,750 mW\nS2,$14,\n",
        "sensor,part,price,power_mw\nS7,MQ-3,2.5,750\nS2,TGS2600,14,\n",
    ],
)
def test_parts_forms(tmp_path, text):
    parts = read_parts(write(tmp_path / "parts.csv", text))
    assert (parts.of("S1", "MQ-3"), parts.of("S2", "MQ-3")) == (Part(2.5, 750), Part(14, None))
    with pytest.raises(InputError, match="does not list the sensor 'S3'"):
        parts.of("S3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sensor,power\na,1\n", "mW or in W"),
        ("sensor,price\na,-1\n", "negative"),
        ("sensor,price\na,1\nA,2\n", "twice"),
        ("sensor,power_mw\na,1 W\nb,800 mW\n", "one unit"),
    ],
)
def test_parts_slips_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_parts(write(tmp_path / "parts.csv", text))
