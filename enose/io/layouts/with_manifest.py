"""A folder whose manifest lists its recordings."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from calibration.data.exposures import Dataset, Exposure, Recording, Rejection
from enose.errors import InputError
from enose.io.columns.long_format import to_wide
from enose.io.columns.timed_table import TimedTable, describe
from enose.io.exposures.segmentation import cut, with_values
from enose.io.manifest import HEADINGS, MANIFEST_NAME, Entry, entries_of, find_fields, read_pending
from enose.io.options import match_path
from enose.io.path_words import find_date
from enose.io.request import Request
from enose.io.tables.numbers import to_numbers
from enose.io.tables.read import holds_a_table, read_table
from enose.io.text import fold, keyword
from enose.io.walk import files_under, find_above

_NAMES = (MANIFEST_NAME, "manifest.tsv", "manifest.txt", "manifest.xlsx")
_OUR_RESULTS = re.compile(r"\.log$|[/\\](chosen-parts\.csv|inspection\.json)$|[/\\]earlier[/\\]")
_EARLY_MARKS = 0.05
"""Marks that precede a file's clock by this share of its length must count from its first sample."""


def claim(files: Sequence[Path], request: Request) -> list[Path]:
    """Each manifest with all that lies beside and below it, and other files that a manifest above them lists."""
    others = _outside(files)
    unlisted = set(others)
    for manifest, below in _by_manifest(others).items():
        try:
            listed = set(map(_identity, _entries(manifest, request)[0]))
        except InputError as error:
            request.note(f"The manifest above was not used: {str(error).rstrip('.')}")
        else:
            unlisted -= {file for file in below if _identity(file) in listed}
    return [file for file in files if file not in unlisted]


def read(files: Sequence[Path], request: Request) -> Iterator[Dataset]:
    manifests = {file.parent: file for file in reversed(files) if file.name.lower() in _NAMES}
    unused = {_identity(file): file for file in files}
    above = _by_manifest(_outside(files))
    for manifest, wanted in (dict.fromkeys(reversed(manifests.values())) | above).items():
        entries, group_name = _entries(manifest, request)
        if wanted:
            chosen = set(map(_identity, wanted))
            entries = {file: own for file, own in entries.items() if _identity(file) in chosen}
        if missing := [file for file in entries if not (unused.pop(_identity(file), None) or file.is_file())]:
            more = f" (nor do {len(missing) - 1} more)" if len(missing) > 1 else ""
            raise InputError(f"{manifest} lists {missing[0]}, which does not exist{more}. Correct or remove its row.")
        for file, table in request.read_each(list(entries), request.read_first_table):
            with request.skipping(table.source):
                timed = describe(to_wide(table), request.profile_for(file, table), request)
                yield _dataset(timed, entries[file], group_name, request)
    for file in unused.values():
        if file.name.lower() not in _NAMES and not _OUR_RESULTS.search(str(file)) and holds_a_table(file):
            request.note("Files that the manifest does not list were not read", str(file))


def _dataset(timed: TimedTable, entries: list[Entry], group_name: str, request: Request) -> Dataset:
    """The exposures of one file, with any targets from the manifest's other columns."""
    first = entries[0]
    date = find_date(os.path.basename(first.file)) or find_date(first.day or "") or find_date(first.file)  # noqa: PTH119
    marked = _marked(timed.started_at(date and date.unix_s).recording(request), entries, request)
    dataset = Dataset(timed.channels, tuple(exposure for exposure, _ in marked), group_name=group_name)
    for name in request.targets:
        cells = [text for _, entry in marked for key, text in entry.extra.items() if keyword(key) == keyword(name)]
        dataset = with_values(dataset, name, to_numbers(cells, ".")[0]) if cells else dataset
    return dataset


def _identity(file: Path) -> str:
    return os.path.abspath(file)  # noqa: PTH100 - links are not followed


def _outside(files: Sequence[Path]) -> list[Path]:
    """The files that are neither beside nor below a manifest among them."""
    folders = tuple(os.path.join(_identity(f.parent), "") for f in files if f.name.lower() in _NAMES)  # noqa: PTH118
    return [file for file in files if not (folders and _identity(file).startswith(folders))]


def _by_manifest(files: Sequence[Path]) -> dict[Path, list[Path]]:
    """Sort the files by the nearest manifest above each."""
    above = cache(lambda folder: find_above(Path(folder), _NAMES))
    found: dict[Path, list[Path]] = {}
    for file in files:
        if manifest := above(os.path.dirname(file)):  # noqa: PTH120 - ten times as fast as Path.parent
            found.setdefault(manifest, []).append(file)
    return found


