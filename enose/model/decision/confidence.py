"""The chance that the SVM's label is right. It is a function of that label's margin, so the two cannot disagree."""

import math

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats
from enose.model.bounds import Number


class Confidence(msgspec.Struct, frozen=True):
    """1 / (1 + exp(-(slope * margin + offset))), and never below 1 / classes."""

    slope: Number
    offset: Number

    def of(self, margin: float, classes: int) -> float:
        return max(0.5 + 0.5 * math.tanh(0.5 * (self.slope * margin + self.offset)), 1 / classes)


def fit_confidence(margins: Floats, right: Bools, accuracy: float) -> Confidence:
    """Platt's sigmoid through held-out margins, lowered until its mean is at most `accuracy`.

    The settings behind the margins were tuned on the same exposures, which flatters them. `accuracy` comes from
    folds that tuning never saw.
    """
    # Two imagined exposures on the boundary, one right and one wrong: without them a clean record would make even
    # a tie look certain. A right answer counts as Platt's (n + 1) / (n + 2), which keeps the slope finite.
    targets = np.append(np.where(right, (right.sum() + 1) / (right.sum() + 2), 0.0), [0.5, 0.5])
    terms = np.column_stack([np.append(margins, [0.0, 0.0]), np.ones(len(targets))])
    weights = np.zeros(2)
    for _ in range(50):
        chances = _sigmoid(terms @ weights)
        curvature = (terms.T * (chances * (1 - chances))) @ terms + 1e-3 * np.eye(2)
        weights += np.linalg.solve(curvature, terms.T @ (targets - chances) - 1e-3 * weights)
    slope, offset = weights if weights[0] > 0 else (0.0, math.log(targets.mean() / (1 - targets.mean())))
    while offset > -20 and _sigmoid(slope * margins + offset).sum() > accuracy * len(margins):
        offset -= 0.01
    return Confidence(float(slope), float(offset))


def _sigmoid(value: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * value)
