"""Finds the training exposures that are probably mislabelled or spoilt.

Being wrong when held out is not enough, since a wrong label also misleads its neighbours, and a whole session may
have drifted. So a model is fitted without any such exposure, and judges them again.
"""

from collections.abc import Sequence

import numpy as np

from calibration.wording import listed
from enose.model.decision.repair import score_repaired
from enose.model.decision.settings import Settings
from enose.model.decision.training_set import TrainingSet
from enose.model.learning.fitting import held_out_outcomes
from enose.model.model import Suspect
from enose.model.validation.splits import Split, thin
from enose.model.validation.study import Study

MIN_MARGIN = 0.5
"""Of another class, for a label to be doubted."""
NEIGHBOURS = 5
"""Most of this many nearest exposures must be of that class too."""
STRANGE = 10.0
"""An exposure is spoilt if its novelty is this many times the median of its class."""
MAX_SUSPECTS = 100
MAX_EXPOSURES = 1500
"""The most that the judging model learns from, and the most that it judges."""


def find_suspects(study: Study, data: TrainingSet, settings: Settings, splits: Sequence[Split]) -> tuple[Suspect, ...]:
    """Return the suspects, the likeliest wrong labels first."""
    labels, x = data.labels, data.features[0]
    rows, _, right, novelties = map(np.concatenate, zip(*held_out_outcomes(data, settings, splits), strict=True))
    usual = np.full(len(study.classes), np.median(novelties))
    for label in np.unique(labels[rows]):
        usual[label] = max(np.median(novelties[labels[rows] == label]), usual[label])
    doubted = rows[~right | (novelties > STRANGE * usual[labels[rows]])]
    sound = np.setdiff1d(np.arange(len(labels)), doubted)
    classes = np.unique(labels[sound])
    doubted = doubted[np.isin(labels[doubted], classes)][:MAX_EXPOSURES]
    if len(doubted) == 0 or len(classes) < 2:
        return ()
    sound = sound[thin(labels[sound], study.groups[sound], MAX_EXPOSURES, 0)]
    svm, repair = data.fit(sound, settings), data.fit_repair(sound, settings)
    winners, margins, novelties = score_repaired(svm, repair, x[doubted])[1]
    z, found = svm.scaler(x), []
    sizes = (z * z).sum(axis=1)
    for row, other, margin, novelty in zip(doubted, classes[winners], margins, novelties, strict=True):
        label, predicted = study.classes[labels[row]], study.classes[other]
        strangeness = novelty / usual[labels[row]]
        if strangeness <= STRANGE and (other == labels[row] or margin < MIN_MARGIN):
            continue
        count = min(NEIGHBOURS, int(np.count_nonzero(labels == other)))
        nearest = np.argpartition(sizes - 2 * z @ z[row], count)[: count + 1]
        if strangeness > STRANGE:
            odd = [study.sensors[s] for s in np.flatnonzero(repair(x[row, None])[1])] if repair else []
            reason = "is unlike every class" + (f", above all in {listed(odd)}" if odd else "")
            rank = 1, -strangeness
        elif 2 * np.count_nonzero(labels[nearest] == other) > count:
            reason, rank = f"looks like {predicted!r}, and so may be mislabelled", (0, -margin)
        else:
            continue
        found.append((rank, Suspect(study.dataset.exposures[row].source, label, predicted, reason)))
    return tuple(suspect for _, suspect in sorted(found, key=lambda pair: pair[0])[:MAX_SUSPECTS])
