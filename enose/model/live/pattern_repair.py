"""Repair for the classifier of ticks, whose features are the pattern of one response and its size.

The response is compared, by angle, with each of the classifier's own patterns, leaving out one input at a time.
If it matches far better without an input, the best match says what that input should have read.
"""

from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats
from enose.model.decision.classifier import Classifier
from enose.model.live.settings import OTHER

MIN_INPUTS = 6
"""With fewer, the rest of a pattern too often fits the wrong class."""
BETTER = 3.0
"""Leaving out an input must divide the squared sine of the angle by this. So must the best class, against the next."""
LOST, AGED = 0.35, 0.6
"""An input has lost its gain below the first share of what it should read. Beyond the second, either way, it is odd."""


class Mended(NamedTuple):
    input: int
    response: Floats
    """With that input replaced."""
    gain: float
    """What the input read, over what it should have; 1 unless it is clearly the cause of the mismatch."""
    clear: bool
    """Whether the other inputs are enough to tell the class."""

    @property
    def odd(self) -> bool:
        return not AGED < self.gain < 1 / AGED


class PatternRepair:
    """`patterns` are the classifier's vectors as responses of length 1, and `labels` their classes."""

    def __init__(self, classifier: Classifier) -> None:
        svm, labels = classifier.svm, classifier.svm.labels
        real = np.array(classifier.classes)[labels] != OTHER
        patterns = np.asfortranarray(svm.unscaled_vectors[real, :-1])  # NumPy is quicker along the long axis
        self.labels, self.patterns = labels[real], patterns / (np.linalg.norm(patterns, axis=1)[:, None] + 1e-12)
        self._rest = 1 + 1e-12 - self.patterns**2

    def __call__(self, response: Floats, failed: int | None = None) -> Mended:
        """Replace the `failed` input or, if there is none, the one without which the response matches best."""
        size, products = response.dot(response) + 1e-12, self.patterns.dot(response)
        partial = products[:, None] - self.patterns * response
        misses = 1 + 1e-6 - np.maximum(partial, 0) ** 2 / (self._rest * (size - response**2 + 1e-12))
        k = int(misses.min(axis=0).argmin()) if failed is None else failed
        best = misses[:, k].argmin()
        mended, rival = response.copy(), misses[self.labels != self.labels[best], k].min(initial=1.0)
        mended[k] = self.patterns[best, k] * partial[best, k] / self._rest[best, k]
        is_cause = 1 - max(products.max(), 0) ** 2 / size > BETTER * misses[best, k] and mended[k] != 0
        return Mended(
            k, mended, float(response[k] / mended[k]) if is_cause else 1.0, bool(rival > BETTER * misses[best, k])
        )


def repair_for(classifier: Classifier) -> PatternRepair | None:
    """Return the repair for a classifier of ticks; None if it has too few inputs, or a cap on its vectors."""
    whole = classifier.memory is not None and classifier.memory.settings.max_vectors is None
    return PatternRepair(classifier) if whole and classifier.width - 1 >= MIN_INPUTS else None
