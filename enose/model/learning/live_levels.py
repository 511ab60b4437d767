"""Fits the live part of a level model: one of data with no clean air, such as food that spoils."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calibration.arrays import Floats, Ints
from calibration.data.labels import is_clean_air
from calibration.data.segments import unbroken_runs
from calibration.features.extraction import MAX_STEPS, Recipe
from enose.model.decision.ppm import Doses
from enose.model.decision.settings import Settings
from enose.model.decision.training_set import TrainingSet
from enose.model.inference.levels import LevelTicks, level_ticks
from enose.model.learning.fitting import fit_classifier
from enose.model.live.settings import SHORTEST_TICK_S, LiveSettings
from enose.model.validation.examples import Examples
from enose.model.validation.inner_folds import InnerFolds, in_threads
from enose.model.validation.splits import Split, calibration_folds
from enose.model.validation.study import Study
from enose.model.validation.tuning import MIN_GRID_GAIN, Tuned, fit_and_predict

MEMORIES = (0.0, 1 / 8)
"""The candidates for `memory_s`, as shares of a usual run. A longer memory would tell the time since the start."""
GRID = (Settings(1.0, 0.5), Settings(10.0, 0.3), Settings(100.0, 0.3), Settings(30.0, 1.0))
"""It starts at a low C, since the ticks of one run are near copies of one another."""
MAX_TICKS = 1500
HOLD_S = 5.0
CHANGE_WEIGHT = 0.2
"""`Settings.change_weight`. A level less its running mean is blind to a wrong gain, and has bursts in sound runs. At
full weight those would set the novelty limit so wide that the levels could be far off."""


@dataclass(frozen=True, eq=False)
class LevelFitter:
    """Holds the ticks of a study, which no label goes into, and fits live settings to any of its rows."""

    study: Study
    recipe: Recipe
    seed: int
    max_vectors: int | None
    false_rejections: float

    @cached_property
    def _tick_s(self) -> float:
        clocks = [e.recording.time_s for e in self.study.dataset.exposures]
        length_s, interval_s = np.median([(np.ptp(t), np.ptp(t) / max(len(t) - 1, 1)) for t in clocks], axis=0)
        return float(max(length_s / MAX_STEPS, interval_s, SHORTEST_TICK_S))

    @cached_property
    def _memories_s(self) -> list[float]:
        exposures = self.study.dataset.exposures
        runs = unbroken_runs(self.study.dataset, np.arange(len(exposures)))
        run_s = np.median([exposures[r[-1]].recording.time_s[-1] - exposures[r[0]].recording.time_s[0] for r in runs])
        return [share * float(run_s) for share in MEMORIES if not 0 < share * run_s < 2 * self._tick_s]

    @cached_property
    def _ticks(self) -> LevelTicks:
        return level_ticks(self.study.dataset, self.recipe, self._tick_s, self._memories_s)

    def _examples(self, tables: list[Floats], owners: Ints) -> Examples:
        labels, groups = (column[self._ticks.exposures] for column in (self.study.labels, self.study.groups))
        return Examples(tuple(tables), (False,) * len(tables), owners, labels, groups)

    def _sample(self, rows: Ints) -> Ints:
        """Return at most `MAX_TICKS` ticks of these exposures, evenly spread, and one or more of each exposure."""
        ticks = np.flatnonzero(np.isin(self._ticks.exposures, rows))
        spread = ticks[np.linspace(0, len(ticks) - 1, min(MAX_TICKS, len(ticks))).astype(int)]
        unseen = ticks[~np.isin(self._ticks.exposures[ticks], self._ticks.exposures[spread])][::-1]
        return np.union1d(spread, unseen[np.unique(self._ticks.exposures[unseen], return_index=True)[1]])

    def fit(self, rows: Ints, final: bool) -> LiveSettings | None:
        """Return the settings that decide on the levels of each tick; None if these rows have only one class."""
        study, examples, ticks = self.study, self._examples(self._ticks.features, self.study.owners), self._sample(rows)
        present, labels = np.unique(examples.labels[ticks], return_inverse=True)
        if len(present) < 2:
            return None
        memory, settings = _tune(InnerFolds(examples, self.seed, ticks))
        features, per_input = examples.features(memory, ticks)[None], examples.tables[memory].shape[-1]
        doses = Doses(study.ppm[self._ticks.exposures[ticks]], examples.groups[ticks], study.split)
        classifier = fit_classifier(
            TrainingSet(features, labels, examples.feature_owners(memory), per_input),
            tuple(study.classes[k] for k in present),
            replace(settings, max_vectors=self.max_vectors, change_weight=CHANGE_WEIGHT),
            calibration_folds(labels, examples.groups[ticks], self.seed, 5 if final else 3),
            false_rejections=self.false_rejections,
            doses=doses if final else None,
        )
        return LiveSettings(
            tick_s=self._tick_s,
            classifier=classifier,
            memory_s=self._memories_s[memory],
            hold_s=HOLD_S,
            blanks=tuple(filter(is_clean_air, study.classes)),
        )

    def time_only(self, splits: list[Split]) -> float:
        """Return the share of held-out ticks that the time since the start of the run labels rightly, as a control."""
        examples, right = self._examples([self._ticks.elapsed_s[:, None, None]], np.zeros(1, np.int64)), []
        for train, test in splits:
            known, new = self._sample(train)[::3], np.flatnonzero(np.isin(self._ticks.exposures, test))[::3]
            right.append(fit_and_predict(examples, Tuned(0, Settings(10.0, 10.0)), known, new) == examples.labels[new])
        return float(np.concatenate(right).mean())


def _tune(inner: InnerFolds) -> Tuned:
    """Return the first memory and setting that score nearly as well as any."""
    scorers = [inner.scorer(memory) for memory in range(len(inner.examples.tables))]
    options = [Tuned(memory, settings) for memory in range(len(scorers)) for settings in GRID]
    scores = in_threads(lambda option: scorers[option.recipe].score(inner.sensors, option.settings).smoothed, options)
    return next(option for option, score in zip(options, scores, strict=True) if score > max(scores) - MIN_GRID_GAIN)
