"""Fits a `Classifier` again, to its memory and some new labelled feature vectors.

A class's recent exposures weigh as much as all of its old ones. They seldom span its doses, so each old exposure is
also copied and moved as far as a recent one lies from its own nearest old neighbour. With whitening, the way that
one class has drifted joins the within-class scatter, and so counts less for every class.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from calibration.arrays import Bools, Floats, Ints
from enose.model.decision.classifier import Classifier
from enose.model.decision.confidence import fit_confidence
from enose.model.decision.memory import Exemplars, Memory
from enose.model.decision.novelty import LOOSE, Recognition, fit_recognition, least_limit
from enose.model.decision.ppm import Doses, PpmCurve, fit_curves
from enose.model.decision.repair import score_repaired
from enose.model.decision.settings import check_max_vectors
from enose.model.decision.svm import Svm
from enose.model.decision.training_set import TrainingSet
from enose.model.decision.whitening import standardise
from enose.model.learning.fitting import Outcomes, held_out_outcomes, within_bounds
from enose.model.validation.splits import FOLDS, Split, fold_numbers

FEW = 3
"""With fewer recent exposures than this, a class's recent ones weigh less than its old ones."""
MAX_WEIGHT = 4.0
"""Of a recent exposure whose class has moved copies. One wrong label must not outweigh those."""
PRIOR_EXPOSURES = 2
"""The old exposures count as this many recent ones in setting the novelty limit."""

SPREAD = 0.7
"""The standard deviation of log novelty among exposures of known smells, which a handful cannot measure."""
MAX_LOSS = 0.1
"""A class is forgotten if more than this share of its remembered exposures, and more than one, are no longer right."""


class Renewal(NamedTuple):
    """A new classifier and, for each class of the old, its remembered exposures and how many each gets right."""

    classifier: Classifier
    exposures: Ints
    before: Ints
    after: Ints

    @property
    def forgotten(self) -> Bools:
        return self.before - self.after > np.maximum(MAX_LOSS * self.exposures, 1)


def renew(
    classifier: Classifier,
    features: Floats,
    names: Sequence[str],
    groups: Ints | None = None,
    ppm: Floats | None = None,
    *,
    max_vectors: int | None = None,
    seed: int = 0,
) -> Renewal:
    """Return the classifier as fitted again with these exposures, with a new confidence, novelty limit and memory.

    Args:
        classifier: One that has a memory.
        features: (views, exposures, features) of the new exposures.
        names: Their labels. One that the classifier does not know becomes a new class, after the others.
        groups: Equal for rows that must be held out together; by default each is its own.
        ppm: Their concentrations, NaN where not known.
        max_vectors: The most vectors that the SVM may keep; by default as before.
        seed: Seeds the folds.
    """
    return Renewer(classifier, features, names, groups, ppm, max_vectors).renew(seed)


class Renewer:
    """Joins a classifier's memory and new exposures. It takes the arguments of `renew`."""

    def __init__(
        self,
        classifier: Classifier,
        features: Floats,
        names: Sequence[str],
        groups: Ints | None,
        ppm: Floats | None,
        max_vectors: int | None,
    ) -> None:
        assert classifier.memory is not None
        self._old, self._memory, self._known = classifier, classifier.memory, classifier.memory.exemplars
        self.classes = (*classifier.classes, *sorted(set(names) - set(classifier.classes)))
        settings = self._memory.settings
        self._stored = replace(settings, max_vectors=max_vectors or settings.max_vectors)
        check_max_vectors(self._stored.max_vectors, len(self.classes))
        views = np.linspace(0, len(features) - 1, len(self._known.features)).round().astype(int)
        groups = np.arange(len(names)) if groups is None else np.unique(groups, return_inverse=True)[1]
        self._new = Exemplars(
            features[views],
            np.array([self.classes.index(name) for name in names]),
            self._known.groups.max() + 1 + groups,
            np.full(len(names), np.nan) if ppm is None else ppm,
            np.full(len(names), self._known.rounds.max() + 1),
        )
        # A class with recent exposures weighs up to three times what it did, which would harden the margin.
        relearnt = np.union1d(self._new.labels, self._known.labels[self._known.rounds > 0])
        self._settings = replace(self._stored, c=settings.c / (1 + 2 * len(relearnt) / len(self.classes)))

    def predict(self, train: Ints, test: Ints) -> Ints:
        """Return the labels of the new exposures `test`, after learning the new exposures `train` alone."""
        data = _Augmented(within_bounds(self._known.then(self._new.take(train))), self._memory, True).data
        return data.score(np.arange(len(data.labels)), self._new.features[0, test], self._settings).winners

    def renew(self, seed: int) -> Renewal:
        """Fit with moved copies or, where those make a class forgotten as one wrong label would, without them.

        New exposures of every class show that the whole nose has moved, and then the copies are needed.
        """
        rows, (features, labels, *_) = within_bounds(self._known.then(self._new)), self._known

        def right(classifier: Classifier) -> Ints:
            winners = score_repaired(classifier.svm, classifier.repair, features[0])[1].winners
            return np.bincount(labels, winners == labels).astype(int)

        def fitted(copies: bool) -> Renewal:
            classifier = self._fit(_Augmented(rows, self._memory, copies), seed)
            return Renewal(classifier, np.bincount(labels), right(self._old), right(classifier))

        moved = fitted(True)
        if not moved.forgotten.any() or set(self._new.labels.tolist()) >= set(range(len(self._old.classes))):
            return moved
        return moved if (plain := fitted(False)).forgotten.any() else plain

    def _fit(self, joined: "_Augmented", seed: int) -> Classifier:
        data, rows, memory, settings = joined.data, joined.rows, self._memory, self._settings
        everything = np.arange(len(data.labels))
        svm, folds = data.fit(everything, settings), held_out_outcomes(data, settings, joined.splits(seed))
        _, margins, right, _ = map(np.concatenate, zip(*folds, strict=True))
        return Classifier(
            classes=self.classes,
            confidence=fit_confidence(margins, right, 1.0),
            recognition=_recognition(folds, rows.rounds > 0, memory.false_rejections, svm),
            ppm=self._curves(rows),
            svm=svm,
            repair=data.fit_repair(everything, settings),
            memory=Memory.of(rows, data.owners, data.per_input, self._stored, memory.false_rejections),
        )

    def _curves(self, rows: Exemplars) -> tuple[PpmCurve | None, ...]:
        """Classes with a new exposure of known ppm get a new curve. The others keep theirs."""
        newest = rows.rounds == self._new.rounds[0]
        dosed = np.unique(rows.labels[newest & (rows.ppm > 0)])
        doses = Doses(np.where(np.isin(rows.labels, dosed), rows.ppm, np.nan), rows.groups, "exposure")
        curves = fit_curves(rows.features, rows.labels, np.array(self._memory.owners), doses, newest)
        return tuple(
            curves[k] if k in dosed or k >= len(self._old.ppm) else self._old.ppm[k] for k in range(len(curves))
        )


