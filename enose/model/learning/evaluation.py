"""The accuracy that a model carries: from its own nested evaluation, or from the selection of its sensors."""

from typing import NamedTuple

import numpy as np

from calibration.arrays import Ints
from enose.model.learning.planning import Planner
from enose.model.learning.sensor_choice import SensorChoice
from enose.model.learning.views import Views
from enose.model.validation.controls import run_controls
from enose.model.validation.estimate import Controls, HeldOut
from enose.model.validation.nested import OuterFolds, Tick


class Evaluation(NamedTuple):
    held_out: HeldOut
    controls: Controls
    warnings: tuple[str, ...] = ()


def evaluate(outer: OuterFolds, planner: Planner, views: Views, choice: SensorChoice | None, same: bool) -> Evaluation:
    """Estimate the accuracy of training. `same` says that the `choice` was made on this data with these settings."""
    if choice and choice.held_out and same:
        return Evaluation(choice.held_out, choice.controls or run_controls(outer))
    labels = outer.study.labels

    def predict(train: Ints, test: Ints, tick: Tick) -> Ints:
        if len(np.unique(labels[train])) < 2:
            return np.full(len(test), labels[train[0]])
        plan = planner.choose(train)
        scores = views.training_set(plan).test(train, test, plan.settings)
        return scores[0].winners

    marked = outer.estimate(outer.run(predict))
    controls = run_controls(outer)
    if choice and choice.held_out and choice.held_out.accuracy < marked.accuracy:
        warning = (
            "The accuracy is the selection's, though its data or settings were not these. A test on these "
            "exposures comes out higher, but the sensors may have been chosen on them."
        )
        return Evaluation(choice.held_out, controls, (warning,))
    return Evaluation(marked, controls)
