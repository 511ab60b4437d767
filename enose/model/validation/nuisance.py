"""Keeps a model from learning what is there without the smell.

Each recipe is run on two probes that hold no smell: the clean air before each onset, and one made-up response that is
sampled as each exposure was. Whatever tells the labels there is a nuisance, whatever its cause.
"""

from collections.abc import Sequence

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset
from calibration.features.extraction import Recipe, step_changes
from calibration.features.recipes import ACTIVITY
from enose.model.decision.scaling import Scaler
from enose.model.decision.scorer import MANY_CLASSES, Scorer, held_out_labels
from enose.model.decision.settings import Settings
from enose.model.validation.probes import clean_air_features, sampling_features
from enose.model.validation.splits import class_means, fold_numbers, thin

MAX_EXPOSURES = 300
"""The tests use at most this many, or four of each class."""
SIGNIFICANCE = 0.005
MAX_GAIN = 0.1
"""A nuisance is harmless if it gets less than this share of the way from guessing to a perfect score."""
SAFETY_FACTOR = 2.0
"""On a probe. The variation that it is added to holds the nuisance too, which would hide it."""
MIN_AGREEMENT = 0.1
"""A plume moves the sensors together, and noise does not: 0 is independence, and 1 is perfect agreement."""
_SETTINGS = (Settings(10.0, 0.3), Settings(10.0, 4.0))


def without_nuisances(
    dataset: Dataset, labels: Ints, groups: Ints, recipes: Sequence[Recipe], tables: Sequence[Floats]
) -> tuple[list[int], float | None]:
    """Return the indices of the recipes that may be used, and the accuracy that nuisances alone could give them.

    If every plain recipe has a nuisance, those with the least stay. A table of features has nothing to probe.
    """
    if dataset.tabular:
        return list(range(len(recipes))), None
    guess, rows = majority_share(labels), thin(labels, groups, max(MAX_EXPOSURES, 4 * (int(labels.max()) + 1)), 0)
    dataset, labels, fold_of = dataset.take(rows), labels[rows], fold_numbers(labels[rows], groups[rows], 0)
    longest = max(reversed(recipes), key=lambda recipe: recipe.window_s)
    changes = step_changes(dataset, longest)
    airs = clean_air_features(dataset, labels, recipes)
    samplings = sampling_features(dataset, recipes, changes, longest.step_s)
    gains = np.array(
        [
            max(_gain(probe, table[rows], labels, fold_of, recipe.decorrelate) for probe in probes)
            for recipe, table, *probes in zip(recipes, tables, airs, samplings, strict=True)
        ]
    )
    restless = np.array([bool(set(recipe.features) & set(ACTIVITY)) for recipe in recipes])
    usable = gains < np.where(restless, 0.0, gains[~restless].min(initial=1.0)) + MAX_GAIN
    if not _moves_together(changes, labels):  # where no clean air shows the noise floor, restlessness may be just that
        usable &= ~restless | [air is not None for air in airs]
    usable |= not usable.any()
    return np.flatnonzero(usable).tolist(), guess + (1 - guess) * float(gains[usable].max())


def control_accuracy(z: Floats, labels: Ints, fold_of: Ints, weights: Floats | None = None) -> float:
    """Return the held-out accuracy of a wide or a narrow kernel, whichever is higher: a control may run high.

    `weights`, of the exposures, apply unless there are so many classes that only neighbouring ones are fitted.
    """
    if labels.max() >= MANY_CLASSES:
        scorer = Scorer(z, np.zeros(z.shape[1], np.int64), labels, [fold_of])
        return max(scorer.score(np.zeros(1, np.int64), settings).accuracy or 0.0 for settings in _SETTINGS)
    right = (held_out_labels(z, labels, fold_of, settings) == labels for settings in _SETTINGS)
    return max(float(np.average(each, weights=weights)) for each in right)


def majority_share(labels: Ints) -> float:
    """Return the accuracy of always naming the commonest class."""
    return float(np.bincount(labels).max() / len(labels))


def _gain(probe: Floats | None, table: Floats, labels: Ints, fold_of: Ints, decorrelate: bool) -> float:
    """The share of the way from guessing to a perfect score that a probe's features could take a model.

    A difference counts only as far as it would show among real responses. So the probe is added to the within-class
    variation of the real `table`, shuffled so that it holds no trace of the labels.
    """
    if probe is None:
        return 0.0
    spreads = np.abs(probe - np.median(probe, axis=0))
    chances = np.minimum(anova(probe, labels), anova(spreads, labels))
    if chances.min() > SIGNIFICANCE / (2 * chances.size):
        return 0.0
    mixed = SAFETY_FACTOR * probe + np.random.default_rng(0).permutation(table - class_means(table, labels)[labels])
    accuracies = []
    # Among many inputs, a search would find the one that leaks, so the likeliest is also tried alone.
    for part in (mixed, mixed[:, [chances.min(axis=1).argmin()]]):
        x, owners = part.reshape(len(part), -1), np.arange(part.shape[1]).repeat(part.shape[2])
        accuracies.append(control_accuracy(Scaler.fit(x, owners if decorrelate else None)(x), labels, fold_of))
    guess = majority_share(labels)
    return max(max(accuracies) - guess, 0.0) / (1 - guess)


def anova(table: Floats, labels: Ints) -> Floats:
    """Return the p-value of the F test that a feature has one mean in all classes, for each feature."""
    from scipy.special import betainc

    total, within = table.var(axis=0), (table - class_means(table, labels)[labels]).var(axis=0)
    unexplained = np.where(total > 1e-14, np.minimum(within / np.maximum(total, 1e-14), 1.0), 1.0)
    return betainc((len(labels) - labels.max() - 1) / 2, labels.max() / 2, unexplained)


def _moves_together(changes: Floats, labels: Ints) -> bool:
    """Whether the sensors fluctuate together in any class, going by the signs of their third differences.

    Those are taken in the later half of the window, where a smooth response leaves next to nothing of them.
    """
    signs = np.nan_to_num(np.sign(np.diff(changes[:, changes.shape[1] // 2 :], 3, axis=1)))
    moving = np.abs(signs).sum(axis=2)
    agreeing = np.bincount(labels, (signs.sum(axis=2) ** 2 - moving).sum(axis=1))
    pairs = np.bincount(labels, (moving**2 - moving).sum(axis=1))
    return signs.shape[2] == 1 or bool(np.any(agreeing > MIN_AGREEMENT * pairs + 3 * np.sqrt(2 * pairs)))
