"""Tables with no manifest. Labels come from a column, or else from the names of folders, files or sheets."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.data.exposures import Dataset, Exposure
from calibration.data.labels import is_air_phase
from enose.errors import AmbiguousData, Choice
from enose.io.columns.label_file import with_label_files
from enose.io.columns.long_format import to_wide
from enose.io.columns.metadata import changes_in, could_be_label, find_metadata
from enose.io.columns.timed_table import TimedTable, describe
from enose.io.exposures.feature_rows import are_time_series, row_exposures
from enose.io.exposures.path_labels import PathLabel, PathTree, can_hold_out, describe_labels
from enose.io.exposures.time_series import is_air_a_class, run_exposures
from enose.io.request import Request
from enose.io.tables.read import holds_a_table
from enose.io.tables.table import Table
from enose.io.text import fold
from enose.shell import command_line
from firmware_bridge.schema.names import names_a_sensor

_LONGEST_STEP_S = 1800.0
"""A code that holds for longer is a state of the sample, such as a grade of freshness, and no step of a rig."""
_SHORTEST_STEP_ROWS = 4


def claim(files: Sequence[Path], request: Request) -> list[Path]:
    named = set(request.given)
    return [file for file in files if holds_a_table(file) or file in named]


def read(files: Sequence[Path], request: Request) -> Iterator[Dataset]:
    tables = [(file, table) for file, own in request.read_each(files, request.read_tables) for table in own]
    if not (tables := with_label_files(tables, request)):
        return
    tree = PathTree([_as_path(*pair) for pair in tables], request)
    described, paths = [], []
    for (file, table), path in zip(tables, tree.paths, strict=True):
        with request.skipping(table.source):
            profile = request.profile_for(file, table)
            table, meta = find_metadata(to_wide(table), profile, request, not tree.labels_in_folders)
            described.append(replace(describe(table, profile, request, meta.indices), meta=meta))
            paths.append(path)
    if not described:
        return
    tree = tree if len(paths) == len(tables) else PathTree(paths, request)
    described, path_labels = _settle_labels(described, tree, request)
    names = [own.label if own and t.meta.label is None else None for t, own in zip(described, path_labels, strict=True)]
    in_time, air_is_a_class = are_time_series(described, names, request), is_air_a_class(described, request)
    parts = []
    for timed, own in zip(described, path_labels, strict=True):
        if own is None and request.for_training:
            request.skip(timed.table.source, f"its path does not fit the pattern {request.options.pattern!r}")
            continue
        own = own or PathLabel(None, None, "folder", None)
        dated = timed.started_at(own.unix_s)
        found = run_exposures(dated, request, air_is_a_class) if in_time else row_exposures(dated, request)
        parts.append((_labelled(found, timed, own.label, request), timed, own))
    groups = [own.group for found, _, own in parts for _ in found]
    paths_will_do = len(set(groups)) > 1 and can_hold_out((e.label for found, *_ in parts for e in found), groups)
    for exposures, timed, own in parts:
        by_table = len(parts) > 1 and _varies(timed, exposures, request)
        if by_table and not paths_will_do and own.group_name != "group":
            own = own._replace(group=None)
        yield replace(_dataset(exposures, timed, own, by_table), tabular=not in_time)


def _labelled(exposures: list[Exposure], timed: TimedTable, label: str | None, request: Request) -> list[Exposure]:
    """The exposures, with the `label` of their path if their table gives them none."""
    if timed.meta.label is not None:
        request.note(f"The label is the column {timed.table.names[timed.meta.label]!r}")
    if label and not any(exposure.label for exposure in exposures):
        request.note("Labels are the names of folders, files or sheets")
        return [replace(exposure, label=label) for exposure in exposures]
    if timed.meta.label is None and not request.label_advice:
        request.label_advice = _label_advice(timed)
    return exposures


def _as_path(file: Path, table: Table) -> Path:
    """The path that may hold a table's label. A sheet counts as a file called `BOOK_SHEET.xlsx`."""
    return file.with_stem(f"{file.stem}_{table.sheet}".replace("/", " ").replace("\\", " ")) if table.sheet else file


def _settle_labels(
    tables: list[TimedTable], tree: PathTree, request: Request
) -> tuple[list[TimedTable], list[PathLabel | None]]:
    """The tables, without their label column if the paths give the labels, and what each path says."""
    columns = [set(map(fold, set(timed.labels))) for timed in tables if timed.meta.label is not None]
    # A column of numbers that are no classes was met. File names would be a guess at labels that the user never meant.
    numbers = request.label_advice and (request.options.label_column or not tree.labels_in_folders)
    if request.targets or numbers:
        return [timed.without_label() for timed in tables], _unlabelled(tree)
    by_path = "{label}" in (request.options.pattern or "") or not columns
    try:
        if tree.readings and not request.options.label_column and not by_path:
            by_path = len(set().union(*columns)) == 1 and 2 * len(columns) > len(tables)  # the same in every row
            if not by_path and _may_be_steps(tables, tree.readings[0].labels):
                raise _column_or_paths(tables, tree, request)
        found = tree.labels(needed=by_path)
    except AmbiguousData as doubt:
        if request.for_training:
            raise
        request.label_advice, by_path = f"The {doubt}", True  # a model can name smells that have no label
        request.note(f"No labels were taken, as {doubt.question} `enose inspect` shows the options that give them")
        found = _unlabelled(tree)
    return [timed.without_label() for timed in tables] if by_path else tables, found


