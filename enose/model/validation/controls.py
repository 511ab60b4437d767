"""Controls: how well the labels can be told with no smell at all, and what that means for an accuracy."""

import math

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.exposures import Dataset
from calibration.data.levels import ResistanceConverter
from calibration.features.extraction import Recipe, exposure_baseline
from enose.model.decision.scaling import Scaler
from enose.model.validation.estimate import Controls, HeldOut
from enose.model.validation.inner_folds import MAX_EXPOSURES, in_threads
from enose.model.validation.nested import OuterFolds
from enose.model.validation.nuisance import control_accuracy, majority_share
from enose.model.validation.occasions import ceiling_line
from enose.model.validation.probes import filled_with_means
from enose.model.validation.splits import thin
from enose.model.validation.study import Study

AS_GOOD = 0.8
"""A control does about as well as the model if it gets this share of the way from guessing to it."""
NUISANCE_SHARE = 0.6
"""The same for nuisances. It is less, since they are known to reach the model's features."""


def run_controls(outer: OuterFolds) -> Controls:
    """Classify the exposures on the outer folds by their baselines alone, and by their climate alone."""
    study, recipe = outer.study, outer.study.recipes[0]
    # Where a control cannot tell the labels, every exposure is a support vector, so a large study gives a sample.
    rows = thin(study.labels, study.groups, MAX_EXPOSURES, outer.seed)
    dataset, labels = study.dataset.take(rows), study.labels[rows]
    fold_of = outer.pool([np.full(len(test), fold) for fold, (_, test) in enumerate(outer.splits)])[rows]
    # A sample has evener classes than the study, whose accuracy the controls stand beside.
    weights = (np.bincount(study.labels) / np.bincount(labels))[labels]
    baseline, climate = in_threads(
        lambda table: None if table is None else control_accuracy(Scaler.fit(table)(table), labels, fold_of, weights),
        [_baselines(dataset, recipe), _climate(dataset)],
    )
    return Controls(
        majority=majority_share(study.labels),
        baseline_only=baseline,
        environment_only=climate,
        nuisance_only=study.nuisance_accuracy,
    )


def against_controls(study: Study, estimate: HeldOut, controls: Controls) -> HeldOut:
    """Return the estimate as a ceiling if something measured before the smell tells the labels about as well.

    A control that is clearly beyond chance gets one standard error's benefit of the doubt, since it is a measurement
    too. Without clean air, the first sample and the climate may be the smell's own doing, and prove nothing.
    """
    suspects = [(controls.nuisance_only, NUISANCE_SHARE, "the noise, the sample times or the air before the onset")]
    if 2 * sum(e.clean_air.stop > 0 for e in study.dataset.exposures) > len(study.labels):
        suspects += [
            (controls.baseline_only, AS_GOOD, "the sensors' readings before the smell"),
            (controls.environment_only, AS_GOOD, "the temperature and humidity before the smell"),
        ]
    for accuracy, share, what in suspects:
        as_good = controls.majority + share * (estimate.accuracy - controls.majority)
        if not accuracy or accuracy < _beyond_chance(study.labels, 3):
            continue
        if accuracy + math.sqrt(max(accuracy * (1 - accuracy), 0.0) / len(study.labels)) >= as_good:
            return estimate.as_ceiling(ceiling_line(f"{what} alone tell {accuracy:.0%} of the labels"))
    return estimate


def estimate_warnings(study: Study, estimate: HeldOut) -> list[str]:
    """Say if the accuracy is a ceiling, and if it is no better than a guess."""
    warnings = [estimate.ceiling_reason] if estimate.ceiling_reason else []
    halfway = 0.5 + 0.5 / len(study.classes)  # from a guess to a perfect score
    if estimate.accuracy <= _beyond_chance(study.labels, 2) and estimate.balanced_accuracy < halfway:
        warnings.append(
            f"The model ({estimate.accuracy:.0%}) does no better than lucky guesses could: always naming the commonest "
            f"label gives {majority_share(study.labels):.0%}. Check the labels, and that the sensors respond "
            "(enose inspect)."
        )
    return warnings


def _beyond_chance(labels: Ints, standard_errors: float) -> float:
    guess = majority_share(labels)
    return guess + standard_errors * float(np.sqrt(guess * (1 - guess) / len(labels)))


def _baselines(dataset: Dataset, recipe: Recipe) -> Floats | None:
    if recipe.tabular:
        return None
    to_levels = recipe.levels(dataset.channels)
    return np.array(
        [
            exposure_baseline(e, to_levels(e.recording.readings[: e.exposed.stop]), recipe.baseline_s)
            for e in dataset.exposures
        ]
    )


def _climate(dataset: Dataset) -> Floats | None:
    """Each exposure's mean temperature and humidity, in its clean air if it has any. One with none gets the usual."""
    if not (columns := dataset.columns("temperature", "humidity")):
        return None
    meter, sums, counts = ResistanceConverter([dataset.channels[k] for k in columns]), [], []
    for e in dataset.exposures:
        readings = meter.valid(e.recording.readings[e.clean_air if e.clean_air.stop else e.exposed, columns])
        sums.append(np.nansum(readings, axis=0))
        counts.append(np.isfinite(readings).sum(axis=0))
    return filled_with_means(np.array(sums) / np.where(np.array(counts) > 0, counts, np.nan))
