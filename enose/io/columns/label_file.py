"""A file of nothing but labels (`Y.csv`) beside a file of the exposures, stacked one below another (`X.csv`)."""

from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from enose.io.request import Request
from enose.io.roles import LABEL_NAMES
from enose.io.tables.table import Column, Table

_MOST_TABLES = 50
"""Among more, each file is a recording."""


def with_label_files(tables: list[tuple[Path, Table]], request: Request) -> list[tuple[Path, Table]]:
    """The tables, with each list of labels joined to the table beside it that has as many rows, or a multiple."""
    if len(tables) > _MOST_TABLES:
        return tables
    lists = {table: labels for _, table in tables if (labels := _labels_in(table))}
    joined = {table: table for _, table in tables}
    for file, own in tables:
        labels = lists.get(own)
        beside = [t for other, t in tables if other.parent == file.parent and t not in lists and joined[t] is t]
        if not labels or not (wider := [table for table in beside if len(table.names) > 1]):
            continue
        del joined[own]
        if not (fitting := [table for table in wider if len(table) % len(labels) == 0]):
            request.skip(
                own.source,
                f"it holds {len(labels)} labels, but no table beside it has a multiple of that many rows. "
                "List each exposure in a manifest.csv, with its file, label, onset_s and end_s",
            )
            continue
        table = max(fitting, key=lambda other: SequenceMatcher(None, other.source, own.source).ratio())
        rows = len(table) // len(labels)
        added = [Column("label", None, np.repeat(np.array(labels, object), rows))]
        added += [Column("exposure", np.repeat(np.arange(len(labels), dtype=float), rows))] * (rows > 1)
        joined[table] = table.with_columns([*table.columns, *added])
        each = f"every {rows} rows" if rows > 1 else "each row"
        request.note(f"{own.source} gives the labels of {table.source}, one for {each}")
    return [(file, joined[table]) for file, table in tables if table in joined]


def _labels_in(table: Table) -> list[str] | None:
    """The labels, if a table holds nothing else: in a column (perhaps beside their numbers), in a row, or one-hot."""
    index, grid = 0 if len(table.names) == 1 else table.first_of([*LABEL_NAMES, "y"]), table.grid
    if len(table) == 1 and not table.named:
        labels = [table.texts(index)[0] for index in range(len(table.names))]
    elif grid is not None and _is_one_hot(grid):
        labels = [table.columns[index].name or str(index + 1) for index in grid.argmax(axis=1)]
    elif index is not None and all(_counts_rows(table, other) for other in range(len(table.names)) if other != index):
        labels, heading = table.texts(index), table.columns[index].name
        labels = [heading] * (heading in labels and not table.is_numeric(index)) + labels  # words show no header
    else:
        return None
    return labels if 1 < len(set(labels)) <= len(labels) / 2 and not any("." in label for label in labels) else None


def _is_one_hot(grid: np.ndarray) -> bool:
    return bool(grid.shape[1] > 1 and np.isin(grid[0], (0, 1)).all() and ((grid != 0).sum(axis=1) == 1).all())


def _counts_rows(table: Table, index: int) -> bool:
    return table.is_numeric(index) and bool((np.diff(table.numbers(index)) == 1).all())
