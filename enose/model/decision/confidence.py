"""The chance that the SVM's label is right. It is a function of that label's margin, so the two cannot disagree."""

import math

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats
from enose.model.bounds import Number

_LOWEST_OFFSET = -20.0


class Confidence(msgspec.Struct, frozen=True):
    """1 / (1 + exp(-(slope * margin + offset))), and never below 1 / classes."""

    slope: Number
    offset: Number

    def of(self, margin: float, classes: int) -> float:
        return max(0.5 + 0.5 * math.tanh(0.5 * (self.slope * margin + self.offset)), 1 / classes)


def fit_confidence(margins: Floats, right: Bools, accuracy: float) -> Confidence:
    """Fit Platt's sigmoid to held-out margins, and lower it until its mean is at most `accuracy`.

    The settings behind the margins were tuned on the same exposures, which flatters them. `accuracy` comes from
    folds that tuning never saw.
    """
    from scipy.optimize import brentq
    from scipy.special import expit, logit
    from sklearn.linear_model import LogisticRegression

    # Two imagined exposures on the boundary, one right and one wrong: without them a clean record would make even
    # a tie look certain. A right answer counts as Platt's (n + 1) / (n + 2), which keeps the slope finite.
    targets = np.append(np.where(right, (right.sum() + 1) / (right.sum() + 2), 0.0), [0.5, 0.5])
    x, outcomes = np.tile(np.append(margins, [0.0, 0.0]), 2)[:, None], np.repeat([1, 0], len(targets))
    fitted = LogisticRegression(C=1e3, tol=1e-8).fit(x, outcomes, np.append(targets, 1 - targets))
    slope, offset = (fitted.coef_.item(), fitted.intercept_.item())
    if slope <= 0:
        slope, offset = 0.0, logit(targets.mean())

    def excess(offset: float) -> float:
        return float(expit(slope * margins + offset).mean()) - accuracy

    if excess(offset) > 0:
        offset = brentq(excess, _LOWEST_OFFSET, offset) if excess(_LOWEST_OFFSET) < 0 else _LOWEST_OFFSET
    return Confidence(float(slope), float(offset))
