"""The exposures in two dimensions, on axes fitted to other exposures.

A discriminant plot of the very data that it was fitted on separates even random labels.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from calibration.arrays import Bools, Floats, Ints
from calibration.data.exposures import Dataset
from calibration.features.extraction import feature_tables
from calibration.features.recipes import candidate_recipes
from calibration.response.responses import Responses
from enose.model.decision.scaling import Scaler
from enose.model.validation.splits import fold_numbers, thin
from enose.report.figures import colours
from enose.report.selection.chart import Chart, Point, Series

MAX_POINTS = 1000
RIDGE = 0.03
"""Added to the variance within classes, of standardised features: they are nearly collinear."""


@dataclass(frozen=True)
class Projection:
    chart: Chart
    method: str
    fitted: int
    shown: int
    """Exposures, none of them from a group that the axes were fitted on."""


class _Embedding(NamedTuple):
    method: str
    coordinates: Floats
    separation: float
    """Of the classes, among the fitted rows."""


def project(dataset: Dataset, responses: Responses, window_s: float | None, seed: int) -> Projection | None:
    """Project a screened data set's features to two dimensions. Returns None if there is only one feature."""
    labels, groups = responses.labels, responses.groups
    unseen = fold_numbers(labels, groups, seed) % 2 == 1
    tables = [table.reshape(len(labels), -1) for table in feature_tables(dataset, candidate_recipes(dataset, window_s))]
    views = [_embed(table, labels, ~unseen) for table in tables if table.shape[1] > 1 and np.isfinite(table).all()]
    if not views:
        return None
    view = max(views, key=lambda view: view.separation)
    rows = np.flatnonzero(unseen)[thin(labels[unseen], groups[unseen], MAX_POINTS, seed)]
    coordinates = _clip_outliers(view.coordinates[rows])
    series = [
        Series(name, [Point(x, y, name) for x, y in coordinates[labels[rows] == k].tolist()], colour, "small-dot")
        for k, (name, colour) in enumerate(zip(responses.gases, colours(len(responses.gases)), strict=True))
    ]
    chart = Chart(f"{view.method} axis 1", f"{view.method} axis 2", series, size_in=(5.2, 3.8))
    return Projection(chart, view.method, int((~unseen).sum()), len(rows))


def _embed(features: Floats, labels: Ints, fitted: Bools) -> _Embedding:
    """Fit LDA on the `fitted` rows, or PCA where fewer than three classes leave LDA without a second axis."""
    features = Scaler.fit(features[fitted])(features)
    known, (classes, labels) = features[fitted], np.unique(labels[fitted], return_inverse=True)
    scatter = known - np.array([known[labels == k].mean(axis=0) for k in range(len(classes))])[labels]
    total, within = known.T @ known / len(known), scatter.T @ scatter / len(known)
    ratios, directions = eigh(total - within, within + RIDGE * np.eye(len(total)))
    method, directions = ("LDA", directions) if len(classes) > 2 else ("PCA", eigh(total)[1])
    return _Embedding(method, features @ directions[:, :-3:-1], float(np.log1p(ratios[-2:]).sum()))


def _clip_outliers(coordinates: Floats) -> Floats:
    """Move far outliers to the edge, where they cannot squeeze all other points into a corner."""
    low, high = np.quantile(coordinates, [0.02, 0.98], axis=0)
    return coordinates.clip(low - (high - low) / 4, high + (high - low) / 4)
