"""Held-out accuracy of an RBF SVM on any subset of the sensors."""

from dataclasses import dataclass

import numpy as np

from calibration.arrays import Floats, Ints
from enose.model.decision.settings import Settings
from enose.model.decision.smo import Singles, cross_validate


@dataclass(frozen=True, slots=True, eq=False)
class Score:
    smoothed: float
    """Accuracy with partial credit near the boundary, which tells apart the subsets that tie on few exposures."""
    accuracy: float | None = None
    """None where the subset was dropped as hopeless; `smoothed` is then an upper bound."""
    soft_scores: Singles | None = None
    """Each exposure's share of `smoothed`, in an order that all scorers of the same labels share."""

    def error_against(self, other: "Score") -> float:
        """The standard error of the difference between two complete scores, exposure by exposure."""
        assert self.soft_scores is not None and other.soft_scores is not None
        return float(np.std(self.soft_scores - other.soft_scores, ddof=1) / np.sqrt(len(self.soft_scores)))


class Scorer:
    """Does once what all subsets share: each sensor's scaled features are laid out by class. Safe from threads."""

    def __init__(self, z: Floats, owners: Ints, labels: Ints, fold_sets: list[Ints]) -> None:
        """`z` is scaled (exposures, features), `owners` each feature's sensor, a fold set each exposure's fold."""
        self._order = np.argsort(labels, kind="stable")
        self._classes, self._labels = np.unique(labels[self._order], return_inverse=True)
        self._starts = np.searchsorted(self._labels, np.arange(len(self._classes) + 1))
        self._features = np.ascontiguousarray(z[self._order].T, dtype=np.float32)
        self._owners, self._sensors = owners, int(owners.max()) + 1
        self._fold_sets = [numbers[self._order] for numbers in fold_sets]

    def _columns(self, subset: Ints) -> Ints:
        chosen = np.zeros(self._sensors, bool)
        chosen[subset] = True
        return chosen[self._owners].nonzero()[0]

    def score(self, subset: Ints, settings: Settings, floor: float = -1.0) -> Score:
        """Cross-validate the SVM on these sensors, and give up once `floor` is out of reach."""
        columns, repeats = self._columns(subset), len(self._fold_sets)
        predicted, soft_scores = np.empty_like(self._labels), np.empty((repeats, len(self._labels)), np.float32)
        c, gamma, lost, right = settings.c, settings.relative_gamma / len(columns), 0.0, 0
        for numbers, row in zip(self._fold_sets, soft_scores, strict=True):
            needed = 1.0 - ((1.0 - floor) * repeats - lost)
            smoothed = cross_validate(self._features, columns, self._starts, numbers, c, gamma, needed, predicted, row)
            lost += 1.0 - smoothed
            if smoothed < needed:
                return Score(1.0 - lost / repeats)
            right += int(np.count_nonzero(predicted == self._labels))
        return Score(1.0 - lost / repeats, right / soft_scores.size, np.add.reduce(soft_scores) / np.float32(repeats))

    def predict(self, subset: Ints, settings: Settings) -> Ints:
        """The held-out prediction for each exposure, on the first fold set."""
        columns, ordered, soft_scores = (
            self._columns(subset),
            np.empty_like(self._labels),
            np.empty(len(self._labels), np.float32),
        )
        cross_validate(
            self._features,
            columns,
            self._starts,
            self._fold_sets[0],
            settings.c,
            settings.relative_gamma / len(columns),
            -1.0,
            ordered,
            soft_scores,
        )
        predicted = np.empty_like(ordered)
        predicted[self._order] = self._classes[ordered]
        return predicted
