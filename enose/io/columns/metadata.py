"""The columns that say what a row belongs to: its label, group, exposure and phase."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration.arrays import Bools, Floats
from enose.errors import InputError
from enose.io import roles
from enose.io.columns.clock import find_clock, is_written_time
from enose.io.limits import MAX_CLASSES
from enose.io.profile import Profile
from enose.io.request import Request
from enose.io.tables.table import Column, Table
from enose.io.text import fold, keyword
from enose.shell import command_line
from firmware_bridge.schema.names import names_a_gas, names_a_sensor

_MOST_CODES = 12
"""A column with more different numbers is a measurement."""
_SENSOR_NAMES = 4
"""So many names such as `MQ3` show how a table names its sensors."""
_SELDOM = 0.25
_WRITTEN_ONCE = 0.34
"""Labels that head blocks fill at most this share of the rows."""
_ROWS_JUDGED = 2000
_ROWS_TO_TELL = 8
"""In fewer, readings could fall this way by chance."""


@dataclass(frozen=True)
class MetadataColumns:
    """The indices of the columns that describe a table's rows."""

    label: int | None = None
    group: int | None = None
    exposure: int | None = None
    phase: int | None = None
    concentration: int | None = None
    aside: tuple[int, ...] = ()
    """Others that may give the label away."""

    @property
    def indices(self) -> set[int]:
        indices = (self.label, self.group, self.exposure, self.phase, self.concentration, *self.aside)
        return {index for index in indices if index is not None}


def find_metadata(table: Table, profile: Profile, request: Request, guess_label: bool) -> tuple[Table, MetadataColumns]:
    """The table with its label in every row of one column, and the columns that describe its rows.

    With `guess_label`, a column of a few repeated words will do for the label, whatever its name.
    """
    said = request.options
    options = (*said.ignore, *request.targets, said.time_column, said.label_column, request.group_column)
    described = [channel.name for channel in profile.channels if channel.role != "ignore" and table.named]
    taken = {table.index_of(name) for name in (*options, *described) if name}
    guess_label = guess_label and not request.targets
    meta = _named_metadata(table, taken, request, guess_label)
    if meta.group is not None:
        request.note(f"The group is the column {table.names[meta.group]!r}")
    if (label := meta.label) is not None and (request.targets or _holds_measurements(table, label)):
        if not request.targets:
            request.label_advice = (
                f"The column {table.names[label]!r} holds many different numbers, not classes. "
                f"Predict them with `enose train {command_line(['--target', table.names[label]])}`."
            )
        meta = replace(meta, label=None, aside=(label,))
    elif (guess_label or label is not None) and (flags := _one_hot(table, taken | {label})):
        meta = replace(meta, label=flags[0] if label is None else label, aside=tuple(flags))
        if label is None:
            table = _with_label_from(table, flags)
            request.note(f"The label is whichever of {', '.join(table.names[index] for index in flags)} is 1")
    if meta.label is not None:
        check_class_count(len(table.distinct(meta.label)))
        if filled := _filled_down(table, meta.label):
            table = filled
            request.note("A label that is written once was taken to hold until the next", table.source)
    if meta.label is None and not meta.aside and not request.targets:
        return table, meta
    others = _reference_values(table, taken | meta.indices)
    if meta.label is not None:
        others += _settings(table, starts_of(table, meta), meta.label, taken | meta.indices | set(others))
    if others:
        request.note(
            "Not used, as they seem to describe the sample and could give its label away: "
            f"{', '.join(table.names[index] for index in others)}. "
            'If one is a sensor, run `enose inspect --save` and give it the role "gas" in device.toml'
        )
    return table, replace(meta, aside=(*meta.aside, *others))


def _named_metadata(table: Table, taken: set[int | None], request: Request, guess_label: bool) -> MetadataColumns:
    names = {keyword(name): index for index, name in enumerate(table.names) if index not in taken}

    def take(keywords: Sequence[str], fits: Callable[[int], bool] = lambda index: True) -> int | None:
        return next((names.pop(word) for word in keywords if word in names and fits(names[word])), None)

    def worded(index: int) -> bool:
        return not table.is_numeric(index)

    def no_sensor(index: int) -> bool:
        """Whether a column is no reading. Devices call one `odor`, so its numbers must be small codes."""
        if worded(index) or roles.guess_channel(table.names[index]).role != "gas":
            return True
        return guess_label and could_be_label(table, index) and float(np.nanmax(table.numbers(index))) <= _MOST_CODES

    def classes(index: int) -> bool:
        return worded(index) and could_be_label(table, index)

    named = request.options.label_column
    label = table.find(named) if named else take(roles.LABEL_NAMES, no_sensor)
    if label is None:
        label = take(roles.TEXT_LABEL_NAMES[:2], worded)
    if label is None and guess_label:
        label = take(roles.OUTCOME_NAMES, lambda index: could_be_label(table, index))
    if label is None and guess_label:
        label = take(roles.TEXT_LABEL_NAMES, classes)
    group = table.find(request.group_column) if request.group_column else take(roles.GROUP_NAMES)
    phase, concentration = take(roles.PHASE_NAMES, worded), take(roles.CONCENTRATION_NAMES)
    exposure = take(roles.EXPOSURE_NAMES)
    if label is None and guess_label:
        free = [index for index in names.values() if roles.guess_channel(table.names[index]).role == "gas"]
        candidates = list(filter(classes, free))
        label = candidates[0] if len(candidates) == 1 else None
    return MetadataColumns(label, group, exposure, phase, concentration)


def check_class_count(classes: int) -> None:
    if classes > MAX_CLASSES:
        raise InputError(
            f"there are {classes:,} different labels; the limit is {MAX_CLASSES}. "
            "Name the column of classes with --label-column."
        )


