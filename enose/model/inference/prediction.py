"""Classifying recordings with a model."""

from itertools import compress
from pathlib import Path

import msgspec
import numpy as np

from calibration.data.exposures import Dataset, Rejection
from calibration.wording import counted, listed
from enose.io.data import Data, as_dataset
from enose.model.decision.ageing import attention, disagreements, failed_sensors, with_failed
from enose.model.decision.questions import choose_questions
from enose.model.inference.admission import admit
from enose.model.model import Model


class Prediction(msgspec.Struct, frozen=True):
    """The `Decision` on one exposure."""

    source: str
    label: str | None
    """What the data says that it is."""
    predicted: str
    """The nearest class, recognised or not."""
    confidence: float
    recognised: bool
    ppm: float | None
    novelty: float
    in_training: bool
    ask: bool
    """Whether this is one of the few exposures whose label would help the model most."""
    repaired: tuple[str, ...]
    """The sensors that disagreed with the others, which stood in for them."""


class Test(msgspec.Struct, frozen=True):
    """The score on labelled exposures of the model's classes that it did not learn from."""

    accuracy: float
    exposures: int
    split: str
    false_rejections: float

    def describe(self) -> str:
        return (
            f"{self.accuracy:.1%} held out by {self.split} ({counted(self.exposures, 'exposure')} new to the model; "
            f"{self.false_rejections:.1%} of them not recognised)"
        )


class Predictions(msgspec.Struct, frozen=True):
    """The result of `predict` with a classifier."""

    predictions: tuple[Prediction, ...]
    skipped: tuple[Rejection, ...]
    """Each file and exposure with no prediction, and why."""
    held_out: Test | None
    warnings: tuple[str, ...]
    attention: tuple[str, ...]
    """What the user should do about the nose or the model; empty when all is well."""


def predict(model: Model | str | Path, data: Data) -> Predictions:
    """Decide on each usable exposure. Accuracy is counted only on those that the model did not learn from.

    Args:
        model: A `Model`, or its file.
        data: Exposures, labelled or not, as a `Dataset` or as the paths that `read_data` takes.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    admitted = admit(model, as_dataset(data, **model.reading))
    dataset, classifier, features = admitted.dataset, model.predictor, admitted.features(model)
    decisions, seen = classifier.decide_all(features), model.trained_on.holds(dataset, model.recipe)
    odd = disagreements(classifier, features) if classifier.repair and classifier.repair(features)[1].any() else []
    if failed := failed_sensors(odd):
        decisions = with_failed(classifier, failed).decide_all(features)
    asked = np.zeros(len(seen), bool)
    asked[~seen] = choose_questions(classifier, features[~seen], list(compress(decisions, ~seen)))
    repaired = [tuple(model.sensors[s] for s in smell.sensors) for smell in odd] or [()] * len(seen)
    rows = zip(dataset.exposures, decisions, seen.tolist(), asked.tolist(), repaired, strict=True)
    predictions = tuple(
        Prediction(e.source, e.label, *decision, old, ask, names) for e, decision, old, ask, names in rows
    )
    test, warnings = _test(model, dataset, predictions)
    # A smell that the data itself calls something else is rightly rejected, and no sign of age.
    known = [d for d, e in zip(decisions, dataset.exposures, strict=True) if e.label in (None, *model.classes)]
    advice = attention([model.sensors[sensor] for sensor in failed], known, model.classes)
    return Predictions(predictions, admitted.skipped, test, (*admitted.warnings, *warnings), advice)


def _test(model: Model, dataset: Dataset, predictions: tuple[Prediction, ...]) -> tuple[Test | None, list[str]]:
    warnings, classes, old_groups = [], set(model.classes), {None, *model.trained_on.groups}
    if seen := sum(p.in_training for p in predictions):
        warnings.append(f"The model was trained on {seen:,} of these exposures, so those count towards no accuracy.")
    if strangers := [p for p in predictions if p.label is not None and p.label not in classes]:
        warnings.append(
            f"The model does not know {listed(sorted({str(p.label) for p in strangers}))}; it rejected "
            f"{sum(not p.recognised for p in strangers):,} of {counted(len(strangers), 'such exposure')}."
        )
    new = [
        (p, e.group)
        for p, e in zip(predictions, dataset.exposures, strict=True)
        if p.label in classes and not p.in_training
    ]
    tested, split = [p for p, group in new if group not in old_groups], dataset.group_name
    if not tested:
        tested, split = [p for p, _ in new], "exposure"
        if any(group is not None for _, group in new):
            warnings.append(f"No {dataset.group_name} here is new to the model, so another may well score lower.")
    if not tested:
        return None, warnings
    accuracy = float(np.mean([p.predicted == p.label for p in tested]))
    return Test(accuracy, len(tested), split, float(np.mean([not p.recognised for p in tested]))), warnings
