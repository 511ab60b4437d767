"""Writing results: whole or not at all, and never over a user's file unasked."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from enose.errors import InputError
from enose.io.text import FORMULA


def check_free(*paths: Path, force: bool) -> None:
    """Refuse before long work, not after it."""
    for folder in {path.parent for path in paths}:
        check_writable(folder)
    for path in paths:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'a device or a pipe'}. Give a file name.")
        if path.exists() and not force:
            raise InputError(f"{path} exists already. Choose another name, or pass --force to replace it.")


def check_writable(folder: Path) -> None:
    """Refuse a folder that files cannot be written into, or that cannot be made."""
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))  # noqa: PTH110 - never raises
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Give the name of a folder in its place.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"the folder {nearest.absolute()} cannot be written to. Choose another, or change its owner.")


def write_file(path: Path, content: str | bytes, *, force: bool) -> None:
    check_free(path, force=force)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which text cannot become a spreadsheet formula. None is an empty cell."""
    return "".join(",".join(map(_cell, row)) + "\n" for row in rows)


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value.lstrip()}" if FORMULA.match(value.lstrip()) else value
    # The csv module would leave semicolons and tabs bare, and many spreadsheets start a new cell at them.
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;|"\t\r\n]', text) else text


def write_csv(path: Path, rows: Iterable[Iterable[object]], *, force: bool) -> None:
    write_file(path, csv_text(rows), force=force)


def safe_name(label: str) -> str:
    """One part of a path, valid on every system. Different labels can give the same name."""
    name = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", label))[:48].strip("_-") or "unnamed"
    return f"{name}_" if re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name) else name
