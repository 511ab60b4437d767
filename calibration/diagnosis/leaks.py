"""Label leakage: what gives away the label with no smell, and makes any accuracy an upper bound."""

import math
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.channels import VOLTS_PER_UNIT
from calibration.data.exposures import Dataset, Exposure
from calibration.data.labels import encode, is_clean_air
from calibration.diagnosis.finding import Finding
from calibration.quality.screening import affected_labels
from calibration.wording import listed

MIN_EXPOSURES = 12
MIN_ACCURACY = 0.9
MAX_SHARE = 0.25
"""Where more of the gas channels than this tell the label, the task is simply easy."""
SAMPLED_EXPOSURES = 2000
MAX_AIR_SPREAD = 0.75
"""A sensor's readings differ less in clean air than in the smells: by at most this share. A lab result's do not."""
MIN_BLOCK, MAX_CHANCE = 3, 0.05
"""Blocks of one label count from this many exposures, and if shuffling would give them less often than this."""


def find_leaks(dataset: Dataset) -> Iterator[tuple[str, str]]:
    """Yield each leak of a screened, labelled data set that neither groups nor controls show, with its cure."""
    yield from ((finding.text.rstrip("."), finding.advice) for finding in giveaway_findings(dataset))
    names, smells = encode(None if is_clean_air(e.label) else e.label for e in dataset.exposures)  # air has no onset
    unmarked = np.array([not exposure.clean_air.stop for exposure in dataset.exposures])
    if unmarked.any() and (affected := affected_labels(unmarked, smells)):
        text = f"the exposures of {listed(names[k] for k in affected)} have no onset, unlike the others"
        yield text, "Give every exposure its onset_s in manifest.csv."
    if blocks := _blocks_of_every_group(dataset):
        text = f"every {dataset.group_name} has the order {listed(blocks)}, so drift within it can pass for smell"
        yield text, "Record the labels in shuffled order."


def clock_order(dataset: Dataset) -> Ints | None:
    """The order in which the exposures were recorded. None if their times overlap, as those of separate clocks do."""
    starts_s, lengths_s = np.array([(e.unix_s or e.start_s, e.duration_s) for e in dataset.exposures]).T
    order = np.argsort(starts_s, kind="stable")
    return order if (np.diff(starts_s[order]) > lengths_s[order[:-1]]).all() else None


def sniff_starts(dataset: Dataset) -> list[int]:
    """Return the rows that begin a sniff, of exposures in order of time. The rest are its later scans or windows."""

    def continues(before: Exposure, after: Exposure) -> bool:
        if (after.recording.origin, after.label) != (before.recording.origin, before.label):
            return False
        apart_s = (after.unix_s or after.start_s) - (before.unix_s or before.start_s)
        return dataset.tabular or 0 < apart_s < 1.5 * before.duration_s

    return [0, *(row for row, pair in enumerate(pairwise(dataset.exposures), 1) if not continues(*pair))]


def _blocks_of_every_group(dataset: Dataset) -> tuple[str | None, ...]:
    """The labels in order, if the clock shows that each group has them in that order, one block of each."""
    if (order := clock_order(dataset)) is None:
        return ()
    by_group: defaultdict[str | None, list[str | None]] = defaultdict(list)
    ordered = dataset.take(order)
    for exposure in ordered.take(sniff_starts(ordered)).exposures:
        by_group[exposure.group].append(exposure.label)
    blocks, *others = {tuple(label for label, _ in groupby(own)) for own in by_group.values()}
    long = len(dataset.exposures) >= MIN_BLOCK * len(by_group) * len(blocks)
    if others or not long or len(by_group) < 2 or len(set(blocks)) < len(blocks):
        return ()
    log_orders = sum(
        math.lgamma(len(own) + 1) - sum(math.lgamma(count + 1) for count in Counter(own).values())
        for own in by_group.values()
    )
    return blocks if math.lgamma(len(blocks) + 1) - log_orders < math.log(MAX_CHANCE) else ()


