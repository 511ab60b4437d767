"""Labels that are not simply written in every row of one column."""

import numpy as np

from calibration.arrays import Bools, Floats
from enose.io.columns.clock import find_clock
from enose.io.roles import guess_channel
from enose.io.tables.table import Column, Table
from firmware_bridge.schema.names import names_a_gas, names_a_sensor

MOST_CODES = 12
"""A column with more different numbers is a measurement."""
_SENSOR_NAMES = 4
"""So many names such as `MQ3` show how a table names its sensors."""
_SELDOM = 0.25
_WRITTEN_ONCE = 0.34
"""Labels that head blocks fill at most this share of the rows."""
_ROWS_JUDGED = 2000
_ROWS_TO_TELL = 8
"""In fewer, readings could fall this way by chance."""


def _unclaimed(table: Table, taken: set[int | None]) -> dict[int, np.ndarray]:
    """The columns of numbers that would pass for sensors only because their names say nothing."""
    return {
        index: column.numbers
        for index, (name, column) in enumerate(zip(table.names, table.columns, strict=True))
        if column.numbers is not None and index not in taken and len(table) >= _ROWS_TO_TELL
        if guess_channel(name).role == "gas" and not names_a_sensor(name)
    }


def one_hot(table: Table, taken: set[int | None]) -> list[int]:
    """The columns, if there are any, of which exactly one is 1 in each row and the rest 0."""
    columns = _unclaimed(table, taken)
    flags = [index for index, values in columns.items() if values[0] in (0, 1) and set(np.unique(values)) == {0, 1}]
    return flags if len(flags) > 1 and np.all(sum(columns[index] for index in flags) == 1) else []


def with_label_from(table: Table, flags: list[int]) -> Table:
    """The table with the first of these one-hot columns replaced by the name of whichever is 1."""
    names = np.array([table.names[index] for index in flags], dtype=object)
    label = Column(table.names[flags[0]], None, names[np.argmax([table.numbers(index) for index in flags], axis=0)])
    return table.with_column(flags[0], label)


def settings(table: Table, starts: Bools, label: int, taken: set[int | None]) -> list[int]:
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
    most_codes = min(MOST_CODES, float(np.median(varieties or [0])) / 4)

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


def reference_values(table: Table, taken: set[int | None]) -> list[int]:
    """The columns named by a plain word, such as `age` or `Brix`, in a table that names its sensors like `MQ3`.

    Beside a clock, only those that change seldom: the others are sampled as sensors are.
    """
    columns, timed = _unclaimed(table, taken), find_clock(table) is not None
    if sum(map(names_a_sensor, table.names)) < max(_SENSOR_NAMES, len(columns)):
        return []
    words = (i for i in columns if not names_a_gas(table.names[i]) and not any(map(str.isdigit, table.names[i])))
    return [i for i in words if not timed or np.count_nonzero(np.diff(columns[i])) < _SELDOM * len(table)]


def filled_down(table: Table, label: int) -> Table | None:
    """If each label is written once at the top of its block, as merged cells are saved: with it in every row."""
    codes, distinct = table.columns[label].factorize()
    written = np.array([bool(text) for text in distinct])[codes]
    if not written[0] or written.mean() > _WRITTEN_ONCE or (written[1:] & written[:-1]).any():
        return None
    return table.with_column(label, table.columns[label].take(np.flatnonzero(written)[np.cumsum(written) - 1]))
