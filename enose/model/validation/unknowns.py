"""How well an array rejects smells that it was not trained on, measured without recording any.

A synthetic unknown is a real exposure in which each sensor's response is moved at random, as far as the classes differ
on that sensor. Sensors that respond alike to the known smells are moved alike, so a second of one part adds little.
"""

from collections.abc import Sequence

import numpy as np

from calibration.arrays import Floats, Ints
from enose.model.decision.novelty import FALSE_REJECTIONS, MAX_FLOOR, NEAR_WHITENED, SOFTENING
from enose.model.decision.whitening import fit_whitening
from enose.model.validation.nuisance import SIGNIFICANCE, anova
from enose.model.validation.splits import class_means, thin

UNKNOWNS = 120
MAX_KNOWN = 120
"""Exposures that an unknown is compared with, or four of each class."""
MAX_DIRECTIONS = 8
"""A move mixes the differences of at most this many classes."""
LIKENESS = 0.5
"""Sensors that differ by this share of the usual squared difference have moves with a correlation of 1/e."""
_WAVES = 32


def synthetic_unknowns(x: Floats, owners: Ints, labels: Ints, seed: int) -> Floats:
    """Return `UNKNOWNS` feature vectors, from known ones x (exposures, features) whose sensors are `owners`."""
    rng, labels = np.random.default_rng(seed), np.unique(labels, return_inverse=True)[1]
    means = class_means(x, labels)
    directions = rng.permutation(means - means.mean(axis=0))[:MAX_DIRECTIONS]
    waves = _likeness_waves(x[thin(labels, labels, MAX_KNOWN, seed)], owners, rng)
    unknowns = x[rng.integers(len(x), size=UNKNOWNS)]
    for direction in directions * np.sqrt(2 / len(directions)):
        unknowns += (rng.normal(size=(UNKNOWNS, 2 * _WAVES)) @ waves.T)[:, owners] * direction
    return unknowns


def _likeness_waves(x: Floats, owners: Ints, rng: np.random.Generator) -> Floats:
    """Unit rows, one a sensor, whose products approximate a Gaussian kernel of the sensors' responses."""
    profiles = np.zeros((owners.max() + 1, len(x)))
    np.add.at(profiles, owners, (x - x.mean(axis=0)).T)
    profiles /= np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-12)
    usual = 2 * profiles.var(axis=0).sum()
    angles = profiles @ rng.normal(size=(len(x), _WAVES)) * np.sqrt(2 / max(LIKENESS * usual, 1e-12))
    return np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(_WAVES)


class UnknownsTest:
    """Estimates the share of unknowns that any subset of the sensors would reject, with no SVM to fit.

    It measures novelty as a whitened model does, and sets the limit on known exposures of other folds.
    """

    def __init__(self, x: Floats, owners: Ints, labels: Ints, fold_of: Ints, seed: int) -> None:
        labels = np.unique(labels, return_inverse=True)[1]
        rows = thin(labels, fold_of, max(MAX_KNOWN, 4 * (int(labels.max()) + 1)), seed)
        self._unknowns, self._known = synthetic_unknowns(x, owners, labels, seed), x[rows]
        self._owners, self._labels, self.exposures = owners, labels[rows], len(x)
        # A sensor that cannot tell the classes apart is hardly moved, so any change that it made would be chance.
        self._responsive = np.isin(owners, owners[anova(x, labels) < SIGNIFICANCE])
        self._same_fold, self._same_class = fold_of[rows, None] == fold_of[rows], self._labels[:, None] == self._labels

    def rejected(self, subset: Sequence[int]) -> float:
        """Return the share of the unknowns that these sensors reject."""
        columns = np.flatnonzero(np.isin(self._owners, subset) & self._responsive)
        if not len(columns):
            return 0.0
        centre, matrix = fit_whitening(self._known[:, columns], self._labels, self._owners[columns])
        z = (np.vstack([self._known[:, columns], self._unknowns[:, columns]]) - centre) @ matrix
        sizes, count = (z * z).sum(axis=1), len(self._known)
        scales = np.sqrt(sizes + SOFTENING * len(columns))
        novelties = (sizes[:, None] + sizes[:count] - 2 * z @ z[:count].T) / np.outer(scales, scales[:count])
        held_out = np.where(self._same_fold, np.inf, novelties[:count]).min(axis=1)
        gap = np.quantile(np.where(self._same_class, np.inf, novelties[:count]).min(axis=1), 0.1)
        limit = max(np.quantile(held_out, 1 - FALSE_REJECTIONS), min(NEAR_WHITENED**2 * gap, MAX_FLOOR))
        return float(np.mean(novelties[count:].min(axis=1) > limit))
