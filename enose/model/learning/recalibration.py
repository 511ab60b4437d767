"""A new model from an old one and a few labelled exposures, taken later or on a twin device.

The old model's vectors stand in for its training data. Each class's vectors are copied and moved as far as that
class's new exposures have moved, and the SVM is fitted again on old, moved and new together.
"""

from pathlib import Path

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset, Rejection
from calibration.features.onset_fit import with_detected_onsets
from calibration.wording import listed
from enose.errors import InputError
from enose.io.data import Data, as_dataset
from enose.model.decision.fitting import fit_svm
from enose.model.decision.novelty import Recognition
from enose.model.decision.ppm import PpmCurve, relative_error
from enose.model.decision.settings import check_max_vectors
from enose.model.decision.svm import Scores, Svm
from enose.model.inference.admission import Admitted, admit
from enose.model.inference.health import moved_reference
from enose.model.learning.views import onset_views
from enose.model.model import Model
from enose.model.validation.estimate import HeldOut, held_out
from enose.model.validation.nested import OuterFolds, Tick
from enose.model.validation.splits import groups_per_class
from enose.model.validation.study import Study
from enose.progress import Progress, silent

NEW_WEIGHT = 30.0
"""Of a new exposure against an old or moved vector, while new ones are few."""


class Recalibration(msgspec.Struct, frozen=True):
    model: Model
    before: HeldOut
    """The old model on the new exposures."""
    after: HeldOut | None
    """Each new exposure, by a recalibration without it; None unless some classes have two or more."""
    skipped: tuple[Rejection, ...]
    warnings: tuple[str, ...]


