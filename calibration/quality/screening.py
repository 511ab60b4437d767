"""Screening: which channels and exposures are fit for use, and why the others are not."""

import math
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from calibration.arrays import Bools, Ints
from calibration.data.exposures import Dataset, Rejection
from calibration.data.labels import label_medians
from calibration.errors import InputError
from calibration.quality.faults import MIN_FLAT_SAMPLES, Fault, FaultTable, Kind, tabulate_faults, timing_fault
from calibration.wording import counted, listed

MAX_BAD_SHARE = 0.1
"""A gas channel that is bad in more of the exposures than this is dropped, and they stay."""
MAX_BAD_CLIMATE_SHARE = 0.5
MAX_LOST_SHARE = 0.25
"""The share of the exposures that the faults of all channels together may cost, before channels are dropped."""
MIN_LENGTH_SHARE = 0.1
"""An exposure shorter than this share of its label's median length is dropped."""
PATCHY_SHARE = 0.1
"""A channel that lacks more of an exposure's samples than this has more than the odd lapse."""

_VERBS = {"overflow": "overflows", "railed": "is at a rail or out of range", "frozen": "is stuck at one value"}


class ScreenedOut(Rejection, frozen=True):
    """A rejection by screening, with the kind of fault behind it."""

    cause: Kind


def screen(dataset: Dataset) -> Dataset:
    """Leave out the channels and exposures that cannot be used. Screening the result again changes nothing.

    Every gas channel that stays has valid readings near the start of every exposure that stays, and no exposure is a
    copy of another.

    Args:
        dataset: Exposures as read, labelled or not.

    Returns:
        The usable part. A bad channel gets the role `ignore`, and `rejected` gives the reason for each omission.

    Raises:
        InputError: No gas channel or no exposure is left.
    """
    dataset = drop_unusable(dataset)
    if dataset.gas_channels and dataset.exposures:
        return dataset
    kind, noun = ("exposure", "exposure") if dataset.gas_channels else ("channel", "gas channel")
    why = listed((f"{r.name} ({r.reason})" for r in dataset.rejected if r.kind == kind), 3)
    raise InputError(
        f"no {noun} can be used{': ' if why else ''}{why}. Run `enose inspect` on the data, and check the wiring, "
        "and the roles, units and circuit in device.toml."
    )


def drop_unusable(dataset: Dataset) -> Dataset:
    """Screen a data set as `screen` does, but return it even if no gas channel or no exposure is left."""
    # Each rule weighs an exposure against the rest, so what remains is judged again until all of it passes.
    while dataset.gas_channels and dataset.exposures:
        exposures, length_s = ({}, math.inf) if dataset.tabular else _badly_timed(dataset)
        if not exposures:
            table = tabulate_faults(dataset, length_s)
            channels, exposures = _choose_drops(dataset, table)
            if channels:
                out = (ScreenedOut("channel", table.check.names[i], f.reason, f.kind) for i, f in channels.items())
                dataset = dataset.without_channels(table.check.names[i] for i in channels)
                dataset = replace(dataset, rejected=(*dataset.rejected, *out))
                continue
            if not (exposures := exposures or _duplicates(dataset, table)):
                return _with_note_of_losses(dataset, table)
        out = (ScreenedOut("exposure", dataset.exposures[i].source, f.reason, f.kind) for i, f in exposures.items())
        kept = dataset.take(i for i in range(len(dataset.exposures)) if i not in exposures)
        dataset = replace(kept, rejected=(*dataset.rejected, *out))
    return dataset


def _badly_timed(dataset: Dataset) -> tuple[dict[int, Fault], float]:
    """Exposures that lack the samples for a response, and the median length of an exposure."""
    lengths_s = np.array([exposure.duration_s for exposure in dataset.exposures])
    length_s = float(np.median(lengths_s))
    labels = np.unique(dataset.encode_labels()[1], return_inverse=True)[1]
    usual_s = label_medians(lengths_s, labels)
    faults = {}
    for row, exposure in enumerate(dataset.exposures):
        if fault := timing_fault(exposure, length_s):
            faults[row] = fault
        elif exposure.recording.time_s[0] == exposure.recording.time_s[-1]:
            faults[row] = Fault(None, "short", "has samples of only one moment")
        elif lengths_s[row] < MIN_LENGTH_SHARE * (usual := usual_s[labels[row]]):
            faults[row] = Fault(None, "short", f"lasts {lengths_s[row]:.4g} s, against a usual {usual:.4g} s")
    return faults, length_s


