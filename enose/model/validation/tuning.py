"""Choosing the recipe, C and gamma, and fitting scikit-learn's SVM with them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.arrays import Ints
from enose.model.decision.scorer import Score
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds, in_threads

GRID = (
    (10.0, 0.3),
    (100.0, 0.03),
    (3.0, 1.0),
    (3.0, 0.3),
    (100.0, 0.3),
    (30.0, 1.0),
    (1000.0, 0.03),
    (1000.0, 0.3),
    (10.0, 4.0),
)
"""C, and gamma times the number of features. Good settings lie along ridges of equal product, so few are needed."""
WORTH_A_CHANGE = 0.01
"""A later candidate must beat an earlier one by this much. Smaller gains are noise, and chasing them loses accuracy."""
WORTH_RETUNING = 0.02
"""The same for C and gamma, whose first setting is seldom far from the best."""


@dataclass(frozen=True)
class Settings:
    recipe: int
    c: float
    width: float
    """gamma times the number of features, which carries over to a subset."""
    gamma: float


def tune_on(inner: InnerFolds) -> Settings:
    by_recipe = in_threads(lambda k: inner.scorer(k).score(inner.sensors, *GRID[0]), range(len(inner.examples.tables)))
    recipe = _first_good(by_recipe, WORTH_A_CHANGE)
    scorer, plain = inner.scorer(recipe), by_recipe[recipe]
    floor = plain.smoothed + WORTH_RETUNING
    scores = [plain, *in_threads(lambda pair: scorer.score(inner.sensors, *pair, floor), GRID[1:] if floor < 1 else ())]
    choice = _first_good(scores, WORTH_RETUNING)
    c, width = GRID[choice]
    return Settings(recipe, c, width, width / inner.examples.tables[recipe][0].size)


def _first_good(scores: Sequence[Score], slack: float) -> int:
    best = max(score.smoothed for score in scores if score.accuracy is not None)
    return next(k for k, s in enumerate(scores) if s.accuracy is not None and s.smoothed > best - slack)


def fit_and_predict(examples: Examples, settings: Settings, train: Ints, test: Ints) -> Ints:
    """What scikit-learn's SVM, fitted on the rows `train`, makes of the rows `test`."""
    from sklearn.svm import SVC

    labels, scaler = examples.labels[train], examples.scaler(settings.recipe, train)
    if (labels == labels[0]).all():
        return np.full(len(test), labels[0])
    known, new = (scaler(examples.features(settings.recipe, rows)) for rows in (train, test))
    return SVC(C=settings.c, gamma=settings.width / known.shape[1]).fit(known, labels).predict(new)


def tune_and_predict(examples: Examples, train: Ints, test: Ints, seed: int) -> Ints:
    return fit_and_predict(examples, tune_on(InnerFolds(examples, seed, train)), train, test)
