"""The columns that say what a row belongs to: its label, group, exposure and phase."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration.arrays import Bools
from enose.errors import InputError
from enose.io.columns import headings
from enose.io.columns.clock import is_written_time
from enose.io.columns.label_encodings import (
    MOST_CODES,
    filled_down,
    one_hot,
    reference_values,
    settings,
    with_label_from,
)
from enose.io.limits import MAX_CLASSES
from enose.io.profile import Profile
from enose.io.request import Request
from enose.io.roles import guess_channel
from enose.io.tables.table import Table
from enose.io.text import fold, keyword
from enose.shell import command_line


@dataclass(frozen=True)
class MetadataColumns:
    label: int | None
    group: int | None
    exposure: int | None
    phase: int | None
    concentration: int | None
    aside: tuple[int, ...] = ()
    """Others that may give the label away."""

    def without_label(self) -> "MetadataColumns":
        """Give up the label column, as the label comes from elsewhere. It may still name an exposure's phases."""
        return replace(self, label=None, phase=self.label if self.phase is None else self.phase)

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
    elif (guess_label or label is not None) and (flags := one_hot(table, taken | {label})):
        meta = replace(meta, label=flags[0] if label is None else label, aside=tuple(flags))
        if label is None:
            table = with_label_from(table, flags)
            request.note(f"The label is whichever of {', '.join(table.names[index] for index in flags)} is 1")
    if meta.label is not None:
        check_class_count(len(table.distinct(meta.label)))
        if filled := filled_down(table, meta.label):
            table = filled
            request.note("A label that is written once was taken to hold until the next", table.source)
    if meta.label is None and not meta.aside and not request.targets:
        return table, meta
    others = reference_values(table, taken | meta.indices)
    if meta.label is not None:
        others += settings(table, starts_of(table, meta), meta.label, taken | meta.indices | set(others))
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
        """Devices call a reading `odor`, so numbers under such a name must be codes from 0 or 1."""
        if worded(index) or guess_channel(table.names[index]).role != "gas":
            return True
        return guess_label and could_be_label(table, index) and float(np.nanmax(table.numbers(index))) <= MOST_CODES

    def classes(index: int) -> bool:
        return worded(index) and could_be_label(table, index)

    named = request.options.label_column
    label = table.find(named) if named else take(headings.LABEL_NAMES, no_sensor)
    if label is None:
        label = take(headings.TEXT_LABEL_NAMES[:2], worded)
    if label is None and guess_label:
        label = take(headings.OUTCOME_NAMES, lambda index: could_be_label(table, index))
    if label is None and guess_label:
        label = take(headings.TEXT_LABEL_NAMES, classes)
    group = table.find(request.group_column) if request.group_column else take(headings.GROUP_NAMES)
    phase, concentration = take(headings.PHASE_NAMES, worded), take(headings.CONCENTRATION_NAMES)
    exposure = take(headings.EXPOSURE_NAMES)
    if label is None and guess_label:
        free = [index for index in names.values() if guess_channel(table.names[index]).role == "gas"]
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
    return len(distinct) > MOST_CODES and bool((distinct % 1).any() or 3 * len(distinct) > len(table))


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
    return 2 <= len(np.unique(column.numbers)) <= min(MOST_CODES, len(table) / 4)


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
