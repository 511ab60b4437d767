"""Fits the live part of a model of exposures that begin in clean air."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats, Ints
from calibration.data.labels import is_clean_air
from calibration.features.extraction import Recipe
from calibration.features.onset import Thresholds
from calibration.features.onset_fit import filled, has_clean_air
from calibration.features.running import rise_s, sizes_of, smell_features
from calibration.features.tracking import AirSettings, holds
from calibration.features.tracking_fit import OFF_GRID, Trace, fit_air, portable
from enose.model.decision.classifier import Classifier
from enose.model.decision.ppm import Doses, PpmCurve, fit_curves
from enose.model.decision.settings import Settings
from enose.model.decision.training_set import TrainingSet
from enose.model.learning.fitting import fit_classifier, held_out_outcomes
from enose.model.live.engine import DRIVE_MEMORY
from enose.model.live.evidence import MOST_PER_TICK
from enose.model.live.settings import OTHER, SHORTEST_TICK_S, LiveSettings
from enose.model.validation.splits import calibration_folds, thin
from enose.model.validation.study import Study

TICKS_PER_RISE = 24
VIEWS = 10
"""The ticks that are learnt from each exposure. More of them are early, where the verdict is made."""
MAX_EXPOSURES = 600
SVM = Settings(30.0, 0.5)
"""Ticks are not whitened: that slows the verdict on real recordings, and rejects no more unknown smells."""
NEEDED = 2.9 * MOST_PER_TICK
"""A verdict takes three ticks of full weight."""
UNRELIABLE = 0.1
"""This share of wrong ticks, or more, makes `hold_s` as long as an exposure."""
SETTLED = 0.02
"""A response that grows by less than this late in an exposure has settled, and gives ppm for as long as it lasts."""
FOR_EVER_S = 1e9
LEAST_SCATTER = {True: 0.03, False: 0.05}
"""Of the baselines, where training saw several days and where it did not."""
STRANGENESS = 0.6
"""The standard deviation of the log gain of each sensor that turns an exposure into a made-up stranger."""


@dataclass(frozen=True, eq=False)
class SmellFitter:
    """Holds the traces of a study, which no label goes into, and fits live settings to any of its rows."""

    study: Study
    recipe: Recipe
    onset: Thresholds
    seed: int
    max_vectors: int | None
    false_rejections: float

    @cached_property
    def _levels(self) -> list[Floats]:
        to_levels = self.recipe.levels(self.study.dataset.channels)
        return [filled(to_levels(e.recording.readings)) for e in self.study.dataset.exposures]

    @cached_property
    def interval_s(self) -> float:
        """The usual time between samples."""
        clocks = (exposure.recording.time_s for exposure in self.study.dataset.exposures)
        return float(np.median([np.ptp(time_s) / max(len(time_s) - 1, 1) for time_s in clocks])) or 1.0

    @cached_property
    def tick_s(self) -> float:
        """A small share of the time that a response takes to rise, and at least one sample."""
        rises_s = []
        for exposure, levels in zip(self.study.dataset.exposures, self._levels, strict=True):
            time_s, rows = exposure.recording.time_s, exposure.exposed
            rises_s.append(rise_s(time_s[rows] - exposure.start_s, levels[rows] - levels[max(rows.start - 1, 0)]))
        return max(float(np.median(rises_s)) / TICKS_PER_RISE, self.interval_s, SHORTEST_TICK_S)

    def starts_in_clean_air(self) -> bool:
        """Whether the recordings have clean air, if only in their first sample: all start alike, and then rise."""
        if has_clean_air(self.study.dataset):
            return True
        firsts, middles = np.array([levels[[0, len(levels) // 2]] for levels in self._levels]).transpose(1, 0, 2)
        responses = (middles - firsts)[~self._blank]
        return bool(len(responses) and sizes_of(np.median(responses, axis=0)) > 3 * sizes_of(firsts.std(axis=0)))

    @cached_property
    def traces(self) -> list[Trace]:
        pairs = zip(self.study.dataset.exposures, self._levels, strict=True)
        return [Trace.of(exposure, levels, self.tick_s, self.recipe.baseline_s) for exposure, levels in pairs]

    @cached_property
    def _blank(self) -> Bools:
        return np.array([is_clean_air(name) for name in self.study.classes])[self.study.labels]

    def tracking(self, rows: Ints) -> LiveSettings:
        """Return the settings that do not depend on what is classified."""
        traces, blank = [self.traces[row] for row in rows], self._blank[rows]
        air = fit_air(traces, self.study.labels[rows], blank, self.onset, self.tick_s)
        peaks, labels = np.array([trace.peak for trace in traces]), self.study.labels[rows]
        smells = {self.study.classes[k]: peaks[labels == k].mean(axis=0) for k in np.unique(labels[~blank])}
        offsets = np.array([trace.baseline for trace in traces]) - air.clean
        own = sizes_of(offsets - offsets.mean(axis=1, keepdims=True))
        several = self.study.split != "exposure" and len(np.unique(self.study.groups[rows])) > 2
        return LiveSettings(
            tick_s=self.tick_s,
            air=msgspec.structs.replace(air, starts_clean=not has_clean_air(self.study.dataset)),
            blanks=tuple(filter(is_clean_air, self.study.classes)),
            blank_size=1.5 * float(sizes_of(peaks[blank]).max(initial=0.0)),
            least_share=(0.0,) * len(air.clean),
            scatter=max(float(sizes_of(own)), float(np.quantile(own, 0.98)) / 2.5, LEAST_SCATTER[several]),
            portable=portable(smells),
        )

    def fit(self, rows: Ints, final: bool) -> LiveSettings | None:
        """Return the settings that decide on ticks; None if too few exposures rise out of clean air."""
        study, live = self.study, self.tracking(rows)
        assert live.air is not None
        rows = rows[thin(study.labels[rows], study.groups[rows], MAX_EXPOSURES, self.seed)]
        ticks = {row: each for row in rows.tolist() if len((each := evidence_ticks(self.traces[row], live.air)).time_s)}
        # If only one of several exposures of a class rose, that was a disturbance.
        shown, total = (np.bincount(study.labels[each], minlength=len(study.classes)) for each in (list(ticks), rows))
        rows = np.array([row for row in ticks if (shown >= total.clip(max=2))[study.labels[row]]], np.int64)
        if self._blank[rows].all():
            return None
        views = np.stack([ticks[row].views() for row in rows], axis=1)
        smelt = ~self._blank[rows]
        patterns, labels = smell_features(views[:, smelt])[..., :-1], study.labels[rows][smelt]
        shares = [np.quantile(np.abs(patterns[:, labels == k]), 0.05, axis=(0, 1)) for k in np.unique(labels)]
        classifier, errors = self._classifier(rows, views, final)
        exposure_s = OFF_GRID * np.median([self.traces[row].time_s[-1] for row in rows])
        ppm_from_s = min(2 * live.air.rise_s, float(exposure_s) / 2)
        settled = np.stack([ticks[row].settled(ppm_from_s, live.air.rise_s) for row in rows], axis=1)
        growth = np.median(np.log(sizes_of(settled[-1]) / sizes_of(settled[1])))
        if final:
            classifier = msgspec.structs.replace(classifier, ppm=self._curves(classifier, rows, settled))
        return msgspec.structs.replace(
            live,
            ppm_from_s=ppm_from_s,
            ppm_until_s=FOR_EVER_S if abs(growth) < SETTLED else float(exposure_s),
            classifier=classifier,
            needed=NEEDED,
            wait_s=max(2 * live.air.rise_s, 10 * self.tick_s),
            hold_s=max(float(min(errors / UNRELIABLE, 1.0) * exposure_s), live.air.rise_s, 4.5 * self.tick_s),
            least_share=tuple(np.min(shares, axis=0).tolist()),
        )

    def _classifier(self, rows: Ints, views: Floats, final: bool) -> tuple[Classifier, float]:
        """Return the classifier of ticks, and the share of held-out ticks that it gets wrong."""
        study, rng = self.study, np.random.default_rng(self.seed)
        names, groups = np.array(study.classes)[study.labels[rows]], study.groups[rows]
        if len(set(names)) == 1:
            views = np.concatenate([views, views * np.exp(STRANGENESS * rng.normal(size=views.shape[1:]))], axis=1)
            names, groups = np.append(names, [OTHER] * len(rows)), np.tile(groups, 2)
        classes, labels = np.unique(names, return_inverse=True)
        features = smell_features(views)
        data = TrainingSet(features, labels, np.zeros(features.shape[-1], np.int64))
        settings = replace(SVM, max_vectors=self.max_vectors)
        splits = calibration_folds(labels, groups, self.seed, 5 if final else 3)
        classifier = fit_classifier(
            data, tuple(classes.tolist()), settings, splits, false_rejections=self.false_rejections
        )
        right = np.concatenate([fold.right for fold in held_out_outcomes(data, settings, splits)])
        return classifier, float(1 - right.mean())

    def _curves(self, classifier: Classifier, rows: Ints, settled: Floats) -> tuple[PpmCurve | None, ...]:
        study, features = self.study, smell_features(settled)
        present, labels = np.unique(study.labels[rows], return_inverse=True)
        doses = Doses(study.ppm[rows], study.groups[rows], study.split)
        curves = fit_curves(features, labels, np.arange(features.shape[-1]), doses)
        by_name = {study.classes[k]: curve for k, curve in zip(present, curves, strict=True)}
        return tuple(by_name.get(name) for name in classifier.classes)


class EvidenceTicks(NamedTuple):
    """The ticks of an exposure that the engine would classify."""

    time_s: Floats
    """Since the first, at which the smell is noticed."""
    drive: Floats
    """Where the response is heading, (ticks, inputs)."""

    def views(self) -> Floats:
        """Return `VIEWS` of the drives, from the first to the last."""
        return self.drive[np.rint(np.linspace(0, 1, VIEWS) ** 2 * (len(self.drive) - 1)).astype(int)]

    def settled(self, from_s: float, rise_s: float) -> Floats:
        """Return the running mean of the drive at `from_s`, at the end, and halfway between them."""
        rows = self.time_s.searchsorted(np.linspace(from_s, self.time_s[-1], 3)).clip(max=len(self.time_s) - 1)
        # The share of each mean that comes from the ticks up to each tick.
        shares = np.exp(np.minimum(self.time_s - self.time_s[rows, None], 0.0) / (DRIVE_MEMORY * rise_s))
        return np.diff(shares, prepend=0.0) @ self.drive


def evidence_ticks(trace: Trace, air: AirSettings) -> EvidenceTicks:
    """Return the ticks that are over the threshold, and not fading."""
    response, drive = trace.response, trace.heading(air)
    present = (np.abs(response + trace.slope * air.smooth_s / 2) > air.threshold).any(axis=1)
    kept = present & holds(drive, response)
    return EvidenceTicks(trace.time_s[kept] - trace.time_s[kept.argmax()], drive[kept])
