"""Tables with no manifest. Labels come from a column, or else from the names of folders, files or sheets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from calibration.data.exposures import Dataset, Exposure
from enose.errors import InputError
from enose.io.columns.long_format import to_wide
from enose.io.columns.metadata import MetadataColumns, could_be_label, find_metadata
from enose.io.columns.timed_table import TimedTable, describe
from enose.io.exposures.feature_rows import is_time_series, row_exposures
from enose.io.exposures.path_labels import PathLabel, labels_from_folders, labels_from_paths
from enose.io.exposures.time_series import is_air_a_class, run_exposures
from enose.io.output import safe_name
from enose.io.request import Request
from enose.io.tables.read import TABLE_SUFFIXES
from enose.io.tables.table import Table
from firmware_bridge.schema.names import names_a_sensor


def claim(files: Sequence[Path], request: Request) -> list[Path]:
    """Every table. Beside other data, a JSON file is taken for a model or a result."""
    named = set(request.given)
    only_json = len(files) == len(request.files) and not any(file.suffix.lower() in TABLE_SUFFIXES for file in files)
    suffixes = {".json"} if only_json else TABLE_SUFFIXES
    return [file for file in files if file.suffix.lower() in suffixes or file in named]


def read(files: Sequence[Path], request: Request) -> Iterator[Dataset]:
    described: list[tuple[TimedTable, MetadataColumns]] = []
    paths = {}
    by_folder = labels_from_folders({str(file): file for file in files})
    for file, tables in request.read_each(files, request.read_tables):
        profile = request.profile_for(file)
        for table in tables:
            try:
                labelled, meta = find_metadata(to_wide(table), profile, request, by_folder[str(file)].label is None)
                timed = describe(labelled, profile, request, meta.indices)
            except InputError as error:
                request.skip(table.source, str(error))
                continue
            described.append((timed, meta))
            paths[table.source] = _as_path(file, table, workbooks=len(files))
    path_labels = labels_from_paths(paths, for_training=request.for_training)
    expected = None if request.for_training else not request.tabular
    votes = (
        len(timed.table) > 1
        if meta.label is None and path_labels[timed.table.source].label
        else is_time_series(timed, meta, expected)
        for timed, meta in described
    )
    in_time = 2 * sum(votes) >= len(described)
    air_is_a_class = is_air_a_class(described)
    for timed, meta in described:
        path_label = path_labels[timed.table.source]
        if in_time:
            exposures = run_exposures(timed, meta, request, air_is_a_class)
        else:
            exposures = row_exposures(timed, meta, request)
        if not any(exposure.label for exposure in exposures):
            exposures = [replace(exposure, label=path_label.label) for exposure in exposures]
            if path_label.label:
                request.note("Labels are the names of folders, files or sheets")
            elif request.for_training:
                advice = _label_advice(timed)
                request.note(f"There are no labels. {advice}")
                request.label_advice = request.label_advice or f"{advice}."
        exposures, group_name = _grouped(exposures, timed, meta, path_label, len(described) > 1)
        yield Dataset(timed.channels, tuple(exposures), tabular=not in_time, group_name=group_name)


def _as_path(file: Path, table: Table, workbooks: int) -> Path:
    """The sheets of a single workbook name their labels as files would."""
    return file.with_name(f"{safe_name(table.sheet)}.sheet") if table.sheet and workbooks == 1 else file


def _label_advice(timed: TimedTable) -> str:
    table = timed.table
    if doses := [c.name for c in timed.channels if c.role == "ignore" and "ppm" in c.name.lower()]:
        return (
            f"This is a recording of set concentrations over time ({', '.join(doses)}), with no classes. "
            "`enose identify` models such a recording; if there is a column of classes, name it with --label-column"
        )
    unnamed = [index for index, name in enumerate(table.names) if not names_a_sensor(name)]
    if likely := [table.names[index] for index in unnamed if could_be_label(table, index)]:
        return f"If the classes are in {' or '.join(map(repr, likely[:6]))}, say so with --label-column"
    return "Give a folder for each label, a manifest.csv with the columns file and label, or --label-column"


def _grouped(
    exposures: list[Exposure], timed: TimedTable, meta: MetadataColumns, path_label: PathLabel, several: bool
) -> tuple[list[Exposure], str]:
    """A column decides; then a folder that names an occasion; then the table, if it is one of several."""
    table = timed.table
    if meta.group is not None:
        name = table.names[meta.group].lower()
        return exposures, name if name in ("day", "batch", "session", "bottle", "subject") else "group"
    if path_label.group:
        return [replace(exposure, group=path_label.group) for exposure in exposures], path_label.group_name
    if several and len(exposures) > 1:
        return [replace(exposure, group=table.source) for exposure in exposures], "sheet" if table.sheet else "file"
    return exposures, "day" if timed.days is not None else "sample"