def _holds_measurements(table: Table, index: int) -> bool:
    """Whether a column holds many numbers that are fractions or hardly repeat, unlike the codes of classes."""
    if (numbers := table.columns[index].numbers) is None:
        return False
    distinct = np.unique(numbers[np.isfinite(numbers)])
    return len(distinct) > _MOST_CODES and bool((distinct % 1).any() or 3 * len(distinct) > len(table))


def could_be_label(table: Table, index: int) -> bool:
    """Whether a column holds a few repeated words or whole numbers."""
    column = table.columns[index]
    if column.numbers is None:
        codes, distinct = column.factorize()
        if len(set(distinct) - {""}) > len(table) / 2 or is_written_time(table, index):
            return False
        repeated = {keyword(text) for text, count in zip(distinct, np.bincount(codes), strict=True) if count > 1}
        return len(repeated - {""}) > 1
    if (column.numbers[:100] % 1 > 0).any():
        return False
    return 2 <= len(np.unique(column.numbers)) <= min(_MOST_CODES, len(table) / 4)


def changes_in(table: Table, *indices: int | None) -> Bools:
    """True at each row in which one of these columns differs from the row before."""
    changes = np.zeros(len(table), bool)
    for index in indices:
        if index is not None:
            codes, distinct = table.columns[index].factorize()
            same = np.unique([fold(text) for text in distinct], return_inverse=True)[1][codes]
            changes[1:] |= same[1:] != same[:-1]
    changes[0] = True
    return changes


def exposure_key(table: Table, meta: MetadataColumns) -> int | None:
    """The column of exposure ids, unless it only counts the rows."""
    return meta.exposure if changes_in(table, meta.exposure).mean() < 0.5 else None


def starts_of(table: Table, meta: MetadataColumns) -> Bools:
    """True at each row with another label, group or id than the row before."""
    return changes_in(table, meta.label, meta.group, exposure_key(table, meta))


def _unclaimed(table: Table, taken: set[int | None]) -> dict[int, np.ndarray]:
    """The columns of numbers that would pass for sensors only because their names say nothing."""
    return {
        index: column.numbers
        for index, (name, column) in enumerate(zip(table.names, table.columns, strict=True))
        if column.numbers is not None and index not in taken and len(table) >= _ROWS_TO_TELL
        if roles.guess_channel(name).role == "gas" and not names_a_sensor(name)
    }


def _one_hot(table: Table, taken: set[int | None]) -> list[int]:
    """The columns, if there are any, of which exactly one is 1 in each row and the rest 0."""
    columns = _unclaimed(table, taken)
    flags = [index for index, values in columns.items() if values[0] in (0, 1) and set(np.unique(values)) == {0, 1}]
    return flags if len(flags) > 1 and np.all(sum(columns[index] for index in flags) == 1) else []


def _with_label_from(table: Table, flags: list[int]) -> Table:
    """The table with the first of these one-hot columns replaced by the name of whichever is 1."""
    names = np.array([table.names[index] for index in flags], dtype=object)
    label = Column(table.names[flags[0]], None, names[np.argmax([table.numbers(index) for index in flags], axis=0)])
    return table.with_column(flags[0], label)


def _settings(table: Table, starts: Bools, label: int, taken: set[int | None]) -> list[int]:
    """The columns that describe the sample, and so may give its label away, for they do not vary as readings do.

    They are the label again as numbers, or change only at the `starts` of exposures, or hold a few codes.
    """
    codes, distinct = table.columns[label].factorize()
    if not 2 <= len(distinct) <= len(table) * _SELDOM:
        return []
    firsts = np.unique(codes, return_index=True)[1]
    columns = _unclaimed(table, taken | {label}).items()
    some = slice(None, None, len(table) // _ROWS_JUDGED + 1)
    varieties = [len(np.unique(column.numbers[some])) for column in table.columns if column.numbers is not None]
    most_codes = min(_MOST_CODES, float(np.median(varieties or [0])) / 4)

    def is_setting(name: str, values: Floats) -> bool:
        if np.array_equal(values[firsts][codes], values):
            return True
        if names_a_gas(name):  # a coarse sensor, such as one that reports whole ppm
            return False
        held = starts.mean() < _SELDOM and not np.diff(values)[~starts[1:]].any()
        return bool(held or len(np.unique(values[some])) <= most_codes)

    return [
        index
        for index, values in columns
        if np.fmax.reduce(values) > np.fmin.reduce(values) and is_setting(table.names[index], values)
    ]


def _reference_values(table: Table, taken: set[int | None]) -> list[int]:
    """The columns named by a plain word, such as `age` or `Brix`, in a table that names its sensors like `MQ3`.

    Beside a clock, only those that change seldom: the others are sampled as sensors are.
    """
    columns, timed = _unclaimed(table, taken), find_clock(table) is not None
    if sum(map(names_a_sensor, table.names)) < max(_SENSOR_NAMES, len(columns)):
        return []
    words = (i for i in columns if not names_a_gas(table.names[i]) and not any(map(str.isdigit, table.names[i])))
    return [i for i in words if not timed or np.count_nonzero(np.diff(columns[i])) < _SELDOM * len(table)]


def _filled_down(table: Table, label: int) -> Table | None:
    """Repeat each label down its block, if it is written only at the top, as merged cells are saved. Else None."""
    codes, distinct = table.columns[label].factorize()
    written = np.array([bool(text) for text in distinct])[codes]
    if not written[0] or written.mean() > _WRITTEN_ONCE or (written[1:] & written[:-1]).any():
        return None
    return table.with_column(label, table.columns[label].take(np.flatnonzero(written)[np.cumsum(written) - 1]))
