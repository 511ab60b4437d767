"""The inner folds on which everything is chosen: recipe, C, gamma and sensors."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib
import numpy as np

from calibration.arrays import Ints
from enose.model.decision.scaling import Scaler
from enose.model.decision.scorer import Scorer
from enose.model.validation.examples import Examples
from enose.model.validation.splits import fold_numbers, thin

A = TypeVar("A")
R = TypeVar("R")

MAX_EXPOSURES = 1500
"""Choices are made on at most this many. Scoring grows with their square, and more hardly changes a ranking."""
REPEATED_BELOW = 600
MAX_REPEATS = 3
"""Smaller sets are split several times over, so that one lucky split does not decide."""


@cache
def _workers(process: int) -> tuple[ThreadPoolExecutor, int]:
    """One pool a process, which all outer folds share, so that the cores are full but never oversubscribed."""
    cores = joblib.cpu_count()
    return ThreadPoolExecutor(cores, "enose-scorer"), cores


def in_threads(function: Callable[[A], R], items: Sequence[A]) -> list[R]:
    """Return `function(item)` for each item, computed on all cores. `function` must not call this in turn."""
    pool, cores = _workers(os.getpid())
    size = -(-len(items) // cores) or 1
    chunks = pool.map(
        lambda start: [function(item) for item in items[start : start + size]], range(0, len(items), size)
    )
    return [result for chunk in chunks for result in chunk]


class InnerFolds:
    """Repeated folds of some rows of the examples. Nothing outside `rows` is looked at."""

    def __init__(self, examples: Examples, seed: int, rows: Ints | None = None) -> None:
        self.examples, self.sensors = examples, np.arange(examples.owners.max() + 1)
        rows = np.arange(len(examples.labels)) if rows is None else rows
        self.rows = rows[thin(examples.labels[rows], examples.groups[rows], MAX_EXPOSURES, seed)]
        self._labels, groups, count = examples.labels[self.rows], examples.groups[self.rows], len(self.rows)
        repeats = min(max(REPEATED_BELOW // count, 1), MAX_REPEATS)
        fold_sets = [fold_numbers(self._labels, groups, MAX_REPEATS * seed + k) for k in range(repeats)]
        self._fold_sets = list({numbers.tobytes(): numbers for numbers in fold_sets}.values())
        self.cost = len(self._fold_sets) * (0.7 * count * (len(np.unique(self._labels)) - 1) + count**2 / 300)
        """The work of one score, roughly in microseconds. A formula, so that no result depends on the machine."""

    def scorer(self, recipe: int) -> Scorer:
        """Return the scorer of sensor subsets on one recipe's features."""
        features, owners = self.examples.features(recipe, self.rows), self.examples.feature_owners(recipe)
        scaler = Scaler.fit(features, owners if self.examples.decorrelate[recipe] else None)
        return Scorer(scaler(features), owners, self._labels, self._fold_sets)
