"""A scaler and an RBF support vector regression of one or more targets, evaluated with NumPy alone."""

from functools import cached_property

import msgspec
import numpy as np

from calibration.arrays import Floats
from enose.model.bounds import Number, Positive, require
from enose.model.decision.scaling import Scaler

_BLOCK = 2048


class Svr(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """value[t] = intercepts[t] + sum over v of coefficients[t][v] exp(-gamma |z - vectors[v]|^2), in its own unit."""

    scaler: Scaler
    gamma: Positive
    vectors: tuple[tuple[Number, ...], ...]
    coefficients: tuple[tuple[Number, ...], ...]
    intercepts: tuple[Number, ...]
    floors: tuple[Number, ...]
    """The least that each value can be: 0 where training had no negative one."""
    reach: Positive = 1.0
    """The distance from the nearest vector beyond which values are withheld. There they would only be the intercept."""

    def __post_init__(self) -> None:
        targets = len(self.intercepts)
        require(
            {
                "each vector must have one number a feature": {*map(len, self.vectors)} == {len(self.scaler.mean)},
                "each target needs one coefficient a vector": {*map(len, self.coefficients)} == {len(self.vectors)},
                "each target needs an intercept and a floor": len(self.coefficients) == targets == len(self.floors),
            }
        )

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        vectors = np.array(self.vectors)
        return vectors.T.copy(), (vectors * vectors).sum(axis=1), np.array(self.coefficients).T.copy()

    def estimate(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the values (rows, targets) of features (rows, ...), and each row's novelty: its distance / `reach`."""
        vectors, sizes, coefficients = self._arrays
        values, nearest = np.empty((len(features), len(self.intercepts))), np.empty(len(features))
        for start in range(0, len(features), _BLOCK):
            rows = slice(start, start + _BLOCK)
            z = self.scaler(features[rows].reshape(-1, len(vectors)))
            squares = np.maximum(sizes - 2 * z @ vectors + (z * z).sum(axis=1, keepdims=True), 0.0)
            values[rows], nearest[rows] = np.exp(-self.gamma * squares) @ coefficients, squares.min(axis=1)
        return np.maximum(values + self.intercepts, self.floors), np.sqrt(nearest) / self.reach
