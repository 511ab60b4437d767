"""Input past each limit is refused by name."""

import zipfile

import openpyxl
import pytest

from enose.errors import InputError
from enose.io import limits
from enose.io.data import read_data
from enose.io.matrix import read_matrix
from enose.io.profile import load_profile
from tests.io.samples import lines, write
from tests.support import posix_only


@pytest.mark.parametrize(
    ("name", "size", "read"),
    [
        ("t.csv", limits.MAX_FILE_BYTES, read_data),
        ("t.bmerawdata", limits.MAX_FILE_BYTES, read_data),
        ("t.xlsx", limits.MAX_WORKBOOK_BYTES, read_data),
        ("S.csv", limits.MAX_LIST_BYTES, read_matrix),
        ("device.toml", limits.MAX_SETTINGS_BYTES, load_profile),
    ],
)
def test_file_size(tmp_path, name, size, read):
    with (tmp_path / name).open("wb") as file:
        file.truncate(size + 1)
    with pytest.raises(InputError, match=f"over {size >> 20} MiB"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "a,b\n1,2\n" + "9" * (limits.MAX_LINE_BYTES + 1), "has a line of over"),
        ("t.csv", lines(None, [range(limits.MAX_CHANNELS + 1)] * 2), "the limit is 4096"),
        (
            "t.csv",
            lines(["label", "s1"], ([f"x{n}", n % 7] for n in range(limits.MAX_CLASSES + 1))),
            "different labels",
        ),
        ("t.bmerawdata", '{"a":' * 100_000 + '{"dataBlock":[]}', "damaged"),
    ],
    ids=["line", "channels", "classes", "depth"],
)
def test_content(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_data(write(tmp_path / name, text))


def test_a_stray_cell_far_away(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = 1, 2
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(InputError, match="1048576 rows by 16384 columns"):
        read_data(tmp_path / "b.xlsx")


def test_a_workbook_that_unpacks_to_too_much(tmp_path, monkeypatch):
    monkeypatch.setattr("enose.io.tables.workbook.MAX_WORKBOOK_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2**21)
    with pytest.raises(InputError, match="unpacks to over"):
        read_data(tmp_path / "b.xlsx")


@posix_only
def test_a_link_back_to_its_own_folder_ends(tmp_path):
    write(tmp_path / "tea" / "1.csv", "a,b\n1,2\n")
    (tmp_path / "tea" / "again").symlink_to(tmp_path)
    assert len(read_data(tmp_path).exposures) == 1
