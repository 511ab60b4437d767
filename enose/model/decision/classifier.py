"""The fitted stage from a feature vector to a decision. It runs on NumPy alone."""

from typing import NamedTuple

import msgspec

from calibration.arrays import Floats
from enose.errors import InputError
from enose.model.bounds import require
from enose.model.decision.confidence import Confidence
from enose.model.decision.memory import Memory
from enose.model.decision.novelty import Recognition
from enose.model.decision.ppm import PpmCurve
from enose.model.decision.repair import Repair, score_repaired
from enose.model.decision.svm import Svm


class Decision(NamedTuple):
    """What a classifier makes of one feature vector."""

    label: str
    """The nearest class, even where the smell is not recognised."""
    confidence: float
    """The chance that the label is right, if the smell is one of the classes."""
    recognised: bool
    ppm: float | None
    """None unless the smell is well recognised, and the estimate lies in the calibrated range."""
    novelty: float
    """How unlike the training exposures it is, against the model's limit: it is recognised up to 1."""


class Classifier(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """A scaler and an SVM, with their confidence, novelty limit and ppm curves. `fit_classifier` makes one."""

    classes: tuple[str, ...]
    confidence: Confidence
    recognition: Recognition
    ppm: tuple[PpmCurve | None, ...]
    """For each class."""
    svm: Svm
    repair: Repair | None = None
    memory: Memory | None = None
    """What recalibration starts from. No decision uses it."""

    def __post_init__(self) -> None:
        classes, curves = len(self.classes), [curve for curve in self.ppm if curve]
        repair, memory = self.repair, self.memory
        require(
            {
                "the class names must differ": len(set(self.classes)) == classes,
                "the SVM must have the model's classes": len(self.svm.counts) == classes,
                "ppm must have one entry a class": len(self.ppm) == classes,
                "each ppm curve must have one weight a feature": all(len(c.weights) == self.width for c in curves),
                "repair must take the SVM's features": not repair or len(repair.mean) == self.width,
                "the memory must hold the SVM's features": not memory or len(memory.owners) == self.width,
                "the memory must hold the model's classes": not memory or set(memory.labels) == set(range(classes)),
            }
        )

    @property
    def width(self) -> int:
        """The length of a feature vector."""
        return len(self.svm.scaler.mean)

    def decide(self, features: Floats) -> Decision:
        """Return the decision on one exposure's features: (inputs, features), or the same in one row."""
        x = self._checked(features.ravel())
        if self.repair and self.repair.is_needed(x):
            return self.decide_all(x[None])[0]
        return self._decision(x, *self.svm.score(self.svm.scaler(x)))

    def decide_all(self, table: Floats) -> list[Decision]:
        """Return the decision on each row of a `feature_table`."""
        if len(table) == 0:
            return []
        x, scores = score_repaired(self.svm, self.repair, self._checked(table.reshape(len(table), -1)))
        return list(map(self._decision, x, *(column.tolist() for column in scores)))

    def _checked(self, features: Floats) -> Floats:
        if features.shape[-1] != self.width:
            raise InputError(f"the model takes {self.width} features, not {features.shape[-1]}")
        return features

    def _decision(self, x: Floats, winner: int, margin: float, novelty: float) -> Decision:
        novelty /= self.recognition.limit
        recognised, curve = novelty <= 1, self.ppm[winner]
        ppm = curve.estimate(x) if curve and novelty <= min(curve.max_novelty, 1) else None
        confidence = self.confidence.of(margin, len(self.classes), novelty)
        return Decision(self.classes[winner], confidence, recognised, ppm, novelty)
