"""Stands between a live engine and its classifier: repairs failed sensors, notices ageing, and asks for labels."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats
from calibration.features.running import smell_features
from enose.model.decision.ageing import SURE, Disagreement, attention, disagreements, failed_sensors, with_failed
from enose.model.decision.classifier import Classifier, Decision
from enose.model.decision.questions import Asker
from enose.model.live.pattern_repair import LOST, repair_for
from enose.model.live.settings import OTHER

VERDICTS, REPAIRS = 12, 6
"""Ageing is judged on this many of the latest smells, and the sensors on this many."""
STRONGER = 1.5
"""A response this many times the strongest of its class is not recognised: saturated sensors look all alike."""


def largest_sizes(classifier: Classifier) -> dict[str, float]:
    """Return the size of the largest response that a classifier of ticks may recognise as each class."""
    svm = classifier.svm
    sizes = STRONGER * np.exp(svm.unscaled_vectors[:, -1].clip(-50, 50))  # a damaged file must not overflow
    largest = {name: float(sizes[svm.labels == k].max()) for k, name in enumerate(classifier.classes)}
    return largest | {OTHER: math.inf}  # strangers may have any size


class Upkeep:
    """Decides as the classifier does. `sensors` names the owners of its features, in order."""

    def __init__(self, classifier: Classifier, sensors: Sequence[str]) -> None:
        self._classifier, self._sensors, self._asker = classifier, sensors, Asker()
        self._verdicts: deque[Decision] = deque(maxlen=VERDICTS)
        self._smells: deque[Disagreement] = deque(maxlen=REPAIRS)
        self.latest = np.empty(0)
        """What the next verdict will rest on."""
        self._failed: tuple[int, ...] = ()
        self.ask = False
        """Whether the smell that was last reviewed is worth a label."""
        self.attention: tuple[str, ...] = ()

    def decide(self, features: Floats) -> Decision:
        self.latest = features
        return self._classifier.decide(features)

    def review(self, verdict: Decision) -> None:
        """Take in the verdict on a new smell. Call it once a smell."""
        self.ask = self._asker(verdict)
        self._verdicts.append(verdict)
        found = self._examine()
        counts = Counter(sensor for smell in self._smells for sensor in smell.sensors)
        still = (sensor for sensor in self._failed if counts[sensor] > 1)  # some smells hardly move a sensor
        if (failed := tuple(sorted({*found, *still}))) != self._failed:
            self._failed, self._classifier = failed, with_failed(self._classifier, failed)
            self._verdicts.clear()  # the sensor explains those that were not recognised
        classes = [name for name in self._classifier.classes if name != OTHER]
        self.attention = attention([self._sensors[sensor] for sensor in failed], self._verdicts, classes)

    def _examine(self) -> tuple[int, ...]:
        """Note which sensors disagreed in the latest decision, and return those that have now failed."""
        self._smells += disagreements(self._classifier, self.latest.reshape(1, -1))
        return failed_sensors(self._smells)


class Trial(NamedTuple):
    decision: Decision
    repaired: Floats
    response: Floats


class PatternUpkeep(Upkeep):
    """The same for a classifier of ticks. `sensors` names its inputs, of which one at a time is repaired."""

    def __init__(self, classifier: Classifier, sensors: Sequence[str]) -> None:
        super().__init__(classifier, sensors)
        self._repair, self._largest = repair_for(classifier), largest_sizes(classifier)
        self._lost: deque[int | None] = deque(maxlen=REPAIRS)

    def judge(self, response: Floats) -> Trial:
        """Return the decision on a response.

        An input that has lost most of its gain is repaired at once: unknown smells seldom look like that.
        """
        if self._repair and self._failed:
            mended = self._repair(response, self._failed[0])
            decision = self._classify(mended.response)
            # Where the other inputs cannot tell the class, even odds make the tick no evidence.
            return Trial(decision if mended.clear else decision._replace(confidence=0.5), mended.response, response)
        decision = self._classify(response)
        if self._repair and not decision.recognised and (mended := self._repair(response)).gain < LOST and mended.clear:
            other = self._classify(mended.response)
            if other.recognised:
                return Trial(other, mended.response, response)
        return Trial(decision, response, response)

    def _classify(self, response: Floats) -> Decision:
        decision = self._classifier.decide(features := smell_features(response))
        if (excess := math.exp(features[-1]) / self._largest[decision.label]) <= 1:
            return decision
        return decision._replace(recognised=False, ppm=None, novelty=max(decision.novelty, excess))

    def _examine(self) -> tuple[int, ...]:
        if self._repair is None:
            return ()
        mended = self._repair(self.latest)
        decision = self._classify(mended.response)
        sure = decision.recognised and decision.confidence > SURE
        self._smells.append(Disagreement((mended.input,) * mended.odd, decision.label, sure))
        self._lost.append(mended.input if sure and mended.gain < LOST else None)
        twice = (k for k, count in Counter(self._lost).items() if k is not None and count > 1)
        return (*failed_sensors(self._smells), *twice)
