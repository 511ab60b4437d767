"""Repair: a sensor that disagrees with the others is replaced by what they predict for it.

Gas sensors are so correlated that the rest of an array predicts each one closely, whatever the smell. The features
are taken as Gaussian with precision P. Then x_s less its conditional mean is inv(P_ss) (P (x - mean))_s, and its
squared Mahalanobis length has a mean of 1 for each feature of a sound sensor.

An unknown smell also makes sensors disagree, and repair would let it pass for a known one. So repair always counts
towards the label, but towards novelty only for a sensor that has `failed`: one that disagrees in smell after smell.
"""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats, Ints
from enose.errors import InputError
from enose.model.bounds import Number, as_rows
from enose.model.decision.svm import Scores, Svm
from enose.model.decision.whitening import MAX_FEATURES, scatter, standardise

MIN_SENSORS = 4
"""At most a quarter of the sensors are repaired, so a smaller array has no repair."""
LIMIT_PER_FEATURE = 10.0
"""The squared Mahalanobis length above which a sensor disagrees, unless training's own exposures reach as far."""
OWN_SHARE, RIDGE = 0.001, 0.0005
"""Added to the covariance, so that no sensor is predicted exactly: a share of its own, and a ridge."""

_Matrix = tuple[tuple[Number, ...], ...]


class Repair(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """With r = (x - mean) @ residuals, sensor s disagrees where its misfit r_s . metrics[s] . r_s is above 1.

    The sensor of largest misfit is repaired by x_s -= r_s, and so on for up to `most` different sensors.
    """

    mean: tuple[Number, ...]
    owners: tuple[int, ...]
    """For each feature, the index of its sensor."""
    residuals: _Matrix
    metrics: tuple[_Matrix, ...]
    most: int
    failed: tuple[int, ...] = ()
    """The sensors that are known to have failed. None has in a model file; see `ageing.failed_sensors`."""

    def __post_init__(self) -> None:
        width, sensors = len(self.mean), range(len(self.metrics))
        shapes = [(self.residuals, width), *((self.metrics[s], self.owners.count(s)) for s in sensors)]
        square = all({len(matrix), *map(len, matrix)} == {size} for matrix, size in shapes)
        if not (square and len(self.owners) == width and set(self.owners) == set(sensors)):
            raise InputError("the repair's tables must fit its features and sensors")
        if not set(self.failed) <= set(sensors):
            raise InputError("a failed sensor must be one of the repair's")
        if not 0 < self.most < len(sensors):
            raise InputError("repair must replace some of the sensors, but not all")

    @classmethod
    def fit(cls, views: Floats, labels: Ints, owners: Ints, weights: Floats | None = None) -> Self | None:
        """Fit to features (views, exposures, features). None for an array that is too small or too wide."""
        sensors, (_, count, width) = int(owners.max()) + 1, views.shape
        if sensors < MIN_SENSORS or width > MAX_FEATURES:
            return None
        x = views.reshape(-1, width)
        weights = np.tile(np.ones(count) if weights is None else weights, len(views))
        mean, spread = standardise(x, weights)
        z, same = (x - mean) / spread, owners[:, None] == owners
        precision = np.linalg.inv(scatter(z, weights) * (1 + OWN_SHARE * same) + RIDGE * np.eye(width))
        residuals = precision @ np.linalg.inv(precision * same)
        owned = owners[:, None] == np.arange(sensors)
        z, pulls = (each.reshape(views.shape).swapaxes(0, 1) for each in (z, z @ precision))
        # A fit flatters its own exposures. Solving by 1 - leverage gives what each would show if it were left out.
        leverage = (1 + pulls @ z.swapaxes(1, 2)) * (weights[:count] / weights.sum())[:, None, None]
        z = np.linalg.solve(np.eye(len(views)) - leverage, z).reshape(x.shape)
        misfits = ((z @ precision) * (z @ residuals)) @ owned
        # A class that moves one sensor alone is no fault, however rare it is.
        by_class = (np.median(misfits[labels.repeat(len(views)) == label], axis=0) for label in np.unique(labels))
        usual = np.max([np.quantile(misfits, 0.9, axis=0), *by_class], axis=0)
        limits = np.maximum(LIMIT_PER_FEATURE * owned.sum(axis=0), 2 * usual)
        metric = precision / np.outer(spread, spread)
        return cls(
            mean=tuple(mean.tolist()),
            owners=tuple(owners.tolist()),
            residuals=as_rows(residuals * spread / spread[:, None]),
            metrics=tuple(as_rows(metric[own][:, own] / limit) for own, limit in zip(owned.T, limits, strict=True)),
            most=sensors // MIN_SENSORS,
        )

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        """The mean; the map to the residuals, and then to those times their metrics; and (features, sensors) flags."""
        owned = np.array(self.owners)[:, None] == np.arange(len(self.metrics))
        residuals, metric = np.array(self.residuals), np.zeros((len(self.mean),) * 2)
        for own, block in zip(owned.T, self.metrics, strict=True):
            metric[np.ix_(own, own)] = block
        return np.array(self.mean), np.hstack([residuals, residuals @ metric]), owned.astype(float)

    def _misfits(self, x: Floats) -> tuple[Floats, Floats]:
        mean, matrix, owned = self._arrays
        both = (x - mean).dot(matrix)
        residuals = both[..., : len(mean)]
        return (residuals * both[..., len(mean) :]).dot(owned), residuals

    def is_needed(self, x: Floats) -> bool:
        """Whether any sensor disagrees in one exposure's features."""
        return max(self._misfits(x)[0].tolist()) > 1

    def __call__(self, x: Floats) -> tuple[Floats, Bools]:
        """Return features (exposures, features) as repaired, and the sensors that were (exposures, sensors)."""
        x, marked, rows = x.copy(), np.zeros((len(x), len(self.metrics)), bool), np.arange(len(x))
        for _ in range(self.most):
            misfits, residuals = self._misfits(x[rows])
            misfits[marked[rows]] = 0.0
            faulty = misfits.max(axis=1) > 1
            rows, worst = rows[faulty], misfits.argmax(axis=1)[faulty]
            if len(rows) == 0:
                break
            marked[rows, worst] = True
            x[rows] -= residuals[faulty] * (worst[:, None] == self.owners)
        return x, marked


def score_repaired(svm: Svm, repair: Repair | None, x: Floats) -> tuple[Floats, Scores]:
    """Return features (exposures, features) as repaired, and their scores."""
    if repair is None:
        return x, svm.score_all(svm.scaler(x))
    repaired, marked = repair(x)
    scores, doubtful = svm.score_all(svm.scaler(repaired)), np.delete(marked, repair.failed, axis=1).any(axis=1)
    if doubtful.any():
        trusted = np.where(np.isin(repair.owners, repair.failed), repaired[doubtful], x[doubtful])
        scores.novelties[doubtful] = svm.score_all(svm.scaler(trusted)).novelties
    return repaired, scores