def _may_be_steps(tables: list[TimedTable], path_labels: Sequence[str | None]) -> bool:
    """Whether the label column may hold a rig's steps or settings, while the paths name the smells.

    Its values must recur under most of the paths' labels. Codes could then mean anything. Words are smells if they
    come in another order in each file, or have clean air between them.
    """
    under: defaultdict[str, set[str | None]] = defaultdict(set)
    sequences, runs_rows, runs_s = [], [], []
    for timed, path_label in zip(tables, path_labels, strict=True):
        if timed.meta.label is not None:
            starts = np.flatnonzero(changes_in(timed.table, timed.meta.label))
            sequences.append(list(map(fold, timed.labels[starts])))
            runs_rows.append(len(timed.table) / len(starts))
            runs_s.append(np.ptp(timed.clock.seconds) / len(starts) if timed.clock else 0.0)
            for value in set(sequences[-1]):
                under[value].add(path_label)
    shared = [value for value, labels in under.items() if 2 * len(labels) > len(set(path_labels))]
    if 2 * len(shared) <= len(under) or all(map(is_air_phase, shared)):
        return False
    varies = 2 * sum(len(sequence) > 1 for sequence in sequences) > len(tables)
    if varies and 2 * len(set(path_labels)) <= len(tables):  # the paths' labels repeat, as those of sessions do not
        return True
    if np.median(runs_rows) < _SHORTEST_STEP_ROWS or np.median(runs_s) > _LONGEST_STEP_S:
        return False
    words = [[value for value in dict.fromkeys(sequence) if not is_air_phase(value)] for sequence in sequences]
    if len({re.sub(r"[\W\d_]+", "", value) for own in words for value in own}) == 1:  # 1, 2, 3 or step1, step2
        return True
    ((usual, count),) = Counter(map(tuple, filter(None, words))).most_common(1)
    in_a_row = (usual == tuple(own[own.index(usual[0]) :][: len(usual)]) for own in sequences if usual[0] in own)
    return varies and 2 * count > len(tables) and any(in_a_row)


def _unlabelled(tree: PathTree) -> list[PathLabel | None]:
    return [own and own._replace(label=None) for own in tree.labels(needed=False)]


def _column_or_paths(tables: list[TimedTable], tree: PathTree, request: Request) -> AmbiguousData:
    name = next(timed.table.names[timed.meta.label] for timed in tables if timed.meta.label is not None)
    runs = (label for timed in tables for label in timed.labels[timed.starts])
    column = Choice(describe_labels(label for label in runs if not is_air_phase(label)), {"label_column": name})
    return AmbiguousData(
        f"paths such as {tree.paths[0]} seem to give the labels, but so does the column {name!r}.",
        [*tree.choices(), column],
    )


def _label_advice(timed: TimedTable) -> str:
    table = timed.table
    if doses := [c.name for c in timed.channels if c.role == "ignore" and "ppm" in c.name.lower()]:
        return (
            f"This is a recording of set concentrations ({', '.join(doses)}), with no classes. Predict them with "
            f"`enose train {command_line(['--target', doses[0]])}` or `enose identify`, or name a column of classes "
            "with --label-column."
        )
    unnamed = [index for index, name in enumerate(table.names) if not names_a_sensor(name)]
    if likely := [table.names[index] for index in unnamed if could_be_label(table, index)]:
        return f"If the classes are in {' or '.join(map(repr, likely[:6]))}, say so with --label-column."
    return (
        "Give a folder for each label, say where the paths hold it with --pattern '{label}/*' or '{label}_*', or name "
        "its column with --label-column. Or run `enose inspect --save`, and fill in manifest.csv."
    )


def _varies(timed: TimedTable, exposures: list[Exposure], request: Request) -> bool:
    """Whether a table holds more than one exposure, or more than one value of a target."""
    indices = (timed.table.index_of(name) for name in request.targets)
    return len(exposures) > 1 or any(len(timed.table.distinct(i)) > 1 for i in indices if i is not None)


def _dataset(exposures: list[Exposure], timed: TimedTable, path: PathLabel, by_table: bool) -> Dataset:
    """One table's exposures, grouped by the first of a pattern, a column, the path, the table itself and the day."""
    table, group, name = timed.table, None, "sample" if timed.days is None else "day"
    if timed.meta.group is not None and path.group_name != "group":
        name = table.names[timed.meta.group].lower()
        name = name if name in ("day", "batch", "session", "bottle", "subject") else "group"
    elif path.group:
        group, name = path.group, path.group_name
    elif by_table:
        group, name = table.source, "sheet" if table.sheet else "file"
    return Dataset(timed.channels, tuple(replace(e, group=group) if group else e for e in exposures), group_name=name)
