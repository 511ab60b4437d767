"""One pass of learning from some rows of a study: choose a plan on inner folds, then fit its SVM."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Bools, Floats, Ints
from calibration.data.exposures import Dataset, Exposure
from calibration.data.levels import find_columns
from calibration.features.compensation import CleanAir, Compensation, fit_compensation
from calibration.features.extraction import Recipe, feature_table
from calibration.features.onset import Thresholds
from calibration.features.onset_fit import as_detected, fit_thresholds
from enose.model.decision.fitting import fit_svm
from enose.model.decision.novelty import plain_stretch
from enose.model.scaling import Scaler
from enose.model.study import Study
from enose.model.svm import Svm
from enose.model.validation.inner_folds import InnerFolds
from enose.model.validation.tuning import WORTH_A_CHANGE, tune_on

ONSET_SPREAD = 1.5
"""In samples; enough for a nose that samples at half the rate of training."""
KEENER = 2.0
"""Compensation helps the detector if it divides the onset thresholds by this."""


class Plan(NamedTuple):
    recipe: Recipe
    c: float
    gamma: float


class _Tuned(NamedTuple):
    plan: Plan
    table: Floats
    """Of every exposure in the study."""


@dataclass(frozen=True)
class Learner:
    """Keeps what folds can share: features and detected onsets, which no label goes into."""

    study: Study
    seed: int
    max_vectors: int | None = None
    max_features: int | None = None
    _marked: dict[Recipe, Floats] = field(default_factory=dict, init=False)
    _views: dict[Recipe, Floats] = field(default_factory=dict, init=False)
    _thresholds: dict[Compensation | None, Thresholds] = field(default_factory=dict, init=False)
    _detected: dict[Compensation | None, Dataset] = field(default_factory=dict, init=False)

    def choose(self, rows: Ints) -> Plan:
        """The recipe, C and gamma that do best on inner folds of these rows."""
        best = self._tune(rows, dict(zip(self.study.recipes, self.study.tables, strict=True)))
        if self.max_features is not None and len(best.plan.recipe.features) > self.max_features:
            best = self._with_fewer_features(rows, best, self.max_features)
        if compensation := self._compensation(rows):
            recipe = msgspec.structs.replace(best.plan.recipe, compensation=compensation)
            table = feature_table(self.study.dataset, recipe)
            if np.isfinite(table).all() and self._helps(rows, best, recipe, table):
                best = self._tune(rows, {recipe: table})
        self._marked.setdefault(best.plan.recipe, best.table)
        return best.plan

    def fit(self, rows: Ints, plan: Plan) -> Svm:
        """Each exposure counts once, shared between its views."""
        views = self.views(plan.recipe)[:, rows]
        features = views.reshape(-1, views.shape[-1])
        scaler = Scaler.fit(features, feature_owners(self.study, plan.recipe) if plan.recipe.decorrelate else None)
        return fit_svm(
            scaler(features),
            np.tile(self.study.labels[rows], len(views)),
            np.full(len(features), 1 / len(views)),
            scaler=scaler,
            stretch=plain_stretch(scaler, features, len(plan.recipe.features)),
            c=plan.c,
            gamma=plan.gamma,
            max_vectors=self.max_vectors,
        )

    def views(self, recipe: Recipe) -> Floats:
        """The study's `onset_views`."""
        if recipe not in self._views:
            detected = None if recipe.tabular else self.detected(recipe)
            self._views[recipe] = onset_views(self._marked[recipe], self.study.dataset, detected, recipe)
        return self._views[recipe]

    def thresholds(self, recipe: Recipe) -> Thresholds:
        """The detector's. Like the onsets that it finds, they do not depend on the window."""
        if recipe.compensation not in self._thresholds:
            self._thresholds[recipe.compensation] = fit_thresholds(self.study.dataset, recipe)
        return self._thresholds[recipe.compensation]

    def detected(self, recipe: Recipe) -> Dataset:
        """The exposures as the detector finds them."""
        if recipe.compensation not in self._detected:
            self._detected[recipe.compensation] = as_detected(self.study.dataset, recipe, self.thresholds(recipe))
        return self._detected[recipe.compensation]

    def missed(self, recipe: Recipe) -> Bools:
        """The exposures on which the detector does not fire."""
        detected = self.detected(recipe)
        return np.array([a is b for a, b in zip(self.study.dataset.exposures, detected.exposures, strict=True)])

    def _inner(self, rows: Ints, recipes: tuple[Recipe, ...], tables: tuple[Floats, ...]) -> InnerFolds:
        return InnerFolds(replace(self.study, recipes=recipes, tables=tables).examples, self.seed, rows)

    def _tune(self, rows: Ints, tables: dict[Recipe, Floats]) -> _Tuned:
        settings = tune_on(self._inner(rows, tuple(tables), tuple(tables.values())))
        recipe = list(tables)[settings.recipe]
        return _Tuned(Plan(recipe, settings.c, settings.gamma), tables[recipe])

    def _with_fewer_features(self, rows: Ints, full: _Tuned, count: int) -> _Tuned:
        """Forward selection among the recipe's features."""
        recipe, best = full.plan.recipe, full
        kept: tuple[str, ...] = ()
        for _ in range(count):
            trials = {}
            for added in (name for name in recipe.features if name not in kept):
                columns = [i for i, name in enumerate(recipe.features) if name in (*kept, added)]
                names = tuple(recipe.features[i] for i in columns)
                trials[msgspec.structs.replace(recipe, features=names)] = full.table[..., columns]
            best = self._tune(rows, trials)
            kept = best.plan.recipe.features
        return best

    def _helps(self, rows: Ints, plain: _Tuned, recipe: Recipe, table: Floats) -> bool:
        """Compensation makes the model depend on two more channels, so it must gain more than luck would.

        The gain may be the detector's: a climate that moves the clean air raises its thresholds, and hides onsets.
        """
        plan = plain.plan
        inner = self._inner(rows, (plan.recipe, plan.recipe), (plain.table, table))
        old, new = (inner.scorer(k).score(inner.sensors, plan.c, plan.gamma * table[0].size) for k in range(2))
        gain, luck = new.smoothed - old.smoothed, max(WORTH_A_CHANGE, 2 * new.error_against(old))
        if abs(gain) > luck:
            return gain > 0
        was, now = (self.thresholds(each).onset for each in (plan.recipe, recipe))
        return bool(np.median(np.divide(was, now)) >= KEENER)

    def _compensation(self, rows: Ints) -> Compensation | None:
        if self._clean_air is None:
            return None
        names, airs = self._clean_air
        return fit_compensation([airs[row] for row in rows], *names)

    @cached_property
    def _clean_air(self) -> tuple[tuple[str, str], list[CleanAir]] | None:
        dataset, recipe = self.study.dataset, self.study.recipes[0]
        named = {channel.role: channel.name for channel in reversed(dataset.channels)}
        if recipe.tabular or "humidity" not in named or "temperature" not in named:
            return None
        names, to_levels = (named["humidity"], named["temperature"]), recipe.levels(dataset.channels)
        climate, airs = find_columns(names, dataset.channels), []
        for exposure, group in zip(dataset.exposures, self.study.groups.tolist(), strict=True):
            readings = exposure.recording.readings[exposure.clean_air]
            airs.append(CleanAir.of(group, readings[:, climate], to_levels(readings)))
        return names, airs


