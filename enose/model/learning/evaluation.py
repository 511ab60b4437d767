"""What a model can and cannot do: its accuracy, from a nested evaluation or the selection, and its warnings."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.arrays import Ints
from calibration.wording import listed
from enose.model.decision.classifier import Classifier, Decision
from enose.model.decision.ppm import MIN_EXPOSURES
from enose.model.learning.planning import Planner
from enose.model.learning.sensor_choice import SensorChoice
from enose.model.learning.views import Views
from enose.model.live.score import HeldOutLive
from enose.model.validation.controls import against_controls, run_controls
from enose.model.validation.estimate import Controls, HeldOut, held_out
from enose.model.validation.nested import OuterFolds, Tick
from enose.model.validation.occasions import ceiling_line
from enose.model.validation.study import Study
from enose.model.validation.unknowns import synthetic_unknowns


class Evaluation(NamedTuple):
    held_out: HeldOut
    controls: Controls


def evaluate(outer: OuterFolds, planner: Planner, views: Views, choice: SensorChoice | None, same: bool) -> Evaluation:
    """Estimate the accuracy of training. A `choice` has the estimate of selecting these sensors on this data.

    That is carried as it is if training is the `same` as in the selection. Otherwise the lower of the two figures is:
    the model's own does not allow for the choice of sensors, nor the selection's for the other settings.
    """
    carried = choice.held_out if choice else None
    controls = (choice and choice.controls) or run_controls(outer)
    if carried and same:
        return Evaluation(carried, controls)
    labels = outer.study.labels

    def predict(train: Ints, test: Ints, tick: Tick) -> Ints:
        if len(np.unique(labels[train])) < 2:
            return np.full(len(test), labels[train[0]])
        plan = planner.choose(train)
        return views.training_set(plan).test(train, test, plan.settings).winners[: len(test)]

    own = against_controls(outer.study, outer.estimate(outer.run(predict)), controls)
    return Evaluation(carried if carried and carried.accuracy < own.accuracy else own, controls)


def replay_estimate(
    study: Study, decisions: Sequence[Decision] | None, by_window: Evaluation, chosen: bool
) -> HeldOut | None:
    """Return the accuracy of a level model's held-out `decisions`; None if its window does a standard error better.

    It can where each recording starts as the smell arrives, which a stream does not show.
    """
    if decisions is None:
        return None
    predicted = np.array([study.classes.index(decision.label) for decision in decisions])
    own, window = against_controls(study, held_out(study, predicted), by_window.controls), by_window.held_out.accuracy
    if own.accuracy < window - math.sqrt(window * (1 - window) / len(predicted)):
        return None
    reason = ceiling_line("the sensors were chosen on these exposures", "Test with `enose predict` on new recordings.")
    return own.as_ceiling(reason if chosen and own.accuracy > window else None)


def unknown_rejected(classifier: Classifier, seed: int) -> float:
    """Return the share of synthetic unknown smells that the classifier does not recognise."""
    assert classifier.memory
    known = classifier.memory.exemplars
    unknowns = synthetic_unknowns(known.features[0], np.array(classifier.memory.owners), known.labels, seed)
    return float(np.mean([not decision.recognised for decision in classifier.decide_all(unknowns)]))


def live_warnings(score: HeldOutLive | None) -> list[str]:
    """Name the classes that `enose run` would often leave with no label."""
    if score is None:
        return []
    counts = (
        (name, none, none + sum(row))
        for name, none, row in zip(score.classes, score.no_label, score.confusion, strict=True)
    )
    named = [f"{name} ({none} of {total})" for name, none, total in counts if none > max(total / 4, 1)]
    warning = (
        f"`enose run` would often give no label to {listed(named)}. A smell needs a response well above the noise, "
        "and recordings from several days."
    )
    return [warning] if named else []


def ppm_warnings(study: Study, classifier: Classifier) -> list[str]:
    """Name the classes that were recorded with concentrations, but got no ppm curve."""
    failed = [study.classes[k] for k in np.unique(study.labels[study.ppm > 0]) if classifier.ppm[k] is None]
    warning = (
        f"No ppm is given for {listed(failed)}: that needs {MIN_EXPOSURES} or more exposures at differing "
        "concentrations, and estimates that beat a guess on held-out ones."
    )
    return [warning] if failed else []
