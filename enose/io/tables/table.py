"""A table as it was saved: named columns of numbers or text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from calibration.arrays import Floats, Ints
from calibration.data.channels import Channel
from enose.errors import InputError
from enose.io.limits import MAX_CHANNELS
from enose.io.tables.numbers import match_number, to_numbers
from enose.io.text import fold, keyword, tidy
from firmware_bridge.schema.missing import OVERLOAD, is_missing
from firmware_bridge.schema.placeholders import column_placeholder, distinct_names

_PANDAS_ROWS = 20_000
ROWS_JUDGED = 200
"""So many rows show a table's header, separator and decimal mark, and which columns hold numbers."""
_SUMMARIES = {"total", "sum", "mean", "average", "avg", "median", "std", "stdev", "sd", "min", "max"}


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    """Empty where the file gives none."""
    numbers: Floats | None
    """NaN where a cell is missing or is no number. None for a column of words."""
    cells: NDArray[np.object_] | None = None
    """Text, and numbers that needed no reading. None if every cell is such a number."""
    unit: str = ""

    @property
    def has_numbers(self) -> bool:
        return self.numbers is not None and bool(np.isfinite(self.numbers).any())

    def take(self, rows: Any) -> Self:
        numbers, cells = (None if values is None else values[rows] for values in (self.numbers, self.cells))
        return replace(self, numbers=numbers, cells=cells)

    def factorize(self) -> tuple[Ints, list[str]]:
        """The distinct texts, and which of them each row holds. A missing cell is the empty text."""
        codes, distinct = factorize(self.numbers if self.cells is None else self.cells)
        return codes, [cell_text(value) for value in distinct]


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    columns: tuple[Column, ...]
    names: tuple[str, ...]
    """All different; `column_1` and so on where the file gives none."""
    rows: int
    notes: tuple[str, ...] = ()
    sheet: str | None = None
    """Set where a workbook has several."""
    scan_channels: tuple[Channel, ...] = ()
    """Where rows of heater steps were gathered into scans, what their columns are."""
    remarks: tuple[tuple[int, str], ...] = ()
    """The titles and comments of a typed list, each with the row that it precedes; -1 is the header."""
    grid: Floats | None = None
    """The columns side by side, if they are stored so already."""

    def __len__(self) -> int:
        return self.rows

    @property
    def named(self) -> bool:
        return any(column.name for column in self.columns)

    def take(self, rows: Ints) -> Self:
        return replace(self, columns=tuple(column.take(rows) for column in self.columns), rows=len(rows), grid=None)

    def with_column(self, index: int, column: Column) -> Self:
        return replace(self, columns=(*self.columns[:index], column, *self.columns[index + 1 :]), grid=None)

    def with_columns(self, columns: Sequence[Column], *notes: str) -> "Table":
        """The table of the same file or sheet with these columns instead, and more notes."""
        return replace(make_table(self.source, columns, [*self.notes, *notes]), sheet=self.sheet)

    def index_of(self, name: str) -> int | None:
        """Where a column is, by its name in any letter case, or by its number from 1."""
        for spell in (str, fold, keyword):
            if spell(name) in (names := [spell(known) for known in self.names]):
                return names.index(spell(name))
        return int(name) - 1 if re.fullmatch(r"[0-9]{1,4}", name) and 0 < int(name) <= len(self.names) else None

    def find(self, name: str) -> int:
        if (index := self.index_of(name)) is None:
            raise InputError(f"{self.source} has no column {name!r}. Its columns are {', '.join(self.names)}.")
        return index

    def first_of(self, keywords: Sequence[str]) -> int | None:
        """The column named by the earliest of these keywords."""
        names = [keyword(column.name) for column in self.columns]
        return next((names.index(word) for word in keywords if word in names), None)

    def is_numeric(self, index: int) -> bool:
        return self.columns[index].numbers is not None

    def numbers(self, index: int) -> Floats:
        if (numbers := self.columns[index].numbers) is None:
            example = next(text for text in self.texts(index) if text)
            raise InputError(
                f"{self.source}: column {self.names[index]!r} holds text, such as {example!r}, not numbers. "
                'Name another column, or give this one the role "ignore" in device.toml.'
            )
        return numbers

    def texts(self, index: int) -> list[str]:
        return self.text_array(index).tolist()

    def text_array(self, index: int | None) -> NDArray[np.object_]:
        """The text of each cell of a column. Those of no column are empty."""
        if index is None:
            return np.full(self.rows, "", dtype=object)
        codes, distinct = self.columns[index].factorize()
        return np.array(distinct, dtype=object)[codes]

    def distinct(self, index: int) -> list[str]:
        """The different texts of a column, in order of appearance."""
        return self.columns[index].factorize()[1]

    def unreadable(self, index: int) -> list[tuple[int, str]]:
        """The rows, with their text, that hold neither a number nor a sign for a missing one."""
        column = self.columns[index]
        if column.cells is None:
            return []
        rows = range(self.rows) if column.numbers is None else np.flatnonzero(np.isnan(column.numbers)).tolist()
        return [(row, column.cells[row]) for row in rows if not is_missing(column.cells[row])]

    def strict_numbers(self, index: int, row_names: Sequence[str]) -> Floats:
        """A column's numbers, refusing any other text: in a typed list, that is a slip to put right."""
        for row, text in self.unreadable(index):
            if not match_number(text):
                name = self.names[index]
                raise InputError(f"{self.source}: {name} of {row_names[row]!r} is {text!r}. Write a number.")
        if not self.is_numeric(index):
            raise InputError(f"{self.source}: {self.names[index]} mixes units. Write the whole column in one unit.")
        return self.numbers(index)


