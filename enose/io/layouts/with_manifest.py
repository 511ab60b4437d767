"""A folder whose manifest lists its recordings."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from calibration.data.exposures import Dataset, Exposure, Recording, Rejection
from enose.errors import InputError
from enose.io.columns.timed_table import describe
from enose.io.exposures.segmentation import Mark, cut
from enose.io.manifest import HEADINGS, MANIFEST_NAME
from enose.io.request import Request
from enose.io.tables.read import TABLE_SUFFIXES, read_table
from enose.io.tables.table import Table
from enose.io.text import fold
from enose.io.walk import files_under, find_above

_NAMES = (MANIFEST_NAME, "manifest.tsv", "manifest.txt", "manifest.xlsx")


def claim(files: Sequence[Path], request: Request) -> list[Path]:
    """Each manifest with all that lies beside and below it, and other files that a manifest above them lists."""
    folders = {file.parent for file in files if file.name.lower() in _NAMES}
    owned = {file for file in files if not folders.isdisjoint(file.parents)}
    for manifest, below in _by_manifest([file for file in files if file not in owned]).items():
        try:
            listed = {_identity(file) for file in _entries(manifest, request)[0]}
        except InputError as error:
            request.note(f"The manifest above was not used: {str(error).rstrip('.')}")
        else:
            owned.update(file for file in below if _identity(file) in listed)
    return [file for file in files if file in owned]


def read(files: Sequence[Path], request: Request) -> Iterator[Dataset]:
    manifests = {file.parent: file for file in reversed(files) if file.name.lower() in _NAMES}
    others = [file for file in files if manifests.keys().isdisjoint(file.parents)]
    used: set[str] = set()
    for manifest, wanted in (dict.fromkeys(reversed(manifests.values())) | _by_manifest(others)).items():
        entries, group_name = _entries(manifest, request)
        if wanted:
            chosen = set(map(_identity, wanted))
            entries = {file: marks for file, marks in entries.items() if _identity(file) in chosen}
        if missing := [file for file in entries if not file.is_file()]:
            more = f" (nor do {len(missing) - 1} more)" if len(missing) > 1 else ""
            raise InputError(f"{manifest} lists {missing[0]}, which does not exist{more}. Correct or remove its row.")
        used.update(map(_identity, entries))
        for file, (table, *_) in request.read_each(list(entries), request.read_tables):
            profile = request.profile_for(file if manifest.parent not in file.parents[2:] else manifest)
            try:
                timed = describe(table, profile, request)
            except InputError as error:
                request.skip(str(file), str(error))
                continue
            start_s = float(np.nanmin(timed.clock.seconds)) if timed.clock and timed.clock.dated else 0.0
            exposures = _exposures(timed.recording(request), entries[file], start_s, request)
            yield Dataset(timed.channels, tuple(exposures), group_name=group_name)
    for file in files:
        if file.suffix.lower() in TABLE_SUFFIXES and file.name.lower() not in _NAMES and _identity(file) not in used:
            request.note("Files that the manifest does not list were not read", str(file))


def _identity(file: Path) -> str:
    return os.path.normpath(file.absolute())


def _by_manifest(files: Sequence[Path]) -> dict[Path, list[Path]]:
    above = cache(lambda folder: find_above(folder, _NAMES))
    found: dict[Path, list[Path]] = {}
    for file in files:
        if manifest := above(file.parent):
            found.setdefault(manifest, []).append(file)
    return found


def _entries(manifest: Path, request: Request) -> tuple[dict[Path, list[Mark]], str]:
    """The marks in each file, and what a group is."""
    table = read_table(manifest, HEADINGS["file"], request.profile_for(manifest).encoding)
    indices = _manifest_columns(table, request)

    def texts(field: str) -> Sequence[str | None]:
        return [text or None for text in table.texts(indices[field])] if field in indices else [None] * len(table)

    names = table.texts(indices["file"])

    def numbers(field: str) -> Sequence[float | None]:
        values = table.strict_numbers(indices[field], names).tolist() if field in indices else [np.nan] * len(table)
        return [None if np.isnan(value) else value for value in values]

    groups, group_name = texts("group"), "group"
    if not any(groups):
        groups, group_name = texts("day"), "day"
    elif not all(groups):
        groups = [group or day for group, day in zip(groups, texts("day"), strict=True)]
    elif table.columns[indices["group"]].name.lower() in ("session", "bottle"):
        group_name = table.names[indices["group"]].lower()
    by_spelling = cache(
        lambda: {fold(f.relative_to(manifest.parent).as_posix()): f for f in files_under(manifest.parent)}
    )
    entries: dict[Path, list[Mark]] = {}
    marks = map(Mark, texts("label"), groups, numbers("onset_s"), numbers("end_s"), numbers("concentration_ppm"))
    for name, mark in zip(names, marks, strict=True):
        if not name:
            raise InputError(f"{manifest}: a row with the label {mark.label!r} names no file. Complete or remove it.")
        if mark.onset_s is not None and mark.end_s is not None and mark.end_s <= mark.onset_s:
            raise InputError(f"{manifest}: {name} ends at {mark.end_s:g} s, not after its onset at {mark.onset_s:g} s.")
        if mark.concentration_ppm is not None and mark.concentration_ppm < 0:
            raise InputError(f"{manifest}: {name} has a negative concentration. Correct it, or leave it empty.")
        name = name.replace("\\", "/")
        file = manifest.parent / name
        if not file.is_file():
            if name.startswith("#"):
                continue
            file = by_spelling().get(fold(name.removeprefix("./")), file)
        entries.setdefault(file, []).append(mark)
    return entries, group_name


def _manifest_columns(table: Table, request: Request) -> dict[str, int]:
    if not table.named:
        order = [field for field in HEADINGS if field != "day"]
        request.note(
            f"With no header, the columns were taken to be {', '.join(order[: len(table.names)])}", table.source
        )
        return dict(zip(order, range(len(table.names)), strict=False))
    indices = {field: index for field, words in HEADINGS.items() if (index := table.first_of(words)) is not None}
    for field, option in (("label", request.label_column), ("group", request.group_column)):
        if option:
            indices[field] = table.find(option)
    if "file" not in indices or "label" not in indices:
        raise InputError(
            f"{table.source} needs the columns file and label, but has {', '.join(table.names)}. "
            "Rename them, or name the label with --label-column."
        )
    if unused := [name for index, name in enumerate(table.names) if index not in indices.values()]:
        request.note(f"The manifest's columns {', '.join(unused)} were not used")
    return indices


def _exposures(recording: Recording, marks: Sequence[Mark], start_s: float, request: Request) -> list[Exposure]:
    """`start_s` is the date at which the recording's time is zero."""
    first_s, last_s = recording.time_s[[0, -1]].tolist()
    times = [time_s for mark in marks for time_s in (mark.onset_s, mark.end_s) if time_s is not None]
    if times and start_s and min(times) >= start_s - last_s:
        marks = [_shifted(mark, -start_s) for mark in marks]
    elif times and min(times) < first_s - (last_s - first_s) / 20 and max(times) <= last_s - first_s + 1:
        request.note("The marks precede the file's clock, so they were counted from its first sample", recording.source)
        marks = [_shifted(mark, first_s) for mark in marks]
    inside = []
    for mark in marks:
        if (mark.onset_s is not None and mark.onset_s > last_s) or (mark.end_s is not None and mark.end_s < first_s):
            reason = f"its marks lie outside the recording, which runs from {first_s:g} to {last_s:g} s"
            request.rejected.append(Rejection("exposure", f"{recording.source}@{mark.onset_s or 0:.10g}s", reason))
        else:
            inside.append(mark)
    exposures = cut(recording, inside) if inside else []
    return _group_windows(exposures, recording.source, request)


def _shifted(mark: Mark, by_s: float) -> Mark:
    onset_s, end_s = (None if time_s is None else time_s + by_s for time_s in (mark.onset_s, mark.end_s))
    return replace(mark, onset_s=onset_s, end_s=end_s)


def _group_windows(exposures: list[Exposure], source: str, request: Request) -> list[Exposure]:
    """Marks with one label and no clean air between them are windows on one exposure, and so share a group."""
    for index in range(1, len(exposures)):
        before, after = exposures[index - 1 : index + 1]
        if after.label == before.label and after.clean_air.stop == 0:
            if before.group is None and after.group is None:
                before = exposures[index - 1] = replace(before, group=before.source)
            if after.group != before.group:
                request.note("Windows on one exposure are held out together", source)
                exposures[index] = replace(after, group=before.group)
    return exposures
