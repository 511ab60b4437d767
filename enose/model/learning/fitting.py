"""Fitting a whole `Classifier` to feature vectors."""

from collections.abc import Sequence

import numpy as np

from calibration.arrays import Bools, Floats, Ints
from enose.model.decision.classifier import Classifier
from enose.model.decision.confidence import fit_confidence
from enose.model.decision.novelty import FALSE_REJECTIONS, class_gap, fit_recognition
from enose.model.decision.ppm import Doses, fit_curves
from enose.model.decision.settings import Settings
from enose.model.decision.training_set import TrainingSet
from enose.model.validation.inner_folds import in_threads
from enose.model.validation.splits import Split


def fit_classifier(
    data: TrainingSet,
    classes: tuple[str, ...],
    settings: Settings,
    splits: Sequence[Split],
    *,
    accuracy: float = 1.0,
    false_rejections: float = FALSE_REJECTIONS,
    doses: Doses | None = None,
) -> Classifier:
    """Fit the SVM on all exposures, and calibrate its confidence and novelty limit on the held-out `splits`.

    `accuracy` is the nested estimate, which the mean confidence will not exceed. `false_rejections` is the share of
    known smells that may be called unrecognised. With `doses`, each class that can have a ppm curve gets one.
    """
    labels = data.labels
    svm = data.fit(np.arange(len(labels)), settings)
    usable = [split for split in splits if len(np.unique(labels[split[0]])) > 1]
    margins, right, novelties = zip(*in_threads(lambda split: _outcomes(data, settings, *split), usable), strict=True)
    # A class that its fold never saw was wrong whatever the margin, and the final model has seen it.
    most = accuracy * len(labels) / sum(map(len, right))
    return Classifier(
        classes=classes,
        confidence=fit_confidence(np.concatenate(margins), np.concatenate(right), most),
        recognition=fit_recognition(novelties, false_rejections, class_gap(svm)),
        ppm=fit_curves(svm.scaler(data.features), labels, data.owners, doses) if doses else (None,) * len(classes),
        svm=svm,
    )


def _outcomes(data: TrainingSet, settings: Settings, train: Ints, test: Ints) -> tuple[Floats, Bools, Floats]:
    """The margin, rightness and novelty of each test exposure whose class is among the training rows."""
    views, known = data.test(train, test, settings), np.isin(data.labels[test], data.labels[train])
    # Each exposure counts once, in the view that alternates down the rows.
    turn = np.arange(len(test)) % len(views), np.arange(len(test))
    winners, margins, novelties = (np.array(column)[turn][known] for column in zip(*views, strict=True))
    return margins, winners == data.labels[test][known], novelties
