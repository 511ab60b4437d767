"""A long time series: each run of rows with one label is an exposure, and clean air beside it is its baseline."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from calibration.arrays import Bools, Floats
from calibration.data.exposures import Exposure
from calibration.data.labels import is_air_phase
from enose.io.columns.metadata import changes_in, exposure_key
from enose.io.columns.timed_table import TimedTable
from enose.io.exposures.feature_rows import check_count
from enose.io.exposures.segmentation import cut
from enose.io.manifest import Entry
from enose.io.request import Request
from enose.io.text import fold

_PAUSE_STEPS, _PAUSE_S = 100, 3600.0
"""A gap of so many steps ends a recording if the label changes there, or if it lasts so long."""


def is_air_a_class(tables: Iterable[TimedTable], request: Request) -> bool:
    """Whether the tables hold a single smell, so that clean air must serve as the second class."""
    labels = (request.rename(label) for timed in tables for label in set(timed.labels))
    return len({fold(label) for label in labels if not is_air_phase(label)}) == 1


def run_exposures(timed: TimedTable, request: Request, air_is_a_class: bool) -> list[Exposure]:
    """Cut a table of samples into exposures."""
    table, meta = timed.table, timed.meta
    if not meta.indices and timed.days is None:
        return [Exposure(timed.recording(request))]
    labels, groups, doses = timed.labels, timed.groups(), timed.concentrations()
    breaks = _breaks(timed)
    runs = np.flatnonzero(breaks | changes_in(table, meta.label, meta.phase))
    check_count(table, len(runs))
    air = _clean_air(labels[runs], table.text_array(meta.phase)[runs], request)

    def between(first: int, stop: int, source: str) -> list[Exposure]:
        """The exposures of one continuous recording."""
        recording = timed.recording(request, slice(first, stop), source)
        inside = slice(*runs.searchsorted([first, stop]))
        starts, airy = runs[inside].tolist(), air[inside].tolist()
        spans = _spans(starts, airy, labels, stop)
        if air_is_a_class and any(airy) and not all(airy):
            bounds = pairwise([*starts, stop])
            blanks = [(a, b) for a, b in bounds if labels[a] and is_air_phase(request.rename(labels[a]))]
            # A stretch of air serves in turn as recovery, its own baseline, an exposure, and the next baseline.
            spans += [(a + (b - a) // 2, b - (b - a) // 4) for a, b in blanks if b - a >= 4]

        def mark(a: int, b: int) -> Entry:
            onset_s, end_s = recording.time_s[[a - first, b - first - 1]].tolist()
            return Entry(source, labels[a] or None, groups[a] or None, onset_s, end_s, _dose(doses[a:b]))

        exposures = cut(recording, [mark(*span) for span in spans])
        return exposures if any(airy) and not all(airy) else [replace(e, onset_s=None, end_s=None) for e in exposures]

    pieces = list(pairwise([*np.flatnonzero(breaks).tolist(), len(table)]))
    sources = [table.source] if len(pieces) == 1 else [f"{table.source}#{first + 1}" for first, _ in pieces]
    exposures = [e for piece, source in zip(pieces, sources, strict=True) for e in between(*piece, source)]
    if meta.label is not None and len(exposures) > 1:
        request.note("Each unbroken run of rows with one label was taken as one exposure")
    return exposures


def _breaks(timed: TimedTable) -> Bools:
    """The rows at which a new recording starts: another id or group, a clock that restarts, or a long pause."""
    table, meta = timed.table, timed.meta
    breaks = changes_in(table, meta.group, exposure_key(table, meta))
    if timed.clock and meta.label is not None:
        steps = np.diff(timed.clock.seconds)
        step = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
        paused = (steps > _PAUSE_STEPS * step) & (changes_in(table, meta.label)[1:] | (steps > _PAUSE_S))
        breaks[1:] |= (steps < -2 * step) | paused
    return breaks


def _clean_air(labels: np.ndarray, phases: np.ndarray, request: Request) -> Bools:
    """Which of the runs with these labels and phases are clean air."""
    if (by_phase := np.array([bool(phase) and is_air_phase(phase) for phase in phases])).any():
        request.note("Baseline and recovery were taken from the phase column")
        return by_phase
    airy = np.array([is_air_phase(request.rename(label)) for label in labels])
    if 2 * np.count_nonzero(airy[:-1] & ~airy[1:]) < np.count_nonzero(~airy):
        return labels == ""  # most smells follow another smell, so air is one more class
    if not airy.all() and (named := sorted(set(labels[airy]) - {""})):
        request.note(f"Rows labelled {', '.join(map(repr, named))} next to another label were taken as its clean air")
    return airy


def _spans(starts: list[int], air: list[bool], labels: np.ndarray, stop: int) -> list[tuple[int, int]]:
    """The rows of each exposure among one recording's runs. A recording of nothing but clean air is one, too."""
    if all(air):
        return [(starts[0], stop)]
    spans: list[tuple[int, int]] = []
    for start, end, is_air in zip(starts, [*starts[1:], stop], air, strict=True):
        if is_air:
            continue
        if spans and start - spans[-1][1] <= 1 and fold(labels[start]) == fold(labels[spans[-1][0]]):
            start = spans.pop()[0]  # another phase, or one label that was not filled in
        spans.append((start, end))
    return spans


def _dose(ppm: Floats) -> float | None:
    known = ppm[ppm >= 0]
    return float(known.max()) if len(known) else None
