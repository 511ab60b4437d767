"""manifest.csv: which stretch of which file is which exposure. Reading and editing one needs no pandas."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from enose.errors import InputError
from enose.io.output import csv_text, write_file
from enose.io.tables.read import read_table
from enose.io.tables.table import Table
from enose.io.text import keyword

MANIFEST_NAME, PENDING_NAME = "manifest.csv", ".manifest-pending.csv"
HEADINGS = {
    "file": ("file", "filename", "path", "filepath", "recording"),
    "label": ("label", "class", "gas", "odor", "odour"),
    "group": ("group", "session", "batch", "bottle"),
    "day": ("day", "date"),
    "onset_s": ("onsets", "onset", "starts", "start", "onsetsec", "onsetseconds"),
    "end_s": ("ends", "end", "stops", "stop", "endsec", "endseconds"),
    "concentration_ppm": ("concentrationppm", "concentration", "ppm", "concppm"),
    "predicted": ("predicted",),
    "ask": ("ask",),
    "set_aside": ("setaside",),
}
"""The keywords that each column may go by."""
_NUMBERS = ("onset_s", "end_s", "concentration_ppm")
_WITHOUT_HEADER = ("file", "label", "group", *_NUMBERS)
_ALWAYS_WRITTEN = ("file", "label", "group", "day", *_NUMBERS)
_NO = ("", "0", "no", "false")


@dataclass(frozen=True)
class Entry:
    """One exposure: its file, relative to the manifest, and what is known of it."""

    file: str
    label: str | None
    group: str | None = None
    onset_s: float | None = None
    end_s: float | None = None
    concentration_ppm: float | None = None
    day: str | None = None
    """Stands in for the group, once the labels have been recorded on more than one day."""
    predicted: str | None = None
    """A model's verdict. It is never trained on."""
    ask: bool = False
    """Whether a label for this exposure would help the model much."""
    set_aside: str | None = None
    """Why the exposure is not to be used."""
    extra: Mapping[str, str] = field(default_factory=dict)
    """The user's own columns, by heading."""


def find_fields(table: Table) -> dict[str, int]:
    """The column of a manifest's table that holds each field of `Entry`."""
    if not table.named:
        return dict(zip(_WITHOUT_HEADER, range(len(table.names)), strict=False))
    return {name: index for name, words in HEADINGS.items() if (index := table.first_of(words)) is not None}


def entries_of(table: Table, fields: Mapping[str, int]) -> list[Entry]:
    """An entry for each row of a manifest's table."""
    if "file" not in fields:
        raise InputError(
            f"{table.source} needs the columns file and label, but has {', '.join(table.names)}. Rename them."
        )
    files = table.texts(fields["file"])
    columns: dict[str, list[Any]] = {"label": [None] * len(table)}
    for name, index in fields.items():
        if name in _NUMBERS:
            columns[name] = [None if v != v else v for v in table.strict_numbers(index, files).tolist()]
        elif name in ("ask", "set_aside"):
            texts = [None if text.lower() in _NO else text for text in table.texts(index)]
            columns[name] = list(map(bool, texts)) if name == "ask" else texts
        else:
            columns[name] = [text or None for text in table.texts(index)]
    others = {name: table.texts(index) for index, name in enumerate(table.names) if index not in fields.values()}
    columns["file"] = files
    columns["extra"] = [{name: texts[row] for name, texts in others.items()} for row in range(len(table))]
    return [Entry(**dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]


def read_manifest(folder: Path) -> list[Entry]:
    """Every row of the folder's manifest, in order; none if it has no manifest."""
    return _read(folder / MANIFEST_NAME)[1] + read_pending(folder)


def read_pending(folder: Path) -> list[Entry]:
    """The rows that wait to be added to the manifest, because another program held it when they were recorded."""
    return _read(folder / PENDING_NAME)[1]


def write_manifest(folder: Path, entries: Iterable[Entry], *, force: bool = False) -> None:
    """Write the folder's manifest anew."""
    _write(folder / MANIFEST_NAME, {}, list(entries), force=force)


def append_entry(folder: Path, entry: Entry) -> bool:
    """Add a row, keeping the rows and columns that are there.

    On Windows, a manifest that is open in Excel cannot be written. The row then waits in a file beside it, where it is
    read with the others, until the next change to the manifest. False is returned if so.
    """
    with _lock(folder):
        try:
            _append(folder / MANIFEST_NAME, [*read_pending(folder), entry])
        except PermissionError:
            _append(folder / PENDING_NAME, [entry])
            return False
        (folder / PENDING_NAME).unlink(missing_ok=True)
        return True


def edit_entry(folder: Path, row: int, old: Entry, new: Entry) -> None:
    """Replace the entry at index `row`, unless it is no longer `old`. The user's own columns are kept."""
    path = folder / MANIFEST_NAME
    with _lock(folder):
        headings, entries = _read(path)
        entries += read_pending(folder)
        if not 0 <= row < len(entries) or replace(entries[row], extra={}) != replace(old, extra={}):
            raise InputError(f"row {row + 1} of {path} has changed since it was read. Look at it again.")
        entries[row] = replace(new, extra={**entries[row].extra, **new.extra})
        try:
            _write(path, headings, entries, force=True)
        except PermissionError:
            raise InputError(f"{path} cannot be changed. If it is open in Excel, close it and try again.") from None
        (folder / PENDING_NAME).unlink(missing_ok=True)


def _append(path: Path, new: list[Entry]) -> None:
    rows = list(map(_cells, new))
    with path.open("a+b") as file:
        file.seek(0)
        header = file.readline().decode(errors="replace").removesuffix("\n").split(",")
        if set(_ALWAYS_WRITTEN).union(*rows) <= {*header} and all(name.isidentifier() for name in header):
            file.seek(-1, 2)
            file.write(b"\n" * (file.read(1) != b"\n") + csv_text(map(row.get, header) for row in rows).encode())
            file.flush()
            os.fsync(file.fileno())
            return
    headings, entries = _read(path)
    _write(path, headings, [*entries, *new], force=True)


def _lock(folder: Path) -> AbstractContextManager[Any]:
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".manifest.lock")


def _read(path: Path) -> tuple[dict[str, str], list[Entry]]:
    """The heading of each field and other column, in the file's order, and the entries."""
    if not path.exists() or not path.stat().st_size:
        return {}, []
    with path.open("rb") as file:
        if keyword(file.readline().decode(errors="replace")).startswith("filelabel") and not file.read(1024).strip():
            return {}, []
    table = read_table(path, HEADINGS["file"])
    fields = find_fields(table)
    names = {index: name for name, index in fields.items()}
    headings = {
        names.get(i, title): title if table.named else names.get(i, title) for i, title in enumerate(table.names)
    }
    return headings, entries_of(table, fields)


def _cells(entry: Entry) -> dict[str, object]:
    """The entry's cells that are not empty."""
    cells = {name: getattr(entry, name) for name in HEADINGS} | {"ask": "yes" if entry.ask else None, **entry.extra}
    return {name: value for name, value in cells.items() if value not in (None, "")}


def _write(path: Path, headings: Mapping[str, str], entries: list[Entry], *, force: bool) -> None:
    rows = list(map(_cells, entries))
    names = dict.fromkeys([*headings, *_ALWAYS_WRITTEN, *(name for row in rows for name in row)])
    header = [headings.get(name, name) for name in names]
    write_file(path, csv_text([header, *(map(row.get, names) for row in rows)]), force=force)
