"""What a run of verdicts says about the nose itself: a sensor has failed, or the model has aged."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Floats
from calibration.wording import listed
from enose.model.decision.classifier import Classifier, Decision

FAILED_SHARE, MIN_DISAGREEMENTS = 0.6, 3
"""A sensor has failed if it disagrees in this share of the smells, and at least this often."""
SURE = 0.8
"""The confidence at which a repaired smell makes sense."""
MIN_TO_TRUST = 6
"""In a smaller array a failed sensor is only named. The others alone would too often tell the wrong class."""
REJECTED_SHARE, MIN_REJECTIONS = 0.3, 4
"""The model has aged if this share of the smells, and at least this many, are not recognised."""
MOVED_NOVELTY, MIN_SMELLS = 0.75, 8
"""It is ageing if the median novelty of at least this many smells is this near the limit."""


class Disagreement(NamedTuple):
    """What repair made of one smell."""

    sensors: tuple[int, ...]
    """Those that disagreed with the rest."""
    label: str
    sure: bool
    """Whether the smell, once repaired, is clearly of that label."""


def disagreements(classifier: Classifier, features: Floats) -> list[Disagreement]:
    """Return what repair makes of each row of features."""
    if (repair := classifier.repair) is None:
        return []
    decisions = _trusting(classifier, tuple(range(len(repair.metrics)))).decide_all(features)
    marks = (tuple(np.flatnonzero(marked).tolist()) for marked in repair(features)[1])
    return [Disagreement(marked, d.label, d.confidence > SURE) for marked, d in zip(marks, decisions, strict=True)]


def failed_sensors(smells: Sequence[Disagreement]) -> tuple[int, ...]:
    """Return the sensors that disagree in most of these smells.

    Repairing one must also make sense of two labels, since an unknown smell upsets the same sensor each time too.
    """
    counts, sizes = Counter(s for smell in smells for s in smell.sensors), Counter(smell.label for smell in smells)
    explained = Counter((s, smell.label) for smell in smells if smell.sure for s in smell.sensors)
    labels = Counter(s for (s, label), count in explained.items() if 2 * count >= sizes[label])
    least = max(FAILED_SHARE * len(smells), MIN_DISAGREEMENTS)
    return tuple(sorted(s for s, count in counts.items() if count >= least and labels[s] >= 2))


def with_failed(classifier: Classifier, failed: tuple[int, ...]) -> Classifier:
    """Return the classifier that recognises smells without these sensors, if enough others are left."""
    enough = classifier.repair and len(classifier.repair.metrics) >= MIN_TO_TRUST
    return _trusting(classifier, failed) if enough else classifier


def _trusting(classifier: Classifier, failed: tuple[int, ...]) -> Classifier:
    if classifier.repair is None or classifier.repair.failed == failed:
        return classifier
    return msgspec.structs.replace(classifier, repair=msgspec.structs.replace(classifier.repair, failed=failed))


def attention(failed: Sequence[str], decisions: Sequence[Decision], classes: Sequence[str]) -> tuple[str, ...]:
    """Return a sentence for each thing that the user should do, given the names of failed sensors and some verdicts."""
    sentences = [
        f"{name} no longer responds as the other sensors say it should. "
        "Check its heater and wiring; if it has only aged, run `enose recalibrate`."
        for name in failed
    ]
    cure = f"Record three exposures each of {listed(classes)}, and run `enose recalibrate`."
    if sum(not d.recognised for d in decisions) >= max(REJECTED_SHARE * len(decisions), MIN_REJECTIONS):
        sentences.append(f"Many smells are not recognised. If it should know them, the model has aged. {cure}")
    elif len(decisions) >= MIN_SMELLS and np.median([d.novelty for d in decisions]) > MOVED_NOVELTY:
        sentences.append(f"The responses have moved since training, so the model is ageing. {cure}")
    return tuple(sentences)
