"""Classifying recordings with a model."""

from pathlib import Path

import msgspec
import numpy as np

from calibration.data.exposures import Dataset, Rejection
from calibration.wording import counted, listed
from enose.io.data import Data, as_dataset
from enose.model.inference.admission import admit
from enose.model.model import Model


class Prediction(msgspec.Struct, frozen=True):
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
    predictions: tuple[Prediction, ...]
    skipped: tuple[Rejection, ...]
    """Each file and exposure with no prediction, and why."""
    held_out: Test | None
    warnings: tuple[str, ...]


def predict(model: Model | str | Path, data: Data) -> Predictions:
    """A decision for each usable exposure. Accuracy is counted only on those that the model did not learn from."""
    model = model if isinstance(model, Model) else Model.load(model)
    admitted = admit(model, as_dataset(data, **model.reading))
    dataset = admitted.dataset
    seen = model.trained_on.holds(dataset, model.recipe).tolist()
    predictions = tuple(
        Prediction(exposure.source, exposure.label, *decision, in_training)
        for exposure, decision, in_training in zip(
            dataset.exposures, model.decide_all(admitted.table), seen, strict=True
        )
    )
    test, warnings = _test(model, dataset, predictions)
    return Predictions(predictions, admitted.skipped, test, (*admitted.warnings, *warnings))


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
