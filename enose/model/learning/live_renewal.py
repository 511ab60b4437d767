"""Brings the live part of a model up to the new exposures of a recalibration."""

import numpy as np
from msgspec.structs import replace

from calibration.arrays import Floats
from calibration.data.exposures import Dataset
from calibration.data.labels import is_clean_air
from calibration.features.onset_fit import filled
from calibration.features.running import sizes_of, smell_features
from calibration.features.tracking import AirSettings
from calibration.features.tracking_fit import THRESHOLD, Trace, portable
from enose.model.decision.classifier import Classifier
from enose.model.decision.memory import Memory
from enose.model.decision.ppm import PpmCurve
from enose.model.inference.levels import level_ticks
from enose.model.learning.live_smells import evidence_ticks
from enose.model.learning.renewal import renew
from enose.model.live.settings import OTHER, LiveSettings
from enose.model.model import Model

TICKS_PER_EXPOSURE = 5
"""Of a level model."""


def renew_live(
    model: Model, dataset: Dataset, dosed: set[str], max_vectors: int | None, seed: int
) -> LiveSettings | None:
    """Return the model's live settings, having learnt from these labelled exposures.

    `dosed` names the classes whose ppm can still be trusted.
    """
    live, names = model.live, [str(exposure.label) for exposure in dataset.exposures]
    if live is None:
        return None
    live = replace(live, blanks=tuple(sorted({*live.blanks, *filter(is_clean_air, names)})))
    if live.air is None:
        return _of_levels(model, live, dataset, max_vectors, seed) if live.classifier else live
    to_levels = model.recipe.levels(dataset.channels)
    traces = [
        Trace.of(exposure, filled(to_levels(exposure.recording.readings)), live.tick_s, model.recipe.baseline_s)
        for exposure in dataset.exposures
    ]
    added = sorted(set(names) - {*model.classes, *live.blanks})
    peaks = np.array([trace.peak for trace in traces])
    air = _with_smells(live.air, [peaks[np.array(names) == name].mean(axis=0) for name in added])
    relearnt = set(names)
    if model.memory:
        relearnt |= {model.classes[k] for k, n in zip(model.memory.labels, model.memory.rounds, strict=True) if n}
    # On another board, a smell that has not been recorded again must not be trusted.
    if relearnt >= set(model.classes) - set(live.blanks):
        air = replace(air, clean=tuple(np.median([trace.baseline for trace in traces], axis=0).tolist()))
    live = replace(live, air=air, portable=() if added else live.portable)
    ticks = {row: each for row, trace in enumerate(traces) if len((each := evidence_ticks(trace, air)).time_s)}
    if live.classifier is None or not ticks:
        return live

    features, names = smell_features(np.stack([t.views() for t in ticks.values()], axis=1)), [names[k] for k in ticks]
    classifier = renew(live.classifier, features, names, max_vectors=max_vectors, seed=seed).classifier
    ppm = np.array([dataset.exposures[row].concentration_ppm for row in ticks], dtype=float)
    settled = smell_features(np.array([each.settled(live.ppm_from_s, air.rise_s) for each in ticks.values()]))
    curves = (
        _shifted(curve, settled, ppm * (np.array(names) == name)) if curve and name in dosed else None
        for name, curve in zip(classifier.classes, classifier.ppm, strict=True)
    )
    shares = np.abs(features[-1, [name not in live.blanks for name in names], :-1])
    return replace(
        live,
        classifier=replace(classifier, ppm=tuple(curves)),
        least_share=tuple(np.vstack([live.least_share, shares]).min(axis=0).tolist()),
        portable=portable(_mean_patterns(classifier, live)),
    )


def _with_smells(air: AirSettings, responses: list[Floats]) -> AirSettings:
    """Add the patterns of new classes, and lower the threshold if one is weaker than those of training."""
    clear = [response for response in responses if (np.abs(response) > air.noise).any()]
    if not clear:
        return air
    threshold = np.minimum(air.threshold, np.maximum(air.noise, THRESHOLD * sizes_of(np.array(clear)).min()))
    patterns = map(tuple, smell_features(np.array(clear))[:, :-1].tolist())
    return replace(air, threshold=tuple(threshold.tolist()), patterns=(*air.patterns, *patterns))


def _shifted(curve: PpmCurve, features: Floats, ppm: Floats) -> PpmCurve:
    """Move the curve to pass through the new exposures whose ppm is above 0, if there are any."""
    misses = [np.log(ppm[row]) - curve.log_ppm(features[row]).mean() for row in np.flatnonzero(ppm > 0)]
    return replace(curve, offset=curve.offset + float(np.median(misses)), error=None) if misses else curve


def _mean_patterns(classifier: Classifier, live: LiveSettings) -> dict[str, Floats]:
    assert classifier.memory is not None
    known = classifier.memory.exemplars
    return {
        name: known.features[-1, known.labels == k, :-1].mean(axis=0)
        for k, name in enumerate(classifier.classes)
        if name not in (OTHER, *live.blanks)
    }


def _of_levels(model: Model, live: LiveSettings, dataset: Dataset, max_vectors: int | None, seed: int) -> LiveSettings:
    assert live.classifier is not None
    ticks = level_ticks(dataset, model.recipe, live.tick_s, [live.memory_s])
    own = (np.flatnonzero(ticks.exposures == row) for row in np.unique(ticks.exposures))
    rows = np.unique([each[np.linspace(len(each) - 1, 0, TICKS_PER_EXPOSURE).astype(int)] for each in own])
    features, groups = ticks.features[0][rows].reshape(1, len(rows), -1), ticks.exposures[rows]
    names = [str(dataset.exposures[row].label) for row in groups]
    old = live.classifier
    if np.mean([decision.recognised for decision in old.decide_all(features[0])]) < 0.5:
        old = _with_shifted_memory(old, features[0], np.array(names), ticks.features[0].shape[-1])
    return replace(live, classifier=renew(old, features, names, groups, max_vectors=max_vectors, seed=seed).classifier)


def _with_shifted_memory(classifier: Classifier, features: Floats, names: np.ndarray, per_input: int) -> Classifier:
    """Move the remembered levels as far as those of the known classes have moved, as on another board."""
    memory = classifier.memory
    assert memory is not None
    known = memory.exemplars
    moves = [
        features[names == name].mean(axis=0) - known.features[0, known.labels == k].mean(axis=0)
        for k, name in enumerate(classifier.classes)
        if name in names
    ]
    if len(moves) < 2:  # one class may simply have changed
        return classifier
    shift = np.median(moves, axis=0) * (np.arange(features.shape[1]) % per_input == 0)
    moved = known._replace(features=known.features + shift)
    memory = Memory.of(moved, np.array(memory.owners), memory.per_input, memory.settings, memory.false_rejections)
    return replace(classifier, memory=memory)
