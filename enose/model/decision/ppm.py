"""Concentration from the whole array, by inverse regression.

Features are logarithmic, so under a power law each is linear in ln ppm: x = intercepts + slopes ln ppm + residual.
Generalised least squares solves that for ln ppm. The residual covariance is widened so that no relation between two
sensors is trusted fully, since those are the first thing that drift spoils.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats, Ints
from calibration.response.concentration import dosed_rows
from enose.errors import InputError
from enose.model.bounds import Number, Positive
from enose.model.decision.whitening import MAX_FEATURES, class_deviations, scatter, standardise

EDGE = math.log(1.1)
"""An estimate up to 10% beyond an end of the range is given as that end. Noise alone puts half of the exposures at
the lowest calibrated dose below it."""
MIN_EXPOSURES = 5
MAX_NOVELTY = 0.8
"""Of the limit. Drift spoils a concentration sooner than a label, so ppm is withheld before recognition is."""
OUTLIER = 16.0
"""An exposure whose squared residual is this many times the median, as where no gas arrived, is left out."""
_OWN_RESIDUAL, _OWN_SCATTER, _RIDGE = 0.3, 0.03, 3e-4
"""What is added to the covariance: shares of each sensor's own residual and within-class scatter, and a ridge."""


class PpmCurve(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """ln ppm = offset + weights . x, for the features x of one gas."""

    weights: tuple[Number, ...]
    offset: Number
    low_ppm: Positive
    high_ppm: Positive
    error: Number | None
    """The median held-out error, as a share of the true concentration; None after recalibration on one dose."""
    split: str
    max_novelty: Positive = 1.0
    """No estimate is given for an exposure of greater novelty."""

    def __post_init__(self) -> None:
        if self.low_ppm > self.high_ppm:
            raise InputError("low_ppm must not be above high_ppm")

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.weights)

    def log_ppm(self, x: Floats) -> Floats:
        """Return ln ppm, even outside the calibrated range."""
        return x.dot(self._weights) + self.offset

    def estimate(self, x: Floats) -> float | None:
        """Return the ppm of one exposure; None outside the calibrated range."""
        log_ppm = float(self.log_ppm(x))
        if not math.log(self.low_ppm) - EDGE <= log_ppm <= math.log(self.high_ppm) + EDGE:
            return None
        return min(max(math.exp(log_ppm), self.low_ppm), self.high_ppm)


class Doses(NamedTuple):
    """Each exposure's concentration (NaN where it is not known) and group, and the name of such a group."""

    ppm: Floats
    groups: Ints
    split: str


def fit_curves(
    x: Floats, labels: Ints, owners: Ints, doses: Doses, recent: Bools | None = None
) -> tuple[PpmCurve | None, ...]:
    """Fit a curve for each class that has enough doses, from features (views, exposures, features).

    A class with dosed exposures among the `recent` ones has its curve moved to pass through them.
    """
    curves: list[PpmCurve | None] = [None] * (labels.max() + 1)
    if not (doses.ppm > 0).any():
        return tuple(curves)
    spread = standardise(x[0])[1]
    z = x / spread
    sizes = (class_deviations(z[0], labels, np.ones(len(labels)))[1] ** 2).sum(axis=1)
    usual = sizes <= OUTLIER * np.median(sizes)
    _, deviations, shares = class_deviations(z[0, usual], labels[usual], np.ones(usual.sum()))
    within = cache(lambda columns: scatter(deviations[:, columns], shares))
    variances = shares @ deviations**2 / shares.sum()
    for label in range(len(curves)):
        rows = np.flatnonzero(labels == label)
        if len(rows := rows[dosed_rows(doses.ppm[rows])]) >= MIN_EXPOSURES:
            late = np.zeros(len(rows), bool) if recent is None else recent[rows]
            gas = _Gas(z[:, rows], np.log(doses.ppm[rows]), late, owners, variances, within)
            curves[label] = _curve(gas, doses.groups[rows], doses.split, spread)
    return tuple(curves)


def relative_error(log_estimates: Floats, log_ppm: Floats) -> float:
    """Return the median error, as a share of the true concentration."""
    return float(np.median(np.abs(np.expm1(np.minimum(log_estimates - log_ppm, 50.0)))))


