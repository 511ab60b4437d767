"""A new model from an old one and a few labelled exposures, taken later or on a twin device."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from calibration.arrays import Ints
from calibration.blas import one_blas_thread
from calibration.data.channels import match_names
from calibration.data.exposures import Dataset, Rejection
from calibration.features.onset_fit import with_detected_onsets
from calibration.wording import listed
from enose.errors import InputError
from enose.io.data import Data, as_dataset
from enose.model.decision.classifier import Classifier, Decision
from enose.model.decision.memory import Exemplars, Memory
from enose.model.decision.novelty import FALSE_REJECTIONS
from enose.model.decision.ppm import PpmCurve
from enose.model.decision.settings import Settings
from enose.model.inference.admission import Admitted, admit
from enose.model.inference.health import moved_reference
from enose.model.inference.levels import typical_ticks
from enose.model.learning.live_renewal import renew_live
from enose.model.learning.renewal import Renewal, Renewer
from enose.model.learning.views import onset_views
from enose.model.model import Model
from enose.model.validation.estimate import HeldOut, held_out
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds
from enose.model.validation.nested import OuterFolds, Tick
from enose.model.validation.occasions import ceiling_line
from enose.model.validation.splits import FOLDS, groups_per_class
from enose.model.validation.study import Study
from enose.model.validation.tuning import Tuned, tune_for_drift
from enose.progress import Progress, silent

MAX_LISTED = 100
"""The model file names no more skipped exposures. A log of years has very many without a label."""
MOVED = 0.5
"""If the old model does not recognise more than this share of the new exposures, its ppm curves no longer hold."""


class Retained(msgspec.Struct, frozen=True):
    """The share of the exposures in the old model's memory that the old and the new model give their label."""

    exposures: int
    before: float
    after: float


class Recalibration(msgspec.Struct, frozen=True):
    """The result of `recalibrate`."""

    model: Model
    before: HeldOut
    """The old model on the new exposures."""
    unrecognised: int
    """How many of them it did not recognise. `before` counts their nearest class."""
    after: HeldOut | None
    """Each new exposure, by a recalibration without it; None unless some classes have two or more."""
    skipped: tuple[Rejection, ...]
    warnings: tuple[str, ...]
    learnt: dict[str, int]
    """How many new exposures of each label were used."""
    retained: Retained


