"""Label leakage: a column, such as a lab result, that gives away the label by itself."""

import shlex
from collections.abc import Iterator

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset
from calibration.data.labels import encode
from calibration.diagnosis.finding import Finding

MIN_EXPOSURES = 12
MIN_ACCURACY = 0.9
MAX_SHARE = 0.25
"""Where more of the gas channels than this tell the label, the task is simply easy."""
SAMPLED_EXPOSURES = 2000


def giveaway_findings(dataset: Dataset, unused: frozenset[str] = frozenset()) -> Iterator[Finding]:
    """Find leakage in the gas channels of a screened data set, and in the columns named in `unused`.

    A channel that is described as a sensor, by its part or its unit, is believed.
    """
    rows = [row for row, exposure in enumerate(dataset.exposures) if exposure.label is not None]
    # Shuffled, so that among equal values a neighbour in the file does not count as a neighbour in value.
    exposures = [dataset.exposures[row] for row in np.random.default_rng(0).permutation(rows)[:SAMPLED_EXPOSURES]]
    names, labels = encode(exposure.label for exposure in exposures)
    doubtful = {c.name for c in dataset.gas_channels if not (c.part or c.sensor or c.gives_resistance)}
    if len(names) < 2 or len(labels) < MIN_EXPOSURES or not doubtful | unused:
        return
    middles = np.array([e.recording.readings[(e.exposed.start + e.exposed.stop) // 2] for e in exposures])
    accuracies = np.array([_accuracy_alone(values, labels) for values in middles.T])
    of_gas = np.sort(accuracies[dataset.columns("gas")])
    if np.count_nonzero(of_gas >= MIN_ACCURACY) > max(MAX_SHARE * len(of_gas), 1):
        return
    typical = float(of_gas[(len(of_gas) - 1) // 2])
    for channel, values, accuracy in zip(dataset.channels, middles.T, accuracies, strict=True):
        if accuracy < MIN_ACCURACY or 1 - accuracy >= (1 - typical) / 4:
            continue
        text = (
            f"{channel.name} all but gives away the label: one reading of it tells {accuracy:.0%} of the exposures "
            f"apart, against {typical:.0%} for a typical sensor."
        )
        if channel.name in doubtful:
            advice = f"If it is not a gas sensor, leave it out with --ignore {shlex.quote(channel.name)}."
            yield Finding("giveaway", text, advice)
        # A column with one value for each label is the label column itself.
        elif channel.name in unused and len(np.unique(values)) > len(names):
            yield Finding("giveaway", text, "It is not used as a sensor here; keep it out of any other analysis too.")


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
