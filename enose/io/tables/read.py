"""The one way in for users' tables, whether text or workbook."""

from collections.abc import Collection
from pathlib import Path

from enose.errors import InputError
from enose.io.limits import MAX_FILE_BYTES, MAX_LIST_BYTES
from enose.io.tables.delimited import read_delimited
from enose.io.tables.device_log import is_device_log, read_device_log
from enose.io.tables.json_document import is_single_document, read_json
from enose.io.tables.table import Table
from enose.io.text import check_size, read_blocks

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TEXT_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".log", ".lvm", ".asc", ".prn", ".nos", ".jsonl", ""}
TABLE_SUFFIXES = _TEXT_SUFFIXES | WORKBOOK_SUFFIXES
_PACKED_SUFFIXES = {".zip", ".gz", ".bz2", ".xz", ".7z", ".rar", ".tar", ".tgz"}


def read_tables(path: str | Path, expected: Collection[str] = (), encoding: str | None = None) -> list[Table]:
    """The table in a text file, or one for each sheet of a workbook.

    For a typed list, `expected` gives keywords of which its header holds at least one.
    """
    path = Path(path)
    check_size(path, MAX_LIST_BYTES if expected else MAX_FILE_BYTES)
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    if path.suffix.lower() in _PACKED_SUFFIXES:
        raise InputError(f"{path} is an archive. Unpack it first.")
    try:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            from enose.io.tables.workbook import read_workbook

            return read_workbook(path, expected)
        if path.suffix.lower() == ".json" and is_single_document(path):
            return [read_json(path)]
        blocks = read_blocks(path, encoding)
        first = next(blocks)
        if not expected and is_device_log(first):
            return [read_device_log(str(path), b"".join([first, *blocks]))]
        return [read_delimited(str(path), first, blocks, expected)]
    except MemoryError:
        raise InputError(f"{path} does not fit in this computer's memory. Split it.") from None


def read_table(path: str | Path, expected: Collection[str] = (), encoding: str | None = None) -> Table:
    """The table in a file. Of a workbook, the first sheet with the `expected` header, if any has it."""
    tables = read_tables(path, expected, encoding)
    return next((table for table in tables if table.first_of(list(expected)) is not None), tables[0])
