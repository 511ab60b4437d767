"""The experiment: class balance, and labels that go with the group, the order or the air before the gas."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import DAY_S, Dataset
from calibration.data.labels import by_label, encode
from calibration.diagnosis.finding import Finding
from calibration.diagnosis.leaks import clock_order, sniff_starts
from calibration.quality.faults import extremes
from calibration.response.responses import Responses
from calibration.wording import counted, listed, plural

MIN_EXPOSURES = 5
MAX_IMBALANCE = 3.0
MAX_EXPLAINED_SHARE = 0.3
"""Of the variance of something measured before the gas, by the label."""
MAX_P_VALUE = 0.002
MERE_FILES = ("file", "recording", "run")
"""Groups that say how the data was stored, and not when or from what it was taken."""

_SHUFFLE = "Record every label in each session, in shuffled order, as `enose record --label` does."


def check_design(dataset: Dataset, responses: Responses) -> Iterator[Finding]:
    """Find what in the design of the experiment could pass for smell, or leaves too little to learn from."""
    names, labels = responses.gases, responses.labels
    if not names:
        advice = "To classify, list the files in a manifest.csv, give each label a folder, or pass --label-column."
        yield Finding("unlabelled", "No exposure has a label.", advice)
        return
    if unlabelled := [exposure.source for exposure in dataset.exposures if exposure.label is None]:
        text = f"{counted(len(unlabelled), 'exposure')} without a label: {listed(unlabelled, 2)}."
        yield Finding("unlabelled", text, "Label them, or selection and training will pass over them.")
    if len(names) == 1:
        advice = "A classifier needs a second, such as clean air."
        yield Finding("one-class", f"The only label is {names[0]!r}.", advice)
        return
    known = np.flatnonzero(labels >= 0)
    dataset, labels = dataset.take(known), labels[known]
    yield from _balance(names, labels)
    yield from _groups(dataset, names, labels)
    yield from _order(dataset, labels)
    if not dataset.tabular:
        yield from _before_the_gas(dataset, responses.sensors, responses.baseline[known], labels)


def of_one_day(dataset: Dataset) -> bool:
    """Whether all exposures are known to have the same date."""
    days = {None if e.unix_s is None else e.unix_s // DAY_S for e in dataset.exposures}
    return len(days) == 1 and None not in days


def _balance(names: tuple[str, ...], labels: Ints) -> Iterator[Finding]:
    sizes = np.bincount(labels)
    if few := [f"{names[label]} ({sizes[label]})" for label in np.flatnonzero(sizes < MIN_EXPOSURES)]:
        advice = f"Record at least {MIN_EXPOSURES} of each, and 10 or more for an accuracy that means much."
        yield Finding("few-exposures", f"Few exposures of {listed(few)}.", advice)
    if sizes.max() > MAX_IMBALANCE * sizes.min():
        common, rare = names[sizes.argmax()], names[sizes.argmin()]
        text = f"Label {common!r} has {sizes.max():,} exposures, and {rare!r} only {sizes.min():,}."
        yield Finding("imbalance", text, "Judge models by balanced accuracy, and record more of the rare labels.")


def _groups(dataset: Dataset, names: tuple[str, ...], labels: Ints) -> Iterator[Finding]:
    group_names, groups = encode(exposure.group for exposure in dataset.exposures)
    noun = dataset.group_name
    if len(group_names) < 2 or dataset.stretches:
        whole, part = ("recording", "stretches of it") if dataset.stretches else (noun, "exposure")
        if group_names or of_one_day(dataset):
            text, advice = f"All exposures are of one {whole if group_names else 'day'}", ""
        else:
            text = "No groups could be held out whole"
            advice = " Name the day or sample in manifest.csv's group column, or with --group-column."
        yield Finding(
            "no-groups",
            f"{text}, so accuracy can only be held out by {part}, which is usually too hopeful.",
            f"Record every label on three or more days.{advice}",
        )
    elif noun in MERE_FILES and of_one_day(dataset):
        text = f"All exposures are of one day, so accuracy held out by {noun} is usually too hopeful."
        yield Finding("no-groups", text, "Record every label on three or more days.")
    if len(group_names) < 2:
        return
    pairs = np.unique(np.column_stack([labels, groups])[groups >= 0], axis=0)
    if confined := [names[label] for label in np.flatnonzero(np.bincount(pairs[:, 0]) == 1)]:
        yield Finding(
            "label-in-one-group",
            f"Seen in only one {noun}: {listed(confined)}. Held out, such a label has nothing to be learnt from.",
            f"Record each label in three or more {plural(noun)}.",
        )
    pure = np.bincount(pairs[:, 1]) == 1
    shared = np.bincount(groups[groups >= 0]) > 1
    if shared.any() and pure[shared].mean() > 0.8:
        yield Finding(
            "label-follows-group",
            f"{pure.sum():,} of {counted(len(pure), noun)} hold a single label, so whatever else sets one {noun} apart "
            "from another can pass for smell.",
            "That is as it should be if each is one sample. If each is a session, mix the labels in it.",
        )


def _recorded_order(dataset: Dataset) -> Ints | None:
    """The order of the clock, if it is known; else as listed, unless that is just how the exposures are filed."""
    if (order := clock_order(dataset)) is not None:
        return order
    changes = sum(a.label != b.label for a, b in pairwise(dataset.exposures))
    in_path = all(str(exposure.label).casefold() in exposure.source.casefold() for exposure in dataset.exposures)
    filed = in_path and changes < len({exposure.label for exposure in dataset.exposures})
    return None if filed else np.arange(len(dataset.exposures))


def _order(dataset: Dataset, labels: Ints) -> Iterator[Finding]:
    if (order := _recorded_order(dataset)) is None:
        return
    labels = labels[order]
    changes = int(np.count_nonzero(np.diff(labels)))
    if changes > labels.max():  # where labels take turns, the scans of one sniff are no block
        labels = labels[sniff_starts(dataset.take(order))]
    sizes = np.bincount(labels)
    expected = len(labels) - (sizes @ sizes) / len(labels)
    spread = math.sqrt(max(expected * (1 - expected / len(labels)), 0.0))
    if changes < min(expected / 2, expected - 2.5 * spread):
        yield Finding(
            "label-follows-order",
            f"The labels come in blocks: {counted(changes, 'change')} of label, where a shuffled order has about "
            f"{expected:,.0f}. If they were recorded in this order, drift can pass for smell.",
            _SHUFFLE,
        )
    elif len(sizes) > 2 and sizes.min() > 3 and len(np.unique(labels[:-1] * len(sizes) + labels[1:])) == len(sizes):
        text = "Each label always follows the same other label, so what is left of one gas can give away the next."
        yield Finding("fixed-order", text, _SHUFFLE)


def _before_the_gas(dataset: Dataset, sensors: tuple[str, ...], baseline: Floats, labels: Ints) -> Iterator[Finding]:
    shares = _explained_shares(baseline, labels)
    if np.mean(shares > 0) >= 0.25:
        worst = listed(f"{sensors[j]} ({shares[j]:.0%})" for j in np.argsort(-shares)[:3] if shares[j])
        what = "baseline" if any(exposure.clean_air.stop for exposure in dataset.exposures) else "first sample"
        yield Finding(
            "baseline-follows-label",
            f"The {what} already differs between labels: they explain much of its variance in {worst}. "
            "A model may learn the session, not the smell.",
            f"Compare the accuracy with the controls that `enose select` prints. {_SHUFFLE}",
        )
    columns = dataset.columns("temperature", "humidity")
    first = np.array([exposure.recording.readings[0, columns] for exposure in dataset.exposures])
    shares = _explained_shares(first, labels)
    if telling := [f"{dataset.channels[columns[i]].name} ({shares[i]:.0%})" for i in np.flatnonzero(shares)]:
        text = f"The labels were recorded in different air: they explain much of the variance of {listed(telling)}."
        yield Finding("climate-follows-label", text, f"Gas sensors feel both warmth and damp. {_SHUFFLE}")


def _explained_shares(values: Floats, labels: Ints) -> Floats:
    """Each column's adjusted R squared in a one-way analysis of variance; 0 unless large and well beyond chance."""
    known = np.isfinite(values)
    sizes = np.array([own.sum(axis=0) for own in by_label(known * 1.0, labels)])
    counts, present = sizes.sum(axis=0), np.count_nonzero(sizes, axis=0)
    with np.errstate(all="ignore"):
        centred = np.where(known, values - np.nansum(values, axis=0) / counts, 0.0)
        sums = np.array([own.sum(axis=0) for own in by_label(centred, labels)])
        unexplained = np.clip(1 - (sums**2 / np.maximum(sizes, 1)).sum(axis=0) / (centred**2).sum(axis=0), 0.0, 1.0)
        shares = 1 - unexplained * (counts - 1) / (counts - present)
    large = (shares > MAX_EXPLAINED_SHARE) & (present > 1) & (present < counts) & np.less(*extremes(values))
    if large.any():
        from scipy.special import betainc  # slow to import, and sound data does not get here

        large &= betainc((counts - present) / 2, (present - 1) / 2, unexplained) <= MAX_P_VALUE
    return np.where(large, shares, 0.0)
