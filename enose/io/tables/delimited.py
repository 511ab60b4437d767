"""Delimited text to a table: its first lines say how the rest is to be read."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, zip_longest

import numpy as np

from enose.errors import InputError
from enose.io.roles import guess_channel
from enose.io.tables.dialect import COMMENT, HAS_CONTENT, WHITESPACE, find_decimal, find_separator, split
from enose.io.tables.header import Row, find_header, n_filled, usual_width
from enose.io.tables.numbers import match_number
from enose.io.tables.row_parser import Columns, RowParser, parse_numbers
from enose.io.tables.table import ROWS_JUDGED, Column, Table, check_width, make_column, make_table
from enose.io.text import check_decoded, keyword, tidy
from firmware_bridge.schema.missing import OVERLOAD
from firmware_bridge.schema.placeholders import column_placeholder

_SAMPLE_BYTES, _FEWEST_LINES = 2**18, 8
"""Of a very wide table, fewer lines than `ROWS_JUDGED` are looked at."""
_MONITOR_STAMP = re.compile(rb"^(\d\d:\d\d:\d\d[.:]\d{3}) -> ([^\n]*)", re.MULTILINE)
_QUOTED_CELL = re.compile(rb'(?<![^\n,;\t|])"(?:[^"]++|"")*+"(?![^\n,;\t|])')
_LONGEST_CELL_BYTES = 2**16
_PLAIN_ROW = re.compile(rb"(?![^\n]*?(?<![^\n,\t ])0\d)(?!0[,\t ]1[,\t ]2\b)(?: *(?i:nan)[,\t ])* *-?\d")
"""Starts with a number, after any `nan`, and holds no code such as `007` and no header such as `0,1,2`."""


def read_plain(source: str, data: bytes) -> Table | None:
    """The table of a small file of only numbers, below any one line of names. None of any other file.

    Most recordings are so, and looking for titles, units and damage would take longer than parsing them.
    """
    if not data.endswith(b"\n"):
        return None
    first, _, rest = data.partition(b"\n")
    separator = "\t" if b"\t" in first else "," if b"," in first else WHITESPACE
    names, data = (None, data) if _PLAIN_ROW.match(data) else (_plain_names(first, separator), rest)
    grid = parse_numbers(data, separator) if names != () and _PLAIN_ROW.match(data) else None
    if grid is None or (names and len(names) != grid.shape[1]):
        return None
    if not (sizes := np.abs(grid)).max() < OVERLOAD and not np.fmax.reduce(sizes, axis=1).max() < OVERLOAD:
        return None  # an overload, or a row with no reading
    check_width(source, width := grid.shape[1])
    columns = tuple(map(Column, names or [""] * width, grid.T))
    return Table(source, columns, names or tuple(map(column_placeholder, range(width))), len(grid), grid=grid)


@lru_cache(maxsize=64)
def _plain_names(line: bytes, separator: str) -> tuple[str, ...]:
    names = tuple(map(tidy, split(line.decode(), separator)))
    plain = all(name[:1].isalpha() and not match_number(name) for name in names) and len(set(names)) == len(names)
    return names if plain and separator != WHITESPACE else ()


def transposed_text(data: bytes) -> bytes:
    """Delimited text with its rows and columns exchanged, and without any titles."""
    lines = [line for line in data.decode().split("\n") if HAS_CONTENT.search(line) and not COMMENT.match(line)]
    separator = find_separator(lines)
    rows = [split(line, separator) for line in lines]
    longest = max(map(len, rows), default=0)
    columns = zip_longest(*(row for row in rows if 2 * len(row) > longest), fillvalue="")
    return "".join("\t".join(cell.replace("\t", " ") for cell in cells) + "\n" for cells in columns).encode()


def unfolded(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The blocks with a space for each line end inside a quoted cell, so that each line is a row."""
    held = b""
    for block in blocks:
        block, held = held + block, b""
        if b'"' in block and any(line.count(b'"') % 2 for line in block.split(b"\n")):
            block = _QUOTED_CELL.sub(lambda cell: cell[0].replace(b"\n", b" "), block)
            start = block.rfind(b"\n", 0, block.rfind(b'"')) + 1
            if start and block.count(b'"', start) % 2 and len(block) - start < _LONGEST_CELL_BYTES:
                block, held = block[:start], block[start:]  # the cell may end in the next block
        yield block
    if held:
        yield held


