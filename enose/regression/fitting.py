"""Tunes and fits the regression.

Tuning and the sensor search score thousands of fits, so they use kernel ridge regression on a sample of the rows: it
has the same kernel, and one Cholesky factorisation solves it for all targets. The model itself is a sparse SVR.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.spatial.distance import cdist

from calibration.arrays import Floats, Ints
from enose.model.bounds import as_rows
from enose.model.decision.novelty import choose_landmarks
from enose.model.decision.scaling import Scaler
from enose.model.decision.whitening import standardise
from enose.regression.problem import Problem
from enose.regression.svr import Svr

TUNING_ROWS, FITTING_ROWS = 300, 1200
TUNING_FOLDS = 12
"""More folds cost next to nothing here, and less then hangs on how the groups fall into them."""
GAMMAS = (0.02, 0.1, 0.4, 1.5)
"""Divided by the number of features."""
RIDGES = (1.0, 0.1, 0.01, 0.001)
MAX_C = 300.0
LANDMARKS = 64
"""Rows that are kept beside the support vectors, so that all of the training range counts as known."""


class Tuned(NamedTuple):
    """The hyperparameters of a regression, and their error."""

    candidate: int = 0
    relative_gamma: float = GAMMAS[1]
    ridge: float = RIDGES[1]
    error: float = 1.0
    """The cross-validated RMSE, in standard deviations of the targets."""


def spread_over(rows: Ints, most: int) -> Ints:
    """Return at most `most` of the rows, evenly spread but with no fixed stride, which the data could share."""
    if len(rows) <= most:
        return rows
    return rows[np.unique((np.arange(most) + np.random.default_rng(0).random(most)) * len(rows) // most).astype(int)]


def _standardised(x: Floats) -> Floats:
    mean, spread = standardise(x.reshape(len(x), -1))
    return (x - mean.reshape(x.shape[1:])) / spread.reshape(x.shape[1:])


@dataclass(frozen=True, eq=False)
class RidgeScorer:
    """Cross-validates any inputs and settings within some rows of a problem."""

    features: list[Floats]
    targets: Floats
    splits: list[tuple[Ints, Ints]]

    @classmethod
    def of(cls, problem: Problem, rows: Ints, seed: int, most: int = TUNING_ROWS) -> "RidgeScorer":
        rows = spread_over(rows, most)
        features = [_standardised(candidate.features[rows]) for candidate in problem.candidates]
        return cls(features, _standardised(problem.targets[rows]), problem.folds(rows, seed, TUNING_FOLDS))

    def fold_errors(self, inputs: Ints, settings: Tuned) -> Floats:
        """Return each fold's share of the mean squared error."""
        z = self.features[settings.candidate][:, inputs].reshape(len(self.targets), -1)
        kernel = np.exp(-settings.relative_gamma / z.shape[1] * cdist(z, z, "sqeuclidean")) + 1  # 1 for the intercept
        kernel[np.diag_indices_from(kernel)] += settings.ridge
        # The residuals of a held-out block follow from that block of the inverse, with no refit.
        half = lapack.dpotri(cholesky(kernel, check_finite=False))[0]
        inverse = half + np.triu(half, 1).T
        weights = inverse @ self.targets
        residuals = (np.linalg.solve(inverse[np.ix_(test, test)], weights[test]) for _, test in self.splits)
        return np.array([(each**2).sum() for each in residuals]) / self.targets.size

    def tune(self, inputs: Ints) -> Tuned:
        """Choose the features at middling settings, then the settings, then the features again."""

        def best(trials: list[Tuned]) -> Tuned:
            scored = (t._replace(error=float(np.sqrt(self.fold_errors(inputs, t).sum()))) for t in trials)
            return min(scored, key=lambda trial: trial.error)

        candidate = best([Tuned(k) for k in range(len(self.features))]).candidate
        tuned = best([Tuned(candidate, gamma, ridge) for gamma, ridge in product(GAMMAS, RIDGES)])
        return best([tuned._replace(candidate=k) for k in range(len(self.features))])


def fit_svr(problem: Problem, rows: Ints, inputs: Ints, tuned: Tuned, max_vectors: int | None = None) -> Svr:
    """Fit an SVR for each target to these rows, with one table of at most `max_vectors` vectors."""
    from sklearn.svm import SVR

    floors = np.where(problem.targets[rows].min(axis=0) >= 0, 0.0, -1e30)
    rows = spread_over(rows, min(FITTING_ROWS, max_vectors or FITTING_ROWS))
    x, y = problem.candidates[tuned.candidate].features[rows][:, inputs].reshape(len(rows), -1), problem.targets[rows]
    z = (scaler := Scaler.fit(x))(x)
    # A ridge weight is residual / ridge, and C bounds an SVR's. More rows share the same total.
    c = min(tuned.error / tuned.ridge * min(TUNING_ROWS / len(rows), 1.0), MAX_C)
    gamma, weights, intercepts = tuned.relative_gamma / z.shape[1], np.zeros(y.T.shape), []
    for own, target, standard in zip(weights, y.T, _standardised(y).T, strict=True):
        fitted = SVR(C=c, gamma=gamma, epsilon=tuned.error / 3).fit(z, standard)
        own[fitted.support_] = fitted.dual_coef_[0] * target.std()
        intercepts.append(float(fitted.intercept_[0] * target.std() + target.mean()))
    support = np.union1d(np.flatnonzero(weights.any(axis=0)), [0])
    kept = np.union1d(support, choose_landmarks(z, support, LANDMARKS))
    return Svr(
        scaler=scaler,
        gamma=gamma,
        vectors=as_rows(z[kept]),
        coefficients=as_rows(weights[:, kept]),
        intercepts=tuple(intercepts),
        floors=tuple(floors.tolist()),
    )
