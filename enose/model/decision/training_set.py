"""Labelled feature vectors, and the SVM that any of their rows give."""

from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from calibration.arrays import Floats, Ints
from enose.model.decision.fitting import fit_svm
from enose.model.decision.novelty import SOFTENING, plain_stretch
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
    _tests: dict[tuple[Settings, bytes, bytes], list[Scores]] = field(default_factory=dict, init=False)

    def fit(self, rows: Ints, settings: Settings) -> Svm:
        """Fit a scaler and an SVM to these exposures. The weight of each is shared between its views."""
        views = len(self.features)
        features, labels = self.features[:, rows].reshape(views * len(rows), -1), np.tile(self.labels[rows], views)
        weights = np.tile(self._weights(rows) / views, views)
        scaler, width = settings.fit_scaler(features, self.owners, labels, weights), features.shape[1]
        emphasis = np.where(np.arange(width) % self.per_input, settings.change_weight, 1.0)
        svm = fit_svm(
            scaler(features),
            labels,
            weights,
            scaler=scaler,
            stretch=np.ones(width) if settings.whiten else emphasis * plain_stretch(scaler, features, self.per_input),
            c=settings.c,
            gamma=settings.relative_gamma / width,
            max_vectors=settings.max_vectors,
        )
        return replace(svm, discount=(0.0,) * width, softening=SOFTENING * width) if settings.whiten else svm

    def fit_repair(self, rows: Ints, settings: Settings) -> Repair | None:
        """Fit the repair of sensors to these exposures, if the settings ask for it and the array allows it."""
        return (
            Repair.fit(self.features[:, rows], self.labels[rows], self.owners, self._weights(rows))
            if settings.repair
            else None
        )

    def _weights(self, rows: Ints) -> Floats:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def test(self, train: Ints, test: Ints, settings: Settings) -> list[Scores]:
        """Fit on the rows `train`, and score the rows `test` in each view. The winners are values of `labels`.

        Results are kept, because the nested estimate and the calibration of confidence often ask for the same.
        """
        key = settings, train.tobytes(), test.tobytes()
        if key not in self._tests:
            svm, classes = self.fit(train, settings), np.unique(self.labels[train])
            repair = self.fit_repair(train, settings)
            views = [score_repaired(svm, repair, x)[1] for x in self.features[:, test]]
            self._tests[key] = [view._replace(winners=classes[view.winners]) for view in views]
        return self._tests[key]
