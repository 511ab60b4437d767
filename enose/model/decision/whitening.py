"""Within-class whitening: a metric in which what varies within a class counts little.

Dose and drift move the exposures of every class in a few shared directions. Dividing by the within-class scatter
shrinks those directions, so that a later session, which has drifted further the same way, still lands near its class.
"""

import numpy as np

from calibration.arrays import Floats, Ints

MAX_FEATURES = 320
"""Wider arrays are neither whitened nor repaired: both keep a matrix of features x features."""
RIDGE = 0.002
"""Added to each variance of standardised features, which bounds how far any direction is magnified."""
GUARDED_WEIGHT = 5
"""Of the joint metric against 1 for each of the others, where it allows for a change of gain. With more,
known smells begin to go unrecognised after a sensor has been repaired."""


def standardise(x: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the mean and standard deviation of each column of x. A constant column gets a deviation of 1."""
    shares = np.full(len(x), 1 / len(x)) if weights is None else weights / weights.sum()
    mean = shares @ x
    spread = np.sqrt(shares @ (x - mean) ** 2)
    return mean, np.where(spread > 1e-9 * np.maximum(np.abs(mean), 1.0), spread, 1.0)


def scatter(centred: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of the outer products of the rows."""
    rooted = centred * np.sqrt(weights / weights.sum())[:, None]
    return rooted.T @ rooted


def class_deviations(z: Floats, labels: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the weighted mean of each class that occurs, each row less its class's, and each row's share of its class.

    The `scatter` of the last two is the pooled within-class scatter, in which classes count equally.
    """
    codes = np.unique(labels, return_inverse=True)[1]
    shares = weights / np.bincount(codes, weights)[codes]
    means = (shares * (codes == np.arange(codes.max() + 1)[:, None])) @ z
    return means, z - means[codes], shares


def fit_whitening(
    x: Floats, labels: Ints, owners: Ints, weights: Floats | None = None, gain_sd: float = 0.0
) -> tuple[Floats, Floats]:
    """Return the centre and the matrix W of z = (x - centre) W, for features x whose sensors are `owners`.

    W W' is a mean of three metrics, each scaled to the same total variance: the inverse of the within-class scatter,
    the same for each sensor alone, and plain standardising. The first is the sharpest, but trusts relations between
    sensors that do not all last; the others hold it back. The variance of z is 1 a feature, as after standardising.

    A few days of training show little of how each sensor's gain will drift, so the first metric can allow for a
    change of `gain_sd` in it. That moves a small response in proportion and a logarithm by a constant: about tanh x.
    So guarded, the first metric has `GUARDED_WEIGHT`, which rejects more unknown smells.
    """
    weights = np.ones(len(x)) if weights is None else weights
    mean, spread = standardise(x, weights)
    z, identity = (x - mean) / spread, np.eye(x.shape[1])
    means, deviations, shares = class_deviations(z, labels, weights)
    within, total = scatter(deviations, shares), scatter(z, weights)
    same, gains = owners[:, None] == owners, scatter(gain_sd * np.tanh(x) / spread, weights)
    joint, by_sensor = np.linalg.inv([within + same * gains, same * within] + RIDGE * identity)
    metrics = [each * len(identity) / max(np.vdot(each, total), 1e-9) for each in (joint, by_sensor, identity)]
    metric = np.average(metrics, axis=0, weights=(GUARDED_WEIGHT if gain_sd else 1, 1, 1))
    return mean + spread * means.mean(axis=0), np.linalg.cholesky(metric) / spread[:, None]
