"""Labelled feature vectors, and the SVM that any of their rows give."""

from dataclasses import dataclass, field

import numpy as np

from calibration.arrays import Floats, Ints
from enose.model.decision.fitting import fit_svm
from enose.model.decision.novelty import plain_stretch
from enose.model.decision.repair import Repair, score_repaired
from enose.model.decision.settings import Settings
from enose.model.decision.svm import Scores, Svm


@dataclass(frozen=True, eq=False)
class TrainingSet:
    features: Floats
    """(views, exposures, features). A view is one way to see each exposure, such as from a slightly later onset."""
    labels: Ints
    owners: Ints
    """For each feature, the index of its sensor."""
    per_input: int = 1
    """How many consecutive features come from one channel."""
    weights: Floats | None = None
    """Of each exposure; 1 by default."""
    _tests: dict[tuple[Settings, bytes, bytes], Scores] = field(default_factory=dict, init=False)

    def fit(self, rows: Ints, settings: Settings) -> Svm:
        """Fit a scaler and an SVM to these exposures. The weight of each is shared between its views."""
        views = len(self.features)
        features, labels = self.features[:, rows].reshape(views * len(rows), -1), np.tile(self.labels[rows], views)
        weights = np.tile(self._weights(rows) / views, views)
        scaler, width = settings.fit_scaler(features, self.owners, labels, weights), features.shape[1]
        emphasis = np.where(np.arange(width) % self.per_input, settings.change_weight, 1.0)
        return fit_svm(
            scaler(features),
            labels,
            weights,
            scaler=scaler,
            stretch=None if settings.whiten else emphasis * plain_stretch(scaler, features, self.per_input),
            c=settings.c,
            gamma=settings.relative_gamma / width,
            max_vectors=settings.max_vectors,
        )

    def fit_repair(self, rows: Ints, settings: Settings) -> Repair | None:
        """Fit the repair of sensors to these exposures, if the settings ask for it and the array allows it."""
        if not settings.repair:
            return None
        return Repair.fit(self.features[:, rows], self.labels[rows], self.owners, self._weights(rows))

    def _weights(self, rows: Ints) -> Floats:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def score(self, train: Ints, x: Floats, settings: Settings) -> Scores:
        """Fit on the rows `train`, and score the features x. The winners are values of `labels`."""
        scores = score_repaired(self.fit(train, settings), self.fit_repair(train, settings), x)[1]
        return scores._replace(winners=np.unique(self.labels[train])[scores.winners])

    def test(self, train: Ints, test: Ints, settings: Settings) -> Scores:
        """Return the `score` of the rows `test`, view after view.

        Results are kept, because the nested estimate and the calibration of confidence often ask for the same.
        """
        key = settings, train.tobytes(), test.tobytes()
        if key not in self._tests:
            self._tests[key] = self.score(train, np.concatenate(self.features[:, test]), settings)
        return self._tests[key]
