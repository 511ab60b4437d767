"""Concentration from the whole array. Features are logarithmic, so under a power law ln ppm is linear in them."""

import math
from functools import cached_property
from typing import NamedTuple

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
        """Return ln ppm, even outside the calibrated range."""
        return z.dot(self._weights) + self.offset

    def estimate(self, z: Floats) -> float | None:
        log_ppm = float(self.log_ppm(z))
        if not math.log(self.low_ppm) - EDGE <= log_ppm <= math.log(self.high_ppm) + EDGE:
            return None
        return min(max(math.exp(log_ppm), self.low_ppm), self.high_ppm)


class Doses(NamedTuple):
    """Each exposure's concentration (NaN where it is not known) and group, and the name of such a group."""

    ppm: Floats
    groups: Ints
    split: str


def fit_curves(z: Floats, labels: Ints, owners: Ints, doses: Doses) -> tuple[PpmCurve | None, ...]:
    """Fit a curve for each class that has enough doses, from scaled features (views, exposures, features)."""
    by_class = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
    return tuple(
        fit_ppm(z[:, rows], doses.ppm[rows], doses.groups[rows], doses.split, owners)
        if len(rows) >= MIN_EXPOSURES
        else None
        for rows in (own[dosed_rows(doses.ppm[own])] for own in by_class)
    )


def fit_ppm(z: Floats, ppm: Floats, groups: Ints, split: str, owners: Ints) -> PpmCurve | None:
    """Fit the curve of one gas, from features (views, exposures, features) whose sensors are `owners`.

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
    weights, offset, total = np.zeros(len(owners)), 0.0, 0.0
    for columns in [*(owners == sensor for sensor in np.unique(owners)), np.full(len(owners), True)]:
        x, errors = z[..., columns], np.full(len(_RIDGES), 1e-9)
        for test in tests:
            slopes, offsets = _ridges(x[:, ~test], log_ppm[~test])
            errors += np.abs(x[:, test] @ slopes.T + offsets - log_ppm[test, None]).sum(axis=(0, 1))
        (slopes, offsets), best = _ridges(x, log_ppm), errors.argmin()
        share = float(errors[best] ** -2)
        weights[columns] += share * slopes[best]
        offset, total = offset + share * float(offsets[best]), total + share
    return weights / total, offset / total


def _ridges(x: Floats, log_ppm: Floats) -> tuple[Floats, Floats]:
    """Slopes (penalties, features) and offsets under each of `_RIDGES`, for x (views, exposures, features)."""
    from sklearn import config_context
    from sklearn.linear_model import ridge_regression

    y, x = np.tile(log_ppm - log_ppm.mean(), len(x)), x.reshape(-1, x.shape[-1])
    centre, targets = x.mean(axis=0), np.repeat(y[:, None], len(_RIDGES), axis=1)
    with config_context(skip_parameter_validation=True):
        slopes = ridge_regression(x - centre, targets, len(y) * _RIDGES, solver="svd", check_input=False)
    return slopes, log_ppm.mean() - slopes @ centre
