"""A table as people save it gives the values of the clean one."""

import contextlib
import re

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from enose.errors import InputError
from enose.io.data import read_data
from enose.io.tables.read import read_table, read_tables
from tests.io.samples import lines, write

VALUES = np.array([[row / 2, 1500.25 + 7 * row * row, 40.5 - row] for row in range(12)])
CLEAN = lines(["time_s", "MQ2", "MQ3"], ([f"{value:.2f}" for value in row] for row in VALUES))
HEAD, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "semicolons and decimal commas": GERMAN,
    "thousands points": re.sub(r";(\d)(\d{3}),", r";\1.\2,", GERMAN),
    "thousands spaces": re.sub(r";(\d)(\d{3}),", ";\\1\u00a0\\2,", GERMAN),
    "thousands commas": re.sub(r",(\d)(\d{3}\.\d+)", r',"\1,\2"', CLEAN),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "blanks": CLEAN.replace(",", "   "),
    "blanks and decimal commas": GERMAN.replace(";", " "),
    "bars": CLEAN.replace(",", " | "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": "Run 7, coffee\nRate,2\n\n" + CLEAN,
    "padded titles": "Run 7,,\nRate,2,\n,,\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "comments": "# started, 10:00, Monday\n" + CLEAN.replace("\n3.00", "\n# gap, 3, 4\n3.00"),
    "commented header": "# " + CLEAN,
    "units": f"{HEAD}\ns,ohm,ohm\n{BODY}",
    "groups of columns": f",Sensors,Sensors\n{CLEAN}",
    "empty rows": CLEAN.replace("\n3.00", "\n\n,,\n  \n3.00") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("\n3.00", f"\n{HEAD}\n3.00"),
    "restart message": CLEAN.replace("\n3.00", "\nrst:0x1 (POWERON_RESET)\n3.00"),
    "stray quote": CLEAN.replace("\n3.00", '\n"boot\n3.00'),
    "glued lines": CLEAN.replace("\n3.00", "\n2.75,150.00,1.00,2.00\n3.00"),
    "short line": CLEAN.replace("\n3.00", "\n2.75,38.00\n3.00"),
    "summary": CLEAN + "Mean,1700.00,35.00\nStdev,1.00,2.00\n",
    "cut between fields": CLEAN + "6.00,15",
    "cut within the last field": CLEAN + "6.00,1500.00,2",
    "cut after a separator": CLEAN + "6.00,1500.00,",
    "cut with NULs": CLEAN + "6.00,15\0\0\0\0",
    "units in the cells": HEAD + "\n" + BODY.replace("\n", " V\n"),
}


@pytest.mark.parametrize("how", SAVED)
def test_saved_forms_give_the_clean_values(tmp_path, how):
    table = read_table(write(tmp_path / "t.csv", SAVED[how]))
    assert table.names == ("time_s", "MQ2", "MQ3")
    assert_allclose(np.column_stack([table.numbers(place) for place in range(3)]), VALUES)


@pytest.mark.parametrize("rows", [3, 2000])
@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *[(encoding, word) for encoding in ("utf-8", "utf-8-sig", "utf-16") for word in ("咖啡", "limão", "Dië Söfü")],
        *[("cp1252", word) for word in ("café", "°C", "Käse", "limão")],
        *[("gbk", word) for word in ("咖啡", "乙醇")],
        ("cp932", "コーヒー"),
        ("cp1251", "кофе"),
        ("utf-32", "limão"),
        ("utf-16-le", "tea"),
    ],
)
def test_encodings(tmp_path, encoding, word, rows):
    text = lines(["a", "label"], [*[[row, "air"] for row in range(rows)], [1, word]])
    assert read_table(write(tmp_path / "t.csv", text, encoding)).texts(1)[-1] == word


@pytest.mark.parametrize(("encoding", "word"), [("cp949", "커피 녹차"), ("cp1250", "jabłko"), ("gbk", "酒")])
def test_the_profile_names_the_code_page_of_files_that_are_not_unicode(tmp_path, encoding, word):
    write(tmp_path / "device.toml", f'encoding = "{encoding}"')
    for saved_as in (encoding, "utf-8", "utf-16"):
        write(tmp_path / "t.csv", lines(["a", "label"], [[1, "tea"], [2, word]]), saved_as)
        assert read_data(tmp_path).exposures[1].label == word


