"""Tables with no manifest. Labels come from a column, or else from the names of folders, files or sheets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from calibration.data.exposures import Dataset, Exposure
from enose.errors import InputError
from enose.io.columns import Table
from enose.io.keys import Keys, could_be_label, find_keys
from enose.io.labelled import is_time_series, row_exposures
from enose.io.naming import Naming, labels_from_folders, labels_from_paths
from enose.io.output import safe_name
from enose.io.request import NO_LABELS, Request
from enose.io.roles import names_a_sensor
from enose.io.runs import is_air_a_class, run_exposures
from enose.io.series import Series, describe
from enose.io.stacked import unstacked
from enose.io.table import TABLE_SUFFIXES, read_tables


def claim(files: Sequence[Path], request: Request) -> list[Path]:
    """Beside other data, a JSON file is taken for a model or a result."""
    named = set(request.given)
    only_json = len(files) == len(request.files) and not any(file.suffix.lower() in TABLE_SUFFIXES for file in files)
    suffixes = {".json"} if only_json else TABLE_SUFFIXES
    return [file for file in files if file.suffix.lower() in suffixes or file in named]


def read(files: Sequence[Path], request: Request) -> Iterator[Dataset]:
    described: list[tuple[Series, Keys]] = []
    paths = {}
    by_folder = labels_from_folders({str(file): file for file in files})
    for file, tables in request.read_each(files, read_tables):
        profile = request.profile_for(file)
        for table in tables:
            try:
                labelled, keys = find_keys(unstacked(table), profile, request, by_folder[str(file)].label is None)
                series = describe(labelled, profile, request, keys.places)
            except InputError as error:
                request.skip(table.source, str(error))
                continue
            described.append((series, keys))
            paths[table.source] = _as_path(file, table, workbooks=len(files))
    namings = labels_from_paths(paths, for_training=request.for_training)
    expected = None if request.for_training else not request.tabular
    votes = (
        len(series.table) > 1
        if keys.label is None and namings[series.table.source].label
        else is_time_series(series, keys, expected)
        for series, keys in described
    )
    in_time = 2 * sum(votes) >= len(described)
    air_is_a_class = is_air_a_class(described)
    for series, keys in described:
        naming = namings[series.table.source]
        if in_time:
            exposures = run_exposures(series, keys, request, air_is_a_class)
        else:
            exposures = row_exposures(series, keys, request)
        if not any(exposure.label for exposure in exposures):
            exposures = [replace(exposure, label=naming.label) for exposure in exposures]
            if naming.label:
                request.note("Labels are the names of folders, files or sheets")
            elif request.for_training:
                request.note(_no_labels(series))
        exposures, group_name = _grouped(exposures, series, keys, naming, len(described) > 1)
        yield Dataset(series.channels, tuple(exposures), tabular=not in_time, group_name=group_name)


def _as_path(file: Path, table: Table, workbooks: int) -> Path:
    """The sheets of a single workbook name their labels as files would."""
    return file.with_name(f"{safe_name(table.sheet)}.sheet") if table.sheet and workbooks == 1 else file


def _no_labels(series: Series) -> str:
    table = series.table
    if doses := [c.name for c in series.channels if c.role == "ignore" and "ppm" in c.name.lower()]:
        return (
            f"{NO_LABELS}This is a recording of set concentrations over time ({', '.join(doses)}), with no classes. "
            "`enose identify` models such a recording; if there is a column of classes, name it with --label-column"
        )
    unnamed = [place for place, name in enumerate(table.names) if not names_a_sensor(name)]
    if likely := [table.names[place] for place in unnamed if could_be_label(table, place)]:
        return f"{NO_LABELS}If the classes are in {' or '.join(map(repr, likely[:6]))}, say so with --label-column"
    return f"{NO_LABELS}Give a folder for each label, a manifest.csv with the columns file and label, or --label-column"


def _grouped(
    exposures: list[Exposure], series: Series, keys: Keys, naming: Naming, several: bool
) -> tuple[list[Exposure], str]:
    """A column decides; then a folder that names an occasion; then the table, if it is one of several."""
    table = series.table
    if keys.group is not None:
        name = table.names[keys.group].lower()
        return exposures, name if name in ("day", "batch", "session", "bottle", "subject") else "group"
    if naming.group:
        return [replace(exposure, group=naming.group) for exposure in exposures], naming.group_name
    if several and len(exposures) > 1:
        return [replace(exposure, group=table.source) for exposure in exposures], "sheet" if table.sheet else "file"
    return exposures, "day" if series.days is not None else "sample"
