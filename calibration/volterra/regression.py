"""Regularised least squares through the Gram matrix.

A Gram matrix squares the condition number, and lags of a smooth input are nearly collinear. So the states are
whitened before their products are taken, and the polynomial is rewritten in the plain states afterwards.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import msgspec
import numpy as np
from scipy.linalg import lapack

from calibration.arrays import Floats
from calibration.errors import InputError
from calibration.volterra.series import Series, Structure
from calibration.volterra.terms import design, factors, gram_matrix, substitute, term_count

FOLDS = 5
RIDGES = (0.0, 1e-8, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
EXACT = 1e-9
"""Errors below this share of the output's variance are rounding, and count as equal."""

_CENSORING_PASSES = 5
_ROUNDING = 1e-13
_RIDGE_PER_DEGREE = 30.0
"""Products extrapolate worse than plain states, so the penalty of each degree is this many times the last."""
_FOLD_WEIGHTS = np.arange(1.0, FOLDS + 1)
"""The weights of the folds' errors. The model is for what comes later, and sensors settle at the start."""
_FORGETTING_FACTOR = 0.5
"""Under drift, the weight of a fold relative to the next one."""


@dataclass(frozen=True)
class Axes:
    """Coordinates z = matrix (states - centre)."""

    centre: Floats
    matrix: Floats
    power: Floats
    """Each axis's share of the states' variance. A ridge holds back the terms of weak axes most."""

    @classmethod
    def principal(cls, states: Floats) -> "Axes":
        """Uncorrelated axes of unit variance, without the directions in which the states never move."""
        centre, spread = states.mean(axis=1), states.std(axis=1)
        spread[spread <= _ROUNDING * np.abs(centre)] = np.inf
        standard = (states - centre[:, None]) / spread[:, None]
        _, strength, directions = np.linalg.svd(np.linalg.qr(standard.T, mode="r"), full_matrices=False)
        moving = strength > 1e-10 * strength[0]
        strength, directions = strength[moving], directions[moving]
        matrix = directions / spread * (np.sqrt(states.shape[1]) / strength)[:, None]
        return cls(centre, matrix, strength**2 / np.sum(strength**2))

    @classmethod
    def plain(cls, states: int) -> "Axes":
        """The states as they are: the coefficients are then the kernel itself."""
        return cls(np.zeros(states), np.eye(states), np.full(states, 1 / states))

    @property
    def is_complete(self) -> bool:
        return len(self.power) == len(self.centre)

    def terms(self, states: Floats, order: int) -> Floats:
        return design(self.matrix @ (states - self.centre[:, None]), order)


@dataclass(frozen=True)
class Regularization:
    """The ridge penalty of a fit, and whether it allows for drift."""

    ridge: float = 0.0
    drifting: bool = False
    """Each stretch has its own sloping baseline, whose last level is kept, and older stretches count less."""


@dataclass(frozen=True)
class Sums:
    fold: int
    gram: Floats
    cross: Floats
    ramp_terms: Floats
    """Against a ramp that runs from -1 to 1 across the stretch, for drift."""
    ramp_target: float


