"""What models do on the public drift data: later batches, a failed sensor, labels, unknown gases and ppm.

The design was chosen with these six batches in view, so the figures run high. No setting depends on them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.harness import DATA, Row
from calibration.data.exposures import Dataset
from calibration.features.extraction import feature_table
from calibration.quality.screening import screen
from calibration.response.concentration import LogLinearFit
from calibration.response.responses import measure_responses
from enose.io.data import read_data
from enose.model.decision.ppm import relative_error
from enose.model.inference.prediction import predict
from enose.model.learning.recalibration import recalibrate
from enose.model.learning.training import train
from enose.model.model import Model

LATER = (4, 5, 6)
LOT = 100
"""Exposures are classified this many at a time, and the model is recalibrated on those that it asked about."""


@cache
def _batches(*numbers: int) -> Dataset:
    return screen(read_data([DATA / "drift" / f"batch{number}.dat" for number in numbers]))


@cache
def _model(*numbers: int) -> Model:
    return train(_batches(*numbers))


def _labels(data: Dataset) -> np.ndarray:
    return np.array([exposure.label for exposure in data.exposures])


def _readings(data: Dataset) -> np.ndarray:
    return np.concatenate([exposure.recording.readings for exposure in data.exposures])[:, data.columns("gas")]


def _column(model: Model, data: Dataset, field: str) -> np.ndarray:
    return np.array([getattr(prediction, field) for prediction in predict(model, data).predictions])


def _accuracy(model: Model, data: Dataset) -> float:
    return float(np.mean(_column(model, data, "predicted") == _labels(data)))


def _shares(values: list[float]) -> str:
    return ", ".join(f"{value:.1%}" for value in values)


def _later_batches(early: tuple[int, ...], later: tuple[int, ...], target: float | None = None) -> Row:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    plain = make_pipeline(StandardScaler(), SVC()).fit(_readings(_batches(*early)), _labels(_batches(*early)))
    ours = [_accuracy(_model(*early), _batches(number)) for number in later]
    theirs = [plain.score(_readings(_batches(number)), _labels(_batches(number))) for number in later]
    return Row(
        f"Default train on drift batches {', '.join(map(str, early))}, tested on {', '.join(map(str, later))}",
        f"{_shares(ours)}; mean {np.mean(ours):.1%}",
        f"plain scaled SVC: mean {np.mean(theirs):.1%}",
        f"mean {target:.0%}" if target else "no lower",
        bool(np.mean(ours) >= (target or np.mean(theirs))),
    )


def _confidence(model: Model) -> Iterator[Row]:
    right, sure, rejected = [], [], []
    for batch in map(_batches, LATER):
        predictions = predict(model, batch).predictions
        right.append(np.mean([p.predicted == p.label for p in predictions if p.confidence > 0.9]))
        sure.append(np.mean([p.confidence > 0.9 for p in predictions]))
        rejected.append(np.mean([not p.recognised for p in predictions]))
    what = "Verdicts above 0.9 confidence that are right, on 4, 5, 6"
    yield Row(what, f"{_shares(right)} (they are {_shares(sure)} of all)", "", "90% each", bool(min(right) >= 0.9))
    yield Row("Known gases that are not recognised, on 4, 5, 6", _shares(rejected))


def _with_gain(data: Dataset, sensor: str, gain: float) -> Dataset:
    """A ratio is 1 + change / baseline, so its gain acts on the part above 1."""
    gains = np.array([gain if channel.owner == sensor else 1.0 for channel in data.channels])
    rest = np.array([float(channel.unit == "ratio") for channel in data.channels])
    recordings = (replace(e.recording, readings=rest + gains * (e.recording.readings - rest)) for e in data.exposures)
    exposures = (replace(e, recording=recording) for e, recording in zip(data.exposures, recordings, strict=True))
    return replace(data, exposures=tuple(exposures))


def _failed_sensor(model: Model) -> Row:
    later, losses, named = _batches(*LATER), [], 0
    sound = _accuracy(model, later)
    for sensor in model.sensors:
        result = predict(model, _with_gain(later, sensor, 0.1))
        losses.append(100 * (sound - np.mean([p.predicted == p.label for p in result.predictions])))
        named += [name for name in model.sensors if any(s.startswith(f"{name} ") for s in result.attention)] == [sensor]
    return Row(
        "Each of the 16 sensors in turn at a tenth of its gain, on 4-6",
        f"loses {np.mean(losses):.1f} points (worst sensor {max(losses):.1f}); {named} named, and no other",
        target="3 points, and named",
        met=bool(max(losses) <= 3 and named == len(losses)),
    )


def _draw(labels: np.ndarray, gases: tuple[str, ...], count: int, rng: np.random.Generator) -> np.ndarray:
    return np.concatenate([rng.choice(np.flatnonzero(labels == gas), count, replace=False) for gas in gases])


def _recalibration(model: Model, count: int, target: float, draws: int) -> Row:
    batch, rng, scores = _batches(6), np.random.default_rng(0), []
    for _ in range(draws):
        few = _draw(_labels(batch), model.classes, count, rng)
        rest = batch.take(np.setdiff1d(np.arange(len(batch.exposures)), few))
        scores.append(_accuracy(recalibrate(model, batch.take(few)).model, rest))
    return Row(
        f"The rest of batch 6, after recalibration on {count} a gas ({draws} draws)",
        f"{np.mean(scores):.1%} (worst draw {min(scores):.1%})",
        f"not recalibrated: {_accuracy(model, batch):.1%}",
        f"{target:.0%}",
        bool(np.mean(scores) >= target),
    )


def _unknown_gas() -> Row:
    early, batch, rng, caught, false = _batches(1, 2, 3), _batches(6), np.random.default_rng(0), [], []
    for gas in np.unique(labels := _labels(batch)):
        model = train(early.take(np.flatnonzero(_labels(early) != gas)))
        for _ in range(2):
            few = _draw(labels, model.classes, 3, rng)
            rest = np.setdiff1d(np.arange(len(labels)), few)
            rejected = ~_column(recalibrate(model, batch.take(few)).model, batch.take(rest), "recognised")
            caught.append(rejected[labels[rest] == gas].mean())
            false.append(rejected[labels[rest] != gas].mean())
    return Row(
        "Each gas in turn unknown: rejected on batch 6, after recalibration on 3 of each other gas",
        f"{np.mean(caught):.1%}, with {np.mean(false):.1%} of the known ones",
        target="75%, with at most 10%",
        met=bool(np.mean(caught) >= 0.75 and np.mean(false) <= 0.1),
    )


def _asking(shuffled: bool) -> Row:
    """Each exposure is classified before its label can be asked for."""
    model, rng, right, asked = _model(1), np.random.default_rng(0), [], 0
    for batch in map(_batches, range(2, 7)):
        order = rng.permutation(len(batch.exposures)) if shuffled else np.arange(len(batch.exposures))
        for start in range(0, len(order), LOT):
            predictions = predict(model, lot := batch.take(order[start : start + LOT])).predictions
            right += [p.predicted == p.label for p in predictions]
            if answers := [row for row, p in enumerate(predictions) if p.ask]:
                model, asked = recalibrate(model, lot.take(answers)).model, asked + len(answers)
    return Row(
        f"Trained on batch 1, then 2-6 {'shuffled' if shuffled else 'in order'} in lots of {LOT}, with its questions",
        f"{np.mean(right):.1%}, asking about {asked / len(right):.1%}",
        f"with no labels: {_accuracy(_model(1), _batches(2, 3, 4, 5, 6)):.1%}",
        "95%, asking about 3%",
        bool(np.mean(right) >= 0.95 and asked <= 0.03 * len(right)),
    )


def _ppm(model: Model) -> Iterator[Row]:
    """Both methods are told the gas, and are scored on every exposure dosed within the calibrated range."""
    early, later, ours, theirs = _batches(1, 2, 3), _batches(*LATER), [], []
    then, now = measure_responses(early), measure_responses(later)
    assert model.repair
    features = model.repair(feature_table(later, model.recipe)[..., 0])[0]
    for gas, curve in zip(model.classes, model.ppm, strict=True):
        assert curve
        learn = _labels(early) == gas
        test = (_labels(later) == gas) & (now.ppm >= curve.low_ppm) & (now.ppm <= curve.high_ppm)
        lines = LogLinearFit.fit(then.ppm[learn], then.change[learn])
        best, true = int(np.argmin(lines.residuals.std(axis=0) / np.abs(lines.slope))), np.log(now.ppm[test])
        ours.append(relative_error(curve.log_ppm(features[test]), true))
        theirs.append(relative_error((now.change[test, best] - lines.intercept[best]) / lines.slope[best], true))
    yield Row(
        "Median ppm error of gases 1-6, trained on 1-3 and tested on 4-6",
        f"{_shares(ours)}; mean {np.mean(ours):.1%}",
        f"power law of the best-fitting sensor: {_shares(theirs)}",
        "mean 12%",
        bool(np.mean(ours) <= 0.12),
    )
    errors = np.abs(_column(model, later, "ppm").astype(float) / now.ppm - 1)
    given = errors[np.isfinite(errors)]
    yield Row(
        "The ppm that `predict` gives there, for the gas that it names",
        f"given for {len(given) / len(errors):.0%}; median error {np.median(given):.1%}; "
        f"{np.mean(given > 0.5):.1%} are off by over half",
    )


def run(quick: bool) -> Iterator[Row]:
    if not (DATA / "drift").is_dir():
        yield Row("Models on the drift data", "skipped: the data is not in ENOSE_DATA")
        return
    model = _model(1, 2, 3)
    yield _later_batches((1, 2, 3), LATER, 0.94)
    yield from _confidence(model)
    yield from _ppm(model)
    yield _failed_sensor(model)
    yield _recalibration(model, 1, 0.93, 2 if quick else 10)
    yield _recalibration(model, 3, 0.96, 2 if quick else 10)
    if not quick:
        yield _later_batches((1,), (2, 3, 4, 5, 6))
        yield _later_batches((1, 2), (3, 4, 5, 6))
        yield _later_batches((6,), (1, 2, 3, 4, 5))
        yield _unknown_gas()
        yield from map(_asking, (False, True))
