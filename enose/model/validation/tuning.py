"""Choosing the recipe, C and gamma on inner folds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from calibration.arrays import Ints
from enose.model.decision.fitting import predict_labels
from enose.model.decision.scorer import Score
from enose.model.decision.settings import Settings
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds, in_threads

GRID = (
    Settings(10.0, 0.3),
    Settings(100.0, 0.03),
    Settings(3.0, 1.0),
    Settings(3.0, 0.3),
    Settings(100.0, 0.3),
    Settings(30.0, 1.0),
    Settings(1000.0, 0.03),
    Settings(1000.0, 0.3),
    Settings(10.0, 4.0),
)
"""Good values of C and gamma lie along ridges of equal product, so few are needed."""
MIN_RECIPE_GAIN = 0.01
"""A later recipe must beat an earlier one by this much. Smaller gains are noise, and chasing them loses accuracy."""
MIN_GRID_GAIN = 0.02
"""The same for C and gamma, whose first setting is seldom far from the best."""


class Tuned(NamedTuple):
    recipe: int
    """An index into the tables of the examples."""
    settings: Settings


def tune(inner: InnerFolds) -> Tuned:
    """Choose the recipe under the grid's first setting, and then the setting for that recipe."""
    by_recipe = in_threads(lambda k: inner.scorer(k).score(inner.sensors, GRID[0]), range(len(inner.examples.tables)))
    recipe = _first_good(by_recipe, MIN_RECIPE_GAIN)
    scorer, first = inner.scorer(recipe), by_recipe[recipe]
    floor = first.smoothed + MIN_GRID_GAIN
    others = in_threads(lambda settings: scorer.score(inner.sensors, settings, floor), GRID[1:] if floor < 1 else ())
    best = GRID[_first_good([first, *others], MIN_GRID_GAIN)]
    return Tuned(recipe, replace(best, decorrelate=inner.examples.decorrelate[recipe]))


def _first_good(scores: Sequence[Score], slack: float) -> int:
    best = max(score.smoothed for score in scores if score.accuracy is not None)
    return next(k for k, s in enumerate(scores) if s.accuracy is not None and s.smoothed > best - slack)


def fit_and_predict(examples: Examples, tuned: Tuned, train: Ints, test: Ints) -> Ints:
    """Fit an SVM on the rows `train`, and return its labels for the rows `test`."""
    known, new = (examples.features(tuned.recipe, rows) for rows in (train, test))
    scaler = tuned.settings.fit_scaler(known, examples.feature_owners(tuned.recipe))
    return predict_labels(scaler(known), examples.labels[train], scaler(new), tuned.settings)


def tune_and_predict(examples: Examples, train: Ints, test: Ints, seed: int) -> Ints:
    """Tune and fit on the rows `train`, and return the labels for the rows `test`."""
    return fit_and_predict(examples, tune(InnerFolds(examples, seed, train)), train, test)
