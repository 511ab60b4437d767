"""Each exposure's features as marked in the recording, and as the live detector would find them."""

import threading
from dataclasses import dataclass, field, replace

import numpy as np

from calibration.arrays import Floats
from calibration.data.exposures import Dataset, Exposure
from calibration.features.compensation import Compensation
from calibration.features.extraction import Recipe, feature_table
from calibration.features.onset import Thresholds
from calibration.features.onset_fit import fit_onset_thresholds, with_detected_onsets
from enose.model.decision.training_set import TrainingSet
from enose.model.learning.planning import Plan
from enose.model.validation.study import Study

ONSET_SPREAD = 1.5
"""In samples; enough for a nose that samples at half the rate of training."""


@dataclass(frozen=True)
class Views:
    """Keeps what all folds share, since no label goes into it: the detector's thresholds, its onsets, the features."""

    study: Study
    _training_sets: dict[Recipe, TrainingSet] = field(default_factory=dict, init=False)
    _thresholds: dict[Compensation | None, Thresholds] = field(default_factory=dict, init=False)
    _lock: "threading.RLock" = field(default_factory=threading.RLock, init=False)  # folds run in threads
    _detected: dict[Compensation | None, Dataset] = field(default_factory=dict, init=False)

    def training_set(self, plan: Plan) -> TrainingSet:
        """Return the study's `onset_views` under the plan's recipe."""
        study, recipe, count = self.study, plan.recipe, len(plan.recipe.features)
        with self._lock:
            if recipe not in self._training_sets:
                if (thresholds := self.thresholds(recipe)) and recipe.compensation not in self._detected:
                    self._detected[recipe.compensation] = with_detected_onsets(study.dataset, recipe, thresholds)
                views = onset_views(plan.table, study.dataset, self._detected.get(recipe.compensation), recipe)
                self._training_sets[recipe] = TrainingSet(views, study.labels, np.repeat(study.owners, count), count)
        return self._training_sets[recipe]

    def thresholds(self, recipe: Recipe) -> Thresholds | None:
        """Return the onset detector's thresholds, which do not depend on the window; None for a table of features."""
        with self._lock:
            if not recipe.tabular and recipe.compensation not in self._thresholds:
                self._thresholds[recipe.compensation] = fit_onset_thresholds(self.study.dataset, recipe)
        return self._thresholds.get(recipe.compensation)


def onset_views(marked: Floats, dataset: Dataset, detected: Dataset | None, recipe: Recipe) -> Floats:
    """Return features (views, exposures, features): first the `marked` ones, last those as `detected`.

    A live smell can arrive anywhere between two samples, and the nose may sample at another rate. So in the view
    between them each detected onset is moved by up to `ONSET_SPREAD` samples. A table of features has one view.
    """
    views = [marked]
    if detected:
        leads = [
            found.exposed.start - mark.exposed.start
            for mark, found in zip(dataset.exposures, detected.exposures, strict=True)
        ]
        # No onset is found before the smell is there. Steps of the golden ratio spread evenly over every k-th row too.
        earliest = -np.clip(leads, 0.5, ONSET_SPREAD)
        shifts = earliest + (ONSET_SPREAD - earliest) * (np.arange(1, len(marked) + 1) * (5**0.5 - 1) / 2 % 1)
        whole = np.where(shifts < 0, np.floor(shifts), np.ceil(shifts))
        shifted = replace(detected, exposures=tuple(map(_shifted, detected.exposures, whole.astype(int).tolist())))
        found = _or_else(feature_table(detected, recipe), marked)
        other = _or_else(feature_table(shifted, recipe), found)
        views += [found + (shifts / whole)[:, None, None] * (other - found), found]
    return np.reshape(views, (len(views), len(marked), -1))


def _shifted(exposure: Exposure, samples: int) -> Exposure:
    rows = exposure.exposed
    row = min(max(rows.start + samples, 0), rows.stop - 1)
    return replace(exposure, onset_s=float(exposure.recording.time_s[row]))


def _or_else(table: Floats, fallback: Floats) -> Floats:
    return np.where(np.isfinite(table).all(axis=(1, 2), keepdims=True), table, fallback)