@dataclass(frozen=True, eq=False)
class _Augmented:
    """Exposures with their weights and, if asked for, the moved copies, which follow them."""

    rows: Exemplars
    memory: Memory
    copies: bool

    @cached_property
    def _moves(self) -> tuple[Ints, Ints, Ints]:
        """For each copy: the old exposure that is copied, the recent one that moves it, and that one's neighbour."""
        rows, parts = self.rows, [np.empty((3, 0), np.int64)]
        z = rows.features[0] / standardise(rows.features[0])[1]
        for label in np.unique(rows.labels) if self.copies else ():
            old, recent = (np.flatnonzero((rows.labels == label) & era) for era in (rows.rounds == 0, rows.rounds > 0))
            if len(old) and len(recent):
                nearest = old[((z[old] ** 2).sum(axis=1) - 2 * z[recent] @ z[old].T).argmin(axis=1)]
                turn = np.arange(len(old)) % len(recent)
                parts.append(np.array([old, recent[turn], nearest[turn]]))
        return tuple(np.hstack(parts))

    @cached_property
    def data(self) -> TrainingSet:
        (x, labels, _, _, rounds), (copied, mover, neighbour) = self.rows, self._moves
        recent, old = (np.bincount(labels, era) for era in (rounds > 0, rounds == 0))
        old[old == 0] = np.median(old[old > 0])  # a new class weighs as much as a usual one
        weights = np.where(rounds > 0, np.maximum(old / np.maximum(recent, FEW), 1.0)[labels], 1.0)
        weights = np.where(np.isin(labels, labels[copied]), np.minimum(weights, MAX_WEIGHT), weights)
        return TrainingSet(
            np.hstack([x, x[:, copied] + x[:, mover] - x[:, neighbour]]),
            np.append(labels, labels[copied]),
            np.array(self.memory.owners),
            self.memory.per_input,
            np.append(weights, np.ones(len(copied))),
        )

    def splits(self, seed: int) -> list[Split]:
        """Hold out groups of old and of recent exposures at once. A copy goes with either exposure that made it."""
        rows, (copied, mover, _) = self.rows, self._moves
        numbers = np.empty(len(rows.labels), np.int64)
        for era in (rows.rounds == 0, rows.rounds > 0):
            numbers[era] = fold_numbers(rows.labels[era], rows.groups[era], seed)
        tests = [numbers == number for number in np.unique(numbers)]
        return [(np.flatnonzero(~np.append(test, test[copied] | test[mover])), np.flatnonzero(test)) for test in tests]


def _recognition(folds: list[Outcomes], recent: Bools, share: float, svm: Svm) -> Recognition:
    """Set the novelty limit for exposures like the recent ones, leaning on the old where those are few.

    It rests on their median, since the exposures that a model asks about are its strangest. To stay below
    `LOOSE` is worth twice the false rejections.
    """
    least = least_limit(svm)
    old = fit_recognition([fold.novelties[~recent[fold.rows]] for fold in folds], share, least)
    novelties = np.concatenate([fold.novelties[recent[fold.rows]] for fold in folds])
    if len(novelties) == 0:
        return Recognition(old.limit, None)
    weight = len(novelties) / (len(novelties) + PRIOR_EXPOSURES)
    asked, tighter = (
        old.limit ** (1 - weight)
        * float(np.median(novelties) * math.exp(SPREAD * NormalDist().inv_cdf(1 - s))) ** weight
        for s in (share, min(2 * share, 0.5))
    )
    limit = max(min(asked, LOOSE) if svm.softening else asked, tighter, least)
    return Recognition(limit, float(np.mean(novelties > limit)) if len(novelties) >= FOLDS else None)
