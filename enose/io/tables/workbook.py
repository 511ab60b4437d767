"""Spreadsheet workbooks."""

import re
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from enose.errors import InputError
from enose.io.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from enose.io.tables.header import find_header
from enose.io.tables.numbers import decimal_mark, match_number
from enose.io.tables.table import ROWS_JUDGED, Table, cell_text, check_width, make_column, make_table
from enose.io.text import check_size, tidy


def read_workbook(path: Path, expected: Collection[str], transposed: bool) -> list[Table]:
    """Each sheet that holds a table."""
    check_size(path, MAX_WORKBOOK_BYTES)
    tables, skipped = [], []
    try:
        _check_unpacked(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for name in book.sheet_names:
                grid = book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                grid = [*map(list, zip(*grid, strict=True))] if transposed else grid
                table = _sheet(f"{path}[{name}]", grid, expected)
                if table is None:
                    skipped.append(name)
                else:
                    tables.append(replace(table, sheet=tidy(name)))
    except (CalamineError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged or has a password ({error}). Save it again, or export it as CSV."
        ) from None
    if not tables:
        raise InputError(f"{path} has no sheet with a table of data. Give each sensor a column of numbers.")
    if skipped:
        note = f"Sheets with no table were skipped: {', '.join(skipped)}"
        tables[0] = replace(tables[0], notes=(*tables[0].notes, note))
    return tables if len(tables) > 1 else [replace(tables[0], source=str(path), sheet=None)]


def _check_unpacked(path: Path) -> None:
    """Refuse a workbook that unpacks beyond the limits. A sheet is held as a full grid out to its farthest cell."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_WORKBOOK_BYTES >> 20} MiB, the limit. Export it as CSV.")
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            width = height = 0
            with archive.open(name) as sheet:
                while block := sheet.read(2**22) + sheet.readline(256):
                    cells = re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', block)
                    for letters in {letters for letters, _ in cells}:
                        width = max(width, sum((code - 64) * 26**i for i, code in enumerate(reversed(letters))))
                    height = max([height, *map(int, {row for _, row in cells})])
            if width * height > MAX_SHEET_CELLS:
                raise InputError(
                    f"{path} has a sheet of {height} rows by {width} columns; the limit is {MAX_SHEET_CELLS:,} cells. "
                    "Delete stray cells, or export it as CSV."
                )


def _sheet(source: str, grid: list[list[Any]], expected: Collection[str]) -> Table | None:
    grid = [row for row in grid if row.count("") < len(row)]
    if len(grid) < 2 or len(grid[0]) < 2:
        return None
    check_width(source, len(grid[0]))
    rows = [[cell_text(cell) for cell in row] for row in islice(grid, ROWS_JUDGED)]
    header = find_header(rows, expected)
    body = grid[header.first_data :]
    if not body:
        return None
    typed = (match_number(cell) for row in body[:ROWS_JUDGED] for cell in row if isinstance(cell, str))
    decimal = decimal_mark(match["digits"] for match in typed if match) or "."
    names, units = ([""] * len(grid[0]) if index is None else rows[index] for index in (header.names, header.units))
    arrays = (np.array(own, float if {*map(type, own)} <= {float, int} else object) for own in zip(*body, strict=True))
    columns = [make_column(tidy(n), tidy(u), own, decimal) for n, u, own in zip(names, units, arrays, strict=True)]
    return make_table(source, columns, []) if expected or any(column.has_numbers for column in columns) else None