def recalibrate(
    model: Model | str | Path, data: Data, *, max_vectors: int | None = None, seed: int = 0, progress: Progress = silent
) -> Recalibration:
    """Correct a model for drift. Three exposures of each class are enough, and the old data is not needed.

    Parameters
    ----------
    model : a `Model`, or its file.
    data : new labelled exposures, as a `Dataset` or as the paths that `read_data` takes.
    max_vectors : the most vectors that the new SVM may keep.
    seed : seeds the folds.
    progress : called with the name of a stage, the steps done and their total.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    check_max_vectors(max_vectors, len(model.classes))
    admitted = _new_exposures(model, as_dataset(data, **model.reading))
    dataset, study = admitted.dataset, _study(model, admitted)
    detected = with_detected_onsets(dataset, model.recipe, model.onset) if model.onset else None
    z = model.svm.scaler(onset_views(admitted.table, dataset, detected, model.recipe))
    counts, warnings = np.bincount(study.labels, minlength=len(model.classes)), list(admitted.warnings)

    after, false_rejections = None, None
    if 2 * counts[counts > 1].sum() > counts.sum():

        def held_out_scores(train: Ints, test: Ints, tick: Tick) -> Scores:
            return _adapt(model.svm, z[:, train], study.labels[train], max_vectors).score_all(z[0, test])

        outer = OuterFolds(study, seed, progress)
        winners, _, novelties = zip(*outer.run(held_out_scores), strict=True)
        after = outer.estimate(winners)
        false_rejections = float(np.mean(outer.pool(novelties) > model.recognition.limit))
        if study.split == "exposure":
            warnings.append("Single exposures were held out, so the figure says nothing of how later days will go.")
    else:
        warnings.append("The new accuracy cannot be estimated: that needs two or more exposures of each class.")
    if absent := [name for name, count in zip(model.classes, counts, strict=True) if count == 0]:
        warnings.append(f"There is no new exposure of {listed(absent)}, so its drift is a guess from the others.")

    ppm = study.ppm
    curves = tuple(
        _shifted(curve, z[0, study.labels == k], ppm[study.labels == k]) for k, curve in enumerate(model.ppm)
    )
    if lost := [name for name, old, new in zip(model.classes, model.ppm, curves, strict=True) if old and not new]:
        warnings.append(f"The new model gives no ppm for {listed(lost)}: that needs a new exposure of known ppm.")
    recalibrated = msgspec.structs.replace(
        model,
        svm=_adapt(model.svm, z, study.labels, max_vectors),
        held_out=after,
        held_out_live=None,
        controls=None,
        warnings=tuple(warnings),
        rejected=admitted.skipped,
        recognition=Recognition(model.recognition.limit, false_rejections),
        ppm=curves,
        reference=moved_reference(model, dataset),
        trained_on=model.trained_on.including(dataset, model.recipe),
    )
    before = held_out(study, model.svm.score_all(z[0]).winners)
    return Recalibration(recalibrated, before, after, admitted.skipped, tuple(warnings))


def _new_exposures(model: Model, dataset: Dataset) -> Admitted:
    if strangers := {e.label for e in dataset.exposures} - {None, *model.classes}:
        raise InputError(
            f"the model does not know {listed(sorted(map(repr, strangers)))}; its classes are "
            f"{listed(model.classes, 20)}. Correct the labels, or add a class with `enose train`."
        )
    admitted = admit(model, dataset)
    dataset, kept, skipped = admitted.dataset, [], list(admitted.skipped)
    first: dict[bytes, int] = {}
    for row, (exposure, seen) in enumerate(
        zip(dataset.exposures, model.trained_on.holds(dataset, model.recipe), strict=True)
    ):
        if exposure.label is None:
            reason = "has no label"
        elif seen:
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
    return Admitted(dataset.take(kept), admitted.table[kept], tuple(skipped), admitted.warnings)


def _study(model: Model, admitted: Admitted) -> Study:
    """Groups are held out where every class has two or more; a few exposures from one session have none."""
    dataset = admitted.dataset
    labels = np.array([model.classes.index(str(exposure.label)) for exposure in dataset.exposures])
    groups, split = np.unique([str(e.group) for e in dataset.exposures], return_inverse=True)[1], dataset.group_name
    if (spans := groups_per_class(labels, groups))[spans > 0].min() < 2:
        groups, split = np.arange(len(labels)), "exposure"
    return Study(dataset, model.classes, labels, groups, split, (model.recipe,), (admitted.table,))


def _adapt(svm: Svm, z: Floats, labels: Ints, max_vectors: int | None) -> Svm:
    """`z` holds the new exposures' scaled features (views, exposures, features)."""
    old, old_labels = np.array(svm.vectors), np.repeat(np.arange(len(svm.counts)), svm.counts)
    new, new_labels = z.reshape(-1, z.shape[-1]), np.tile(labels, len(z))
    # A large move spoils the match with the nearest vector, so the part that all classes share is taken first.
    stretch = np.array(svm.stretch)
    moved = old + _moves(old * stretch, old_labels, new * stretch, new_labels).mean(axis=0) / stretch
    moved += _moves(moved * stretch, old_labels, new * stretch, new_labels)[old_labels] / stretch
    weight = np.clip(len(old) / len(labels), 1.0, NEW_WEIGHT) / len(z)
    adapted = fit_svm(
        np.vstack([old, moved, new]),
        np.concatenate([old_labels, old_labels, new_labels]),
        np.repeat([1.0, weight], [2 * len(old), len(new)]),
        scaler=svm.scaler,
        stretch=stretch,
        c=svm.c,
        gamma=svm.gamma,
        max_vectors=max_vectors,
    )
    return msgspec.structs.replace(adapted, discount=svm.discount)  # the novelty limit was set with it


def _moves(old: Floats, old_labels: Ints, new: Floats, new_labels: Ints) -> Floats:
    """How far each class has moved; for one with no new exposure, the mean of the others.

    Measured from the nearest old vector, which is likely the same dose, a move is drift and not concentration.
    """
    moves = {}
    for label in np.unique(new_labels):
        was, now = old[old_labels == label], new[new_labels == label]
        moves[label] = (now - was[((was**2).sum(axis=1) - 2 * now @ was.T).argmin(axis=1)]).mean(axis=0)
    common = np.mean(list(moves.values()), axis=0)
    return np.array([moves.get(label, common) for label in range(old_labels.max() + 1)])


def _shifted(curve: PpmCurve | None, z: Floats, ppm: Floats) -> PpmCurve | None:
    """A change of gain moves ln ppm by a constant, which the new doses measure."""
    if curve is None or not (dosed := ppm > 0).any():
        return None
    log_ppm, estimates = np.log(ppm[dosed]), curve.log_ppm(z[dosed])
    misses, error = log_ppm - estimates, None
    if len(misses) > 1:
        error = relative_error(estimates + (misses.sum() - misses) / (len(misses) - 1), log_ppm)
    return msgspec.structs.replace(curve, offset=curve.offset + float(misses.mean()), error=error, split="exposure")
