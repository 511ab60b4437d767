"""Each exposure's features as marked in the recording, and as the live detector would find them."""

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
    _detections: dict[Compensation | None, tuple[Thresholds, Dataset]] = field(default_factory=dict, init=False)

    def training_set(self, plan: Plan) -> TrainingSet:
        """Return the study's `onset_views` under the plan's recipe."""
        study, recipe = self.study, plan.recipe
        if recipe not in self._training_sets:
            views = onset_views(plan.table, study.dataset, None if recipe.tabular else self._detect(recipe)[1], recipe)
            count = len(recipe.features)
            self._training_sets[recipe] = TrainingSet(views, study.labels, np.repeat(study.owners, count), count)
        return self._training_sets[recipe]

    def thresholds(self, recipe: Recipe) -> Thresholds | None:
        """Return the onset detector's thresholds; None for a table of features."""
        return None if recipe.tabular else self._detect(recipe)[0]

    def _detect(self, recipe: Recipe) -> tuple[Thresholds, Dataset]:
        """The thresholds, and the exposures with their detected onsets. Neither depends on the window."""
        if recipe.compensation not in self._detections:
            thresholds = fit_onset_thresholds(self.study.dataset, recipe)
            self._detections[recipe.compensation] = (
                thresholds,
                with_detected_onsets(self.study.dataset, recipe, thresholds),
            )
        return self._detections[recipe.compensation]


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
