"""From labelled exposures to a model, with an accuracy that no test exposure had a part in."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from calibration.arrays import Bools, Floats, Ints
from calibration.data.exposures import Dataset
from calibration.response.concentration import dosed_rows
from calibration.wording import listed
from enose.errors import InputError
from enose.io.data import Data, as_dataset
from enose.model.decision.confidence import Confidence, fit_confidence
from enose.model.decision.novelty import FALSE_REJECTIONS, Recognition, class_gap, fit_recognition
from enose.model.estimate import HeldOut, held_out
from enose.model.inference.health import reference_of
from enose.model.learning.planning import Learner, Plan, feature_owners
from enose.model.model import Model
from enose.model.ppm import MIN_EXPOSURES, PpmCurve, fit_ppm
from enose.model.provenance import Provenance
from enose.model.splits import Split, folds
from enose.model.study import Study
from enose.model.svm import Scores
from enose.model.validation.controls import control_warnings, run_controls
from enose.progress import Progress, silent
from enose.selection.result import Selection


def train(
    data: Data,
    *,
    sensors: Iterable[str] | None = None,
    selection: Selection | str | Path | None = None,
    window_s: float | None = None,
    false_rejections: float = FALSE_REJECTIONS,
    max_vectors: int | None = None,
    max_features: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Fit an RBF SVM, and estimate its accuracy by repeating all of the tuning inside folds of whole groups.

    With a `selection`, the model uses its sensors and carries its estimate, which allows for the choice of sensors.
    `false_rejections` is the share of known smells that may be called unrecognised. For a small microcontroller,
    `max_vectors` caps the SVM's vectors and `max_features` the features of each channel.
    """
    if sensors is not None and selection is not None:
        raise InputError("give the sensors or a selection, not both.")
    if not 0 < false_rejections <= 0.5:
        raise InputError(f"false rejections must be a share above 0 and up to 0.5, not {false_rejections}.")
    if selection is not None and not isinstance(selection, Selection):
        selection = Selection.load(selection)
    study, carried = _study(as_dataset(data), sensors, selection, window_s)
    if max_vectors is not None and max_vectors < len(study.classes):
        raise InputError(f"{len(study.classes)} classes need at least as many vectors, not {max_vectors}.")
    if max_features is not None and max_features < 1:
        raise InputError(f"a channel needs at least 1 feature, not {max_features}.")

    trials = _Trials(Learner(study, seed, max_vectors, max_features), folds(study.labels, study.groups, seed), progress)
    learner, everything = trials.learner, np.arange(len(study.labels))
    progress("Tuning", 0, 1)
    plan = learner.choose(everything)
    svm = learner.fit(everything, plan)

    warnings, live = list(study.warnings), None
    if selection and selection.held_out and carried and max_vectors is None and max_features is None:
        estimate, controls = selection.held_out, selection.controls
    else:
        (estimate, live), controls = trials.estimates(), None
        if selection and selection.held_out and selection.held_out.accuracy < estimate.accuracy:
            estimate, live = selection.held_out, None
            warnings.append(
                "The accuracy is the selection's, though its data or settings were not these. A test on these "
                "exposures comes out higher, but the sensors may have been chosen on them."
            )
    warnings += [] if plan.recipe.tabular else _detector_warnings(study, learner.missed(plan.recipe))
    controls = controls or run_controls(study, trials.folds, seed)
    confidence, recognition = trials.calibrate(plan, estimate.accuracy, false_rejections, class_gap(svm))
    curves, ppm_warnings = _ppm_curves(
        study, feature_owners(study, plan.recipe), svm.scaler(learner.views(plan.recipe))
    )
    return Model(
        classes=study.classes,
        recipe=plan.recipe,
        onset=None if plan.recipe.tabular else learner.thresholds(plan.recipe),
        held_out=estimate,
        held_out_live=live,
        controls=controls,
        warnings=(*warnings, *control_warnings(study, controls, estimate.accuracy), *ppm_warnings),
        rejected=study.dataset.rejected,
        confidence=confidence,
        recognition=recognition,
        ppm=curves,
        svm=svm,
        reference=reference_of(study.dataset, plan.recipe, study.labels),
        trained_on=Provenance.of(study.dataset, plan.recipe),
    )


def _study(
    dataset: Dataset, sensors: Iterable[str] | None, selection: Selection | None, window_s: float | None
) -> tuple[Study, bool]:
    """The study of the wanted sensors, and whether it is the very one that the selection was made on."""
    if selection is None:
        if sensors is not None and not (sensors := [sensors] if isinstance(sensors, str) else list(sensors)):
            raise InputError(f"no sensor was named. Choose from {listed(dataset.sensors, 20)}.")
        return _study_of(dataset, sensors, window_s), False
    window_s = selection.window_s if window_s is None else window_s
    dataset.with_sensors(selection.sensors)  # a sensor that the data lacks is named before anything else is judged
    study = Study.of(dataset, window_s)
    if study.digest == selection.data_digest and set(selection.sensors) <= set(study.sensors):
        return study.with_sensors([study.sensors.index(s) for s in selection.sensors]), window_s == selection.window_s
    return _study_of(dataset, selection.sensors, window_s), False


