"""The inputs and outputs of one recording, from arrays or from a table."""

import fnmatch
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from calibration.arrays import Floats
from calibration.volterra.timeline import Timeline
from enose.errors import InputError

if TYPE_CHECKING:
    from enose.io.columns.timed_table import TimedTable
    from enose.io.tables.table import Table

_LONGEST_INTERVAL_S = 86400.0
_LARGEST_VALUE = 1e30
"""Sixth powers appear in the Gram matrix of order 3, and must stay finite."""


@dataclass(frozen=True, eq=False)
class Signals:
    """A row a sample, with NaN for what is missing. Make one with `of` or `read`."""

    inputs: Floats
    outputs: Floats
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    time_s: Floats | None
    source: str = ""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        inputs: ArrayLike,
        outputs: ArrayLike | None = None,
        *,
        time_s: ArrayLike | None = None,
        rate_hz: float | None = None,
        input_names: Sequence[str] | None = None,
        output_names: Sequence[str] | None = None,
    ) -> "Signals":
        """From vectors, or arrays with a column a signal. With no clock or rate, the samples count as 1 s apart."""
        given = _columns(inputs, "inputs")
        wanted = np.empty((len(given), 0)) if outputs is None else _columns(outputs, "outputs")
        if len(given) < 2 or not given.shape[1]:
            raise InputError(f"too few samples: the inputs have {len(given)} row(s) and {given.shape[1]} column(s)")
        if rate_hz is not None:
            if time_s is not None or not (math.isfinite(rate_hz) and rate_hz > 0):
                raise InputError("give a clock or a sample rate above 0, and not both")
            time_s = np.arange(len(given)) / rate_hz
        clock = None if time_s is None else _columns(time_s, "times").ravel()
        for name, values in (("outputs", wanted), ("times", clock)):
            if values is not None and len(values) != len(given):
                raise InputError(f"there are {len(given):,} samples of the inputs but {len(values):,} of the {name}")
        names = _names(input_names, given, "u"), _names(output_names, wanted, "y")
        every = names[0] + names[1]
        for name in every:
            if every.count(name) > 1:
                raise InputError(f"{name!r} is given twice. A column is one input or one output.")
        return cls(given, wanted, *names, clock)

    @classmethod
    def read(
        cls,
        path: str | Path,
        inputs: str | Sequence[str],
        outputs: str | Sequence[str] = (),
        *,
        time_column: str | None = None,
        rate_hz: float | None = None,
        outputs_optional: bool = False,
    ) -> "Signals":
        """From named columns of a table, read as DATA is. A name may be a pattern such as `s*`.

        `rate_hz` overrides a found clock.
        """
        from enose.io.columns.long_format import to_wide
        from enose.io.columns.timed_table import describe
        from enose.io.data import make_request

        request, path = make_request(path, time_column=time_column), Path(path)
        profile = request.profile_for(path)
        table = to_wide(request.read_first_table(path))
        if not table.named:
            table = replace(table, names=tuple(c.name for c in profile.channels_for(None, len(table.names))))
        if outputs_optional:
            outputs = [name for name in outputs if table.index_of(name) is not None]
        try:
            given, wanted = _find(table, inputs), _find(table, outputs)
        except InputError as error:
            raise InputError(f"{error} Name the ones to use with --input and --output.") from None
        if not given:
            raise InputError("name at least one input column")
        request.targets = [table.names[column] for column in given + wanted]
        timed = describe(
            table,
            msgspec.structs.replace(profile, rate_hz=rate_hz or profile.rate_hz),
            request,
            given + wanted,
            needs_sensors=False,
        )
        values = np.column_stack([timed.table.numbers(column) for column in given + wanted])
        time_s = _times(timed) if timed.clock and (time_column or not rate_hz) else None
        rate_hz = profile.rate_hz if time_s is None and rate_hz is None else rate_hz
        with naming_source(str(path)):
            signals = cls.of(
                values[:, : len(given)],
                values[:, len(given) :],
                time_s=time_s,
                rate_hz=rate_hz,
                input_names=[table.names[column] for column in given],
                output_names=[table.names[column] for column in wanted],
            )
        return replace(signals, source=str(path), notes=request.notes)

    def timeline(self, interval_s: float | None = None) -> Timeline:
        """The recording's own even clock, or one with a model's interval."""
        if self.time_s is None:
            return Timeline.even(len(self.inputs), interval_s or 1.0)
        return Timeline.of(self.time_s, interval_s)

    def describe_clock(self, timeline: Timeline) -> list[str]:
        """What was done about a missing or uneven clock, gaps and missing values."""
        said = []
        if self.time_s is None:
            said.append(f"there is no clock, so the samples were taken as {timeline.interval_s:g} s apart")
        if timeline.resampled:
            said.append(f"the sampling is uneven or at another rate: interpolated to every {timeline.interval_s:.4g} s")
        if len(timeline.gaps):
            said.append(f"the clock has {len(timeline.gaps):,} gap(s), which were left out and not closed up")
        missing = np.count_nonzero(np.isnan(self.inputs).any(axis=1) | np.isnan(self.outputs).any(axis=1))
        if missing:
            said.append(f"{missing:,} of {len(self.inputs):,} samples have a missing value, which was left out")
        return said


@contextmanager
def naming_source(source: str) -> Iterator[None]:
    """Put the file's name before the errors of code that sees only arrays."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}" if source else str(error)) from None


def _columns(values: ArrayLike, what: str) -> Floats:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the {what} must be numbers: {error}") from None
    if array.ndim not in (1, 2):
        raise InputError(f"the {what} must be a vector, or have a row a sample, not the shape {array.shape}")
    usable = np.abs(array) < _LARGEST_VALUE
    array = array if usable.all() else np.where(usable, array, np.nan)
    return array[:, None] if array.ndim == 1 else array


def _names(given: Sequence[str] | None, columns: Floats, letter: str) -> tuple[str, ...]:
    count = columns.shape[1]
    if given is None:
        return (letter,) if count == 1 else tuple(f"{letter}{i + 1}" for i in range(count))
    if len(given) != count:
        raise InputError(f"{len(given)} names were given for {count} columns")
    return tuple(given)


def _times(timed: "TimedTable") -> Floats:
    """The table's clock, unless it holds one number only, which may be the sampling interval."""
    time_s = timed.clock.seconds if timed.clock else np.empty(0)
    if len(known := np.unique(time_s[np.isfinite(time_s)])) == 1 and 0 < known[0] <= _LONGEST_INTERVAL_S:
        raise InputError(
            f"{timed.table.source}: its clock holds only {known[0]:g} s. "
            f"If that is the sampling interval, give --rate {1 / known[0]:.6g}"
        )
    return time_s


def _find(table: "Table", names: str | Sequence[str]) -> list[int]:
    found = []
    for name in [names] if isinstance(names, str) else names:
        is_pattern = name not in table.names and any(mark in name for mark in "*?")
        matches = [i for i, column in enumerate(table.names) if is_pattern and fnmatch.fnmatchcase(column, name)]
        found += matches or [table.find(name)]
    return found
