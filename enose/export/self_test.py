"""The cases that `enose_self_test` checks, with the answers of the Python model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats
from calibration.data.channels import Channel
from calibration.features.extraction import Baseline, Window
from enose.errors import InputError
from enose.export.literals import reached_ms
from enose.export.readings import clean_levels, gases_of
from enose.model.live.classifier import LiveClassifier, live_thresholds
from enose.model.live.status import State
from enose.model.model import Decision, Model

MAX_CLASSES = 4
"""Every case runs over all the vectors, so a few say as much as many."""
AIR_SAMPLES, GAS_SAMPLES = 4, 8


class DecisionCase(NamedTuple):
    features: Floats
    decision: Decision
    label: int
    margin: float


class Sniff(NamedTuple):
    """A made-up exposure, from warm-up to its verdict."""

    clock_ms: list[int]
    readings: Floats
    states: list[State]
    features: Floats


def decision_cases(model: Model) -> list[DecisionCase]:
    """A stored vector of each of a few classes, which is a training exposure or a mean of some; then a stranger."""
    svm, mean = model.svm, np.array(model.svm.scaler.mean)
    z = np.array([svm.vectors[row] for row in np.cumsum((0, *svm.counts[:-1]))[:MAX_CLASSES]])
    z = np.vstack([z, z[0] + np.resize([3.0, -3.0], len(mean))])
    try:
        rows = _as_floats(mean + np.linalg.solve(svm.scaler(mean + np.eye(len(mean))).T, z.T).T)
    except np.linalg.LinAlgError:
        raise InputError("the model's scaler is damaged: it loses a feature. Train the model again.") from None
    return [DecisionCase(row, model.decide(row), *svm.score(svm.scaler(row))[:2]) for row in rows]


def made_up_sniff(model: Model, channels: Sequence[Channel]) -> Sniff:
    """Models keep no raw readings, so these are built backwards from levels that stay still and then respond."""
    recipe, thresholds = model.recipe, live_thresholds(model)
    gas_ms = reached_ms(recipe.window_s / (GAS_SAMPLES - 1.5))
    air_ms = max(reached_ms(0.4 * thresholds.track_s), gas_ms // 2)
    time_ms = np.cumsum([0] + [air_ms] * AIR_SAMPLES + [gas_ms] * (GAS_SAMPLES - 1))
    # The wobble keeps a channel from counting as flat.
    wobble, rise = np.resize([0.02, -0.02], AIR_SAMPLES), 2 + np.sqrt(np.arange(GAS_SAMPLES)) / 2
    onward = np.copysign(np.minimum(thresholds.onset, 5.0), thresholds.direction)
    levels = clean_levels(model) + np.outer(np.concatenate([wobble, rise]), onward)
    climate = np.empty((len(levels), 0))
    if recipe.compensation:
        climate = recipe.compensation.centre + np.outer(np.linspace(1, 2, len(levels)), [3.0, 1.0])
        levels += recipe.compensation.effect(climate)
    gases = gases_of(model, channels)
    gas_readings = [[gas.reading(level) for gas, level in zip(gases, row, strict=True)] for row in levels]
    time_s, readings = time_ms / 1000, _as_floats(np.hstack([gas_readings, climate]))

    live, states = LiveClassifier(model, channels), list[State]()
    for sample in zip(time_s, readings, strict=True):
        states.append(changes[-1].state if (changes := live.add(*sample)) else states[-1])
    levels, air = recipe.levels(channels)(readings), Baseline(len(gases), recipe.baseline_s)
    air.add(time_s[:AIR_SAMPLES], levels[:AIR_SAMPLES])
    window = Window(recipe, time_s[AIR_SAMPLES], air.level)
    window.add(time_s, levels)
    # The clock wraps at the onset.
    return Sniff(((time_ms - time_ms[AIR_SAMPLES]) % 2**32).tolist(), readings, states, window.features().ravel())


def _as_floats(values: Floats) -> Floats:
    """Python must answer for the very numbers that C will read."""
    return values.astype(np.float32).astype(np.float64)
