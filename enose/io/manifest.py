"""manifest.csv: which stretch of which file is which exposure. Reading and editing one needs no pandas."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from enose.errors import InputError
from enose.io.limits import MAX_LIST_BYTES
from enose.io.output import csv_text, write_file
from enose.io.profile import PROFILE_NAME, load_profile
from enose.io.tables.delimited import read_delimited, unfolded
from enose.io.tables.dialect import COMMENT
from enose.io.tables.table import Table
from enose.io.text import keyword, read_utf8
from enose.io.walk import find_above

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
    return _read(folder / MANIFEST_NAME).entries + read_pending(folder)


def read_pending(folder: Path) -> list[Entry]:
    """The rows that wait to be added to the manifest, because another program held it when they were recorded."""
    return _read(folder / PENDING_NAME).entries


def write_manifest(folder: Path, entries: Iterable[Entry], *, force: bool = False) -> None:
    """Write the folder's manifest anew."""
    _write(folder / MANIFEST_NAME, _Sheet(list(entries)), force=force)


def append_entry(folder: Path, entry: Entry) -> bool:
    """Add a row, keeping the rows, columns and comments that are there.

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
    """Replace the entry at index `row`, unless it is no longer `old`. The user's own columns and comments are kept."""
    path = folder / MANIFEST_NAME
    with _lock(folder):
        sheet = _read(path)
        entries = sheet.entries + read_pending(folder)
        if not 0 <= row < len(entries) or replace(entries[row], extra={}) != replace(old, extra={}):
            raise InputError(f"row {row + 1} of {path} has changed since it was read. Look at it again.")
        entries[row] = replace(new, extra={**entries[row].extra, **new.extra})
        try:
            _write(path, replace(sheet, entries=entries), force=True)
        except PermissionError:
            raise InputError(f"{path} cannot be changed. If it is open in Excel, close it and try again.") from None
        (folder / PENDING_NAME).unlink(missing_ok=True)


def _append(path: Path, new: list[Entry]) -> None:
    rows = list(map(_cells, new))
    with path.open("a+b") as file:
        file.seek(0)
        header = file.readline().decode(errors="replace").removesuffix("\n").split(",")
        fits = set(_ALWAYS_WRITTEN).union(*rows) <= {*header} and all(name.isidentifier() for name in header)
        added = csv_text(map(row.get, header) for row in rows).encode()
        if fits and (added.isascii() or read_utf8(path, MAX_LIST_BYTES) == path.read_bytes()):
            file.seek(-1, 2)
            file.write(b"\n" * (file.read(1) != b"\n") + added)
            file.flush()
            os.fsync(file.fileno())
            return
    sheet = _read(path)
    _write(path, replace(sheet, entries=sheet.entries + new), force=True)


def _lock(folder: Path) -> AbstractContextManager[Any]:
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".manifest.lock")


@dataclass(frozen=True)
class _Sheet:
    """All that a manifest holds, so that it can be written again with nothing lost."""

    entries: list[Entry]
    headings: Mapping[str, str] = field(default_factory=dict)
    """Of each field and other column, in the file's order."""
    remarks: Sequence[tuple[int, str]] = ()


def _read(path: Path) -> _Sheet:
    if not path.exists() or not path.stat().st_size:
        return _Sheet([])
    profile = None if path.read_bytes().isascii() else find_above(path.parent, [PROFILE_NAME])
    encoding = load_profile(profile).encoding if profile else None
    data = read_utf8(path, MAX_LIST_BYTES, encoding)
    lines = [line for line in data.decode().split("\n") if line.strip()]
    if all(COMMENT.match(line) or keyword(line).startswith("filelabel") for line in lines):  # no rows yet
        return _Sheet([], remarks=[(-1, line) for line in lines if COMMENT.match(line)])
    table = read_delimited(str(path), b"".join(unfolded([data])), iter(()), HEADINGS["file"])
    fields = find_fields(table)
    names = {index: name for name, index in fields.items()}
    headings = {
        names.get(i, title): title if table.named else names.get(i, title) for i, title in enumerate(table.names)
    }
    return _Sheet(entries_of(table, fields), headings, table.remarks)


def _cells(entry: Entry) -> dict[str, object]:
    """The entry's cells that are not empty."""
    cells = {name: getattr(entry, name) for name in HEADINGS} | {"ask": "yes" if entry.ask else None, **entry.extra}
    return {name: value for name, value in cells.items() if value not in (None, "")}


def _write(path: Path, sheet: _Sheet, *, force: bool) -> None:
    rows = list(map(_cells, sheet.entries))
    names = dict.fromkeys([*sheet.headings, *_ALWAYS_WRITTEN, *(name for row in rows for name in row)])
    lines = [(row, f"{text}\n") for row, text in sheet.remarks]
    lines += [(-1, csv_text([[sheet.headings.get(name, name) for name in names]]))]
    lines += enumerate(csv_text([map(row.get, names)]) for row in rows)
    write_file(path, "".join(text for _, text in sorted(lines, key=lambda line: line[0])), force=force)