def test_a_label_that_cannot_be_decoded_is_refused(tmp_path):
    write(tmp_path / "t.csv", lines(["a", "label"], [[1, "tea"], [2, "café"]]), "cp1252")
    write(tmp_path / "device.toml", 'encoding = "utf-8"')
    with pytest.raises(InputError, match="encoding = "):
        read_data(tmp_path)


@pytest.mark.parametrize("above", ["измерение кофе\n".encode("cp1251"), bytes(range(128, 256, 3)) + b"\n"])
def test_a_title_or_boot_noise_in_no_known_encoding_does_no_harm(tmp_path, above):
    (tmp_path / "t.csv").write_bytes(above + b"MQ2,MQ3\n" + b"1.5,2.5\n" * 9)
    assert read_data(tmp_path).sensors == ("MQ2", "MQ3")


def test_no_header_keeps_the_first_row(tmp_path):
    table = read_table(write(tmp_path / "t.txt", "1,2,3\n4,5,6\n7,8,9\n"))
    assert not table.named
    assert table.numbers(table.find("1")).tolist() == [1, 4, 7]


@pytest.mark.parametrize("header", ["time,1,2,3", "0,1,2,3"])
def test_numbered_columns_are_a_header(tmp_path, header):
    table = read_table(write(tmp_path / "t.csv", f"{header}\n0.5,7.5,8.5,9.5\n1.5,7.5,8.5,9.5\n"))
    assert (table.names, len(table)) == (tuple(header.split(",")), 2)


def test_row_numbers_without_a_heading_do_not_shift_the_names(tmp_path):
    table = read_table(write(tmp_path / "t.txt", '"MQ2" "MQ3"\n"1" 5.5 7\n"2" 6.5 8\n"3" 4.5 9\n'))
    assert table.numbers(table.find("mq2")).tolist() == [5.5, 6.5, 4.5]


def test_missing_cells_stay_in_their_column(tmp_path):
    table = read_table(write(tmp_path / "t.tsv", "a\tb\tc\n1\t\t3\n4\tovf\t\n\t8\t#N/A\n1\t9.9e37\t2\n5\t6\t7\n"))
    assert_array_equal(table.numbers(0), [1, 4, np.nan, 1, 5])
    assert_array_equal(table.numbers(1), [np.nan, np.nan, 8, np.nan, 6])
    assert_array_equal(table.numbers(2), [3, np.nan, np.nan, 2, 7])


def test_labels_that_look_like_something_else_stay_text(tmp_path):
    table = read_table(write(tmp_path / "t.csv", "label,code,a\nNone,007,1\nNA,010,2\n#1,020,3\nTrue,030,4\n"))
    assert table.texts(0) == ["None", "NA", "#1", "True"]
    assert table.texts(1) == ["007", "010", "020", "030"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n"1,234",5\n"2,345",6\n', "'1,234' could be a decimal mark"),
        (CLEAN.replace(".", ","), "both its separator and its decimal mark"),
        ("", "is empty"),
        (HEAD + "\n", "no rows of data"),
    ],
)
def test_what_cannot_be_told_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / "t.csv", text))


def test_thousands_that_could_be_decimals_are_named(tmp_path):
    with pytest.raises(InputError, match=r"'1\.023' could be"):
        read_table(write(tmp_path / "t.csv", "a;b\n987;5\n1.023;6\n"))


@pytest.mark.parametrize(
    ("above", "last", "kept"),
    [
        ("coffee", "cof", False),
        ("coffee", "tea", True),
        ("104", "10", False),
        ("104", "99", True),
        ("10.50", "9.50", True),
    ],
)
def test_a_last_line_with_no_end_is_kept_unless_it_is_a_stump(tmp_path, above, last, kept):
    text = lines(["a", "b"], ([row, above] for row in range(12))) + f"12,{last}"
    assert len(read_table(write(tmp_path / "t.csv", text))) == 12 + kept


