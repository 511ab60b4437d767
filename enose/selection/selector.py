"""Sensor selection as a step of a scikit-learn pipeline."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from calibration.arrays import Bools
from enose.errors import InputError
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds
from enose.selection.constraints import Constraints
from enose.selection.search import AccuracySearch


class SensorSelector(SelectorMixin, BaseEstimator):
    """Keeps the columns of the fewest sensors whose held-out RBF SVM accuracy is within one standard error of the best.

    Parameters
    ----------
    size : the number of sensors to keep, or None to choose it.
    max_size : without `size`, the most to keep; by default 8.
    sensors : for each column, the sensor that owns it. A sensor's columns are kept or dropped together. By default
        each column is a sensor.
    algorithm : "auto", "ga-qpso", "qpso", "spso", "pso" or "exhaustive".
    evaluations : the most subsets to score for each size; by default it follows the size of the data.
    random_state : seeds the inner folds and the swarm.

    Attributes
    ----------
    sensors_ : the chosen sensors.
    support_ : a mask of their columns.
    exact_ : whether every subset was looked at.
    """

    def __init__(
        self,
        size: int | None = None,
        *,
        max_size: int | None = None,
        sensors: Sequence[Hashable] | None = None,
        algorithm: str = "auto",
        evaluations: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.size = size
        self.max_size = max_size
        self.sensors = sensors
        self.algorithm = algorithm
        self.evaluations = evaluations
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose sensors. Exposures with the same value in `groups` are held out together."""
        table, target = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(target)
        check_consistent_length(target, groups)
        classes, labels = np.unique(target, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y holds only one class, and selection needs at least two to tell apart")
        names = list(
            getattr(self, "feature_names_in_", range(table.shape[1])) if self.sensors is None else self.sensors
        )
        if len(names) != table.shape[1]:
            raise InputError(
                f"sensors has {len(names)} entries, but needs one for each of the {table.shape[1]} columns"
            )
        index = {name: k for k, name in enumerate(dict.fromkeys(names))}
        owners = np.array([index[name] for name in names])
        together = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        constraints = Constraints.of(len(index), self.size, self.max_size)
        search = AccuracySearch(InnerFolds(Examples.of_columns(table, labels, together, owners), seed), constraints)
        for size in constraints.sizes:
            search.explore(size, np.empty((0, size), np.int64), self.algorithm, self.evaluations, seed)
        chosen = search.recommend() or ()
        self.sensors_ = [name for name, k in index.items() if k in chosen]
        self.support_, self.exact_ = np.isin(owners, chosen), search.exact
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