def giveaway_findings(dataset: Dataset, unused: frozenset[str] = frozenset()) -> Iterator[Finding]:
    """Find a gas channel or an `unused` column, such as a lab result, that tells the label by itself.

    A selective sensor does that too. So a channel is believed if it has a part or an electrical unit, is numbered
    like others, or responds as a sensor does.
    """
    rows = [row for row, exposure in enumerate(dataset.exposures) if exposure.label is not None]
    # Shuffled, so that among equal values a neighbour in the file does not count as a neighbour in value.
    exposures = [dataset.exposures[row] for row in np.random.default_rng(0).permutation(rows)[:SAMPLED_EXPOSURES]]
    names, labels = encode(exposure.label for exposure in exposures)
    stems = {channel.name: re.sub(r"\d+", "0", channel.name) for channel in dataset.gas_channels}
    alike = Counter(stems.values())
    undescribed = (c for c in dataset.gas_channels if not (c.part or c.sensor or c.gives_resistance))
    doubtful = {c.name for c in undescribed if c.unit not in VOLTS_PER_UNIT and alike[stems[c.name]] == 1}
    if len(names) < 2 or len(labels) < MIN_EXPOSURES or not doubtful | unused:
        return
    middles = np.array([e.recording.readings[(e.exposed.start + e.exposed.stop) // 2] for e in exposures])
    accuracies = np.array([_accuracy_alone(values, labels) for values in middles.T])
    of_gas = np.sort(accuracies[dataset.columns("gas")])
    if np.count_nonzero(of_gas >= MIN_ACCURACY) > max(MAX_SHARE * len(of_gas), 1):
        return
    typical = float(of_gas[(len(of_gas) - 1) // 2])
    for column, (channel, values, accuracy) in enumerate(zip(dataset.channels, middles.T, accuracies, strict=True)):
        if accuracy < MIN_ACCURACY or 1 - accuracy >= (1 - typical) / 4:
            continue
        text = (
            f"{channel.name} all but gives away the label: one reading of it tells {accuracy:.0%} of the exposures "
            f"apart, against {typical:.0%} for a typical sensor."
        )
        if channel.name in doubtful and not _responds(exposures, column, values):
            option = f"--ignore {shlex.quote(channel.name)}"
            advice = f"If it is not a gas sensor, leave it out with {option}; if it is, name its part in device.toml."
            yield Finding("giveaway", text, advice)
        # A column with one value for each label is the label column itself.
        elif channel.name in unused and len(np.unique(values)) > len(names):
            yield Finding("giveaway", text, "It is not used as a sensor here; keep it out of any other analysis too.")


def _responds(exposures: Sequence[Exposure], column: int, exposed: Floats) -> bool:
    """Whether a column tells the label only once the smell is there, and gets there gradually, unlike a set point."""
    air = np.array([e.recording.readings[e.clean_air.stop // 2, column] for e in exposures if e.clean_air.stop])
    if 2 * np.isfinite(air).sum() < len(exposures) or np.nanstd(air) > MAX_AIR_SPREAD * np.nanstd(exposed):
        return False
    return any(len(np.unique(exposure.recording.readings[:, column])) > 3 for exposure in exposures)


def _accuracy_alone(values: Floats, labels: Ints) -> float:
    """Balanced accuracy of giving each exposure the label of the one nearest in value."""
    known = np.isfinite(values)
    if known.sum() < MIN_EXPOSURES:
        return 0.0
    order = np.argsort(values[known], kind="stable")
    values, labels = values[known][order], labels[known][order]
    gaps = np.concatenate([[np.inf], np.diff(values), [np.inf]])
    nearest = np.arange(len(values)) + np.where(gaps[:-1] <= gaps[1:], -1, 1)
    sizes, hits = np.bincount(labels), np.bincount(labels, labels[nearest] == labels)
    return float(np.mean(hits[sizes > 1] / sizes[sizes > 1])) if (sizes > 1).sum() > 1 else 0.0