class _Gas(NamedTuple):
    """The dosed exposures of one gas."""

    z: Floats
    """(views, exposures, features), in standard deviations."""
    log_ppm: Floats
    recent: Bools
    owners: Ints
    variances: Floats
    within: Callable[[tuple[int, ...]], Floats]
    """The variances within classes, and the covariance of some features. That of all could be too large to form."""

    def fit(self, rows: Bools) -> tuple[Floats, float]:
        """Return the weights and the offset that these exposures give. Recent ones have an offset of their own."""
        z, log_ppm = self.z[:, rows].reshape(-1, self.z.shape[-1]), np.tile(self.log_ppm[rows], len(self.z))
        recent = np.tile(self.recent[rows], len(self.z))
        sizes = (_regress(z, log_ppm, recent)[2] ** 2).sum(axis=1)
        kept = recent | (sizes <= OUTLIER * np.median(sizes))
        intercepts, slopes, residuals = _regress(z[kept], log_ppm[kept], recent[kept])
        noise = (1 + _OWN_RESIDUAL) * (residuals**2).mean(axis=0) + _OWN_SCATTER * self.variances + _RIDGE
        best, weights = np.sort(np.argsort(-(slopes**2) / noise)[:MAX_FEATURES]), np.zeros(len(slopes))
        same = self.owners[best, None] == self.owners[best]
        covariance = scatter(residuals[:, best], np.ones(len(residuals)))
        covariance += same * (_OWN_RESIDUAL * covariance + _OWN_SCATTER * self.within(tuple(best.tolist())))
        weights[best] = np.linalg.solve(covariance + _RIDGE * np.eye(len(best)), slopes[best])
        weights /= max(float(weights @ slopes), 1e-12)
        return weights, -float(weights @ intercepts)


def _regress(z: Floats, log_ppm: Floats, recent: Bools) -> tuple[Floats, Floats, Floats]:
    """Return the intercepts of the recent rows (or of all, if none is), the common slopes, and the residuals."""
    eras = [era for era in (~recent, recent) if era.any()]
    terms = np.column_stack([*eras, log_ppm])
    solution = np.linalg.pinv(terms) @ z
    return solution[-2], solution[-1], z - terms @ solution


def _curve(gas: _Gas, groups: Ints, split: str, spread: Floats) -> PpmCurve | None:
    """Return the curve, or None where it does no better on held-out groups than always naming the usual dose."""
    ppm = np.exp(gas.log_ppm)
    if gas.recent.any() or not all(dosed_rows(ppm[~test]).any() for test in _folds(groups)):
        groups, split = np.arange(len(groups)), "exposure"
    estimates, guesses = np.empty((2, len(ppm)))
    for test in _folds(groups):
        (weights, offset), old = gas.fit(~test), ~test & ~gas.recent
        estimates[test], guesses[test] = gas.z[0, test] @ weights + offset, gas.log_ppm[~test].mean()
        if gas.recent.any() and old.any():  # the line passes through the recent exposures, not through these
            estimates[test & ~gas.recent] -= np.median(gas.z[0, old] @ weights + offset - gas.log_ppm[old])
    misses, blind = np.abs(estimates - gas.log_ppm), np.abs(guesses - gas.log_ppm)
    if np.minimum(misses, 2 * blind.max()).mean() > 0.9 * blind.mean():
        return None
    (weights, offset), judged = gas.fit(np.ones(len(ppm), bool)), gas.recent if gas.recent.any() else slice(None)
    return PpmCurve(
        weights=tuple((weights / spread).tolist()),
        offset=offset,
        low_ppm=float(f"{ppm.min():.7g}"),
        high_ppm=float(f"{ppm.max():.7g}"),
        error=None if gas.recent.sum() == 1 else relative_error(estimates[judged], gas.log_ppm[judged]),
        split=split,
        max_novelty=MAX_NOVELTY,
    )


def _folds(groups: Ints) -> list[Bools]:
    numbers = np.unique(groups, return_inverse=True)[1] % 5
    return [numbers == number for number in range(numbers.max() + 1)]