def _choose_drops(dataset: Dataset, table: FaultTable) -> tuple[dict[int, Fault], dict[int, Fault]]:
    """Choose the channels to drop or, if there are none, the exposures."""
    bad, gas = table.bad, table.check.gas
    if channels := _dead_channels(table, bad):
        return channels, {}
    # Where every sensor fails at once, the fault is the exposure's, and must not count against any channel.
    spoilt = bad[:, gas].all(axis=1)
    if not spoilt.any():
        channels = _unreliable_channels(dataset, table, bad)
        if sum(gas[i] for i in channels) == gas.sum() and not _all_leak(dataset, table, bad):
            channels = {i: fault for i, fault in channels.items() if not gas[i]}
        if channels:
            return dict(sorted(channels.items())), {}
        spoilt = bad[:, gas].any(axis=1)
    exposures = {}
    for row in np.flatnonzero(spoilt).tolist():
        faults = [table.faults[row, i] for i in np.flatnonzero(bad[row] & gas).tolist()]
        exposures[row] = Fault(None, faults[0].kind, listed(faults, 2))
    return {}, exposures


def _all_leak(dataset: Dataset, table: FaultTable, bad: Bools) -> bool:
    """Whether every gas channel has large losses that follow the label, in exposures that would otherwise stay."""
    labels, patchy = dataset.encode_labels()[1], (table.lost > PATCHY_SHARE) & ~bad
    return all(affected_labels(patchy[:, i], labels) for i in np.flatnonzero(table.check.gas))


def _dead_channels(table: FaultTable, bad: Bools) -> dict[int, Fault]:
    """The channels that are always bad or never change."""
    low, high = np.fmin.reduce(table.low), np.fmax.reduce(table.high)
    faults = {i: _channel_fault(table, bad, i) for i in np.flatnonzero(bad.all(axis=0)).tolist()}
    if len(bad) >= MIN_FLAT_SAMPLES or table.flat.any():
        for i in np.flatnonzero(low == high).tolist():
            faults.setdefault(i, Fault(None, "flat", f"is flat: every valid reading is {low[i]:.10g}"))
    for i in np.flatnonzero(table.check.gas & (table.flat | bad).all(axis=0)).tolist():
        faults.setdefault(i, Fault(None, "flat", "is flat: it never changes within an exposure"))
    return dict(sorted(faults.items()))