def test_average_as_a_label_is_no_summary(tmp_path):
    assert len(read_table(write(tmp_path / "t.csv", "label,a\ngood,1\ngood,2\naverage,3\naverage,4\n"))) == 4


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
@pytest.mark.parametrize("size", [301, 1000, 1024])
def test_where_blocks_end_makes_no_difference(tmp_path, monkeypatch, encoding, end, size):
    monkeypatch.setattr("enose.io.text._BLOCK_BYTES", size)
    rows = [[row, "ERR" if row == 400 else row / 4, "café" if row > 300 else 7] for row in range(500)]
    text = lines(["n", "a", "label"], rows).replace("\n200,", "\nboot\nn,a,label\n200,").replace("\n", end)
    table = read_table(write(tmp_path / "t.csv", text, encoding))
    assert_array_equal(table.numbers(1), [np.nan if row == 400 else row / 4 for row in range(500)])
    assert table.texts(2) == [str(row[2]) for row in rows]


def test_a_damaged_line_is_reported(tmp_path):
    assert "'2.75,38.00'" in read_table(write(tmp_path / "t.csv", SAVED["short line"])).notes[0]


@pytest.mark.parametrize(
    "line",
    ["MQ2:{},MQ3:{}", "MQ2 = {} MQ3 = {}", '{{"MQ2": {}, "MQ3": {}}}', "12:00:0{2}.250 -> {0},{1}"],
)
def test_logs_from_a_serial_monitor(tmp_path, line):
    rows = [(500 + row * row, 300 - 3 * row * row) for row in range(9)]
    header = "12:00:00.100 -> MQ2,MQ3\n" if "->" in line else ""
    text = header + "".join(line.format(*row, second) + "\n" for second, row in enumerate(rows))
    table = read_table(write(tmp_path / "t.txt", text))
    assert table.numbers(table.find("MQ3")).tolist() == [row[1] for row in rows]


def test_workbook_with_notes_titles_and_numbers_as_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Measured on Monday"])
    sheet = book.create_sheet("data")
    for row in (["Title"], [], [None, "a", "b"], [None, 1.234, "2,5"], [None, 3, "4,25"]):
        sheet.append(row)
    book.save(tmp_path / "b.xlsx")
    (table,) = read_tables(tmp_path / "b.xlsx")
    assert table.numbers(table.find("a")).tolist() == [1.234, 3]
    assert table.numbers(table.find("b")).tolist() == [2.5, 4.25]


def test_a_damaged_workbook_is_named(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        read_table(write(tmp_path / "b.xlsx", "PK\3\4 half a download"))


@given(
    values=st.integers(2, 5).flatmap(
        lambda width: st.lists(st.lists(st.floats(-1e9, 1e9), min_size=width, max_size=width), min_size=2, max_size=9)
    ),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", "|."]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    header=st.booleans(),
)
def test_round_trip(tmp_path_factory, values, dialect, end, encoding, header):
    names = [f"s{place}" for place in range(len(values[0]))] if header else None
    text = lines(names, ([repr(value).replace(".", dialect[1]) for value in row] for row in values), dialect[0])
    table = read_table(write(tmp_path_factory.getbasetemp() / "trip.csv", text.replace("\n", end), encoding))
    assert_allclose(np.column_stack([column.numbers for column in table.columns]), values, rtol=1e-9, atol=1e-12)


CELLS = ["1", "2.5", "3,5", "-7e3", "", "nan", "a", "label", "time", "id", "air", '"', "#", "10:00:01", "2024-01-31"]
TABLES = st.builds(
    lambda rows, separator: lines(None, rows, separator).encode(),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4), max_size=12),
    st.sampled_from(",;\t "),
)


@pytest.mark.filterwarnings("error")
@given(st.binary(max_size=200) | TABLES, st.sampled_from(["t.csv", "batch1.dat", "t.xlsx", "t.bmerawdata"]))
def test_any_bytes_give_data_or_our_error(tmp_path_factory, data, name):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(data)
    with contextlib.suppress(InputError):
        dataset = read_data(path)
        for exposure in dataset.exposures:
            assert exposure.recording.readings.shape == (len(exposure.recording.time_s), len(dataset.channels))
            assert (np.diff(exposure.recording.time_s) >= 0).all()
