"""The scaler that tuning, selection and the model all assume."""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from enose.errors import InputError
from enose.model.bounds import as_rows
from enose.model.decision.whitening import fit_whitening, standardise

SHRINKAGE = 0.1
"""Added to each variance before decorrelating, so that no direction grows more than about threefold."""
FEW_EXPOSURES = 20
"""With about this many, the small directions are mostly noise, and decorrelating fades out."""
MAX_MIXED = 64
"""A sensor with more features than this is only standardised."""
_FEW_FEATURES = 128


class Scaler(msgspec.Struct, frozen=True, dict=True):
    """z[i] = sum over k of weights[i][k] (x - mean)[sources[i][k]]. Plain standardising has one source a feature.

    With no sources at all, every feature is a source of every z[i], and the weights are a square matrix.
    """

    mean: tuple[float, ...]
    sources: tuple[tuple[int, ...], ...]
    weights: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        count, widths = len(self.mean), {*(map(len, self.sources) if self.sources else [len(self.mean)])}
        widths |= set(map(len, self.weights))
        if len(self.sources) not in (0, count) or len(self.weights) != count or len(widths) != 1 or 0 in widths:
            raise InputError("the scaler needs a mean, and as many sources as weights, for each feature")
        if not set().union(*self.sources) <= set(range(count)):
            raise InputError("a source of the scaler is not a feature")
        if not max(np.abs(self._arrays[0]).max(), np.abs(self._arrays[2]).max()) < 1e30:
            raise InputError("a number of the scaler is out of range")

    @classmethod
    def fit(cls, x: Floats, owners: Ints | None = None) -> Self:
        """Standardise x (exposures, features). Given each feature's sensor, also decorrelate each sensor's features.

        The features of one sensor mostly rise together with the dose and the sensor's age. Decorrelating weights what
        is left, the shape of the response, which says more about the gas and drifts less. No sensor's features depend
        on another's, so every subset of the sensors shares the work. The outputs lie along each sensor's principal
        axes, so that a weight per output gives back plain standardised distances, which novelty needs.
        """
        mean, scale = standardise(x)
        if not np.isfinite(mean).all():
            raise InputError("the features hold NaN or infinity. Fill or drop those exposures.")
        blocks = (
            [] if owners is None else np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1])
        )
        sizes = {len(block) for block in blocks if 1 < len(block) <= MAX_MIXED}
        sources = np.repeat(np.arange(len(mean))[:, None], max(sizes, default=1), axis=1)
        weights = np.zeros((len(mean), sources.shape[1]))
        weights[:, 0] = 1 / scale
        for size in sizes:
            columns = np.array([block for block in blocks if len(block) == size])
            z = ((x[:, columns] - mean[columns]) / scale[columns]).transpose(1, 0, 2)
            variances, axes = np.linalg.eigh(z.transpose(0, 2, 1) @ z / len(x))
            gains = 1 / np.sqrt(variances + SHRINKAGE + (FEW_EXPOSURES / len(x)) ** 2)
            # The total variance stays 1 a feature, so that gamma means the same with and without.
            gains /= np.sqrt(np.maximum((variances * gains**2).mean(axis=1, keepdims=True), 1e-3))
            sources[columns, :size] = columns[:, None]
            weights[columns, :size] = (axes * gains[:, None]).transpose(0, 2, 1) / scale[columns][:, None]
        return cls(tuple(mean.tolist()), as_rows(sources), as_rows(weights))

    @classmethod
    def whitening(
        cls, x: Floats, labels: Ints, owners: Ints, weights: Floats | None = None, gain_sd: float = 0.0
    ) -> Self:
        """Whiten x by its scatter within classes. It uses the labels and mixes the sensors, so no subset shares it."""
        centre, matrix = fit_whitening(x, labels, owners, weights, gain_sd)
        return cls(tuple(centre.tolist()), (), as_rows(matrix.T))

    @cached_property
    def _arrays(self) -> tuple[Floats, Ints, Floats]:
        return np.array(self.mean), np.array(self.sources).T.copy(), np.array(self.weights).T.copy()

    @cached_property
    def matrix(self) -> Floats:
        """The same map as one product: z = (x - mean) @ matrix."""
        _, sources, weights = self._arrays
        if not self.sources:
            return weights
        matrix = np.zeros((len(self.mean),) * 2)
        np.add.at(matrix, (sources, np.arange(len(self.mean))), weights)
        return matrix

    def inverse(self, z: Floats) -> Floats:
        """Return the features (exposures, features) that are scaled to z."""
        mean, _, weights = self._arrays
        if len(weights) == 1 and np.abs(weights).min() > 1e-30:  # plain standardising
            return mean + z / weights[0]
        return self.mean + np.linalg.lstsq(self.matrix.T, z.T, rcond=None)[0].T

    def __call__(self, x: Floats) -> Floats:
        """Scale features (..., features)."""
        mean, sources, weights = self._arrays
        centred = x - mean
        # For one live sample, the count of NumPy calls is the cost, so one product beats a sum of sources.
        if not self.sources or (x.ndim == 1 and len(x) <= _FEW_FEATURES):
            return centred.dot(self.matrix) if x.ndim == 1 else centred @ self.matrix
        z = centred.take(sources[0], axis=-1) * weights[0]
        for source, weight in zip(sources[1:], weights[1:], strict=True):
            z += centred.take(source, axis=-1) * weight
        return z
