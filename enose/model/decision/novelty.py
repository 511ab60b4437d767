"""Novelty detection: rejecting a smell that is too unlike the training exposures.

The measure is `Scores.novelties`. Distance to the nearest known exposure alone also grows when a known gas drifts.
A drifted gas stays far from every other class, though, where an unknown one often lies between two: hence the
division by the distance to the second nearest class. And the main axis of e-nose data is the strength of the smell,
which says little about its kind, so distance along that axis counts half.

Whitening has shrunk that axis already. There, scatter grows with the distance from the centre of the classes, so
the distance to the nearest known exposure is divided by that.
"""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from enose.model.bounds import Positive, Share
from enose.model.decision.scaling import Scaler
from enose.model.decision.svm import Svm
from enose.model.decision.whitening import standardise

FALSE_REJECTIONS = 0.05
DOSE_WEIGHT = 0.5
SOFTENING = 0.1
"""`Svm.softening`, as a share of the total variance. It keeps a class that lies at the centre recognisable."""
LEAST_SPREAD = 0.1
"""Of the widest feature of the same channel."""
NEAR = 0.4
"""An exposure this near a class, as a share of the gap between classes, is recognised however tight the class is."""
NEAR_WHITENED, MAX_FLOOR = 0.7, 0.3
"""The same after whitening, which makes the classes of one session very tight; and the most novelty that it allows."""
LOOSE = 0.5
"""After whitening, a limit above this lets many unknown smells in."""


class Recognition(msgspec.Struct, frozen=True):
    limit: Positive
    """An exposure is recognised where its novelty is at most this."""
    false_rejections: Share | None
    """The share of held-out exposures of known smells that were rejected, by a limit set without their own fold."""


def fit_recognition(novelties: Sequence[Floats], share: float, least: float = 0.0) -> Recognition:
    """Find the limit that rejects at most `share` of known smells, from the novelties of each held-out fold.

    Each fold counts equally, however large: the next session may as well be like a small one. The limit is never
    below `least`.
    """
    folds = [fold for fold in novelties if len(fold)]
    rejected = [
        fold > max(_limit(folds[:index] + folds[index + 1 :] or folds, share), least)
        for index, fold in enumerate(folds)
    ]
    return Recognition(max(_limit(folds, share), least), float(np.concatenate(rejected).mean()))


def _limit(folds: list[Floats], share: float) -> float:
    """The conformal quantile. Where n is too small to have one, the largest value is stretched by the shortfall."""
    sizes = [len(fold) for fold in folds]
    count, novelties = sum(sizes), np.concatenate(folds)
    order, rank = np.argsort(novelties), math.ceil((count + 1) * (1 - share))
    ranks = np.repeat(count / len(folds) / np.array(sizes), sizes)[order].cumsum()
    stretch = 1.0 if rank <= count else 1 + math.log(1 / share / (count + 1))
    return float(novelties[order[ranks.searchsorted(min(rank, count) - 1e-6)]]) * stretch


def least_limit(svm: Svm) -> float:
    """Return the floor of the novelty limit: a share of the gap between the borders of the classes.

    Exposures of one dose and one session can be so alike that the next one, a little weaker or sampled at other
    moments, would be a stranger among them.
    """
    vectors, labels = np.array(svm.vectors), svm.labels
    z, dose = vectors * svm.stretch, vectors @ svm.discount
    sizes, squares = (z * z).sum(axis=1) - dose**2, []
    sample = np.arange(0, len(z), len(z) // 1024 + 1)
    for rows in np.array_split(sample, len(sample) // 64 + 1):
        between = sizes[rows, None] + sizes - 2 * (z[rows] @ z.T - np.outer(dose[rows], dose))
        if svm.softening:
            between /= np.sqrt(np.outer(sizes[rows] + svm.softening, sizes + svm.softening))
        squares.append(np.where(labels[rows, None] == labels, np.inf, between).min(axis=1))
    # Not the very least, which one mislabelled exposure would decide.
    square = max(float(np.quantile(np.concatenate(squares), 0.1)), 0.0)
    return min(NEAR_WHITENED**2 * square, MAX_FLOOR) if svm.softening else NEAR**2 * math.sqrt(square)


def plain_stretch(scaler: Scaler, features: Floats, per_input: int = 1) -> Floats:
    """Return `Svm.stretch`: for each scaled feature, the factor that undoes the magnification of noise.

    Decorrelating magnifies each sensor's small components, which is good for the SVM but bad for distances. So does
    standardising, for a feature that hardly varies, such as the late rise of a sensor that has long settled.
    """
    spread = standardise(features)[1]
    least = LEAST_SPREAD * features.std(axis=0).reshape(-1, per_input).max(axis=1).repeat(per_input)
    return 1 / np.linalg.norm(scaler.weights * np.maximum(spread, least)[np.array(scaler.sources)], axis=1)


def dose_discount(z: Floats, stretch: Floats) -> Floats:
    """Return `Svm.discount` for scaled exposures: their first principal axis, found by power iteration."""
    z = z * stretch
    axis = z[(z * z).sum(axis=1).argmax()]
    for _ in range(30):
        axis = z @ axis @ z
        axis = axis / (np.linalg.norm(axis) or 1.0)
    return math.sqrt(1 - DOSE_WEIGHT**2) * axis * stretch


def choose_landmarks(z: Floats, support: Ints, count: int) -> Ints:
    """Choose up to `count` more rows, each the farthest from those kept so far.

    Support vectors lie along the borders of a class, so its far side would look unknown without these.
    """
    others = np.setdiff1d(np.arange(len(z)), support)
    z, kept = z[others], z[support].astype(np.float32)
    sizes, gaps = (z * z).sum(axis=1), np.empty(len(z))
    slopes, offsets = -2 * kept.T, (kept * kept).sum(axis=1)
    for start in range(0, len(z), 32):
        between = z[start : start + 32].astype(np.float32) @ slopes
        between += offsets
        nearest = kept[between.argmin(axis=1)]
        gaps[start : start + 32] = np.square(z[start : start + 32] - nearest).sum(axis=1)
    chosen: list[int] = []
    ones = np.ones(len(z))  # so that one product gives the squared distances from a row
    left, right = np.column_stack([z, sizes, ones]), np.column_stack([-2 * z, ones, sizes])
    while len(chosen) < min(count, len(z)) and gaps[row := int(gaps.argmax())] > 1e-9:
        chosen.append(row)
        np.minimum(gaps, left.dot(right[row]), out=gaps)
        gaps[row] = 0.0
    return others[chosen]
