"""Cutting recordings into exposures, at given marks or at onsets that are found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.data.channels import Channel
from calibration.data.exposures import Dataset, Exposure, Recording
from calibration.data.levels import Levels
from calibration.features.onset_fit import find_exposures
from calibration.features.recipes import choose_inputs
from enose.io.manifest import Entry
from enose.io.request import Request

_PROBES = 12
"""So many recordings are tried before all are."""
_RESPONDING = 0.5
"""The share of the recordings that must show a response for any to get an onset."""


def cut(recording: Recording, marks: Sequence[Entry]) -> list[Exposure]:
    """An exposure for each mark, in order of time.

    Of the clean air between two, the first half is the recovery of one and the second the baseline of the next.
    """
    time_s = recording.time_s
    if len(marks) <= 1:
        return [Exposure(recording, m.label, m.group, m.onset_s, m.end_s, m.concentration_ppm) for m in marks]
    marks = sorted(marks, key=lambda mark: -np.inf if mark.onset_s is None else mark.onset_s)
    onsets = [time_s[0] if mark.onset_s is None else mark.onset_s for mark in marks]
    exposures, start_s = [], -np.inf
    for mark, onset_s, next_s in zip(marks, onsets, [*onsets[1:], np.inf], strict=True):
        # With no end, all that is known is that the gas was gone some time before the next onset.
        end_s = mark.end_s if mark.end_s is not None or next_s in (np.inf, onset_s) else (onset_s + next_s) / 2
        last_s = np.inf if end_s is None else end_s
        stop_s = max(last_s, (last_s + next_s) / 2)
        first = min(int(time_s.searchsorted(start_s, side="right")), int(time_s.searchsorted(onset_s)), len(time_s) - 1)
        rows = slice(first, max(int(time_s.searchsorted(stop_s, side="right")), first + 1))
        source = f"{recording.source}@{onset_s:.10g}s"
        part = Recording(source, time_s[rows], recording.readings[rows], recording.origin, recording.epoch_s)
        exposures.append(Exposure(part, mark.label, mark.group, mark.onset_s, end_s, mark.concentration_ppm))
        start_s = max(start_s, stop_s)
    return exposures


def with_values(dataset: Dataset, name: str, values: Sequence[float]) -> Dataset:
    """The data set with one more channel, which is no sensor and holds one value for each exposure."""
    exposures = []
    for exposure, value in zip(dataset.exposures, values, strict=True):
        readings = np.pad(exposure.recording.readings, ((0, 0), (0, 1)), constant_values=value)
        exposures.append(replace(exposure, recording=replace(exposure.recording, readings=readings)))
    return replace(dataset, channels=(*dataset.channels, Channel(name=name, role="ignore")), exposures=tuple(exposures))


def mark_onsets(dataset: Dataset, request: Request) -> Dataset:
    """Find onset and end where none is marked.

    Either all such recordings get an onset or none does: features that start at the onset for some labels and at the
    first sample for others would tell the labels apart by that alone.
    """
    unmarked = [e for e in dataset.exposures if e.onset_s is None and e.end_s is None]
    if dataset.tabular or not unmarked:
        return dataset
    levels = Levels(choose_inputs(dataset), dataset.channels)
    spans: dict[Exposure, list[tuple[float, float | None]]] = {}
    probes = [unmarked[i] for i in np.random.default_rng(0).permutation(len(unmarked))[:_PROBES]]
    for tried in (probes, unmarked):
        for done, exposure in enumerate(tried):
            request.progress("Finding onsets", done, len(tried))
            if exposure not in spans:
                spans[exposure] = find_exposures(exposure.recording.time_s, levels(exposure.recording.readings))
        needed = _RESPONDING / 2 if len(spans) < len(unmarked) else _RESPONDING  # a sample may be unlucky
        if sum(map(bool, spans.values())) < needed * len(spans):
            return dataset
    delay_s = float(np.median([found[0][0] - e.start_s for e, found in spans.items() if found]))
    lengths_s = [end_s - onset_s for found in spans.values() for onset_s, end_s in found if end_s is not None]
    length_s = float(np.median(lengths_s)) if lengths_s else None
    request.note(
        f"Onsets were not marked; the detector found {sum(map(len, spans.values()))}, the first typically "
        f"{delay_s:.3g} s into a recording"
        + (f", lasting {length_s:.3g} s" if length_s else "")
        + ". A manifest.csv can set them"
    )
    exposures = []
    for exposure in dataset.exposures:
        found = spans.get(exposure)
        if found == []:
            request.note("Where no response was found, the typical onset was used", exposure.source)
            onset_s = exposure.start_s + delay_s
            found = [(onset_s, onset_s + length_s if length_s else None)]
        exposures += _cut_again(exposure, found, request) if found else [exposure]
    regrouped = all(e.group is None for e in dataset.exposures) and len(exposures) > len(dataset.exposures)
    if regrouped:
        exposures = [replace(e, group=e.group or e.source) for e in exposures]
    return replace(dataset, exposures=tuple(exposures), group_name="recording" if regrouped else dataset.group_name)


def _cut_again(exposure: Exposure, spans: Sequence[tuple[float, float | None]], request: Request) -> list[Exposure]:
    group = exposure.group
    if len(spans) > 1:
        request.note("Exposures that were found in one recording are held out together", exposure.source)
        group = group or exposure.source
    marks = [Entry(exposure.source, exposure.label, group, *span, exposure.concentration_ppm) for span in spans]
    return cut(exposure.recording, marks)