def feature_owners(study: Study, recipe: Recipe) -> Ints:
    return np.repeat(study.owners, len(recipe.features))


def onset_views(marked: Floats, dataset: Dataset, detected: Dataset | None, recipe: Recipe) -> Floats:
    """Features (views, exposures, features): first the `marked` ones, last those of the exposures as `detected`.

    A live smell can arrive anywhere between two samples, and the nose may sample at another rate. So in the view
    between them each detected onset is moved by up to `ONSET_SPREAD` samples. A table of features has one view.
    """
    views = [marked]
    if detected:
        leads = [
            found.exposed.start - mark.exposed.start
            for mark, found in zip(dataset.exposures, detected.exposures, strict=True)
        ]
        # No onset is found before the smell is there. Steps of the golden ratio spread evenly over every k-th row too.
        earliest = -np.clip(leads, 0.5, ONSET_SPREAD)
        shifts = earliest + (ONSET_SPREAD - earliest) * (np.arange(1, len(marked) + 1) * (5**0.5 - 1) / 2 % 1)
        whole = np.where(shifts < 0, np.floor(shifts), np.ceil(shifts))
        shifted = replace(detected, exposures=tuple(map(_shifted, detected.exposures, whole.astype(int).tolist())))
        found = _or_else(feature_table(detected, recipe), marked)
        other = _or_else(feature_table(shifted, recipe), found)
        views += [found + (shifts / whole)[:, None, None] * (other - found), found]
    return np.reshape(views, (len(views), len(marked), -1))


def _shifted(exposure: Exposure, samples: int) -> Exposure:
    rows = exposure.exposed
    row = min(max(rows.start + samples, 0), rows.stop - 1)
    return replace(exposure, onset_s=float(exposure.recording.time_s[row]))


def _or_else(table: Floats, fallback: Floats) -> Floats:
    return np.where(np.isfinite(table).all(axis=(1, 2), keepdims=True), table, fallback)