class Equations:
    """The normal equations of one output, kept apart for `FOLDS` consecutive stretches of the samples."""

    def __init__(self, axes: Axes, order: int, target: Floats) -> None:
        self.axes, self.order = axes, order
        self.mean = float(target.mean())
        self.target = target - self.mean
        size = term_count(len(axes.power), order) + 1
        self.grams, self.crosses = np.zeros((FOLDS, size, size)), np.zeros((FOLDS, size))
        self._edges = np.linspace(0, len(target), FOLDS + 1).astype(int)
        self._ramp_terms, self._ramp_target = np.zeros((FOLDS, size)), np.zeros(FOLDS)
        indices = factors(len(axes.power), order)
        strength = np.concatenate([[1.0], np.sqrt(axes.power) / _RIDGE_PER_DEGREE])[indices].prod(axis=1)
        self._penalty = 1 / (strength * _RIDGE_PER_DEGREE)
        self._penalty[0] = 0.0

    def pieces(self, start: int, end: int, longest: int) -> list[range]:
        """The samples from `start` to `end`, cut so that no piece spans two stretches."""
        cuts = np.union1d(np.arange(start, end, longest), np.clip(self._edges, start, end)).tolist()
        return [range(first, last) for first, last in pairwise(cuts)]

    def measure(self, terms: Floats, piece: range) -> Sums:
        """What a piece adds, from its terms. Changes nothing, so that threads can share the work."""
        fold = int(np.searchsorted(self._edges, piece.start, side="right")) - 1
        first, last = self._edges[fold : fold + 2]
        target = self.target[piece.start : piece.stop]
        ramp = (2 * (np.arange(piece.start, piece.stop) - first) + 1) / (last - first) - 1
        gram = gram_matrix(terms, len(self.axes.power), self.order)
        return Sums(fold, gram, terms @ target, terms @ ramp, target @ ramp)

    def add(self, sums: Sums) -> None:
        self.grams[sums.fold] += sums.gram
        self.crosses[sums.fold] += sums.cross
        self._ramp_terms[sums.fold] += sums.ramp_terms
        self._ramp_target[sums.fold] += sums.ramp_target

    def censor(self, blocks: Callable[[], Iterator[Floats]], regularization: Regularization, floor: float) -> None:
        """Charge nothing for going below `floor` where the output is at it, since estimates are cut off there anyway.

        Each pass lowers those samples' targets to the fit. A few are enough; `blocks` gives the terms again.
        """
        level = floor - self.mean
        at_floor = self.target <= level
        folds = np.repeat(np.arange(FOLDS), np.diff(self._edges))
        for _ in range(_CENSORING_PASSES):
            solution, done = solve(*self.system(regularization)), 0
            for terms in blocks():
                here = slice(done, done + terms.shape[1])
                change = np.where(at_floor[here], np.minimum(solution @ terms, level) - self.target[here], 0.0)
                self.crosses += ((folds[here] == np.arange(FOLDS)[:, None]) * change) @ terms.T
                self.target[here] += change
                done = here.stop

    def system(self, regularization: Regularization) -> tuple[Floats, Floats]:
        """G and b, such that the mean squared error plus the ridge is h G h - 2 b h + a constant."""
        gram, cross = self._pooled(FOLDS, regularization.drifting)
        gram[np.diag_indices_from(gram)] += regularization.ridge * self._penalty
        return gram, cross

    def choose_regularization(self) -> tuple[Regularization, float]:
        """Choose by cross-validation over consecutive folds. Also returns that error, as a share of the variance."""
        swings = np.array([stretch.var() for stretch in np.split(self.target, self._edges[1:-1])])
        if swings.max() > 0.95 * swings.sum():
            # All happens in one stretch, as after a single step, and the others cannot predict it. Charge for terms.
            gram, cross = self.system(Regularization())
            left = 1 - solve(gram, cross) @ cross / self.target.var()
            return Regularization(), max(left, EXACT) * len(cross) ** 0.25
        ridge, error = self._choose_ridge(RIDGES, drifting=False)
        at = RIDGES.index(ridge)
        drift_ridge, drift_error = self._choose_ridge(RIDGES[max(0, at - 3) : at + 1], drifting=True)
        if drift_error < 0.9 * error:
            return Regularization(drift_ridge, drifting=True), drift_error
        return Regularization(ridge), error

    def _choose_ridge(self, ridges: tuple[float, ...], drifting: bool) -> tuple[float, float]:
        powers = np.add.reduceat(self.target**2, self._edges[:-1])
        errors = np.zeros(len(ridges))
        for fold, weight in enumerate(_FOLD_WEIGHTS):
            gram, cross = self._pooled(fold, drifting)
            fits = np.array([solve(gram, cross, ridge * self._penalty) for ridge in ridges])
            explained = np.sum((2 * self.crosses[fold] - fits @ self.grams[fold]) * fits, axis=1)
            errors += weight * (powers[fold] - explained)
        errors = np.maximum(errors / (_FOLD_WEIGHTS @ powers or 1.0), EXACT)
        # The weakest of the near-equal ridges, so that well-determined kernels come out unshrunk.
        chosen = int(np.argmax(errors <= 1.01 * errors.min()))
        return ridges[chosen], float(errors[chosen])

    def _pooled(self, predicted: int, drifting: bool) -> tuple[Floats, Floats]:
        """The mean equations that predict one stretch from the others. Stretch `FOLDS` is the future."""
        distance, samples = np.abs(np.arange(FOLDS) - predicted), self.grams[:, 0, 0]
        weights = (_FORGETTING_FACTOR**distance if drifting else 1.0) * (distance > 0)
        weights = weights / (weights @ samples)
        gram, cross = np.tensordot(weights, self.grams, axes=1), weights @ self.crosses
        if drifting:
            # Project out each stretch's own level and slope. The nearest keeps its level at its near edge: the offset.
            nearest, edge = (predicted - 1, 1.0) if predicted else (1, -1.0)
            terms = np.array([self.grams[:, 0], self._ramp_terms])
            targets = np.array([self.crosses[:, 0], self._ramp_target])
            shares = weights / np.array([samples, (samples - 1 / samples) / 3])
            terms[1, nearest] -= edge * terms[0, nearest]
            targets[1, nearest] -= edge * targets[0, nearest]
            shares[:, nearest] = 0.0, weights[nearest] / ((4 * samples[nearest] - 1 / samples[nearest]) / 3)
            terms = terms.reshape(2 * FOLDS, -1)
            gram -= (terms.T * shares.ravel()) @ terms
            cross -= (terms.T * shares.ravel()) @ targets.ravel()
        return gram, cross

    def is_determined(self) -> bool:
        """Whether the input tells all terms apart. One that only switches on and off cannot tell u from u^2."""
        gram = self.grams.sum(axis=0)
        spread = np.sqrt(np.diag(gram))
        rank = lapack.dpstrf(gram / np.outer(spread, spread), tol=1e-11)[2]
        return bool(rank == len(gram))

    def kernel(self, solution: Floats) -> Floats:
        """Return the offset and the kernel vector that a solution of `system` stands for."""
        coefficients = substitute(solution, self.order, self.axes.matrix, self.axes.centre)
        coefficients[0] += self.mean
        return coefficients

    def series(self, structure: Structure, solution: Floats) -> Series:
        offset, *kernel = self.kernel(solution).tolist()
        return Series(**msgspec.structs.asdict(structure), offset=offset, kernel=tuple(kernel))


def solve(gram: Floats, cross: Floats, penalty: Floats | float = 0.0) -> Floats:
    """Solve the normal equations by Cholesky. A little jitter on the diagonal fixes terms that the data leaves open."""
    for trace in (_ROUNDING, 1e-9, 1e-5):
        lifted = gram.copy()
        np.fill_diagonal(lifted, np.diag(gram) + penalty + trace * (np.abs(np.diag(gram)) + gram[0, 0]))
        _, solution, failed = lapack.dposv(lifted.T, cross, lower=True, overwrite_a=True)
        if not failed:
            return solution
    raise InputError("the values are too far apart in size to fit. Look for overflowed or corrupt readings.")
