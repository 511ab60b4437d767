"""What happens in a room, played to a live engine on either simulated nose. Tests and benchmarks share it."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from calibration.data.exposures import Recording
from enose.model.learning.training import train
from enose.simulate.nose import Puff, VirtualNose
from tests.rigs.langmuir import DAY_S, LangmuirNose, Smell

FIRST_S = 100.0


@dataclass(frozen=True)
class Virtual:
    """The virtual nose, with the methods of `LangmuirNose`. A dose of 1 is 100 ppm."""

    seed: int = 0
    sensors: int = 6
    board: int = 0
    flutter: float = 0.0

    @property
    def _nose(self):
        return VirtualNose(sensors=self.sensors, gases=4, seed=self.seed, board=self.board, flutter=self.flutter)

    @property
    def gas_names(self):
        return self._nose.gas_names

    @property
    def channels(self):
        return self._nose.channels

    def dataset(self, labels=None):
        return self._nose.dataset(20 * len(labels or self.gas_names), gases=labels)

    def stream(self, duration_s, smells=(), *, start_s=7 * DAY_S, rate_hz=1, seed=0):
        puffs = [Puff(s.gas, start_s + s.onset_s, start_s + s.end_s, 100 * s.dose, s.ramp_s) for s in smells]
        made = self._nose.stream(duration_s, puffs, start_s=start_s, rate_hz=rate_hz, seed=seed)
        return Recording("sim:", made.time_s - start_s, made.readings)


NOSES = {"virtual": Virtual(), "Langmuir": LangmuirNose()}


@cache
def model_of(nose, labels=None):
    return train(nose.dataset(labels=labels))


def play(model, nose, recording):
    """Return the changes of status."""
    return model.start(nose.channels).add(recording.time_s, recording.readings)


def at_each_second(changes, first_s, last_s):
    """Return the status that stood at each second."""
    rows = np.searchsorted([status.time for status in changes], np.arange(first_s, last_s), "right") - 1
    return [changes[row] for row in rows]


def sniffs(nose, length_s, every_s, count, gases=None):
    """Return evenly spaced sniffs, of gases and doses drawn within the range of training."""
    rng, gases = np.random.default_rng(1), gases or nose.gas_names
    onsets_s = FIRST_S + every_s * np.arange(count) + rng.random(count)
    return [Smell(str(rng.choice(gases)), at, at + length_s, math.exp(rng.uniform(-0.5, 0.5))) for at in onsets_s]


def score_sniffs(model, nose, length_s, every_s, count=24, gases=None):
    """Return the counts of right, wrong and unlabelled sniffs, and the times to their first labels.

    A sniff is wrong if any wrong label comes before the next one.
    """
    smells, counts, delays_s = sniffs(nose, length_s, every_s, count, gases), Counter(), []
    changes = play(model, nose, nose.stream(FIRST_S + count * every_s, smells))
    for smell in smells:
        named = [status for status in changes if status.label and 0 < status.time - smell.onset_s <= every_s]
        counts["wrong" if any(s.label != smell.gas for s in named) else "right" if named else "unlabelled"] += 1
        delays_s += [status.time - smell.onset_s for status in named[:1]]
    return counts, delays_s


def score_lasting(model, nose, gas, ramp_s, length_s):
    """Return the share of the time with the right label once the smell is established, and its seconds of clean air."""
    end_s = FIRST_S + ramp_s + length_s
    changes = play(model, nose, nose.stream(end_s, [Smell(gas, FIRST_S, math.inf, 1.0, ramp_s)]))
    right = np.mean([status.label == gas for status in at_each_second(changes, FIRST_S + ramp_s + 30, end_s)])
    return right, sum(s.state == "clean-air" for s in at_each_second(changes, FIRST_S + ramp_s / 2 + 10, end_s))


def twin(nose, board=1):
    return replace(nose, board=board)
