"""The rows of delimited text. pandas parses them block by block; only a damaged block is looked at line by line."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.arrays import Floats
from enose.errors import InputError
from enose.io.tables.dialect import COMMENT, HAS_CONTENT, WHITESPACE, split
from enose.io.tables.header import n_filled
from enose.io.tables.numbers import match_number
from enose.io.tables.table import without_overloads
from enose.io.threads import map_ahead

_SMALL_BYTES, _FEW_LINES = 2**18, 500
"""NumPy parses such a block nearly as fast as pandas, which is slow to import and to set up each column."""
_TAIL_BYTES, _FEWEST_ABOVE, _MOST_ABOVE = 2**16, 8, 50
"""The last line is compared with those above it, to see whether it was cut short."""
_USUAL_WIDTH = 0.2
"""A width that this share of the lines have is the writer's habit, and no damage."""

Columns = list[NDArray[Any]] | Floats
"""One array, a row for each column, if all are numbers."""


@dataclass(frozen=True)
class RowParser:
    source: str
    separator: str
    decimal: str
    width: int
    as_text: Sequence[int]
    """Columns whose spelling matters."""

    def read(self, first: bytes, rest: Iterator[bytes]) -> tuple[Columns, list[str]]:
        """The columns of these blocks of lines, and notes on what was left out."""
        notes = []

        def whole(block: bytes) -> bytes:
            if block.endswith(b"\n") or not self._ends_truncated(block):
                return block
            notes.append("The last line is cut short, so it was left out")
            return block[: block.rfind(b"\n") + 1]

        if second := next(rest, None):
            blocks = list(map_ahead(self._block, map(whole, chain([first, second], rest))))
        else:
            blocks = [self._block(whole(first))]
        if damaged := [line for _, lines in blocks for line in lines]:
            notes.append(f"Lines with too few or too many fields were left out: {len(damaged)}, such as {damaged[0]!r}")
        parsed = [columns for columns, _ in blocks if columns is not None]
        if not parsed:
            raise InputError(f"{self.source} has no rows of data.")
        if all(isinstance(columns, np.ndarray) for columns in parsed):
            return np.concatenate(parsed, axis=1), notes
        return [np.concatenate(parts) for parts in zip(*parsed, strict=True)], notes

    def _ends_truncated(self, block: bytes) -> bool:
        tail = block[-_TAIL_BYTES:].decode(errors="ignore").split("\n")[1:][-_MOST_ABOVE - 1 :]
        *above, last = [split(line, self.separator)[-1].strip() for line in tail] or [""]
        return _is_truncated(last, [cell for cell in above if cell])

    def _block(self, block: bytes) -> tuple[Columns | None, list[str]]:
        columns = self._parse(block, self.separator)
        if columns is not None and _is_whole(columns, block):
            return columns, []
        repaired, damaged = self._repair(block.decode())
        return self._parse(repaired, "\t"), damaged

    def _parse(self, block: bytes, separator: str) -> Columns | None:
        small = is_small(block) and not self.as_text
        commas = small and self.decimal == "," and separator != ","
        plain = block.translate(bytes.maketrans(b",.", b".,")) if commas else block
        if small and block.strip() and (rows := parse_numbers(plain, separator)) is not None:
            return without_overloads(rows.T) if rows.shape[1] == self.width else None
        import pandas as pd

        try:
            frame = pd.read_csv(
                io.BytesIO(block),
                sep=separator,
                decimal="." if separator == "," else self.decimal,
                header=None,
                dtype=dict.fromkeys(self.as_text, object) or None,
                skipinitialspace=separator != "\t",
                keep_default_na=False,  # None and NA can be labels
                na_values=["", "nan", "NaN"],
                low_memory=False,
            )
        except (pd.errors.ParserError, pd.errors.EmptyDataError, OverflowError):
            return None
        if frame.shape[1] != self.width:
            return None
        if all(dtype.kind in "fi" for dtype in frame.dtypes):
            return without_overloads(frame.to_numpy(float).T)
        return [column.to_numpy(float if column.dtype.kind in "fiu" else object) for _, column in frame.items()]

    def _repair(self, text: str) -> tuple[bytes, list[str]]:
        """Rewrite the sound lines with tabs, all of full width, and also return the start of each damaged line.

        A line of an odd length has lost or gained a separator, so its values may stand in the wrong columns.
        """
        lines = [line for line in text.split("\n") if HAS_CONTENT.search(line) and not COMMENT.match(line)]
        rows, width = [split(line, self.separator) for line in lines], self.width
        widths = Counter(map(len, rows))
        sound, damaged = [], []
        for line, cells in zip(lines, rows, strict=True):
            too_long = len(cells) > width and n_filled(cells[width:]) > 0
            too_short = len(cells) < width and widths[len(cells)] < max(2, _USUAL_WIDTH * len(lines))
            if line.startswith("#") and len(cells) != width:
                continue
            if too_long or (too_short and len(lines) > 1):
                damaged.append(line[:40])
                continue
            if '"' in line or (self.separator != "\t" and "\t" in line):
                cells = ['"' + cell.replace('"', '""') + '"' for cell in cells]
            sound.append("\t".join(cells[:width]) + "\t" * (width - len(cells)))
        return "\n".join(sound).encode(), damaged


def is_small(block: bytes) -> bool:
    """Whether a block is short, or has few lines if all are like its first."""
    return len(block) < max(_SMALL_BYTES, _FEW_LINES * block.find(b"\n"))


def parse_numbers(block: bytes, separator: str) -> Floats | None:
    """Rows of nothing but numbers, or else None."""
    delimiter = None if separator == WHITESPACE else separator
    try:
        return np.loadtxt(io.BytesIO(block), delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None


def _is_truncated(last: str, above: Sequence[str]) -> bool:
    """Whether a field is the stump of a word above it, or of a number that is always longer."""
    if len(above) < _FEWEST_ABOVE or last in above:
        return False
    if not all(map(match_number, above)):
        return bool(last) and any(cell.startswith(last) and above.count(cell) > 2 for cell in above)
    *places, own = (len(cell.replace(",", ".").partition(".")[2]) for cell in (*above, last))
    if len(set(places)) > 1 or len(last) >= min(map(len, above)):
        return False
    return own < places[0] or (places[0] == 0 and any(cell[:1] == last[:1] or not last for cell in above))


def _is_whole(columns: Columns, block: bytes) -> bool:
    """Whether each line became one full row. pandas pads a short line, and reads past a line end from a stray quote."""
    if (columns[-1] != columns[-1]).any() or (b'"' in block and len(columns[0]) < block.count(b"\n")):
        return False
    return columns[0].dtype.kind == "f" or not any(mark in block for mark in (b"#", b"//", b"\n%", b"```"))