def _entries(manifest: Path, request: Request) -> tuple[dict[Path, list[Entry]], str]:
    """The entries for each file, and what a group is."""
    table = read_table(manifest, HEADINGS["file"], request.profile_for(manifest).encoding)
    fields, pattern = find_fields(table), request.options.pattern or ""
    if not table.named:
        request.note(f"With no header, the columns were taken to be {', '.join(fields)}", table.source)
    for name, option in (("label", request.options.label_column), ("group", request.group_column)):
        fields |= {name: table.find(option)} if option else {}
    if "label" not in fields and not request.targets and "{label}" not in pattern:
        raise InputError(
            f"{manifest} needs the columns file and label, but has {', '.join(table.names)}. "
            "Rename them, or name the label with --label-column."
        )
    entries = entries_of(table, fields) + read_pending(manifest.parent)
    if unused := [name for name in entries[0].extra if keyword(name) not in map(keyword, request.targets)]:
        request.note(f"The manifest's columns {', '.join(unused)} were not used")
    group_name = "group" if "{group}" in pattern or any(entry.group for entry in entries) else "day"
    if all(entry.group for entry in entries) and table.names[fields["group"]].lower() in ("session", "bottle"):
        group_name = table.names[fields["group"]].lower()
    folder, by_file = manifest.parent, dict[Path, list[Entry]]()

    @cache
    def by_spelling() -> dict[str, Path]:
        """The files under their paths in any letter case, and under those without the suffix where that is unique."""
        paths = {fold(file.relative_to(folder).as_posix()): file for file in files_under(folder)}
        stems = Counter(path.rpartition(".")[0] for path in paths)
        return {stem: file for path, file in paths.items() if stems[stem := path.rpartition(".")[0]] == 1} | paths

    present = set(map(str, request.files))
    for entry in entries:
        _check(manifest, entry)
        name = entry.file.replace("\\", "/")
        if str(file := folder / name) not in present and not file.is_file():
            if name.startswith("#"):
                continue
            file = by_spelling().get(fold(name.removeprefix("./")), file)
        label, group = (match_path(pattern, file.absolute()) if pattern else None) or (None, None)
        if label or group or entry.day:
            entry = replace(entry, label=label or entry.label, group=group or entry.group or entry.day)
        by_file.setdefault(file, []).append(entry)
    return by_file, group_name


def _check(manifest: Path, entry: Entry) -> None:
    if not entry.file:
        raise InputError(f"{manifest}: a row with the label {entry.label!r} names no file. Complete or remove it.")
    if entry.onset_s is not None and entry.end_s is not None and entry.end_s <= entry.onset_s:
        raise InputError(
            f"{manifest}: {entry.file} ends at {entry.end_s:g} s, not after its onset at {entry.onset_s:g} s."
            " Correct it."
        )
    if entry.concentration_ppm is not None and entry.concentration_ppm < 0:
        raise InputError(f"{manifest}: {entry.file} has a negative concentration. Correct it, or leave it empty.")


def _marked(recording: Recording, entries: list[Entry], request: Request) -> list[tuple[Exposure, Entry]]:
    """The exposures that are to be used, each with its entry."""
    first_s, last_s = float(recording.time_s[0]), float(recording.time_s[-1])
    times = [time_s for entry in entries for time_s in (entry.onset_s, entry.end_s) if time_s is not None]
    if times and recording.epoch_s and first_s == 0 and min(times) >= recording.epoch_s - last_s:
        entries = [_shifted(entry, -recording.epoch_s) for entry in entries]
    elif times and min(times) < first_s - _EARLY_MARKS * (last_s - first_s) and max(times) <= last_s - first_s + 1:
        request.note("The marks precede the file's clock, so they were counted from its first sample", recording.source)
        entries = [_shifted(entry, first_s) for entry in entries]
    inside = []
    for entry in sorted(entries, key=lambda entry: -np.inf if entry.onset_s is None else entry.onset_s):
        late = entry.onset_s is not None and entry.onset_s > last_s
        if late or (entry.end_s is not None and entry.end_s < first_s):
            reason = f"its marks lie outside the recording, which runs from {first_s:g} to {last_s:g} s"
            request.rejected.append(Rejection("exposure", f"{recording.source}@{entry.onset_s or 0:.10g}s", reason))
        else:
            inside.append(entry)
    marked = list(zip(_group_windows(cut(recording, inside), recording.source, request), inside, strict=True))
    request.rejected += [
        Rejection("exposure", e.source, f"it was set aside: {own.set_aside}") for e, own in marked if own.set_aside
    ]
    return [(exposure, entry) for exposure, entry in marked if not entry.set_aside]


def _shifted(entry: Entry, by_s: float) -> Entry:
    onset_s, end_s = (None if time_s is None else time_s + by_s for time_s in (entry.onset_s, entry.end_s))
    return replace(entry, onset_s=onset_s, end_s=end_s)


def _group_windows(exposures: list[Exposure], source: str, request: Request) -> list[Exposure]:
    """Give one group to marks with one label and no clean air between them, which are windows on one exposure."""
    for index in range(1, len(exposures)):
        before, after = exposures[index - 1 : index + 1]
        if after.label == before.label and after.clean_air.stop == 0:
            if before.group is None and after.group is None:
                before = exposures[index - 1] = replace(before, group=before.source)
            if after.group != before.group:
                request.note("Windows on one exposure are held out together", source)
                exposures[index] = replace(after, group=before.group)
    return exposures
