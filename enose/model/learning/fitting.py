"""Fitting a whole `Classifier` to feature vectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.arrays import Bools, Floats, Ints
from enose.model.decision.classifier import Classifier
from enose.model.decision.confidence import fit_confidence
from enose.model.decision.memory import Exemplars, Memory
from enose.model.decision.novelty import FALSE_REJECTIONS, LOOSE, fit_recognition, least_limit
from enose.model.decision.ppm import Doses, fit_curves
from enose.model.decision.settings import Settings
from enose.model.decision.svm import Svm
from enose.model.decision.training_set import TrainingSet
from enose.model.validation.inner_folds import in_threads
from enose.model.validation.splits import Split, thin
from enose.model.validation.unknowns import synthetic_unknowns

MEMORY_VECTORS = 2000
OLD_PER_CLASS = (20, 100)
"""A memory has room for `MEMORY_VECTORS` views of old exposures, but within these bounds on the exposures a class."""
RECENT_PER_CLASS = 30
UNKNOWNS_ADMITTED = 0.05
_DRIFT_SEED = 2**31
"""Not that of the unknown smells on which the model is then tested."""


class Outcomes(NamedTuple):
    """Of the test exposures of one fold whose class is among its training rows."""

    rows: Ints
    margins: Floats
    right: Bools
    novelties: Floats


def fit_classifier(
    data: TrainingSet,
    classes: tuple[str, ...],
    settings: Settings,
    splits: Sequence[Split],
    *,
    accuracy: float = 1.0,
    false_rejections: float = FALSE_REJECTIONS,
    doses: Doses | None = None,
    one_occasion: bool = False,
) -> Classifier:
    """Fit the SVM on all exposures, and calibrate its confidence and novelty limit on the held-out `splits`.

    `accuracy` is the nested estimate, which the mean confidence will not exceed. `false_rejections` is the share of
    known smells that may be called unrecognised. With `doses`, each class that can have a ppm curve gets one.
    With `one_occasion`, the splits have shown no drift, and the novelty limit leaves room for it.
    """
    labels, everything = data.labels, np.arange(len(data.labels))
    svm, folds = data.fit(everything, settings), held_out_outcomes(data, settings, splits)
    rows, margins, right, _ = map(np.concatenate, zip(*folds, strict=True))
    # A class that its fold never saw was wrong whatever the margin, and the final model has seen it.
    most = accuracy * len(labels) / len(rows)
    fold_of, ppm = np.zeros(len(labels), np.int64), doses.ppm if doses else np.full(len(labels), np.nan)
    for number, (_, test) in enumerate(splits):
        fold_of[test] = number
    kept = within_bounds(Exemplars(data.features, labels, fold_of, ppm, np.zeros(len(labels), np.int64)))
    least = max(least_limit(svm), _room_for_drift(svm, data) if one_occasion else 0.0)
    return Classifier(
        classes=classes,
        confidence=fit_confidence(margins, right, most),
        recognition=fit_recognition([fold.novelties for fold in folds], false_rejections, least),
        ppm=fit_curves(data.features, labels, data.owners, doses) if doses else (None,) * len(classes),
        svm=svm,
        repair=data.fit_repair(everything, settings),
        memory=Memory.of(kept, data.owners, data.per_input, settings, false_rejections),
    )


def _room_for_drift(svm: Svm, data: TrainingSet) -> float:
    """Return the widest novelty limit, up to `LOOSE`, that still rejects nearly all synthetic unknown smells.

    A large array has such room to spare, and a small one none. Without whitening, novelty has no common scale.
    """
    if svm.softening is None:
        return 0.0
    unknowns = synthetic_unknowns(data.features[0], data.owners, data.labels, _DRIFT_SEED)
    return min(float(np.quantile(svm.score_all(svm.scaler(unknowns)).novelties, UNKNOWNS_ADMITTED)), LOOSE)


def held_out_outcomes(data: TrainingSet, settings: Settings, splits: Sequence[Split]) -> list[Outcomes]:
    """Fit and test on each split that has two classes to train on."""

    def outcomes(split: Split) -> Outcomes:
        train, test = split
        known = np.flatnonzero(np.isin(data.labels[test], data.labels[train]))
        # Each exposure counts once, in the view that alternates down the rows.
        turn = known % len(data.features) * len(test) + known
        winners, margins, novelties = (column[turn] for column in data.test(train, test, settings))
        return Outcomes(test[known], margins, winners == data.labels[test][known], novelties)

    return in_threads(outcomes, [split for split in splits if len(np.unique(data.labels[split[0]])) > 1])


def within_bounds(rows: Exemplars) -> Exemplars:
    """Return as many of the exposures as a `Memory` may hold.

    Each class keeps its latest answers. Earlier ones become old, and the old are sampled evenly from their groups.
    """
    classes, rounds = int(rows.labels.max()) + 1, rows.rounds.copy()
    room = int(np.clip(MEMORY_VECTORS // (classes * len(rows.features)), *OLD_PER_CLASS))
    kept = []
    for label in range(classes):
        own = np.flatnonzero(rows.labels == label)
        answers = own[rounds[own] > 0]
        rounds[answers[:-RECENT_PER_CLASS]] = 0
        old = own[rounds[own] == 0]
        kept += [old[thin(rows.groups[old], rows.groups[old], room, 0)], answers[-RECENT_PER_CLASS:]]
    return rows._replace(rounds=rounds).take(np.sort(np.concatenate(kept)))
