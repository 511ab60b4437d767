"""Sensor selection as a step of a scikit-learn pipeline."""

import math
from collections.abc import Callable, Hashable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from calibration.arrays import Bools, Ints
from calibration.blas import one_blas_thread
from enose.errors import InputError
from enose.model.decision.scorer import Score
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds
from enose.model.validation.splits import Split, folds
from enose.selection.constraints import Constraints
from enose.selection.proposals import Proposals
from enose.selection.screening import Screen
from enose.selection.search import AccuracySearch, svm_search


class SensorSelector(SelectorMixin, BaseEstimator):
    """Keeps the columns of the fewest sensors whose cross-validated score is within one standard error of the best.

    Args:
        size: The number of sensors to keep, or None to choose it.
        max_size: Without `size`, the most to keep; by default 8.
        sensors: For each column, the sensor that owns it. A sensor's columns are kept or dropped together. By default
            each column is a sensor.
        algorithm: "auto", "ga-qpso", "qpso", "spso", "pso" or "exhaustive".
        evaluations: The most subsets to score for each size; by default it follows the size of the data.
        random_state: Seeds the inner folds and the swarm.
        estimator: The model that scores a subset; by default a standardised RBF SVM.
        cv: The folds, in any form that `cross_val_score` takes; by default five of whole groups, repeated on small
            data.
        scoring: As in `cross_val_score`; by default the estimator's own score.

    The compiled SVM, which is far faster, is used unless there is an `estimator`, a `scoring` other than "accuracy", or
    a `cv` whose splits are not k folds.

    Attributes:
        sensors_: The chosen sensors.
        support_: A mask of their columns.
        exact_: Whether every subset was looked at.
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
        estimator: Any = None,
        cv: Any = None,
        scoring: str | Callable[..., float] | None = None,
    ) -> None:
        self.size = size
        self.max_size = max_size
        self.sensors = sensors
        self.algorithm = algorithm
        self.evaluations = evaluations
        self.random_state = random_state
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring

    @one_blas_thread()
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose sensors. Exposures with the same value in `groups` are held out together."""
        table, target = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_consistent_length(target, groups)
        labels = self._classes(target)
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
        examples = Examples.of_columns(table, labels, together, owners)
        search = self._search(examples, target, groups, constraints, seed)
        for size in constraints.sizes:
            search.explore(size, self.algorithm, self.evaluations, seed)
        chosen = min(search.near_best(search.all_leaders()), key=len)
        self.sensors_ = [name for name, k in index.items() if k in chosen]
        self.support_, self.exact_ = np.isin(owners, chosen), search.exact
        return self

    def _classes(self, target: np.ndarray) -> Ints:
        """Each exposure's class. A regressor's target is cut at its quartiles, for the folds and the screen."""
        if self.estimator is not None and is_regressor(self.estimator):
            target = np.searchsorted(np.quantile(target, [0.25, 0.5, 0.75]), target)
        check_classification_targets(target)
        classes, labels = np.unique(target, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y holds only one class, and selection needs at least two to tell apart")
        return labels

    def _search(
        self, examples: Examples, target: np.ndarray, groups: ArrayLike | None, constraints: Constraints, seed: int
    ) -> AccuracySearch:
        table, labels = examples.tables[0][..., 0], examples.labels
        if self.cv is None:
            splits = folds(labels, examples.groups, seed)
        else:
            classifier = self.estimator is None or not is_regressor(self.estimator)
            if groups is not None and isinstance(self.cv, Integral):
                splits = folds(labels, examples.groups, seed, int(self.cv))
            else:
                splits = list(check_cv(self.cv, target, classifier=classifier).split(table, target, groups))
        fold_of = _as_folds(splits, len(labels))
        if self.estimator is None and self.scoring in (None, "accuracy") and fold_of is not None:
            return svm_search(InnerFolds(examples, seed, fold_of=None if self.cv is None else fold_of), constraints)[0]
        estimator = make_pipeline(StandardScaler(), SVC(C=10)) if self.estimator is None else self.estimator

        def score(subset: Ints) -> Score:
            columns = table[:, np.isin(examples.owners, subset)]
            scores = cross_val_score(estimator, columns, target, cv=splits, scoring=self.scoring, error_score="raise")
            return Score(float(scores.mean()), float(scores.mean()), scores.astype(np.float32))

        inner = InnerFolds(examples, seed)
        proposals = Proposals(Screen(inner.scaled(0), examples.owners, inner.labels), constraints)
        return AccuracySearch(lambda subsets, floors: list(map(score, subsets)), proposals, math.inf)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _as_folds(splits: list[Split], count: int) -> Ints | None:
    """Each exposure's fold, if each is tested once by all the others; otherwise None."""
    tests = [test for _, test in splits]
    tested = np.concatenate(tests)
    whole = all(len(np.union1d(train, test)) == len(train) + len(test) == count for train, test in splits)
    if not whole or not np.array_equal(np.sort(tested), np.arange(count)):
        return None
    return np.repeat(np.arange(len(tests)), list(map(len, tests)))[np.argsort(tested)]
