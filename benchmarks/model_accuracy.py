"""What models do on the public drift data: later batches, unknown gases, recalibration and ppm."""

from collections.abc import Iterator
from dataclasses import replace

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


def _batches(*numbers: int) -> Dataset:
    return screen(read_data([DATA / "drift" / f"batch{number}.dat" for number in numbers]))


def _labels(data: Dataset) -> np.ndarray:
    return np.array([exposure.label for exposure in data.exposures])


def _readings(data: Dataset) -> np.ndarray:
    columns = [i for i, channel in enumerate(data.channels) if channel.role == "gas"]
    return np.concatenate([exposure.recording.readings for exposure in data.exposures])[:, columns]


def _scaled(model: Model, data: Dataset) -> np.ndarray:
    return model.repair(feature_table(data, model.recipe)[..., 0])[0]


def _accuracy(model: Model, data: Dataset) -> float:
    return float(np.mean([p.predicted == p.label for p in predict(model, data).predictions]))


def _later_batches(model: Model, early: Dataset) -> Iterator[Row]:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    later = [_batches(number) for number in (4, 5, 6)]
    ours = [_accuracy(model, batch) for batch in later]
    plain = make_pipeline(StandardScaler(), SVC()).fit(_readings(early), _labels(early))
    theirs = [plain.score(_readings(batch), _labels(batch)) for batch in later]
    yield Row(
        "Default train on drift batches 1-3, tested on 4, 5 and 6",
        ", ".join(f"{score:.1%}" for score in ours),
        "plain scaled SVC: " + ", ".join(f"{score:.1%}" for score in theirs),
        "mean no lower",
        bool(np.mean(ours) >= np.mean(theirs)),
    )


def _recalibration(model: Model) -> Iterator[Row]:
    batch, rng, scores = _batches(6), np.random.default_rng(0), []
    labels = _labels(batch)
    for _ in range(10):
        few = np.concatenate([rng.choice(np.flatnonzero(labels == gas), 3, replace=False) for gas in model.classes])
        rest = batch.take(np.setdiff1d(np.arange(len(labels)), few))
        scores.append(_accuracy(recalibrate(model, batch.take(few)).model, rest))
    yield Row(
        "The rest of batch 6, after recalibration on 3 exposures a gas (10 draws)",
        f"{np.mean(scores):.1%} (worst draw {min(scores):.1%})",
        f"not recalibrated: {_accuracy(model, batch):.1%}",
        "93%",
        bool(np.mean(scores) >= 0.93),
    )


def _unknown_gas(what: str, splits: list[tuple[Dataset, Dataset]], target: float) -> Iterator[Row]:
    """Each gas is left out of training in turn."""
    caught, by_default, false = [], [], []
    for learn, test in splits:
        for gas in np.unique(_labels(test)):
            model, known = train(learn.take(np.flatnonzero(_labels(learn) != gas))), _labels(test) != gas
            novelties = np.array([p.novelty for p in predict(model, test).predictions])
            caught.append(np.mean(novelties[~known] > np.quantile(novelties[known], 0.95)))
            by_default.append(np.mean(novelties[~known] > 1))
            false.append(np.mean(novelties[known] > 1))
    share = float(np.mean(caught))
    yield Row(
        f"Unknown gas rejected at 5% false rejections, {what}", f"{share:.1%}", "", f"{target:.0%}", share >= target
    )
    yield Row(
        "The same at the model's own limit", f"{np.mean(by_default):.1%}, with {np.mean(false):.1%} false rejections"
    )


def _ppm(model: Model, early: Dataset) -> Iterator[Row]:
    """Both methods are told the gas, and are scored on every exposure dosed within the calibrated range."""
    later = _batches(4, 5, 6)
    then, now, z = measure_responses(early), measure_responses(later), _scaled(model, later)
    for gas, curve in zip(model.classes, model.ppm, strict=True):
        what = f"Median ppm error for gas {gas}, trained on batches 1-3 and tested on 4-6"
        if curve is None:
            yield Row(what, "no ppm: no better than a guess in training")
            continue
        learn = _labels(early) == gas
        test = (_labels(later) == gas) & (now.ppm >= curve.low_ppm) & (now.ppm <= curve.high_ppm)
        lines = LogLinearFit.fit(then.ppm[learn], then.change[learn])
        best = int(np.argmin(lines.residuals.std(axis=0) / np.abs(lines.slope)))
        single = (now.change[test, best] - lines.intercept[best]) / lines.slope[best]
        true = np.log(now.ppm[test])
        yield Row(
            what,
            f"{relative_error(curve.log_ppm(z[test]), true):.0%} (in training: {curve.error:.0%}, by {curve.split})",
            f"power law of the best-fitting sensor: {relative_error(single, true):.0%}",
        )


def run(quick: bool) -> Iterator[Row]:
    if not (DATA / "drift").is_dir():
        yield Row("Models on the drift data", "skipped: the data is not in ENOSE_DATA")
        return
    early = _batches(1, 2, 3)
    model = train(early)
    yield from _later_batches(model, early)
    yield from _recalibration(model)
    yield from _ppm(model, early)
    if not quick:
        both, first, second = _batches(1, 2), _batches(1), _batches(2)
        # A shuffled split mixes the batches, so the model's own limit must not be set by holding one out.
        both = replace(both, exposures=tuple(replace(exposure, group=None) for exposure in both.exposures))
        order = np.random.default_rng(0).permutation(len(both.exposures))
        learn, test = np.split(order, [len(order) * 7 // 10])
        yield from _unknown_gas("batches 1-2 shuffled", [(both.take(learn), both.take(test))], 0.95)
        yield from _unknown_gas("from batch 1 to 2 and from 2 to 1", [(first, second), (second, first)], 0.40)
