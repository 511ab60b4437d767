"""Choosing the recipe, C, gamma and whitening on inner folds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from calibration.arrays import Ints
from enose.model.decision.fitting import predict_labels
from enose.model.decision.repair import Repair
from enose.model.decision.scorer import Score, Scorer, held_out_labels
from enose.model.decision.settings import Settings
from enose.model.decision.whitening import MAX_FEATURES
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds, in_threads
from enose.model.validation.splits import fold_numbers, thin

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
WHITENED = (Settings(10.0, 0.1, whiten=True), Settings(100.0, 0.3, whiten=True))
"""A wide kernel still tells classes apart after they have drifted. The second setting is for many classes."""
GAIN_SD = 0.07
"""`Settings.gain_sd` for the features of a response. What a gain does to a level or a table's column is not known."""
WHITENING_EXPOSURES = 900
"""Whitening is judged on at most this many, since every fold needs a fit of its own."""


class Tuned(NamedTuple):
    recipe: int
    """An index into the tables of the examples."""
    settings: Settings


def tune(inner: InnerFolds) -> Tuned:
    """Choose the recipe under the grid's first setting, and then the setting for that recipe."""
    recipe, first = tune_recipe(inner)
    settings = tune_settings(inner.scorer(recipe), inner.sensors, first)
    return Tuned(recipe, replace(settings, decorrelate=inner.examples.decorrelate[recipe]))


def tune_recipe(inner: InnerFolds) -> tuple[int, Score]:
    """Return the best recipe for all sensors under the grid's first setting, and its score."""
    first = inner.scorer(0).score(inner.sensors, GRID[0])
    others = range(1, len(inner.examples.tables)) if first.smoothed + MIN_RECIPE_GAIN < 1 else ()
    scores = [first, *in_threads(lambda k: inner.scorer(k).score(inner.sensors, GRID[0], first.smoothed), others)]
    recipe = _first_good(scores, MIN_RECIPE_GAIN)
    return recipe, scores[recipe]


def tune_settings(scorer: Scorer, sensors: Ints, first: Score) -> Settings:
    """Return the grid's best setting for these sensors, given the score of its first.

    Another must gain two standard errors too. Among few exposures, one of eight would often win by luck.
    """
    floor = first.smoothed + MIN_GRID_GAIN
    others = in_threads(lambda settings: scorer.score(sensors, settings, floor), GRID[1:] if floor < 1 else ())
    clear = [
        s if s.accuracy is None or s.smoothed - first.smoothed > 2 * s.error_against(first) else first for s in others
    ]
    return GRID[_first_good([first, *clear], MIN_GRID_GAIN)]


def _first_good(scores: Sequence[Score], slack: float) -> int:
    best = max(score.smoothed for score in scores if score.accuracy is not None)
    return next(k for k, s in enumerate(scores) if s.accuracy is not None and s.smoothed > best - slack)


def tune_for_drift(inner: InnerFolds, tuned: Tuned) -> Tuned:
    """Add repair to the `tuned` settings, and take whitening in their place unless it is clearly worse.

    Whitening lasts longer, which folds of one season can hardly show, so it gets the benefit of the doubt. Where the
    first recipe is the tuned one on another scale or window, that is tried first.
    """
    examples, shape = inner.examples, inner.examples.tables[tuned.recipe][0].shape
    if math.prod(shape) <= MAX_FEATURES:
        rows = inner.rows[thin(examples.labels[inner.rows], examples.groups[inner.rows], WHITENING_EXPOSURES, 0)]
        labels, features = examples.labels[rows], examples.features(tuned.recipe, rows)
        fold_of = fold_numbers(labels, examples.groups[rows], 0)
        z = tuned.settings.fit_scaler(features, examples.feature_owners(tuned.recipe), labels)(features)
        allowed = np.sum(held_out_labels(z, labels, fold_of, tuned.settings) != labels) + MIN_RECIPE_GAIN * len(rows)
        recipes = dict.fromkeys([0, tuned.recipe] if examples.tables[0][0].shape == shape else [tuned.recipe])
        gain_sd = GAIN_SD if shape[1] > 1 else 0.0
        for recipe, settings in product(recipes, WHITENED):
            candidate = Tuned(recipe, replace(settings, decorrelate=examples.decorrelate[recipe], gain_sd=gain_sd))
            errors = (
                np.sum(fit_and_predict(examples, candidate, rows[~test], rows[test]) != labels[test])
                for test in (fold_of == number for number in np.unique(fold_of))
            )
            if all(total <= allowed for total in accumulate(errors)):  # stops at the fold that loses it
                tuned = candidate
                break
    return Tuned(tuned.recipe, replace(tuned.settings, repair=True))


def fit_and_predict(examples: Examples, tuned: Tuned, train: Ints, test: Ints) -> Ints:
    """Fit an SVM on the rows `train`, and return its labels for the rows `test`."""
    known, new = (examples.features(tuned.recipe, rows) for rows in (train, test))
    labels, owners = examples.labels[train], examples.feature_owners(tuned.recipe)
    scaler = tuned.settings.fit_scaler(known, owners, labels)
    if tuned.settings.repair and (repair := Repair.fit(known[None], labels, owners)):
        new = repair(new)[0]
    return predict_labels(scaler(known), labels, scaler(new), tuned.settings)


def tune_and_predict(examples: Examples, train: Ints, test: Ints, seed: int) -> Ints:
    """Tune and fit on the rows `train` as training does, and return the labels for the rows `test`."""
    inner = InnerFolds(examples, seed, train)
    return fit_and_predict(examples, tune_for_drift(inner, tune(inner)), train, test)
