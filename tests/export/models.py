"""Simulated models of every kind that export must handle, and streams that try their every state."""

import dataclasses
from functools import cache
from unittest.mock import patch

import numpy as np
from msgspec.structs import asdict, replace

from calibration.features.compensation import Compensation
from calibration.features.recipes import ACTIVITY, LEVEL, SHAPE, candidate_recipes
from calibration.features.running import running_levels
from enose.model.decision.ppm import Doses
from enose.model.decision.scaling import Scaler
from enose.model.decision.settings import Settings
from enose.model.decision.training_set import TrainingSet
from enose.model.learning.fitting import fit_classifier
from enose.model.learning.live_fit import Live
from enose.model.learning.training import train
from enose.model.live.settings import LiveSettings
from enose.model.model import Model
from enose.model.validation.splits import folds
from enose.regression.training import train_regressor
from enose.simulate.nose import Puff, VirtualNose
from tests.identification.test_engine import laguerre, model_of
from tests.model.noses import table
from tests.regression import runs
from tests.support import ROOT

NOSE = VirtualNose(sensors=6, gases=7)
_LOADS = np.array([channel.circuit.load_ohm for channel in NOSE.channels[:6]])
STORED = ROOT / "tests" / "stored" / "model.json"
WINDOW_KINDS = {  # classes, features and whether it compensates; with no live settings, as in format 1
    "shape": (2, SHAPE, False),
    "activity": (3, (*ACTIVITY, "lowest"), True),
    "level": (3, LEVEL, False),
    "soft": (2, ("early_rise", "last_quarter", "highest"), False),
}
KINDS = ("six", "one", "levels", *WINDOW_KINDS)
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
    if kind == "whitened":
        return _whitened(train(table(*correlated_rows(120, seed=0), np.arange(120) // 40)))
    if kind == "six":  # as training gives it: six sensors, six gases, and a decision at every tick
        return _compensated(train(recordings(6), window_s=20, max_vectors=max_vectors))
    if kind == "one":  # one smell, and blanks
        blanks = NOSE.dataset(12, 3, gases=NOSE.gas_names[:1], ppm=(1e-3, 1e-3), seed=1).exposures
        exposures = (
            *recordings(1).exposures,
            *(dataclasses.replace(e, label="air", concentration_ppm=None) for e in blanks),
        )
        return train(dataclasses.replace(recordings(1), exposures=exposures), window_s=20)
    if kind == "runs":
        return runs.regressor()
    if kind == "rows":
        return _on_rows(model("runs"))
    if kind == "doses":
        return train_regressor(NOSE.dataset(40, 4, gases=NOSE.gas_names[:1]), "concentration_ppm", max_vectors=60)
    if kind == "volterra":
        return model_of(laguerre())
    if kind == "levels":
        return _on_running_levels(model("level"))
    classes, features, compensates = WINDOW_KINDS["activity" if kind == "wide" else kind]

    def only_these_features(dataset, window_s):
        return [replace(candidate_recipes(dataset, window_s)[0], features=features, steps=10, step_s=2.0)]

    data = recordings(classes, VirtualNose(sensors=24, gases=classes) if kind == "wide" else NOSE)
    if kind == "soft":  # counts with no circuit
        data = dataclasses.replace(data, channels=tuple(replace(channel, circuit=None) for channel in data.channels))
    with (
        patch("enose.model.validation.study.candidate_recipes", only_these_features),
        patch("enose.model.learning.training.begin_live_fit", return_value=lambda accuracy: Live()),
    ):
        trained = train(data, window_s=20, max_vectors=max_vectors)
    return _compensated(trained) if compensates else trained


def _compensated(trained):
    coefficients = tuple((-0.001 * (i % 6 + 1), 0.003, 1e-4 * (i % 6 - 2)) for i in range(len(trained.recipe.inputs)))
    climate = Compensation(humidity="humidity", temperature="temperature", centre=(45, 22), coefficients=coefficients)
    return replace(trained, recipe=replace(trained.recipe, compensation=climate))


def _fitted(features, labels, classes, owners, settings, **options):
    data, splits = TrainingSet(features[None], labels, owners), folds(labels, np.arange(len(labels)), 0, 3)
    return fit_classifier(data, classes, settings, splits, false_rejections=0.05, **options)


def _whitened(trained):
    rows, labels = correlated_rows(120, seed=0)
    levels = trained.recipe.levels(trained.channels)(rows)
    doses = Doses(np.exp(rows.mean(axis=1)), np.arange(120) // 40, "day")
    fitted = _fitted(
        levels, labels, trained.classes, np.arange(16) // 2, Settings(10.0, 0.3, whiten=True, repair=True), doses=doses
    )
    return replace(trained, **asdict(fitted))


def _on_running_levels(trained):
    """The first class is clean air."""
    time_s, readings = sniffs(7)
    features = running_levels(time_s, trained.recipe.levels(NOSE.channels)(readings), 600.0)[::10]
    labels = np.digitize(features[:, 0, 1], [-0.3, -0.05])
    rows, owners = features.reshape(len(labels), -1), np.arange(18) // 3
    classifier = _fitted(rows, 2 - labels, trained.classes, owners, Settings(10.0, 1.0))
    timing = {"tick_s": 2.0, "memory_s": 600.0, "needed": 6.0, "wait_s": 7.0, "hold_s": 9.0}
    live = LiveSettings(classifier=classifier, blanks=trained.classes[:1], **timing)
    return replace(trained, live=live)


def _on_rows(regressor):
    """A regressor of a table, with a few of this one's vectors."""
    recipe, svr = replace(regressor.recipe, steps=0, features=("level",)), regressor.svr
    vectors = tuple(vector[:: len(vector) // len(recipe.inputs)] for vector in svr.vectors[:40])
    scaler = Scaler.fit(recipe.levels(runs.CHANNELS)(runs.run(0).readings))
    svr = replace(svr, scaler=scaler, vectors=vectors, coefficients=tuple(row[:40] for row in svr.coefficients))
    return replace(regressor, recipe=recipe, svr=svr, live=None, onset=None)


def correlated_rows(count, seed):
    """Eight sensors of two features each, which all follow the dose."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    patterns = np.random.default_rng(9).uniform(0.5, 1.5, (3, 16))
    return 3 + rng.uniform(1, 3, (count, 1)) * patterns[labels] + rng.normal(0, 0.03, (count, 16)), labels


def with_odd_names(model):
    inputs = tuple(
        replace(s, channel=replace(s.channel, name=n)) for s, n in zip(model.recipe.inputs, NAMES, strict=True)
    )
    recipe, reference = replace(model.recipe, inputs=inputs), replace(model.reference, sensors=NAMES)
    return replace(model, classes=LABELS, recipe=recipe, reference=reference)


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


def slow_and_lasting():
    """A smell that builds, changes into another and goes; then an unknown one that stays for over an hour."""
    first, second, unknown = (NOSE.gas_names[k] for k in (0, 1, -1))
    puffs = [Puff(first, 100, 900, 120, build_s=400), Puff(second, 880, 1300, 150), Puff(unknown, 2000, 6500, 2000)]
    recording = NOSE.stream(7000, puffs, rate_hz=0.5)
    return recording.time_s, recording.readings


def started_in_a_smell():
    recording = NOSE.stream(900, [Puff(NOSE.gas_names[0], -600, 300, 250)])
    return recording.time_s, recording.readings


def on_wrong_boards():
    """Sniffs on a twin, with two sensors swapped, on another scale, and with a sensor that no longer responds."""
    time_s, readings = sniffs(4)
    puffs = NOSE.schedule(4, start_s=60, every_s=300, gases=NOSE.gas_names[:2])
    twin, swapped, dead = NOSE.twin().stream(1200, puffs).readings, readings.copy(), NOSE.stream(1200, puffs).readings
    swapped[:, :6] = 4096 / (1 + np.exp(_levels(readings)[:, _most_unlike(readings)]) / _LOADS)
    dead[:, 2] = NOSE.stream(1200).readings[:, 2]
    railed = np.where(time_s[:200, None] < 100, readings[:200], [4095] * 6 + [22, 45])
    return [(time_s[: len(each)], each) for each in (twin, swapped, readings * ([0.2] * 6 + [1, 1]), dead, railed)]


def with_a_weak_sensor(gases):
    """Sniffs, in the first two thirds of which one sensor has a fifth of its gain."""
    puffs = NOSE.schedule(21, start_s=60, every_s=300, gases=gases)
    recording, air = NOSE.stream(6300, puffs), _levels(NOSE.stream(6300).readings)
    weak = air + (_levels(recording.readings) - air) / 5
    recording.readings[:4200, 1] = np.rint(4096 / (1 + np.exp(weak) / _LOADS))[:4200, 1]
    return recording.time_s, recording.readings


def as_it_ages(gases, days):
    """Sniffs with the responses of an older nose, on the baseline of a new one."""
    old, puffs = NOSE.aged(days), NOSE.schedule(14, start_s=60, every_s=300, gases=gases)
    recording = NOSE.stream(4200)
    change = _levels(old.stream(4200, puffs).readings) - _levels(old.stream(4200).readings)
    recording.readings[:, :6] = np.rint(4096 / (1 + np.exp(_levels(recording.readings) + change) / _LOADS))
    return recording.time_s, recording.readings


def _levels(readings):
    return np.log(_LOADS * (4096 / readings[:, :6] - 1))


def _most_unlike(readings):
    order, clean = np.arange(6), _levels(readings)[0]
    order[[clean.argmin(), clean.argmax()]] = clean.argmax(), clean.argmin()
    return order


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
