"""One table that holds many exposures: whether it is a time series, and the case of one row for each."""

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.exposures import Exposure, Recording
from enose.errors import InputError
from enose.io.columns.metadata import MetadataColumns, starts_of, texts_of
from enose.io.columns.timed_table import TimedTable
from enose.io.limits import MAX_EXPOSURES
from enose.io.request import Request
from enose.io.tables.table import Table

_MOST_RAW_CHANNELS = 100
"""A wider table with no clock holds features."""
_AT_ONCE = np.zeros(1)


def is_time_series(timed: TimedTable, meta: MetadataColumns, expected: bool | None) -> bool:
    """Whether rows are samples, not exposures. A regular clock decides; then what is `expected`; then smoothness."""
    table = timed.table
    starts = starts_of(table, meta)
    if starts.mean() > 0.25 and (meta.label is not None or len(table) == 1):
        return False
    if timed.clock:
        steps = np.diff(timed.clock.seconds[:5000])
        steps = steps[steps > 0]
        if len(steps) and (np.abs(steps / np.median(steps) - 1) < 0.2).mean() > 0.6:
            return True
    elif timed.rate_hz:
        return True
    if expected is not None:
        return expected
    if any(channel.sensor for channel in timed.channels) or len(timed.channels) > _MOST_RAW_CHANNELS:
        return False
    rows = slice(0, 5000)
    readings = timed.readings[rows][:, [channel.role == "gas" for channel in timed.channels]]
    return _smoothness(readings, starts[rows]) > 0.4 or _is_steady(readings, starts[rows])


def _is_steady(readings: Floats, starts: Bools) -> bool:
    """Whether long runs agree from row to row within a percent, as samples do and separate sniffs do not."""
    steps, sizes = (np.nansum(np.abs(rows)[~starts[1:]], axis=0) for rows in (np.diff(readings, axis=0), readings[1:]))
    return bool(starts.mean() <= 1 / 50 and (steps < 0.01 * sizes).mean() > 0.5)


def _smoothness(readings: Floats, starts: Bools) -> float:
    """Within runs, 0 if neighbouring rows differ as much as distant ones, and near 1 for a smooth trace."""
    runs = np.cumsum(starts)
    shuffled = readings[np.lexsort((np.random.default_rng(0).random(len(runs)), runs))]
    near, far = (np.nansum(np.abs(np.diff(values, axis=0))[~starts[1:]], axis=0) for values in (readings, shuffled))
    return float(np.median(1 - near[far > 0] / far[far > 0])) if (far > 0).any() else 1.0


def groups_of(timed: TimedTable, meta: MetadataColumns) -> np.ndarray:
    if meta.group is not None or timed.days is None:
        return texts_of(timed.table, meta.group)
    days, codes = np.unique(np.nan_to_num(timed.days), return_inverse=True)
    return np.array([str(day) for day in days.astype("datetime64[D]")], dtype=object)[codes]


def concentrations_of(table: Table, meta: MetadataColumns) -> Floats:
    ppm = None if meta.concentration is None else table.columns[meta.concentration].numbers
    return np.broadcast_to(np.nan, len(table)) if ppm is None else ppm


def check_count(table: Table, exposures: int) -> None:
    if exposures > MAX_EXPOSURES:
        raise InputError(
            f"{table.source} would give {exposures:,} exposures; the limit is {MAX_EXPOSURES:,}. "
            "If it is a time series, name its clock with --time-column and its label with --label-column."
        )


def row_exposures(timed: TimedTable, meta: MetadataColumns, request: Request) -> list[Exposure]:
    table, readings, groups = timed.table, np.ascontiguousarray(timed.readings), groups_of(timed, meta)
    check_count(table, len(table))
    request.note("Each row was taken as one exposure, with ready-made features")
    if meta.group is None and meta.exposure is not None:
        ids = texts_of(table, meta.exposure)
        if 1 < len(set(ids)) < len(ids) and timed.days is None:
            request.note(f"Rows with the same {table.names[meta.exposure]!r} are held out together")
            groups = ids
    labels, doses = texts_of(table, meta.label), concentrations_of(table, meta)
    if timed.file_rows is not None:
        readings, labels, groups, doses = (v[np.argsort(timed.file_rows)] for v in (readings, labels, groups, doses))
    described = zip(labels, groups, doses.tolist(), strict=True)
    return [
        Exposure(
            Recording(f"{table.source}#{row + 1}", _AT_ONCE, readings[row : row + 1]),
            label or None,
            group or None,
            concentration_ppm=ppm if ppm >= 0 else None,
        )
        for row, (label, group, ppm) in enumerate(described)
    ]
