"""Fits an `Svm` to scaled features."""

import numpy as np

from calibration.arrays import Floats, Ints
from enose.model.bounds import as_rows
from enose.model.decision.novelty import SOFTENING, choose_landmarks, dose_discount
from enose.model.decision.scaling import Scaler
from enose.model.decision.scorer import held_out_labels, solve_dual
from enose.model.decision.settings import Settings
from enose.model.decision.svm import Svm

LANDMARKS = 128
LARGE_MODEL = 512
"""A large data set gets more landmarks, up to a third of its exposures, while the vectors stay below this many."""


def fit_svm(
    z: Floats,
    labels: Ints,
    weights: Floats,
    *,
    scaler: Scaler,
    stretch: Floats | None,
    c: float,
    gamma: float,
    max_vectors: int | None = None,
) -> Svm:
    """Fit an SVM to `z`, which has been through `scaler`. Its classes are the sorted distinct `labels`.

    It keeps at most `max_vectors` vectors, landmarks included. `stretch` is None after whitening, where novelty is
    relative to the distance from the centre.
    """
    width, settings = z.shape[1], Settings(c, gamma * z.shape[1])
    if stretch is None:
        stretch, discount, softening = np.ones(width), np.zeros(width), SOFTENING * width
    else:
        discount, softening = dose_discount(z, stretch), None
    coefficients, intercepts = solve_dual(z, labels, weights, settings)
    if max_vectors is not None and coefficients.any(axis=0).sum() > max_vectors:
        z, labels, weights = _condense(z, labels, weights, max_vectors)
        coefficients, intercepts = solve_dual(z, labels, weights, settings)

    support = np.flatnonzero(coefficients.any(axis=0))
    room = max(LANDMARKS, min(int(weights.sum()) // 3, LARGE_MODEL - len(support)))
    room = room if max_vectors is None else min(room, max_vectors - len(support))
    rows = np.concatenate([support, choose_landmarks(z * stretch, support, room)])
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return Svm(
        scaler=scaler,
        c=float(c),
        gamma=float(gamma),
        counts=tuple(np.unique(labels[rows], return_counts=True)[1].tolist()),
        vectors=as_rows(z[rows]),
        coefficients=as_rows(coefficients[:, rows]),
        intercepts=tuple(intercepts.tolist()),
        stretch=tuple(stretch.tolist()),
        discount=tuple(discount.tolist()),
        softening=softening,
    )


def predict_labels(z: Floats, labels: Ints, new: Floats, settings: Settings) -> Ints:
    """Fit an SVM to the scaled features `z`, and return its labels for the scaled features `new`."""
    # The new rows are a held-out fold. Each is filed under the class of the nearest mean: that has no bearing on its
    # votes, but they need no counting where that class wins all its pairs.
    classes = np.unique(labels)
    means = np.array([z[labels == label].mean(axis=0) for label in classes])
    filed = np.append(labels, classes[((means * means).sum(axis=1) - 2 * new @ means.T).argmin(axis=1)])
    fold_of = np.repeat([-1, 0], [len(z), len(new)])
    return held_out_labels(np.vstack([z, new]), filed, fold_of, settings)[len(z) :]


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
