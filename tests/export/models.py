"""Simulated models of every kind that export must handle, and streams that try their every state."""

import dataclasses
from functools import cache
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from calibration.features.compensation import Compensation
from calibration.features.recipes import ACTIVITY, LEVEL, SHAPE, candidate_recipes
from enose.model.learning.training import train
from enose.model.model import Model
from enose.simulate.nose import Puff, VirtualNose
from tests.model.noses import table
from tests.support import ROOT

NOSE = VirtualNose(sensors=5, gases=7)
STORED = ROOT / "tests" / "stored" / "model.json"
KINDS = {  # classes, features and whether it compensates
    "shape": (2, SHAPE, False),
    "activity": (3, (*ACTIVITY, "lowest"), True),
    "level": (3, LEVEL, False),
    "six": (6, SHAPE, True),
    "soft": (2, ("early_rise", "mean_bend", "highest"), False),
}
LABELS = ('say "hi" */ /* //', "??/ %s%n 100%\\", "红酒1\nline\r{{ 7 * 7 }}<script>#+")
NAMES = ("a\\", '*/ "Ω"\n#error x', "??/")


@cache
def recordings(classes, nose=NOSE):
    return nose.dataset(12 * classes, 3, gases=nose.gas_names[:classes])


@cache
def model(kind, max_vectors=None):
    if kind == "stored":
        return Model.load(STORED)
    if kind == "table":
        return train(table(*table_rows(90, seed=0), np.arange(90) // 30))
    classes, features, compensates = KINDS["activity" if kind == "wide" else kind]

    def only_these_features(dataset, window_s):
        return [replace(candidate_recipes(dataset, window_s)[0], features=features, steps=10, step_s=2.0)]

    nose = VirtualNose(sensors=24, gases=classes) if kind == "wide" else NOSE
    data = recordings(classes, nose)
    if kind == "soft":  # counts with no circuit
        data = dataclasses.replace(data, channels=tuple(replace(channel, circuit=None) for channel in data.channels))
    with patch("enose.model.validation.study.candidate_recipes", only_these_features):
        trained = train(data, window_s=20, max_vectors=max_vectors)
    coefficients = tuple((-0.002 * (i + 1), 0.003, 1e-4 * (i - 2)) for i in range(nose.sensors))
    climate = Compensation(humidity="humidity", temperature="temperature", centre=(45, 22), coefficients=coefficients)
    return replace(trained, recipe=replace(trained.recipe, compensation=climate if compensates else None))


def with_odd_names(model):
    inputs = tuple(
        replace(s, channel=replace(s.channel, name=n)) for s, n in zip(model.recipe.inputs, NAMES, strict=True)
    )
    return replace(model, classes=LABELS, recipe=replace(model.recipe, inputs=inputs))


def table_rows(count, seed):
    """Values of either sign and of very different sizes, and their labels."""
    labels = np.arange(count) % 3
    values = np.random.default_rng(seed).normal(size=(count, 5)) + 2 * np.eye(3, 5)[labels]
    return values * [1, 1e-3, 1e4, 10, 1], labels


def columns(readings, channels):
    """The readings that the exported code takes, as the floats that it gets."""
    names = [channel.name for channel in NOSE.channels]
    return readings[:, [names.index(channel.name) for channel in channels]].astype(np.float32).astype(float)


def sniffs(count, seed=0, rate_hz=1):
    """Known gases and strangers, one every 300 s."""
    puffs = NOSE.schedule(count, start_s=60, every_s=300, seed=seed)
    recording = NOSE.stream(300 * count, puffs, rate_hz=rate_hz, seed=seed)
    return recording.time_s, recording.readings


def crowded(count):
    """A start in the middle of a smell, and then each smell before the sensors have recovered from the last."""
    rng = np.random.default_rng(0)
    onsets_s = np.cumsum(rng.choice([45, 70, 100, 140, 200], count)).tolist()
    puffs = [Puff(str(rng.choice(NOSE.gas_names)), 100 + at, 130 + at, 120) for at in onsets_s]
    recording = NOSE.stream(onsets_s[-1] + 300, [Puff(NOSE.gas_names[0], -60, 25, 150), *puffs])
    return recording.time_s, recording.readings


def troubled(count, seed):
    """Sniffs with lasting smells, glitches, lapses, rails, stuck channels, holes and bursts thrown in at random.

    Times are eighths of a second, which are exact both as doubles and as milliseconds.
    """
    rng = np.random.default_rng(seed)
    puffs = NOSE.schedule(count, start_s=60, every_s=300, seed=seed)
    puffs = [Puff(p.gas, p.onset_s, p.onset_s + rng.choice([3, 30, 30, 30, 500]), p.ppm) for p in puffs]
    time_s = np.cumsum(rng.choice([0, 0.125, 0.5, 1, 1, 1.5, 3], 300 * count))
    readings, kept = NOSE.readings(time_s, puffs, rng), np.ones(len(time_s), bool)
    readings[: rng.integers(4), rng.integers(len(NOSE.channels))] = np.nan
    near_sniffs = time_s.searchsorted([puff.onset_s + rng.uniform(-15, 15) for puff in puffs[::2]])
    for start in [*rng.integers(len(time_s), size=count), *near_sniffs]:
        rows, column = slice(start, start + rng.choice([1, 1, 3, 8, 30, 90])), rng.integers(len(NOSE.channels))
        trouble = rng.choice(["missing", "rail", "stuck", "spike", "hole"] if column < NOSE.sensors else ["missing"])
        if trouble == "hole":
            kept[rows] = False
        elif trouble == "spike":
            readings[rows, column][:1] *= 0.5
        else:
            rail = rng.choice([0, 4095, -3, 2**32 - 5, np.inf])
            readings[rows, column] = {"missing": np.nan, "rail": rail, "stuck": readings[rows, column][:1]}[trouble]
    return time_s[kept], readings[kept]
