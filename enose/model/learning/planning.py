"""Choosing a plan on inner folds: the features, whether to compensate for climate, and the SVM's settings."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.levels import find_columns
from calibration.features.compensation import CleanAir, Compensation, fit_compensation
from calibration.features.extraction import Recipe, feature_table
from calibration.features.onset import Thresholds
from enose.errors import InputError
from enose.model.decision.settings import Settings, check_max_vectors
from enose.model.validation.inner_folds import InnerFolds
from enose.model.validation.study import Study
from enose.model.validation.tuning import MIN_RECIPE_GAIN, Tuned, tune, tune_for_drift

MIN_THRESHOLD_RATIO = 2.0
"""Compensation helps the detector if it divides the onset thresholds by this."""


class Plan(NamedTuple):
    recipe: Recipe
    settings: Settings
    table: Floats
    """The recipe's features (exposures, inputs, features), for every exposure of the study."""


@dataclass(frozen=True)
class Planner:
    """Makes every choice that training makes from labels, so that each outer fold can repeat them."""

    study: Study
    seed: int
    thresholds: Callable[[Recipe], Thresholds | None]
    """Gives the onset detector's thresholds under a recipe."""
    max_vectors: int | None = None
    max_features: int | None = None
    _plans: dict[bytes, Plan] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        check_max_vectors(self.max_vectors, len(self.study.classes))
        if self.max_features is not None and self.max_features < 1:
            raise InputError(f"a channel needs at least 1 feature, not {self.max_features}.")

    def choose(self, rows: Ints) -> Plan:
        """Return the plan that does best on inner folds of these rows. It is kept, for a fold may ask again."""
        if (key := rows.tobytes()) not in self._plans:
            self._plans[key] = self._best(rows)
        return self._plans[key]

    def _best(self, rows: Ints) -> Plan:
        best = self._tune(rows, dict(zip(self.study.recipes, self.study.tables, strict=True)))
        if self.max_features is not None and len(best.recipe.features) > self.max_features:
            best = self._with_fewer_features(rows, best, self.max_features)
        if compensation := self._compensation(rows):
            best = self._compensated(rows, best, compensation) or best
        # Whitening and repair each keep a matrix of features x features, for which a capped model has no room.
        return self._for_drift(rows, best) if self.max_vectors is None and self.max_features is None else best

    def _compensated(self, rows: Ints, plain: Plan, compensation: Compensation) -> Plan | None:
        """Return the plan with compensation, if that helps. Until then, only the inner folds need their features."""
        recipe, table = msgspec.structs.replace(plain.recipe, compensation=compensation), plain.table.copy()

        def fill(some: Ints) -> bool:
            table[some] = feature_table(self.study.dataset.take(some), recipe)
            return bool(np.isfinite(table).all())

        tried = self._inner(rows, {recipe: table}).rows
        if fill(tried) and self._helps(rows, plain, recipe, table) and fill(np.delete(np.arange(len(table)), tried)):
            return self._tune(rows, {recipe: table})
        return None

    def _for_drift(self, rows: Ints, plain: Plan) -> Plan:
        first = {} if plain.recipe.compensation else {self.study.recipes[0]: self.study.tables[0]}
        tables = first | {plain.recipe: plain.table}
        index, settings = tune_for_drift(self._inner(rows, tables), Tuned(len(tables) - 1, plain.settings))
        recipe = list(tables)[index]
        return Plan(recipe, settings, tables[recipe])

    def _inner(self, rows: Ints, tables: dict[Recipe, Floats]) -> InnerFolds:
        study = replace(self.study, recipes=tuple(tables), tables=tuple(tables.values()))
        return InnerFolds(study.examples, self.seed, rows)

    def _tune(self, rows: Ints, tables: dict[Recipe, Floats]) -> Plan:
        index, settings = tune(self._inner(rows, tables))
        recipe = list(tables)[index]
        return Plan(recipe, replace(settings, max_vectors=self.max_vectors), tables[recipe])

    def _with_fewer_features(self, rows: Ints, full: Plan, count: int) -> Plan:
        """Forward selection among the recipe's features."""
        recipe, best = full.recipe, full
        kept: tuple[str, ...] = ()
        for _ in range(count):
            trials = {}
            for added in (name for name in recipe.features if name not in kept):
                columns = [i for i, name in enumerate(recipe.features) if name in (*kept, added)]
                names = tuple(recipe.features[i] for i in columns)
                trials[msgspec.structs.replace(recipe, features=names)] = full.table[..., columns]
            best = self._tune(rows, trials)
            kept = best.recipe.features
        return best

    def _helps(self, rows: Ints, plain: Plan, recipe: Recipe, table: Floats) -> bool:
        """Whether compensation gains more than luck would, as it must: it makes the model need two more channels.

        The gain may be the detector's: a climate that moves the clean air raises its thresholds, and hides onsets.
        """
        inner = self._inner(rows, {plain.recipe: plain.table, recipe: table})
        old, new = (inner.scorer(k).score(inner.sensors, plain.settings) for k in range(2))
        gain, luck = new.smoothed - old.smoothed, max(MIN_RECIPE_GAIN, 2 * new.error_against(old))
        if abs(gain) > luck:
            return gain > 0
        # No label goes into the detector, so all folds share the answer that the whole study gives.
        whole = msgspec.structs.replace(recipe, compensation=self._compensation(np.arange(len(table))))
        was, now = self.thresholds(plain.recipe), self.thresholds(whole)
        return bool(was and now and np.median(np.divide(was.onset, now.onset)) >= MIN_THRESHOLD_RATIO)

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
