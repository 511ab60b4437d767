"""The chance that the SVM's label is right. It rises with that label's margin, and falls with novelty."""

import math

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats
from enose.model.bounds import Number

DECAY, KNEE = 2.0, 0.5
"""The log odds lost for each novelty limit beyond the knee. They are not fitted: held-out exposures seldom lie far out,
and a model that has met no drift would learn from them that distance does no harm."""
_LOWEST_OFFSET = -20.0


class Confidence(msgspec.Struct, frozen=True):
    """1 / (1 + exp(-(slope * margin + offset - decay * max(novelty - knee, 0)))), and never below 1 / classes.

    Novelty is relative to the model's limit.
    """

    slope: Number
    offset: Number
    decay: Number = 0.0
    knee: Number = 0.0

    def of(self, margin: float, classes: int, novelty: float = 0.0) -> float:
        log_odds = self.slope * margin + self.offset - self.decay * max(novelty - self.knee, 0.0)
        return max(0.5 + 0.5 * math.tanh(0.5 * log_odds), 1 / classes)


def fit_confidence(margins: Floats, right: Bools, accuracy: float) -> Confidence:
    """Fit Platt's sigmoid to held-out margins, and lower it until its mean is at most `accuracy`.

    The settings behind the margins were tuned on the same exposures, which flatters them. `accuracy` comes from
    folds that tuning never saw.
    """
    from scipy.optimize import brentq, minimize
    from scipy.special import expit, log_expit, logit

    # Two imagined exposures on the boundary, one right and one wrong: without them a clean record would make even
    # a tie look certain. A right answer counts as Platt's (n + 1) / (n + 2), which keeps the slope finite.
    targets = np.append(np.where(right, (right.sum() + 1) / (right.sum() + 2), 0.0), [0.5, 0.5])
    terms = np.column_stack([np.append(margins, [0.0, 0.0]), np.ones(len(targets))])

    def loss(weights: Floats) -> tuple[float, Floats]:
        """Cross-entropy with a slight ridge, and its gradient."""
        odds = terms @ weights
        entropy = -(targets @ log_expit(odds) + (1 - targets) @ log_expit(-odds))
        return entropy + 5e-4 * weights @ weights, (expit(odds) - targets) @ terms + 1e-3 * weights

    slope, offset = minimize(loss, np.zeros(2), jac=True).x
    if slope <= 0:
        slope, offset = 0.0, logit(targets.mean())

    def excess(offset: float) -> float:
        return float(expit(slope * margins + offset).mean()) - accuracy

    if excess(offset) > 0:
        offset = brentq(excess, _LOWEST_OFFSET, offset) if excess(_LOWEST_OFFSET) < 0 else _LOWEST_OFFSET
    return Confidence(float(slope), float(offset), DECAY, KNEE)
