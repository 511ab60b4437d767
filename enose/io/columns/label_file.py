"""A file of nothing but labels (`Y.csv`) beside a file of the exposures, stacked one below another (`X.csv`)."""

from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

from enose.io.columns.headings import LABEL_NAMES
from enose.io.request import Request
from enose.io.tables.table import Column, Table, make_table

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
        if not labels or not (fitting := [t for t in beside if len(t) % len(labels) == 0 and len(t.names) > 1]):
            continue
        table = max(fitting, key=lambda other: SequenceMatcher(None, other.source, own.source).ratio())
        rows = len(table) // len(labels)
        added = [Column("label", None, np.repeat(np.array(labels, object), rows))]
        added += [Column("exposure", np.repeat(np.arange(len(labels), dtype=float), rows))] * (rows > 1)
        joined[table] = replace(make_table(table.source, [*table.columns, *added], table.notes), sheet=table.sheet)
        del joined[own]
        each = f"every {rows} rows" if rows > 1 else "each row"
        request.note(f"{own.source} gives the labels of {table.source}, one for {each}")
    return [(file, joined[table]) for file, table in tables if table in joined]


def _labels_in(table: Table) -> list[str] | None:
    """The labels, if a table holds only them (and perhaps their numbers)."""
    index = 0 if len(table.names) == 1 else table.first_of([*LABEL_NAMES, "y"])
    if index is None or len(table.names) > 2:
        return None
    if len(table.names) == 2 and not (table.is_numeric(1 - index) and (np.diff(table.numbers(1 - index)) == 1).all()):
        return None
    labels, heading = table.texts(index), table.columns[index].name
    labels = [heading] * (heading in labels and not table.is_numeric(index)) + labels  # words have no header to show
    return labels if 1 < len(set(labels)) <= len(labels) / 2 and not any("." in label for label in labels) else None
