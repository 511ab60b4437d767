"""What a row of a table is, and the case of one row for each exposure."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.exposures import Exposure, Recording
from enose.errors import AmbiguousData, Choice, InputError
from enose.io.columns.timed_table import TimedTable
from enose.io.exposures.path_labels import describe_labels
from enose.io.limits import MAX_EXPOSURES
from enose.io.request import Request
from enose.io.tables.table import Table

_ROWS_JUDGED = 5000
_SHORTEST_RUN = 4
"""If the label changes more often than every so many rows, they are no time series."""
_LONG_RUN = 50
"""Fewer smooth rows of one label may be exposures in order of concentration."""
_MOST_RAW_CHANNELS = 100
"""A wider table with no clock holds features."""
_JITTER, _EVEN_STEPS = 0.2, 0.6
"""A clock is regular if that share of its steps lie so near the median."""
_ROUGH, _SMOOTH = 0.3, 0.5
"""Between these values of `_smoothness`, the rows could be either."""
_STEADY = 0.01
"""Samples of a steady signal agree so closely from row to row; separate sniffs do not."""
AT_ONCE = np.zeros(1)
"""The clock of every exposure that is one row."""


def are_time_series(tables: Sequence[TimedTable], names: Sequence[str | None], request: Request) -> bool:
    """Whether rows are samples, not exposures; asks if the tables do not show it. `names` are the paths' labels."""
    if request.options.rows:
        return request.options.rows != "exposure"
    if not any(names):
        votes = Counter(_is_time_series(timed, request) for timed in tables)
    elif len(set(names)) < len(names) or not request.for_training:
        votes = Counter(len(timed.table) > 1 for timed in tables)
    else:  # a label's only file may as well list its exposures
        votes = Counter(len(t.table) > 1 and (bool(t.clock) or _is_time_series(t, request) or None) for t in tables)
    if votes[None] <= max(votes[True], votes[False]):
        return votes[True] >= votes[False]
    rows, runs = [], []
    for timed, name in zip(tables, names, strict=True):
        labels = np.full(len(timed.table), name) if name else timed.labels
        rows += labels.tolist()
        runs += labels[timed.starts].tolist()

    def outcome(labels: list[str]) -> str:
        return f"{len(labels)} exposures" + (f"; {describe_labels(labels)}" if any(labels) else "")

    raise AmbiguousData(
        f"{tables[0].table.source} has no clock, and a row could be a whole exposure or one sample of a recording.",
        [Choice(outcome(rows), {"rows": "exposure"}), Choice(outcome(runs), {"rows": "sample"})],
    )


def _is_time_series(timed: TimedTable, request: Request) -> bool | None:
    """Whether the rows are samples, by a regular clock, else the trained model, else smoothness. None in doubt."""
    meta, starts = timed.meta, timed.starts
    if starts.mean() > 1 / _SHORTEST_RUN and (meta.label is not None or meta.group is not None or len(starts) == 1):
        return False
    if timed.clock:
        steps = np.diff(timed.clock.seconds[:_ROWS_JUDGED])
        steps = steps[steps > 0]
        if len(steps) and (np.abs(steps / np.median(steps) - 1) < _JITTER).mean() > _EVEN_STEPS:
            return True
    elif timed.rate_hz:
        return True
    if request.tabular is not None:
        return not request.tabular
    if any(channel.sensor for channel in timed.channels) or len(timed.channels) > _MOST_RAW_CHANNELS:
        return False
    readings = timed.readings[:_ROWS_JUDGED, [channel.role == "gas" for channel in timed.channels]]
    smoothness, long_runs = _smoothness(readings, starts[:_ROWS_JUDGED]), starts.mean() <= 1 / _LONG_RUN
    if long_runs and _is_steady(readings, starts[:_ROWS_JUDGED]):
        return True
    if smoothness < _ROUGH or (meta.label is None and not request.targets):
        return smoothness >= _ROUGH
    labels = timed.labels[starts]
    recurring = len(set(labels)) < len(labels)
    return True if smoothness > _SMOOTH and (long_runs or recurring or timed.clock) else None


def _is_steady(readings: Floats, starts: Bools) -> bool:
    steps, sizes = (np.nansum(np.abs(rows)[~starts[1:]], axis=0) for rows in (np.diff(readings, axis=0), readings[1:]))
    return bool((steps < _STEADY * sizes).mean() > 0.5)


def _smoothness(readings: Floats, starts: Bools) -> float:
    """How smooth the runs are: 0 if neighbouring rows differ as much as distant ones, and near 1 for a trace."""
    runs = np.cumsum(starts)
    shuffled = readings[np.lexsort((np.random.default_rng(0).random(len(runs)), runs))]
    near, far = (np.nansum(np.abs(np.diff(values, axis=0))[~starts[1:]], axis=0) for values in (readings, shuffled))
    return float(np.median(1 - near[far > 0] / far[far > 0])) if (far > 0).any() else 1.0


def check_count(table: Table, exposures: int) -> None:
    if exposures > MAX_EXPOSURES:
        raise InputError(
            f"{table.source} would give {exposures:,} exposures; the limit is {MAX_EXPOSURES:,}. "
            "If it is a time series, add --rows sample, and name its label with --label-column."
        )


def row_exposures(timed: TimedTable, request: Request) -> list[Exposure]:
    """Make an exposure of each row of a table of features, in the order of the file."""
    table, meta, groups = timed.table, timed.meta, timed.groups()
    check_count(table, len(table))
    request.note("Each row was taken as one exposure, with ready-made features")
    if meta.group is None and meta.exposure is not None:
        ids = table.text_array(meta.exposure)
        if 1 < len(set(ids)) < len(ids) and timed.days is None:
            request.note(f"Rows with the same {table.names[meta.exposure]!r} are held out together")
            groups = ids
    order = slice(None) if timed.file_rows is None else np.argsort(timed.file_rows)
    readings = np.ascontiguousarray(timed.readings[order])[:, None]
    columns = (timed.labels, groups, timed.concentrations(), timed.unix_s())
    exposures = []
    for row, (label, group, ppm, unix_s) in enumerate(zip(*(own[order].tolist() for own in columns), strict=True)):
        epoch_s = unix_s if unix_s == unix_s else None
        recording = Recording(f"{table.source}#{row + 1}", AT_ONCE, readings[row], epoch_s=epoch_s)
        exposures.append(Exposure(recording, label or None, group or None, None, None, ppm if ppm >= 0 else None))
    return exposures
