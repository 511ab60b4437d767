"""manifest.csv: which stretch of which file is which exposure."""

from dataclasses import asdict, dataclass
from pathlib import Path

from enose.io.limits import MAX_LIST_BYTES
from enose.io.output import csv_text, write_file
from enose.io.text import keyword, read_utf8

MANIFEST_NAME = "manifest.csv"
HEADINGS = {
    "file": ("file", "filename", "path", "filepath", "recording"),
    "label": ("label", "class", "gas", "odor", "odour"),
    "group": ("group", "session", "batch", "bottle"),
    "day": ("day", "date"),
    "onset_s": ("onsets", "onset", "starts", "start", "onsetsec", "onsetseconds"),
    "end_s": ("ends", "end", "stops", "stop", "endsec", "endseconds"),
    "concentration_ppm": ("concentrationppm", "concentration", "ppm", "concppm"),
}
"""The keywords that each column may go by."""


@dataclass(frozen=True)
class Entry:
    file: str
    label: str | None
    group: str | None = None
    onset_s: float | None = None
    end_s: float | None = None
    concentration_ppm: float | None = None
    day: str | None = None
    """Stands in for the group, once the labels have been recorded on more than one day."""


def append_entry(folder: Path, entry: Entry) -> None:
    """Add a row, keeping the rows and columns that are there."""
    path, values = folder / MANIFEST_NAME, asdict(entry)
    text = (
        read_utf8(path, MAX_LIST_BYTES).decode().rstrip("\n") + "\n"
        if path.exists() and path.stat().st_size
        else csv_text([HEADINGS])
    )
    if not text.startswith(csv_text([HEADINGS])):
        text, fields = _as_plain_csv(path)
    else:
        fields = list(HEADINGS)
    write_file(path, text + csv_text([[values.get(field) for field in fields]]), force=True)


def _as_plain_csv(path: Path) -> tuple[str, list[str]]:
    """A manifest that its owner has edited, as plain CSV with all our columns, and the field that each column holds."""
    from enose.io.tables.read import read_table

    table = read_table(path, HEADINGS["file"])
    known = {table.first_of(words): field for field, words in HEADINGS.items()}
    added = [field for field in HEADINGS if field not in known.values() or table.first_of(HEADINGS[field]) is None]
    fields = [known.get(index, keyword(name)) for index, name in enumerate(table.names)]
    measured = ("onset_s", "end_s", "concentration_ppm")
    files = table.texts(table.find(table.names[0]))
    columns = [
        [None if value != value else value for value in table.strict_numbers(index, files).tolist()]
        if field in measured
        else table.texts(index)
        for index, field in enumerate(fields)
    ]
    rows = [[*row, *[None] * len(added)] for row in zip(*columns, strict=True)]
    return csv_text([[*table.names, *added], *rows]), [*fields, *added]
