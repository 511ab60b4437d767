"""Finds the training exposures that are probably mislabelled or spoilt.

Being wrong when held out is not enough, since a wrong label also misleads its neighbours, and a whole session may
have drifted. So a model is fitted without any such exposure, and judges them again.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.labels import is_clean_air, label_medians
from calibration.data.segments import unbroken_runs
from calibration.wording import listed
from enose.model.decision.classifier import Decision
from enose.model.decision.repair import score_repaired
from enose.model.decision.settings import Settings
from enose.model.decision.training_set import TrainingSet
from enose.model.learning.fitting import held_out_outcomes
from enose.model.model import Suspect
from enose.model.validation.splits import Split, thin
from enose.model.validation.study import Study

NEIGHBOURS = 3
CLEAR_RATIO = 3.0
"""With r the squared distance to the nearest exposures of its own label over that to those of the predicted one, a
label is doubted where r is this large, or where r times the other's margin is at least 1."""
ODD, STRANGE = 4.0, 10.0
"""Times the usual novelty. An exposure is spoilt beyond the second or, if one sensor is the cause, beyond the first."""
NO_RESPONSE = 0.1
"""Of the median response to the same label."""
MAX_SUSPECTS = 100
MAX_EXPOSURES = 1500
"""The most that the judging model learns from, and the most that it judges."""


def find_suspects(
    study: Study, change: Floats, data: TrainingSet, settings: Settings, splits: Sequence[Split]
) -> tuple[Suspect, ...]:
    """Return the suspects, the likeliest wrong labels first. `change` is the responses (exposures, sensors)."""
    labels, x, sizes = data.labels, data.features[0], np.linalg.norm(np.nan_to_num(change), axis=1)
    smells = ~np.array([is_clean_air(name) for name in study.classes])
    silent = smells[labels] & (sizes < NO_RESPONSE * label_medians(sizes, labels)[labels])
    rows, _, right, novelties = map(np.concatenate, zip(*held_out_outcomes(data, settings, splits), strict=True))
    usual = np.full(len(study.classes), np.median(novelties))
    for label in np.unique(labels[rows]):
        usual[label] = max(np.median(novelties[labels[rows] == label]), usual[label])
    doubted = np.union1d(np.flatnonzero(silent), rows[~right | (novelties > ODD * usual[labels[rows]])])
    sound = np.setdiff1d(np.arange(len(labels)), doubted)
    classes = np.unique(labels[sound])
    doubted = doubted[np.isin(labels[doubted], classes)][:MAX_EXPOSURES]
    if len(doubted) == 0 or len(classes) < 2:
        return ()

    sound = sound[thin(labels[sound], study.groups[sound], MAX_EXPOSURES, 0)]
    svm, repair = data.fit(sound, settings), data.fit_repair(sound, settings)
    winners, margins, novelties = score_repaired(svm, repair, x[doubted])[1]
    marks = repair(x[doubted])[1] if repair else np.zeros((len(doubted), 0), bool)
    z, peers, found = svm.scaler(x), thin(labels, study.groups, MAX_EXPOSURES, 0), []
    for row, other, margin, novelty, marked in zip(doubted, classes[winners], margins, novelties, marks, strict=True):
        strangeness, predicted = novelty / usual[labels[row]], study.classes[other]
        ratio = 0.0 if other == labels[row] else _distance_ratio(z, labels, peers, row, other)
        if silent[row]:
            rank, reason = 0.0, "shows almost no response"
        elif strangeness > ODD and marked.any():
            rank, reason = 0.0, f"has odd readings of {listed(compress(study.sensors, marked))}"
        elif strangeness > STRANGE:
            rank, reason = 0.0, "is unlike every class"
        elif ratio >= CLEAR_RATIO or (ratio >= 1 and ratio * margin >= 1):
            rank, reason = ratio, f"looks like {predicted!r}, and so may be mislabelled"
        else:
            continue
        exposure = study.dataset.exposures[row]
        found.append((rank, Suspect(exposure.source, str(exposure.label), predicted, reason)))
    return tuple(suspect for _, suspect in sorted(found, key=lambda pair: -pair[0])[:MAX_SUSPECTS])


def confirmed_by_replay(
    suspects: tuple[Suspect, ...], study: Study, decisions: Sequence[Decision]
) -> tuple[Suspect, ...]:
    """Return the suspects that a level model's held-out `decisions` doubt too.

    One stage of a run shades into the next, so being taken for either neighbour is no sign of a wrong label.
    """
    exposures, doubted = study.dataset.exposures, set()
    for run in unbroken_runs(study.dataset, np.arange(len(exposures))):
        for k, row in enumerate(run):
            nearby = {exposures[other].label for other in run[max(k - 1, 0) : k + 2]}
            if not decisions[row].recognised or decisions[row].label not in nearby:
                doubted.add(exposures[row].source)
    return tuple(suspect for suspect in suspects if suspect.source in doubted)


def _distance_ratio(z: Floats, labels: Ints, peers: Ints, row: int, other: int) -> float:
    peers = peers[peers != row]
    by_class = (peers[labels[peers] == label] for label in (labels[row], other))
    own, theirs = (np.sort(((z[rows] - z[row]) ** 2).sum(axis=1))[:NEIGHBOURS].mean() for rows in by_class)
    return float(own / (theirs + 1e-12))