def factorize(values: Any) -> tuple[Ints, NDArray[np.object_]]:
    """The index of each value among the distinct ones, and those in order of appearance."""
    if len(values) > _PANDAS_ROWS:  # which is slow to import, and which a gateway lacks
        with suppress(ImportError):
            import pandas as pd

            codes, distinct = pd.factorize(values, use_na_sentinel=False)
            return codes, distinct.astype(object)
    seen: dict[object, int] = {}
    codes = np.array([seen.setdefault(v if v == v else None, len(seen)) for v in values.tolist()], np.int64)
    return codes, np.array(list(seen), object)


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.15g}"
    return "" if value is None else str(value)


def check_width(source: str, width: int) -> None:
    if width > MAX_CHANNELS:
        raise InputError(
            f"{source} has {width} columns; the limit is {MAX_CHANNELS}. "
            "If each row is a sensor, add --rows sensor. If a row holds a whole recording, save each as a file with "
            "a column for each sensor."
        )


def without_overloads(numbers: Floats) -> Floats:
    """Put NaN for infinity, and for the 9.9e37 and 3.4e38 by which instruments mean an overload."""
    overloaded = (numbers > OVERLOAD) | (numbers < -OVERLOAD)
    return np.where(overloaded, np.nan, numbers) if overloaded.any() else numbers


def make_column(name: str, unit: str, values: NDArray[Any], decimal: str) -> Column:
    """A column from an array of numbers, or of whatever a parser found in the cells."""
    if values.dtype.kind in "fiu":
        return Column(name, without_overloads(values.astype(float, copy=False)), unit=unit)
    codes, distinct = factorize(values)
    # What is a number already, as in a workbook, owes nothing to the decimal mark of the text around it.
    numbers = np.array([value if isinstance(value, float) else np.nan for value in distinct])
    written = np.flatnonzero(~np.isfinite(numbers))
    texts = [tidy(cell_text(value)) for value in distinct[written]]
    distinct[written] = texts
    cells = distinct[codes]
    sample = [text for text in map(cell_text, cells[:: len(cells) // ROWS_JUDGED + 1]) if not is_missing(text)]
    sample = sample or [text for text in texts[:ROWS_JUDGED] if not is_missing(text)]
    if 2 * sum(match_number(text) is None for text in sample) <= len(sample):
        numbers[written], units = to_numbers(texts, decimal)
        if len(beside := set(units) - {""}) <= 1:
            return Column(name, without_overloads(numbers)[codes], cells, next(iter(beside), unit))
    return Column(name, None, np.array([cell_text(value) for value in distinct], dtype=object)[codes], unit)


def make_table(source: str, columns: Sequence[Column], notes: Sequence[str]) -> Table:
    """A table of these columns, without empty rows, repeated headers and summary rows."""
    if not any(column.name for column in columns):
        columns = _named_by_later_header(columns)
    unwanted = _blank(columns[0])
    for column in columns[1:]:
        unwanted = unwanted & _blank(column) if unwanted.any() else unwanted
    repeats = [column.cells == column.name for column in columns if column.name and column.cells is not None]
    if len(repeats) > 1 and 2 * len(repeats) > len(columns):
        unwanted |= np.logical_and.reduce(repeats)
    if (first := columns[0].cells) is not None:
        for row in np.flatnonzero(~unwanted)[::-1]:
            # `average` in many rows is a label.
            if keyword(cell_text(first[row])) not in _SUMMARIES or np.count_nonzero(first == first[row]) > 1:
                break
            notes, unwanted[row] = [*notes, f"The row {first[row]!r} was taken for a summary and left out"], True
    if unwanted.all():
        raise InputError(f"{source} has no rows of data.")
    names = distinct_names([column.name or column_placeholder(i) for i, column in enumerate(columns)])
    table = Table(source, tuple(columns), tuple(names), len(unwanted), tuple(notes))
    return table.take(np.flatnonzero(~unwanted)) if unwanted.any() else table


def _named_by_later_header(columns: Sequence[Column]) -> Sequence[Column]:
    """The columns of a log that was begun mid-run, named by the header that the device printed after a reset."""
    numeric = [column.numbers for column in columns if column.numbers is not None]
    if len(numeric) > 1 and all(column.cells is not None for column in columns):
        for row in np.flatnonzero(np.isnan(numeric).all(axis=0)):
            names = [cell_text(column.take(row).cells) for column in columns]
            if len(set(names)) == len(names) and not any(map(is_missing, names)):
                return [replace(column, name=name) for column, name in zip(columns, names, strict=True)]
    return columns


def _blank(column: Column) -> NDArray[np.bool_]:
    if column.cells is None and column.numbers is not None:
        return np.isnan(column.numbers)
    return np.asarray(column.cells == "")