def read_delimited(source: str, data: bytes, rest: Iterator[bytes], expected: Collection[str] = ()) -> Table:
    """The table in blocks of UTF-8 text, of which `data` is the first.

    With `expected` header keywords it is a typed list: no line of it may be skipped.
    """
    head = list(islice(_lines(data), ROWS_JUDGED))
    lines = [(start, line) for start, line in head if not COMMENT.match(line)]
    if not lines:
        raise InputError(f"{source} is empty.")
    separator = find_separator([line for _, line in lines])
    if _MONITOR_STAMP.match(data, lines[-1][0]):
        blocks = (_without_arrows(block, separator) for block in chain([data], rest))
        return read_delimited(source, next(blocks), blocks, expected)
    rows = [split(line, separator) for _, line in lines]
    check_width(source, usual_width(rows))
    header = find_header(rows, expected)
    body = rows[header.first_data :]
    if not body:
        raise InputError(f"{source} has no rows of data.")
    start, width = lines[header.first_data][0], usual_width(body)
    if header.names is None:
        above = [line.lstrip("#/% \t") for at, line in head if at < start and COMMENT.match(line)]
        names = _commented_names(above[-1], separator, width) if above else []
    else:
        names = _names(lines[header.names][1], separator, width, source)
    if expected and any(keyword(name) in expected for name in names):
        width = len(names)
    elif names and len(names) == width - 1 and (expected or _starts_unnamed(names, body)):
        names = ["", *names]
    units = rows[header.units] if header.units is not None else []
    width = max(width, len(names))
    check_width(source, width)

    decimal = find_decimal(source, body, separator)
    notes: list[str] = []
    remarks: list[tuple[int, str]] = []
    if expected:
        headings = {lines[index][0] for index in (header.names, header.units) if index is not None}
        remarks = [(at, line) for at, line in head if at < start and at not in headings and line[:4] != "sep="]
        text = b"".join([data[start:], *rest]).decode()
        check_decoded(source, [*(line for _, line in head), *text.split("\n")])
        values, below = _typed_columns(source, text, separator, width)
        remarks = [(0, line) if at > max(headings, default=start) else (-1, line) for at, line in remarks] + below
    else:
        padded = [index for index, cell in enumerate(body[0]) if re.fullmatch(r"0\d+", cell)]
        values, notes = RowParser(source, separator, decimal, width, padded).read(data[start:], rest)
    if header.first_data > (header.names is not None) + (header.units is not None):
        notes.append("Lines above the table were skipped")
    names, units = ([*map(tidy, row), *[""] * width] for row in (names, units))

    def is_empty(index: int) -> bool:
        return not names[index] and not n_filled(body[0][index : index + 1]) and (values[index] != values[index]).all()

    while width > 1 and is_empty(width - 1):
        width -= 1  # a trailing separator
    indent = int(separator == "\t" and width > 1 and not any(names) and is_empty(0))
    columns = [make_column(names[i], units[i], values[i], decimal) for i in range(indent, width)]
    table = make_table(source, columns, notes)
    intact = len(table) == len(values[0])
    grid = values[indent:width].T if intact and isinstance(values, np.ndarray) else None
    return replace(table, grid=grid, remarks=tuple(remarks))


def _typed_columns(source: str, text: str, separator: str, width: int) -> tuple[Columns, list[tuple[int, str]]]:
    """The cells and comments of a list typed by hand: a short line leaves fields empty, and a long one is a slip."""
    rows: list[list[str | float]] = []
    comments = []
    for line in filter(HAS_CONTENT.search, text.split("\n")):
        cells = split(line, separator)
        if COMMENT.match(line) or (line.startswith("#") and len(cells) != width):
            comments.append((len(rows), line))
            continue
        if n_filled(cells[width:]):
            raise InputError(
                f"{source}: the line {line[:80]!r} has more than {width} fields. "
                "Put text in quotes, and write fractions with a point."
            )
        rows.append([cell or np.nan for cell in cells[:width]] + [np.nan] * (width - len(cells)))
    return list(np.array(rows, object).reshape(-1, width).T), comments


def _without_arrows(data: bytes, separator: str) -> bytes:
    """Make a column of the `12:00:01.250 -> ` with which the Arduino serial monitor starts each line."""
    mark = b" " if separator == WHITESPACE else separator.encode()
    return _MONITOR_STAMP.sub(lambda line: (b"time" if line[2][:1].isalpha() else line[1]) + mark + line[2], data)


def _lines(data: bytes) -> Iterator[tuple[int, str]]:
    """The first lines that hold something, each with its offset."""
    stream, count = io.BytesIO(data), 0
    while ((start := stream.tell()) < _SAMPLE_BYTES or count < _FEWEST_LINES) and (raw := stream.readline()):
        if HAS_CONTENT.search(line := raw.decode().rstrip("\n")):
            count += 1
            yield start, line


def _names(line: str, separator: str, width: int, source: str) -> Row:
    """A header's cells. Between blanks, a name may hold a space, and tabs may be doubled to line the names up."""
    cells = split(line, separator)
    if separator == WHITESPACE and len(cells) != width:
        for pattern in (r"\s*\t\s*|\s{2,}", r"\s+(?![(\[])", r"\s*,\s*"):
            if len(other := re.split(pattern, line.strip())) == width:
                return other
        if not width - 1 <= len(cells) <= width:
            return []
    if separator == "\t" and len(cells) > width == n_filled(cells):
        return [cell for cell in cells if cell.strip()]
    if separator == "," and width > 2 and len(cells) + 1 < width <= 2 * len(cells) and n_filled(cells) == len(cells):
        raise InputError(
            f"{source} has {len(cells)} column names but {width} fields a line. If commas are both its separator and "
            "its decimal mark, save it with semicolons; otherwise name every column."
        )
    return cells


def _starts_unnamed(names: Row, body: Sequence[Row]) -> bool:
    """Whether a header that is one name short leaves out the first column: R's row numbers, or a date before a time."""
    if len(body) < 2 or not all(row[-1].strip() for row in body):
        return False
    if all(re.fullmatch(r"\d+[-/.]\d+[-/.]\d+ \d+:[\d:.]+", " ".join(row[:2])) for row in body):
        return True
    counted = [row[0].strip() for row in body] == [str(number + 1) for number in range(len(body))]
    return counted and guess_channel(names[0] or "index").role == "gas"


def _commented_names(line: str, separator: str, width: int) -> Row:
    cells = split(line, separator)
    return cells if len(cells) == width and not any(map(match_number, cells)) else []
