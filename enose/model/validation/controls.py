"""Controls: how well the labels can be told with no smell at all."""

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.levels import ResistanceConverter
from calibration.features.extraction import exposure_baseline
from enose.model.validation.estimate import Controls
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import MAX_EXPOSURES
from enose.model.validation.nested import OuterFolds, Tick
from enose.model.validation.splits import thin
from enose.model.validation.study import Study
from enose.model.validation.tuning import tune_and_predict

CLOSE = 0.5
"""A control comes close when it gets this share of the way from guessing to the model."""


def run_controls(outer: OuterFolds) -> Controls:
    """Classify the exposures by their baselines alone, and by their climate alone, on the outer folds."""
    study, seed, labels = outer.study, outer.seed, outer.study.labels

    def accuracy(table: Floats | None) -> float | None:
        if table is None:
            return None
        examples = Examples.of_columns(table, labels, study.groups)

        def predict(train: Ints, test: Ints, tick: Tick) -> Ints:
            # Where a control cannot tell the labels, every exposure is a support vector, so it learns from a share.
            some = train[thin(labels[train], study.groups[train], MAX_EXPOSURES, seed)]
            return tune_and_predict(examples, some, test, seed)

        return outer.accuracy(outer.run(predict, "Controls"))

    return Controls(
        majority=float(np.bincount(labels).max() / len(labels)),
        baseline_only=accuracy(_baselines(study)),
        environment_only=accuracy(_climate(study)),
    )


def _baselines(study: Study) -> Floats | None:
    recipe, dataset = study.recipes[0], study.dataset
    if recipe.tabular:
        return None
    to_levels = recipe.levels(dataset.channels)
    return np.array(
        [
            exposure_baseline(e, to_levels(e.recording.readings[: e.exposed.stop]), recipe.baseline_s)
            for e in dataset.exposures
        ]
    )


def _climate(study: Study) -> Floats | None:
    """Each exposure's mean temperature and humidity. One that has none gets the usual value."""
    channels = study.dataset.channels
    columns = [k for k, channel in enumerate(channels) if channel.role in ("temperature", "humidity")]
    if not columns:
        return None
    meter, sums, counts = ResistanceConverter([channels[k] for k in columns]), [], []
    for exposure in study.dataset.exposures:
        readings = meter.valid(exposure.recording.readings[exposure.exposed, columns])
        sums.append(np.nansum(readings, axis=0))
        counts.append(np.isfinite(readings).sum(axis=0))
    usual = np.sum(sums, axis=0) / np.maximum(np.sum(counts, axis=0), 1)
    return np.where(np.array(counts) > 0, np.array(sums) / np.maximum(counts, 1), usual)


def control_warnings(study: Study, controls: Controls, accuracy: float) -> list[str]:
    """A plain statement for each control that comes close to the model."""
    guess = controls.majority
    clear = guess + 2 * float(np.sqrt(guess * (1 - guess) / len(study.labels)))
    warnings = []
    if accuracy <= clear:
        warnings.append(
            f"The model ({accuracy:.0%}) does no better than always naming the majority class ({guess:.0%}). "
            "Check the labels, and that the sensors respond (enose inspect)."
        )
    has_air = any(e.clean_air.stop for e in study.dataset.exposures)
    baseline = "clean-air baseline" if has_air else "baseline (the first sample)"
    for what, control in (
        (f"the {baseline}", controls.baseline_only),
        ("the environment (temperature and humidity)", controls.environment_only),
    ):
        if control is not None and control > clear and control - guess >= CLOSE * (accuracy - guess):
            warnings.append(
                f"A control comes close: {what} alone gets {control:.0%}, against the model's {accuracy:.0%}. These "
                "recordings largely tell when they were made, not the smell, so expect less in use. Record every class "
                "on each of several days, in shuffled order, with clean air before each exposure."
            )
    return warnings