def _unreliable_channels(dataset: Dataset, table: FaultTable, bad: Bools) -> dict[int, Fault]:
    """The channels that are bad too often, or whose losses follow the label."""
    names, labels = dataset.encode_labels()
    faults = {}
    # Even one lost sample leaves a trace in the features, and so does losing more under one label than under another.
    extents = [bad | (table.lost > share) for share in (PATCHY_SHARE, 0.0, np.median(table.lost, axis=0))]
    for i in np.flatnonzero(extents[1].any(axis=0)).tolist():
        count = bad[:, i].sum()
        patchy = next((extent for extent in extents if affected_labels(extent[:, i], labels)), bad)
        if marked := affected_labels(patchy[:, i], labels):
            fault = _channel_fault(table, patchy, i)
            reason = f"{fault.reason}, and that follows the label ({listed((names[k] for k in marked), 3)})"
            faults[i] = replace(fault, reason=reason)
        elif count > max((MAX_BAD_SHARE if table.check.gas[i] else MAX_BAD_CLIMATE_SHARE) * len(bad), 1):
            faults[i] = _channel_fault(table, bad, i)
    # Faults that are rare in each channel can still, between them, take most exposures of a wide array.
    left = table.check.gas & ~np.isin(np.arange(len(table.check.gas)), list(faults))
    faults_per_row = bad[:, left].sum(axis=1)
    for i in np.argsort(-(bad.sum(axis=0) * left), kind="stable")[: left.sum() // 2].tolist():
        if np.count_nonzero(faults_per_row) <= max(MAX_LOST_SHARE * len(bad), 1):
            break
        faults[i] = _channel_fault(table, bad, i)
        faults_per_row -= bad[:, i]
    return faults


def affected_labels(affected: Bools, labels: Ints) -> list[int]:
    """The labels of which half or more are affected, at twice the rate of the others and beyond chance."""
    affected, labels = affected[labels >= 0], labels[labels >= 0]
    sizes, hits = np.bincount(labels), np.bincount(labels, affected)
    marked = (hits >= 2) & (hits >= sizes / 2) & (hits * len(labels) > hits.sum() * sizes)
    if not marked.any() or hits[marked].sum() / sizes[marked].sum() < 2 * hits[~marked].sum() / sizes[~marked].sum():
        return []
    # Pearson's chi-squared of label against being affected, three standard deviations above its mean.
    rate, freedom = affected.mean(), len(sizes) - 1
    chi_squared = ((hits - rate * sizes) ** 2 / (sizes * rate * (1 - rate))).sum()
    return np.flatnonzero(marked).tolist() if chi_squared > freedom + 3 * math.sqrt(2 * freedom) else []


def _channel_fault(table: FaultTable, affected: Bools, i: int) -> Fault:
    """One fault for all that is wrong with a channel in the affected exposures."""
    faults = [table.faults.get((row, i)) for row in np.flatnonzero(affected[:, i]).tolist()]
    kinds: list[Kind] = [kind for kind, _ in Counter(f.kind for f in faults if f).most_common()] or ["missing"]
    verbs = " or ".join(dict.fromkeys(_VERBS.get(kind, "lacks valid readings") for kind in kinds))
    return Fault(None, kinds[0], f"{verbs} in {len(faults):,} of {counted(len(affected), 'exposure')}")


def _duplicates(dataset: Dataset, table: FaultTable) -> dict[int, Fault]:
    """Find exact copies of exposures. One on each side of a split would be a test on the training data."""
    alike: defaultdict[bytes, list[int]] = defaultdict(list)
    for row, highest in enumerate(table.high[:, table.check.gas]):
        alike[highest.tobytes()].append(row)
    columns = table.check.columns[table.check.gas]
    same: defaultdict[bytes, list[int]] = defaultdict(list)
    for row in (row for rows in alike.values() if len(rows) > 1 for row in rows):
        exposure = dataset.exposures[row]
        same[exposure.recording.readings[exposure.exposed, columns].tobytes()].append(row)
    reasons: dict[int, str] = {}
    for rows in same.values():
        labels = sorted({label for row in rows if (label := dataset.exposures[row].label) is not None})
        # Two rows of a table can agree by chance, and to drop such hard cases would flatter the accuracy.
        if len(labels) > 1 and not dataset.tabular:
            reasons |= dict.fromkeys(rows, f"is a duplicate, filed under different labels ({listed(labels)})")
            continue
        first: dict[str | None, int] = {}
        for row in sorted(rows, key=lambda row: dataset.exposures[row].label is None):
            label = dataset.exposures[row].label
            if (original := first.setdefault(next(iter(first), None) if label is None else label, row)) != row:
                reasons[row] = f"is a duplicate of {dataset.exposures[original].source}"
    return {row: Fault(None, "duplicate", reasons[row]) for row in sorted(reasons)}


def _with_note_of_losses(dataset: Dataset, table: FaultTable) -> Dataset:
    shares = table.lost.mean(axis=0)
    order = np.argsort(-shares, kind="stable")
    worst = [f"{table.check.names[i]} ({100 * shares[i]:.2g}%)" for i in order if shares[i]]
    note = f"Readings that are missing, at a rail or overflowed are passed over in {listed(worst)}."
    return replace(dataset, notes=(*dataset.notes, note)) if worst and note not in dataset.notes else dataset
