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
from enose.model.scaling import Scaler
from enose.model.splits import fold_numbers, thin
from enose.report.colours import colours
from enose.report.selection.chart import Axis, Chart, Point, Series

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


class _View(NamedTuple):
    method: str
    places: Floats
    separation: float
    """Of the classes, among the fitted rows."""


def project(dataset: Dataset, responses: Responses, window_s: float | None, seed: int) -> Projection | None:
    """Of a screened data set's features; None where there is only one."""
    labels, groups = responses.labels, responses.groups
    unseen = fold_numbers(labels, groups, seed) % 2 == 1
    tables = [table.reshape(len(labels), -1) for table in feature_tables(dataset, candidate_recipes(dataset, window_s))]
    views = [_view(table, labels, ~unseen) for table in tables if table.shape[1] > 1 and np.isfinite(table).all()]
    if not views:
        return None
    view = max(views, key=lambda view: view.separation)
    rows = np.flatnonzero(unseen)[thin(labels[unseen], groups[unseen], MAX_POINTS, seed)]
    places = view.places[rows]
    series = [
        Series(name, [Point(x, y, name) for x, y in places[labels[rows] == k].tolist()], colour, "speck")
        for k, (name, colour) in enumerate(zip(responses.gases, colours(len(responses.gases)), strict=True))
    ]
    chart = Chart(_axis(f"{view.method} axis 1", places[:, 0]), _axis(f"{view.method} axis 2", places[:, 1]), series)
    return Projection(chart, view.method, int((~unseen).sum()), len(rows))


def _view(features: Floats, labels: Ints, fitted: Bools) -> _View:
    """LDA, or PCA where fewer than three classes leave LDA without a second axis. Only `fitted` rows count."""
    features = Scaler.fit(features[fitted])(features)
    known, (classes, labels) = features[fitted], np.unique(labels[fitted], return_inverse=True)
    scatter = known - np.array([known[labels == k].mean(axis=0) for k in range(len(classes))])[labels]
    total, within = known.T @ known / len(known), scatter.T @ scatter / len(known)
    ratios, directions = eigh(total - within, within + RIDGE * np.eye(len(total)))
    method, directions = ("LDA", directions) if len(classes) > 2 else ("PCA", eigh(total)[1])
    return _View(method, features @ directions[:, :-3:-1], float(np.log1p(ratios[-2:]).sum()))


def _axis(title: str, values: Floats) -> Axis:
    """A few wild exposures must not squeeze all the rest into a corner."""
    low, high = np.quantile(values, [0.02, 0.98])
    reach = (high - low) / 4
    return Axis.around(title, [max(values.min(), low - reach), min(values.max(), high + reach)])