@one_blas_thread()
def recalibrate(
    model: Model | str | Path, data: Data, *, max_vectors: int | None = None, seed: int = 0, progress: Progress = silent
) -> Recalibration:
    """Return a new model that has also learnt from these labelled exposures. The old data is not needed.

    One exposure helps, and three of each class correct for drift or a twin device. A label that the model does not
    know becomes a new class. Exposures with no label, and those that it has learnt already, are passed over.

    Args:
        model: A `Model`, or its file.
        data: New labelled exposures, as a `Dataset` or as the paths that `read_data` takes.
        max_vectors: The most vectors that the new SVM may keep.
        seed: Seeds the folds.
        progress: Called with the name of a stage, the steps done and their total.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    admitted = _new_exposures(model, as_dataset(data, **model.reading))
    dataset, names = admitted.dataset, [str(exposure.label) for exposure in admitted.dataset.exposures]
    detected = with_detected_onsets(dataset, model.recipe, model.onset) if model.onset else None
    views = onset_views(admitted.table, dataset, detected, model.recipe)
    ppm = np.array([exposure.concentration_ppm for exposure in dataset.exposures], dtype=float)
    renewer = Renewer(_with_memory(model, len(views), seed), views, names, None, ppm, max_vectors)
    study, decisions = _study(model, renewer.classes, admitted), model.predictor.decide_all(admitted.features(model))
    counts, warnings = np.bincount(study.labels, minlength=len(study.classes)), list(admitted.warnings)

    def predict(train: Ints, test: Ints, tick: Tick) -> Ints:
        if not model.replays:
            return renewer.predict(train, test)
        live = renew_live(model, dataset.take(train), set(), max_vectors, seed)
        assert live and live.classifier
        decided = live.classifier.decide_all(typical_ticks(dataset.take(test), model.recipe, live))
        return np.array([study.classes.index(decision.label) for decision in decided])

    after = None
    if 2 * counts[counts > 1].sum() > counts.sum():
        outer = OuterFolds(study, seed, progress)
        after = outer.estimate(outer.run(predict))
        if study.split == "exposure":
            warnings.append(ceiling_line("single exposures were held out", "Test with `enose predict` on a later day."))
            after = after.as_ceiling(warnings[-1])
    else:
        warnings.append("The new accuracy cannot be estimated: that needs two or more exposures of each class.")

    progress("Fitting", 0, 1)
    classifier = (renewal := renewer.renew(seed)).classifier
    curves = _trusted_curves(model, classifier, study, decisions)
    warnings += _warnings(model, renewal, counts, curves)
    dosed = {name for name, curve in zip(classifier.classes, curves, strict=True) if curve}
    recalibrated = msgspec.structs.replace(
        model,
        **msgspec.structs.asdict(classifier) | {"ppm": curves},
        held_out=after,
        live=renew_live(model, dataset, dosed, max_vectors, seed),
        held_out_live=None,
        controls=None,
        suspects=(),
        warnings=tuple(warnings),
        rejected=tuple(admitted.skipped[:MAX_LISTED]),
        reference=moved_reference(model, dataset, study.classes),
        trained_on=model.trained_on.including(dataset, model.recipe),
    )
    before = held_out(study, np.array([study.classes.index(decision.label) for decision in decisions]))
    total, was, now = (int(each.sum()) for each in (renewal.exposures, renewal.before, renewal.after))
    learnt, retained = dict(sorted(Counter(names).items())), Retained(total, was / total, now / total)
    strange = sum(not decision.recognised for decision in decisions)
    return Recalibration(recalibrated, before, strange, after, admitted.skipped, tuple(warnings), learnt, retained)


def _with_memory(model: Model, views: int, seed: int) -> Model:
    """Give a memory, and the choice of whitening and repair, to a model of format 1. Its vectors are the rows."""
    if model.memory:
        return model
    recipe, svm, per_input = model.recipe, model.svm, len(model.recipe.features)
    x, labels = svm.unscaled_vectors, svm.labels
    ppm, groups = np.full(len(x), np.nan), np.arange(len(x)) % FOLDS
    for label, curve in enumerate(model.ppm):
        if curve:
            own = labels == label
            ppm[own] = np.exp(curve.log_ppm(x[own]).clip(*np.log([curve.low_ppm, curve.high_ppm])))
    owners = np.array([model.sensors.index(source.channel.owner) for source in recipe.inputs])
    examples = Examples((x.reshape(len(x), -1, per_input),), (recipe.decorrelate,), owners, labels, groups)
    stored = Tuned(0, Settings(svm.c, svm.gamma * model.width, recipe.decorrelate))
    settings = tune_for_drift(InnerFolds(examples, seed), stored).settings
    rows = Exemplars(np.tile(x, (views, 1, 1)), labels, groups, ppm, np.zeros(len(x), np.int64))
    memory = Memory.of(rows, owners.repeat(per_input), per_input, settings, FALSE_REJECTIONS)
    return msgspec.structs.replace(model, memory=memory)


def _trusted_curves(
    old: Model, new: Classifier, study: Study, decisions: list[Decision]
) -> tuple[PpmCurve | None, ...]:
    """Return the new ppm curves or, if the whole nose has moved, only those that a new dosed exposure has renewed."""
    familiar = study.labels < len(old.classes)
    strange = np.array([not decision.recognised for decision in decisions])[familiar]
    if len(np.unique(study.labels[familiar])) < 2 or strange.mean() <= MOVED:
        return new.ppm
    return tuple(curve if (study.ppm[study.labels == k] > 0).any() else None for k, curve in enumerate(new.ppm))


def _warnings(old: Model, new: Renewal, counts: Ints, curves: tuple[PpmCurve | None, ...]) -> Iterator[str]:
    classes, forgotten = new.classifier.classes, np.flatnonzero(new.forgotten)
    worse = [f"{classes[k]} ({new.after[k]} of {new.exposures[k]}, was {new.before[k]})" for k in forgotten]
    if worse:
        yield (
            f"The new model gets fewer of its earlier exposures right: {listed(worse)}. Check the new labels; if they "
            "are right, these smells have come to look alike. The old model is unchanged."
        )
    if added := classes[len(old.classes) :]:
        yield f"New to the model: {listed(map(repr, added))}. If that is a slip for {listed(old.classes)}, correct it."
    if absent := [name for name, count in zip(classes, counts, strict=True) if count == 0]:
        yield f"There is no new exposure of {listed(absent)}, so its drift is a guess from the others."
    if lost := [name for name, was, now in zip(old.classes, old.ppm, curves, strict=False) if was and not now]:
        yield f"The new model gives no ppm for {listed(lost)}: that needs a new exposure of known ppm."


def _new_exposures(model: Model, dataset: Dataset) -> Admitted:
    """Return the usable exposures that have a label and are new, with their labels spelt as the model's classes."""
    labels = [exposure.label for exposure in dataset.exposures]
    if not any(labels):
        raise InputError(
            "recalibration needs labels, and this data has no label. Fill in the label "
            "column of manifest.csv, first where `ask` is set."
        )
    unlabelled = [Rejection("exposure", e.source, "has no label") for e in dataset.exposures if e.label is None]
    names = [*dict.fromkeys(filter(None, labels))]
    spelt = {
        name: model.classes[k] if k >= 0 else name
        for name, k in zip(names, match_names(names, model.classes), strict=True)
    }
    exposures = tuple(replace(e, label=spelt[e.label]) for e in dataset.exposures if e.label)
    admitted = admit(model, replace(dataset, exposures=exposures))
    dataset, kept, skipped = admitted.dataset, [], list(admitted.skipped)
    first: dict[bytes, int] = {}
    seen = model.trained_on.holds(dataset, model.recipe)
    for row, exposure in enumerate(dataset.exposures):
        if seen[row]:
            reason = "is one that the model was trained on"
        elif (original := first.setdefault(admitted.table[row].tobytes(), row)) != row:
            reason = f"is a duplicate of {dataset.exposures[original].source}"
        else:
            kept.append(row)
            continue
        skipped.append(Rejection("exposure", exposure.source, reason))
    if not kept:
        raise InputError(
            "recalibration needs labelled exposures that are new to the model, and there is none: "
            f"{skipped[0].name}, for one, {skipped[0].reason}. Record a few."
        )
    return Admitted(dataset.take(kept), admitted.table[kept], (*skipped, *unlabelled), admitted.warnings)


def _study(model: Model, classes: tuple[str, ...], admitted: Admitted) -> Study:
    """Return the study of the new exposures. It holds out groups only where every class has two or more."""
    dataset = admitted.dataset
    labels = np.array([classes.index(str(exposure.label)) for exposure in dataset.exposures])
    groups, split = np.unique([str(e.group) for e in dataset.exposures], return_inverse=True)[1], dataset.group_name
    if (spans := groups_per_class(labels, groups))[spans > 0].min() < 2:
        groups, split = np.arange(len(labels)), "exposure"
    return Study(dataset, classes, labels, groups, split, (model.recipe,), (admitted.table,))
