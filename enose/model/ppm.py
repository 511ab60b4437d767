"""Concentration from the whole array. Features are logarithmic, so under a power law ln ppm is linear in them."""

import math
from functools import cached_property

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats, Ints
from calibration.response.concentration import dosed_rows
from enose.errors import InputError
from enose.model.bounds import Number, Positive

EDGE = math.log(1.1)
"""An estimate up to 10% beyond an end of the range is given as that end. Noise alone puts half of the exposures at
the lowest calibrated dose below it."""
MIN_EXPOSURES = 5
_RIDGES = np.logspace(-4, 1, 11)
"""Per exposure, on scaled features."""


class PpmCurve(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """ln ppm = offset + weights . z, for the SVM's scaled features z of one gas."""

    weights: tuple[Number, ...]
    offset: Number
    low_ppm: Positive
    high_ppm: Positive
    error: Number | None
    """The median held-out error, as a share of the true concentration; None after recalibration on one dose."""
    split: str

    def __post_init__(self) -> None:
        if self.low_ppm > self.high_ppm:
            raise InputError("low_ppm must not be above high_ppm")

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.weights)

    def log_ppm(self, z: Floats) -> Floats:
        """Whatever the range."""
        return z.dot(self._weights) + self.offset

    def estimate(self, z: Floats) -> float | None:
        log_ppm = float(self.log_ppm(z))
        if not math.log(self.low_ppm) - EDGE <= log_ppm <= math.log(self.high_ppm) + EDGE:
            return None
        return min(max(math.exp(log_ppm), self.low_ppm), self.high_ppm)


def fit_ppm(z: Floats, ppm: Floats, groups: Ints, split: str, owners: Ints) -> PpmCurve | None:
    """The curve of one gas, from features (views, exposures, features) whose sensors are `owners`.

    None where it does no better on held-out groups than always naming the usual dose.
    """
    if not _can_hold_out(groups, ppm):
        groups, split = np.arange(len(groups)), "exposure"
    log_ppm = np.log(ppm)
    estimates, guesses = np.empty((2, len(ppm)))
    for test in _folds(groups):
        weights, offset = _blend(z[:, ~test], log_ppm[~test], groups[~test], owners)
        estimates[test], guesses[test] = z[0, test] @ weights + offset, log_ppm[~test].mean()
    if np.abs(estimates - log_ppm).mean() > 0.9 * np.abs(guesses - log_ppm).mean():
        return None
    weights, offset = _blend(z, log_ppm, groups, owners)
    return PpmCurve(
        weights=tuple(weights.tolist()),
        offset=offset,
        low_ppm=float(ppm.min()),
        high_ppm=float(ppm.max()),
        error=relative_error(estimates, log_ppm),
        split=split,
    )


def relative_error(log_estimates: Floats, log_ppm: Floats) -> float:
    return float(np.median(np.abs(np.expm1(np.minimum(log_estimates - log_ppm, 50.0)))))


def _folds(groups: Ints) -> list[Bools]:
    numbers = np.unique(groups, return_inverse=True)[1] % 5
    return [numbers == number for number in range(numbers.max() + 1)]


def _can_hold_out(groups: Ints, ppm: Floats) -> bool:
    """Whether a range of doses is left to learn from, whichever groups are taken away."""
    return all(dosed_rows(ppm[~test]).any() for test in _folds(groups))


def _blend(z: Floats, log_ppm: Floats, groups: Ints, owners: Ints) -> tuple[Floats, float]:
    """The mean of a ridge on each sensor and one on them all, each weighted by 1 / held-out error squared.

    A joint fit alone leans on small differences between sensors, which are the first thing that drift spoils.
    """
    tests = _folds(groups if _can_hold_out(groups, np.exp(log_ppm)) else np.arange(len(groups)))
    widths = np.bincount(owners)
    batches = [np.array([np.flatnonzero(owners == s) for s in np.flatnonzero(widths == w)]) for w in np.unique(widths)]
    weights, offset, total = np.zeros(len(owners)), 0.0, 0.0
    for columns in [*batches, np.arange(len(owners))[None]]:
        x, errors = np.moveaxis(z[..., columns], 2, 0), np.full((len(columns), len(_RIDGES)), 1e-9)
        for test in tests:
            slopes, offsets = _ridges(x[:, :, ~test], log_ppm[~test])
            misses = x[:, :, test] @ slopes[:, None] + offsets[:, None, None] - log_ppm[test, None]
            errors += np.abs(misses).sum(axis=(1, 2))
        (slopes, offsets), each, best = _ridges(x, log_ppm), np.arange(len(columns)), errors.argmin(axis=1)
        shares = errors[each, best] ** -2
        weights[columns] += shares[:, None] * slopes[each, :, best]
        offset, total = offset + float(shares @ offsets[each, best]), total + float(shares.sum())
    return weights / total, offset / total


def _ridges(x: Floats, log_ppm: Floats) -> tuple[Floats, Floats]:
    """Slopes (fits, features, ridges) and offsets for x (fits, views, exposures, features)."""
    y, x = np.tile(log_ppm - log_ppm.mean(), x.shape[1])[:, None], x.reshape(len(x), -1, x.shape[-1])
    centre = x.mean(axis=1, keepdims=True)
    x = x - centre
    xt, wide = x.swapaxes(1, 2), x.shape[2] > len(y)
    values, axes = np.linalg.eigh(x @ xt if wide else xt @ x)  # either Gram matrix will do, so take the smaller
    solved = axes @ (axes.swapaxes(1, 2) @ (y if wide else xt @ y) / (values[..., None] + len(y) * _RIDGES))
    slopes = xt @ solved if wide else solved
    return slopes, log_ppm.mean() - (centre @ slopes)[:, 0]
