"""A quick guess at which subsets are worth an SVM, from each class's means and covariances alone."""

from functools import cached_property

import numpy as np

from calibration.arrays import Floats, Ints
from enose.model.validation.splits import class_means

SHRINKAGE = 0.01
"""Added to each variance of the scaled features. A regularised SVM cannot use thinner directions either."""
MAX_FEATURES = 8
"""Of each sensor, those that separate the classes best."""
MAX_CLASS_PAIRS = 200
MAX_PAIRED_FEATURES = 1024
"""Interactions are looked for among about this many features, and at least one of each sensor."""
MAX_PAIRED_CLASSES = 16
PAIRS = 32
TAIL = 2.0


class Screen:
    """Two Gaussian models of the classes. Neither is held out: they only propose, and cross-validation decides."""

    def __init__(self, z: Floats, owners: Ints, labels: Ints) -> None:
        """`z` is scaled (exposures, features), and `owners` is each feature's sensor."""
        self._labels = np.unique(labels, return_inverse=True)[1]
        strength = class_means(z, self._labels).var(axis=0) / np.maximum(z.var(axis=0), 1e-12)
        order = np.lexsort((-strength, owners))
        rank = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
        kept = order[rank < MAX_FEATURES]
        self._z = np.zeros((len(z), owners.max() + 1, min(rank.max() + 1, MAX_FEATURES)))
        self._z[:, owners[kept], rank[rank < MAX_FEATURES]] = z[:, kept]
        self._means = class_means(self._z, self._labels)
        self._residuals = (self._z - self._means[self._labels]) / np.sqrt(len(z))
        by_sensor = self._residuals.transpose(1, 0, 2)
        self._scatter = by_sensor.swapaxes(1, 2) @ by_sensor + SHRINKAGE * np.eye(self._z.shape[2])
        pairs = np.column_stack(np.triu_indices(len(self._means), 1))
        self._class_pairs = np.random.default_rng(0).permutation(pairs)

    def errors_with_each(self, core: tuple[int, ...]) -> Floats:
        """Return, for each sensor, a bound on the error of linear discriminant analysis if it joins the `core`.

        The squared Mahalanobis distance D between two classes is that on the core, plus that on what the core does not
        predict of the newcomer. The bound sums (1 + D / 8t)^-t over the pairs: Bhattacharyya's exp(-D / 8), with a
        heavier tail. Sensors of the core get infinity.
        """
        (count, sensors, width), classes = self._z.shape, len(self._means)
        inside, means = self._residuals[:, core].reshape(count, -1), self._means[:, core].reshape(classes, -1)
        whitener = np.linalg.inv(np.linalg.cholesky(inside.T @ inside + SHRINKAGE * np.eye(inside.shape[1]))).T
        shared, means = (inside @ whitener).T @ self._residuals.reshape(count, -1), means @ whitener
        a, b = self._class_pairs.T
        products = means @ means.T
        on_core = products[a, a] + products[b, b] - 2 * products[a, b]
        closest = np.argsort(on_core, kind="stable")[:MAX_CLASS_PAIRS]

        news = (self._means - (means @ shared).reshape(classes, sensors, width)).transpose(1, 0, 2)
        by_sensor = shared.reshape(-1, sensors, width).transpose(1, 0, 2)
        scatter, gaps = self._scatter - by_sensor.swapaxes(1, 2) @ by_sensor, news[:, a[closest]] - news[:, b[closest]]
        weighted = gaps / scatter if width == 1 else gaps @ np.linalg.inv(scatter)
        squares = on_core[closest] + (weighted * gaps).sum(axis=2)
        errors = ((1 + squares / (8 * TAIL)) ** -TAIL).sum(axis=1)
        errors[list(core)] = np.inf
        return errors

    @cached_property
    def interactions(self) -> np.ndarray:
        """(sensors, sensors): the information on the label that two sensors have together and not apart.

        For Gaussian features with correlation r overall and r_c in class c, it is ln(1 - r^2) less the mean of
        ln(1 - r_c^2). It finds a sensor that cancels another's drift, and classes that differ only in a correlation.
        """
        count, sensors, width = self._z.shape
        width = min(width, max(MAX_PAIRED_FEATURES // sensors, 1))
        z, sizes = self._z[..., :width].reshape(count, -1), np.bincount(self._labels)
        if len(sizes) > MAX_PAIRED_CLASSES:  # too many to afford a correlation each
            gain = _log_unexplained(z) - _log_unexplained(z - class_means(z, self._labels)[self._labels])
        else:
            gain = _log_unexplained(z)
            for label, size in enumerate(sizes.tolist()):
                gain -= size / count * _log_unexplained(z[self._labels == label])
        gain = gain.reshape(sensors, width, sensors, width).max(axis=(1, 3))
        np.fill_diagonal(gain, -np.inf)
        return gain

    def best_pairs(self, allowed: Ints) -> list[tuple[int, int]]:
        """Return the pairs of these sensors that interact most, best first. Each sensor brings its best partner."""
        gain = self.interactions[np.ix_(allowed, allowed)]
        leading = np.argsort(-gain.max(axis=1), kind="stable")[: 2 * PAIRS]
        pairs = np.sort(allowed[np.column_stack([leading, gain[leading].argmax(axis=1)])], axis=1)
        return list(dict.fromkeys(map(tuple, pairs.tolist())))[:PAIRS]


def _log_unexplained(z: Floats) -> np.ndarray:
    """ln(1 - r^2) for each two columns, shrunk as the variances are."""
    centred = z - z.mean(axis=0)
    centred /= np.sqrt((centred * centred).sum(axis=0) + SHRINKAGE * len(z))
    single = centred.astype(np.float32)
    squares = np.square(single.T @ single)
    return np.log(np.subtract(1, squares, out=squares), out=squares)
