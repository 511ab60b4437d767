"""The inner folds on which everything is chosen: recipe, C, gamma and sensors."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib
import numpy as np

from calibration.arrays import Floats, Ints
from enose.model.decision.scaling import Scaler
from enose.model.decision.scorer import MANY_CLASSES, Scorer
from enose.model.validation.examples import Examples
from enose.model.validation.splits import fold_numbers, thin

A = TypeVar("A")
R = TypeVar("R")

MAX_EXPOSURES = 1500
"""Choices are made on at most this many. Scoring grows with their square, and more hardly changes a ranking."""
REPEATED_BELOW = 600
MAX_REPEATS = 6
"""Smaller sets are split several times over, so that one lucky split does not decide."""


@cache
def cores() -> int:
    """Return the number of cores that this process may use."""
    return joblib.cpu_count()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, which all outer folds share, so that the cores are full but never oversubscribed."""
    return ThreadPoolExecutor(cores(), "enose-scorer")


def in_threads(function: Callable[[A], R], items: Sequence[A]) -> list[R]:
    """Return `function(item)` for each item, computed on all cores. `function` must not call this in turn."""
    return list(_pool(os.getpid()).map(function, items) if len(items) > 1 else map(function, items))


class InnerFolds:
    """Repeated folds of some rows of the examples. Nothing outside `rows` is looked at.

    With `fold_of`, each exposure's fold, those are the only folds.
    """

    def __init__(self, examples: Examples, seed: int, rows: Ints | None = None, fold_of: Ints | None = None) -> None:
        self.examples, self.sensors = examples, np.arange(examples.owners.max() + 1)
        rows = np.arange(len(examples.labels)) if rows is None else rows
        self.rows = rows[thin(examples.labels[rows], examples.groups[rows], MAX_EXPOSURES, seed)]
        self.labels, groups, count = examples.labels[self.rows], examples.groups[self.rows], len(self.rows)
        seeds = [MAX_REPEATS * seed + k for k in range(min(max(REPEATED_BELOW // count, 1), MAX_REPEATS))]
        fold_sets = [fold_numbers(self.labels, groups, s) for s in seeds] if fold_of is None else [fold_of[self.rows]]
        self.fold_sets = list({numbers.tobytes(): numbers for numbers in fold_sets}.values())
        self._scaled: dict[int, Floats] = {}
        rivals = min(len(np.unique(self.labels)) - 1, MANY_CLASSES)
        self.cost = len(self.fold_sets) * (0.7 * count * rivals + count**2 / 300)
        """The work of one score, roughly in microseconds. A formula, so that no result depends on the machine."""

    def scaled(self, recipe: int) -> Floats:
        """Return one recipe's features of the rows, scaled."""
        if recipe not in self._scaled:
            features, owners = self.examples.features(recipe, self.rows), self.examples.feature_owners(recipe)
            self._scaled[recipe] = Scaler.fit(features, owners if self.examples.decorrelate[recipe] else None)(features)
        return self._scaled[recipe]

    def scorer(self, recipe: int) -> Scorer:
        """Return the scorer of sensor subsets on one recipe's features."""
        return Scorer(self.scaled(recipe), self.examples.feature_owners(recipe), self.labels, self.fold_sets)
