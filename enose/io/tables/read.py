"""The one way in for users' tables, whether text or workbook."""

import re
from collections.abc import Collection
from itertools import chain, islice
from pathlib import Path

from enose.errors import InputError
from enose.io.limits import MAX_FILE_BYTES, MAX_JSON_BYTES, MAX_LIST_BYTES
from enose.io.tables import json_document as json
from enose.io.tables.airsense import is_airsense, read_airsense
from enose.io.tables.delimited import read_delimited, read_plain, transposed_text, unfolded
from enose.io.tables.device_log import is_device_log, read_device_log
from enose.io.tables.line_protocol import is_line_protocol, read_line_protocol
from enose.io.tables.row_parser import is_small
from enose.io.tables.table import Table
from enose.io.text import check_size, read_blocks, read_utf8

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TEXT_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".log", ".lvm", ".asc", ".prn", ".nos", ".lp", ""}
TABLE_SUFFIXES = _TEXT_SUFFIXES | WORKBOOK_SUFFIXES | {".json", ".jsonl", ".ndjson"}
_PACKED_SUFFIXES = {".zip", ".gz", ".bz2", ".xz", ".7z", ".rar", ".tar", ".tgz"}
_TEXT_FORMATS = (
    (is_airsense, read_airsense),
    (json.holds_records, json.read_json_lines),
    (is_line_protocol, read_line_protocol),
    (is_device_log, read_device_log),
)
"""For each form of text that is not delimited, a test of its start and its reader."""


def holds_a_table(path: Path) -> bool:
    """Whether a file may hold a table, by its suffix. Our own models and results do not."""
    if (suffix := path.suffix.lower()) == ".json" and path.is_file():
        with path.open("rb") as file:
            return not re.match(rb'\s*\{\s*"format": ?"enose-', file.read(64))
    return suffix in TABLE_SUFFIXES


def read_tables(
    path: str | Path, expected: Collection[str] = (), encoding: str | None = None, *, transposed: bool = False
) -> list[Table]:
    """The table in a text file, or one for each sheet of a workbook.

    For a typed list, `expected` gives keywords of which its header holds at least one. If `transposed`, each row of
    the file becomes a column.
    """
    path = Path(path) if isinstance(path, str) else path  # Path(path) would parse it again
    suffix = path.suffix.lower()
    size = check_size(path, MAX_LIST_BYTES if expected else MAX_JSON_BYTES if transposed else MAX_FILE_BYTES)
    if not size:
        raise InputError(f"{path} is empty.")
    if suffix in _PACKED_SUFFIXES:
        raise InputError(f"{path} is an archive. Unpack it first.")
    try:
        if suffix in WORKBOOK_SUFFIXES:
            from enose.io.tables.workbook import read_workbook

            return read_workbook(path, expected, transposed)
        return [_read_text(path, expected, encoding, transposed)]
    except MemoryError:
        raise InputError(f"{path} does not fit in this computer's memory. Split it.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Export it as CSV.") from None


def _read_text(path: Path, expected: Collection[str], encoding: str | None, transposed: bool) -> Table:
    source = str(path)
    if source.lower().endswith(".json"):
        with path.open("rb") as file:
            if not json.is_json_lines(file.read(2**16).replace(b"\r", b"")):
                return json.read_json(source, read_utf8(path, MAX_JSON_BYTES, encoding))
    if transposed:
        return read_delimited(source, transposed_text(b"".join(read_blocks(path, encoding))), iter(()))
    blocks = read_blocks(path, encoding)
    first, *second = islice(blocks, 2)
    blocks = chain(second, blocks)
    if not expected:
        if not second and is_small(first) and (table := read_plain(source, first)):
            return table
        for fits, read in _TEXT_FORMATS:
            if fits(first):
                return read(source, b"".join([first, *blocks]))
    blocks = unfolded(chain([first], blocks))
    return json.with_json_cells_expanded(read_delimited(source, next(blocks), blocks, expected))


def read_table(path: str | Path, expected: Collection[str] = (), encoding: str | None = None) -> Table:
    """The table in a file. Of a workbook, the first sheet with the `expected` header, if any has it."""
    tables = read_tables(path, expected, encoding)
    return next((table for table in tables if table.first_of(list(expected)) is not None), tables[0])
