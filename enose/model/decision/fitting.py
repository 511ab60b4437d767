"""Fits an `Svm` with scikit-learn."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from calibration.arrays import Floats, Ints
from enose.model.decision.novelty import choose_landmarks, dose_discount
from enose.model.decision.scaling import Scaler
from enose.model.decision.settings import Settings
from enose.model.decision.svm import Svm

if TYPE_CHECKING:
    from sklearn.svm import SVC

LANDMARKS = 128
LARGE_MODEL = 512
"""A large data set gets more landmarks, up to a third of its exposures, while the vectors stay below this many."""


def fit_svm(
    z: Floats,
    labels: Ints,
    weights: Floats,
    *,
    scaler: Scaler,
    stretch: Floats,
    c: float,
    gamma: float,
    max_vectors: int | None = None,
) -> Svm:
    """Fit an SVM to `z`, which has been through `scaler`. Its classes are the sorted distinct `labels`.

    It keeps at most `max_vectors` vectors, landmarks included.
    """
    discount = dose_discount(z, stretch)
    fitted = _fit_svc(z, labels, weights, c, gamma)
    if max_vectors is not None and len(fitted.support_) > max_vectors:
        z, labels, weights = _condense(z, labels, weights, max_vectors)
        fitted = _fit_svc(z, labels, weights, c, gamma)

    room = max(LANDMARKS, min(int(weights.sum()) // 3, LARGE_MODEL - len(fitted.support_)))
    room = room if max_vectors is None else min(room, max_vectors - len(fitted.support_))
    landmarks = choose_landmarks(z * stretch, fitted.support_, room)
    rows = np.concatenate([fitted.support_, landmarks])
    order = np.argsort(labels[rows], kind="stable")
    # For two classes only, scikit-learn publishes LIBSVM's numbers with the sign changed.
    sign = -1.0 if len(fitted.classes_) == 2 else 1.0
    coefficients = np.pad(sign * fitted.dual_coef_, [(0, 0), (0, len(landmarks))])
    return Svm(
        scaler=scaler,
        c=float(c),
        gamma=float(gamma),
        counts=tuple(np.unique(labels[rows], return_counts=True)[1].tolist()),
        vectors=tuple(map(tuple, z[rows[order]].tolist())),
        coefficients=tuple(map(tuple, coefficients[:, order].tolist())),
        intercepts=tuple((sign * fitted.intercept_).tolist()),
        stretch=tuple(stretch.tolist()),
        discount=tuple(discount.tolist()),
    )


def predict_labels(z: Floats, labels: Ints, new: Floats, settings: Settings) -> Ints:
    """Fit an SVM to the scaled features `z`, and return its labels for the scaled features `new`."""
    if (labels == labels[0]).all():
        return np.full(len(new), labels[0])
    return _fit_svc(z, labels, None, settings.c, settings.relative_gamma / z.shape[1]).predict(new)


def _fit_svc(z: Floats, labels: Ints, weights: Floats | None, c: float, gamma: float) -> "SVC":
    from sklearn.svm import SVC

    with warnings.catch_warnings():
        # Many smells with few exposures each are normal here, and no sign of a regression problem.
        warnings.filterwarnings("ignore", "The number of unique classes")
        return SVC(C=c, gamma=gamma).fit(z, labels, sample_weight=weights)


def _condense(z: Floats, labels: Ints, weights: Floats, count: int) -> tuple[Floats, Ints, Floats]:
    """At most `count` k-means centres, shared evenly among the classes, each with the weight of its members."""
    from sklearn.cluster import KMeans

    classes = np.unique(labels)
    sizes = {label: len(np.unique(z[labels == label], axis=0)) for label in classes}
    parts = []
    for done, label in enumerate(sorted(classes, key=sizes.__getitem__)):
        share, own = min(sizes[label], count // (len(classes) - done)), labels == label
        count -= share
        means = KMeans(share, n_init=1, random_state=0).fit(z[own], sample_weight=weights[own])
        parts.append((means.cluster_centers_, np.full(share, label), np.bincount(means.labels_, weights[own], share)))
    centres, owners, masses = map(np.concatenate, zip(*parts, strict=True))
    return centres, owners, masses