def _study_of(dataset: Dataset, sensors: Iterable[str] | None, window_s: float | None) -> Study:
    if sensors is None:
        return Study.of(dataset, window_s)
    wanted = dataset.with_sensors(sensors)
    study = Study.of(wanted, window_s)
    study.dataset.with_sensors(wanted.sensors)  # one that screening dropped is an error, with its reason
    return study


@dataclass(frozen=True)
class _Trials:
    """Tests on the outer folds."""

    learner: Learner
    folds: list[Split]
    progress: Progress
    _scores: dict[tuple[int, Plan], list[Scores]] = field(default_factory=dict, init=False)

    def estimates(self) -> tuple[HeldOut, HeldOut | None]:
        """From marked onsets and, where there are any, from detected ones."""
        study = self.learner.study
        predicted, moved = np.empty((2, len(study.labels)), np.int64), False
        for fold, (learn, test) in enumerate(self.folds):
            self.progress(f"Holding out by {study.split}", fold, len(self.folds))
            if len(np.unique(study.labels[learn])) < 2:
                predicted[:, test] = study.labels[learn[0]]
                continue
            views = self._score(fold, self.learner.choose(learn))
            predicted[:, test], moved = [views[0].winners, views[-1].winners], moved or len(views) > 1
        return held_out(study, predicted[0]), held_out(study, predicted[1]) if moved else None

    def calibrate(
        self, plan: Plan, accuracy: float, false_rejections: float, gap: float
    ) -> tuple[Confidence, Recognition]:
        """Margins and distances are on the scale of one plan, so the final plan is refitted in each fold."""
        labels = self.learner.study.labels
        margins, right, novelties = [], [], []
        for fold, (learn, test) in enumerate(self.folds):
            self.progress("Calibrating confidence", fold, len(self.folds))
            if len(np.unique(labels[learn])) > 1:
                views = self._score(fold, plan)
                known = np.isin(labels[test], labels[learn])
                # Each exposure counts once, in the view that alternates down the rows.
                turn = np.arange(len(test)) % len(views), np.arange(len(test))
                winners, margin, novelty = (np.array(column)[turn][known] for column in zip(*views, strict=True))
                margins.append(margin)
                right.append(winners == labels[test][known])
                novelties.append(novelty)
        # A class that its fold never saw was wrong whatever the margin, and the final model has seen it.
        ceiling = accuracy * len(labels) / sum(map(len, right))
        confidence = fit_confidence(np.concatenate(margins), np.concatenate(right), ceiling)
        return confidence, fit_recognition(novelties, false_rejections, gap)

    def _score(self, fold: int, plan: Plan) -> list[Scores]:
        """The scores of a fold's test rows in each view, with the winners as labels of the whole study."""
        if (fold, plan) not in self._scores:
            learn, test = self.folds[fold]
            svm, classes = self.learner.fit(learn, plan), np.unique(self.learner.study.labels[learn])
            views = [svm.score_all(svm.scaler(view[test])) for view in self.learner.views(plan.recipe)]
            self._scores[fold, plan] = [view._replace(winners=classes[view.winners]) for view in views]
        return self._scores[fold, plan]


def _detector_warnings(study: Study, missed: Bools) -> list[str]:
    """No accuracy shows these misses, since an exposure that is never detected gets no label at all."""
    sizes, misses = np.bincount(study.labels), np.bincount(study.labels, missed).astype(int)
    often = np.flatnonzero(misses > np.maximum(sizes / 10, 1))
    named = [f"{study.classes[k]} ({misses[k]} of {sizes[k]})" for k in often]
    warning = (
        f"`enose run` would not notice the start of {listed(named)}. That is as it should be for clean air; "
        "a smell needs a response well above the noise, and steady air before it."
    )
    return [warning] if named else []


def _ppm_curves(study: Study, owners: Ints, z: Floats) -> tuple[tuple[PpmCurve | None, ...], list[str]]:
    ppm = np.array([exposure.concentration_ppm for exposure in study.dataset.exposures], dtype=float)
    curves: list[PpmCurve | None] = []
    failed = []
    for label, name in enumerate(study.classes):
        own = np.flatnonzero(study.labels == label)
        rows = own[dosed_rows(ppm[own])]
        enough = len(rows) >= MIN_EXPOSURES
        curves.append(fit_ppm(z[:, rows], ppm[rows], study.groups[rows], study.split, owners) if enough else None)
        if curves[-1] is None and (ppm[own] > 0).any():
            failed.append(name)
    warning = (
        f"No ppm is given for {listed(failed)}: that needs {MIN_EXPOSURES} or more exposures at differing "
        "concentrations, and estimates that beat a guess on held-out ones."
    )
    return tuple(curves), [warning] if failed else []
