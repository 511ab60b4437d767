"""Active learning: the few exposures whose label would help a classifier most."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from calibration.arrays import Bools, Floats
from enose.model.decision.classifier import Classifier, Decision

ASK_SHARE = 0.03
MAX_QUESTIONS = 100
"""About one set of exposures, however large."""
DOUBTFUL = 0.7
"""A verdict of lower confidence is worth a question at once, as an unrecognised smell is."""
MAX_CREDIT = 3.0


def doubt(decision: Decision) -> float:
    """Return how much a label would teach: most where the verdict is both unsure and far from what is known."""
    return (1 - decision.confidence) * min(decision.novelty, 1e6)


def _is_doubtful(decision: Decision) -> bool:
    return not decision.recognised or decision.confidence < DOUBTFUL


def choose_questions(classifier: Classifier, features: Floats, decisions: Sequence[Decision]) -> Bools:
    """Mark `ASK_SHARE` of these exposures or, if that is less than one, one that is doubtful.

    Each choice lowers the worth of the exposures near it, so that the questions are not all about one thing.
    """
    asked, doubts = np.zeros(len(decisions), bool), np.array([doubt(decision) for decision in decisions])
    count = min(int(ASK_SHARE * len(decisions)), MAX_QUESTIONS) or int(any(map(_is_doubtful, decisions)))
    rows = np.argsort(-doubts, kind="stable")[: 20 * count]
    z, vectors = classifier.svm.scaler(features[rows]), np.array(classifier.svm.vectors)
    known = ((z * z).sum(axis=1) + ((vectors * vectors).sum(axis=1) - 2 * z @ vectors.T).min(axis=1)).clip(1e-12)
    nearest = known
    for _ in range(count):
        best = np.argmax(np.where(asked[rows], -1.0, doubts[rows] * nearest / known))
        asked[rows[best]], nearest = True, np.minimum(nearest, ((z - z[best]) ** 2).sum(axis=1))
    return asked


class Asker:
    """Chooses questions from a stream. Each smell earns `ASK_SHARE` of a credit, and each question costs one."""

    def __init__(self) -> None:
        self._credit = 1.0
        self._doubts: deque[float] = deque(maxlen=100)

    def __call__(self, decision: Decision) -> bool:
        """Return whether to ask about this smell. One credit is kept for a doubtful one."""
        self._doubts.append(doubt(decision))
        above = sum(other > self._doubts[-1] for other in self._doubts)
        unusual = above < math.ceil(2 * ASK_SHARE * len(self._doubts))
        ask = self._credit >= (1 if _is_doubtful(decision) else 2 if unusual else math.inf)
        self._credit = min(self._credit - ask + ASK_SHARE, MAX_CREDIT)
        return ask
