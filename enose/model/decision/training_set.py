"""Labelled feature vectors, and the SVM that any of their rows give."""

from dataclasses import dataclass, field

import numpy as np

from calibration.arrays import Floats, Ints
from enose.model.decision.fitting import fit_svm
from enose.model.decision.novelty import plain_stretch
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
    _tests: dict[tuple[Settings, bytes, bytes], list[Scores]] = field(default_factory=dict, init=False)

    def fit(self, rows: Ints, settings: Settings) -> Svm:
        """Fit a scaler and an SVM to these exposures. Each has a weight of 1, shared between its views."""
        views = len(self.features)
        features = self.features[:, rows].reshape(views * len(rows), -1)
        scaler = settings.fit_scaler(features, self.owners)
        return fit_svm(
            scaler(features),
            np.tile(self.labels[rows], views),
            np.full(len(features), 1 / views),
            scaler=scaler,
            stretch=plain_stretch(scaler, features, self.per_input),
            c=settings.c,
            gamma=settings.relative_gamma / features.shape[1],
            max_vectors=settings.max_vectors,
        )

    def test(self, train: Ints, test: Ints, settings: Settings) -> list[Scores]:
        """Fit on the rows `train`, and score the rows `test` in each view. The winners are values of `labels`.

        Results are kept, because the nested estimate and the calibration of confidence often ask for the same.
        """
        key = settings, train.tobytes(), test.tobytes()
        if key not in self._tests:
            svm, classes = self.fit(train, settings), np.unique(self.labels[train])
            views = [svm.score_all(svm.scaler(view[test])) for view in self.features]
            self._tests[key] = [view._replace(winners=classes[view.winners]) for view in views]
        return self._tests[key]
