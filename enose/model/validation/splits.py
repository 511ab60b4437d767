"""Cross-validation folds of whole groups."""

import numpy as np

from calibration.arrays import Floats, Ints

Split = tuple[Ints, Ints]
"""Rows to train on, and rows to test on."""

FOLDS = 5


def groups_per_class(labels: Ints, groups: Ints) -> Ints:
    span = groups.max() + 1
    return np.bincount(np.unique(labels * span + groups) // span)


def class_means(table: Floats, labels: Ints) -> Floats:
    """Return the mean row of each class, for labels 0, 1, 2, ... that all occur."""
    return np.array([table[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def fold_numbers(labels: Ints, groups: Ints, seed: int, count: int = FOLDS) -> Ints:
    """Return a fold for each exposure: whole groups, with each class spread over the folds as evenly as they allow.

    Where the groups cannot be held out, as inside one of only two, single exposures are. In a regression, every row
    takes the label 0.
    """
    if (groups_per_class(labels, groups) > 1).sum() < min(len(np.unique(labels)), 2):
        groups = np.arange(len(labels))
    names, groups = np.unique(groups, return_inverse=True)
    if len(names) <= count:
        return groups
    if len(names) == len(labels):
        numbers = np.empty(len(labels), np.int64)
        order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
        numbers[order] = np.arange(len(labels)) % count
        return numbers
    # The rule of scikit-learn's StratifiedGroupKFold, which is too slow to repeat inside every fold: each group, the
    # large ones mostly first, joins the fold that has least of its classes so far.
    shares = np.zeros((len(names), labels.max() + 1))
    np.add.at(shares, (groups, labels), 1 / np.bincount(labels)[labels])
    sizes = shares.sum(axis=1)
    filled, fold_of = np.zeros((count, shares.shape[1])), np.empty(len(names), np.int64)
    for group in np.argsort(-sizes * np.random.default_rng(seed).uniform(0.3, 1.0, len(names))):
        fold_of[group] = np.argmin(filled @ (shares[group] + 1e-3 * sizes[group]))
        filled[fold_of[group]] += shares[group]
    return fold_of[groups]


def folds(labels: Ints, groups: Ints, seed: int, count: int = FOLDS) -> list[Split]:
    numbers = fold_numbers(labels, groups, seed, count)
    return [(np.flatnonzero(numbers != k), np.flatnonzero(numbers == k)) for k in range(numbers.max() + 1)]


def calibration_folds(labels: Ints, groups: Ints, seed: int, count: int) -> list[Split]:
    """Return the folds that can test a classifier. With one exposure a class none can, and it is tested on itself."""
    splits = folds(labels, groups, seed, count)
    usable = [(a, b) for a, b in splits if len(set(labels[a])) > 1 and np.isin(labels[b], labels[a]).any()]
    return usable or [(np.arange(len(labels)),) * 2]


def thin(labels: Ints, groups: Ints, most: int, seed: int) -> Ints:
    """Return at most `most` rows, taken in turn from each class of each group, so that the small ones stay whole."""
    if len(labels) <= most:
        return np.arange(len(labels))
    cells = labels if len(np.unique(groups)) > most // 10 else labels * (groups.max() + 1) + groups
    draw = np.random.default_rng(seed).random(len(labels))
    order = np.lexsort((draw, cells))
    turn = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    return np.sort(order[np.lexsort((draw[order], turn))[:most]])
