"""The columns that say what a row belongs to: its label, group, exposure and phase."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calibration.arrays import Bools
from enose.io import roles
from enose.io.clock import is_written_time
from enose.io.columns import Table
from enose.io.label_forms import MOST_CODES, filled_down, one_hot, settings, with_label_from
from enose.io.profile import Profile
from enose.io.request import Request
from enose.io.text import fold, keyword


@dataclass(frozen=True)
class Keys:
    label: int | None
    group: int | None
    exposure: int | None
    phase: int | None
    concentration: int | None
    aside: tuple[int, ...] = ()
    """Others that may give the label away."""

    @property
    def places(self) -> set[int]:
        keys = (self.label, self.group, self.exposure, self.phase, self.concentration, *self.aside)
        return {place for place in keys if place is not None}


def find_keys(table: Table, profile: Profile, request: Request, guess_label: bool) -> tuple[Table, Keys]:
    """The table with its label in every row of one column, and its keys.

    With `guess_label`, a column of a few repeated words will do for the label, whatever its name.
    """
    options = (*request.ignore, request.time_column, request.label_column, request.group_column)
    described = [channel.name for channel in profile.channels if channel.role != "ignore" and table.named]
    taken = {table.place(name) for name in (*options, *described) if name}
    keys = _named_keys(table, taken, request, guess_label)
    for what, place in (("label", keys.label), ("group", keys.group)):
        if place is not None:
            request.note(f"The {what} is the column {table.names[place]!r}")
    label = keys.label
    flags = one_hot(table, taken | {label}) if guess_label or label is not None else []
    if label is None:
        if not flags:
            return table, keys
        table, label = with_label_from(table, flags), flags[0]
        request.note(f"The label is whichever of {', '.join(table.names[place] for place in flags)} is 1")
    elif filled := filled_down(table, label):
        table = filled
        request.note("A label that is written once was taken to hold until the next", table.source)
    keys = replace(keys, label=label, aside=tuple(flags))
    if others := settings(table, starts_of(table, keys), label, taken | keys.places):
        request.note(
            "Not used, for repeating the label or holding only a few set values: "
            f"{', '.join(table.names[place] for place in others)}. If one is a sensor, list it in a device.toml"
        )
    return table, replace(keys, aside=(*flags, *others))


def _named_keys(table: Table, taken: set[int | None], request: Request, guess_label: bool) -> Keys:
    names = {keyword(name): place for place, name in enumerate(table.names) if place not in taken}

    def take(keywords: Sequence[str], fits: Callable[[int], bool] = lambda place: True) -> int | None:
        return next((names.pop(word) for word in keywords if word in names and fits(names[word])), None)

    def worded(place: int) -> bool:
        return not table.is_numeric(place)

    def classes(place: int) -> bool:
        return worded(place) and could_be_label(table, place)

    label = table.find(request.label_column) if request.label_column else take(roles.LABEL_NAMES)
    if label is None:
        label = take(roles.TEXT_LABEL_NAMES[:2], worded)
    if label is None and guess_label:
        label = take(roles.OUTCOME_NAMES, lambda place: could_be_label(table, place))
    if label is None and guess_label:
        label = take(roles.TEXT_LABEL_NAMES, classes)
    group = table.find(request.group_column) if request.group_column else take(roles.GROUP_NAMES)
    phase, concentration = take(roles.PHASE_NAMES, worded), take(roles.CONCENTRATION_NAMES)
    exposure = take(roles.EXPOSURE_NAMES)
    if label is None and guess_label:
        free = [place for place in names.values() if roles.guess_channel(table.names[place]).role == "gas"]
        candidates = list(filter(classes, free))
        label = candidates[0] if len(candidates) == 1 else None
    return Keys(label, group, exposure, phase, concentration)


def could_be_label(table: Table, place: int) -> bool:
    """Whether a column holds a few repeated words or whole numbers."""
    column = table.columns[place]
    if column.numbers is None:
        codes, distinct = column.coded()
        if len(set(distinct) - {""}) > len(table) / 2 or is_written_time(table, place):
            return False
        repeated = {keyword(text) for text, count in zip(distinct, np.bincount(codes), strict=True) if count > 1}
        return len(repeated - {""}) > 1
    if (column.numbers[:100] % 1 > 0).any():
        return False
    return 2 <= len(np.unique(column.numbers)) <= min(MOST_CODES, len(table) / 4)


def texts_of(table: Table, place: int | None) -> np.ndarray:
    if place is None:
        return np.full(len(table), "", dtype=object)
    codes, distinct = table.columns[place].coded()
    return np.array(distinct, dtype=object)[codes]


def changes_in(table: Table, *places: int | None) -> Bools:
    """True at each row in which one of these columns differs from the row before."""
    changes = np.zeros(len(table), bool)
    for place in places:
        if place is not None:
            codes, distinct = table.columns[place].coded()
            same = np.unique([fold(text) for text in distinct], return_inverse=True)[1][codes]
            changes[1:] |= same[1:] != same[:-1]
    changes[0] = True
    return changes


def exposure_key(table: Table, keys: Keys) -> int | None:
    """An id that is new in every row only counts them."""
    return keys.exposure if changes_in(table, keys.exposure).mean() < 0.5 else None


def starts_of(table: Table, keys: Keys) -> Bools:
    """True at each row with another label, group or id than the row before."""
    return changes_in(table, keys.label, keys.group, exposure_key(table, keys))
