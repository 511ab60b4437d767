"""Novelty as the guard of a level model against a wrong gain."""

import numpy as np

from enose.model.decision.settings import Settings
from enose.model.decision.training_set import TrainingSet
from enose.model.learning.fitting import fit_classifier
from enose.model.learning.live_levels import CHANGE_WEIGHT
from enose.model.validation.splits import calibration_folds


def ticks(seed, gain=1.0):
    """Simulated features of 6 inputs: a level that tells the class, and two changes that now and then burst."""
    rng, labels = np.random.default_rng(seed), np.arange(400) % 2
    x = rng.normal(0, 0.01, (400, 6, 3)) * np.where(np.arange(400) % 25, 1, 30)[:, None, None]
    x[..., 0] = np.log(gain) + np.outer(labels, [0.3, -0.3] * 3) + rng.normal(0, 0.06, (400, 6))
    return x.reshape(400, -1), labels


def test_bursts_of_change_do_not_widen_the_limit_until_a_wrong_gain_passes():
    x, labels = ticks(0)
    data = TrainingSet(x[None], labels, np.arange(18) // 3, 3)
    splits = calibration_folds(labels, np.arange(400) // 40, 0, 5)

    def recognised(weight, gain):
        settings = Settings(1.0, 0.5, change_weight=weight)
        classifier = fit_classifier(data, ("a", "b"), settings, splits, false_rejections=0.02)
        return np.mean([decision.recognised for decision in classifier.decide_all(ticks(1, gain)[0])])

    assert recognised(CHANGE_WEIGHT, 1.0) > 0.95
    assert recognised(CHANGE_WEIGHT, 1.5) < 0.05 < 0.5 < recognised(1.0, 1.5)
